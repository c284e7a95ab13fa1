"""Identifies workers, so that a dead worker is noticed at once."""

import hashlib
import os
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil

_active_ids: set[str] = set()


@cache
def _pid_namespace() -> str:
    """Return a key that is equal for processes that share a machine, a boot and process ids."""
    parts = [socket.gethostname()]
    with suppress(OSError):
        parts.append(str(Path("/proc/self/ns/pid").readlink()))
        parts.append(Path("/proc/sys/kernel/random/boot_id").read_text())
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@contextmanager
def new_worker_id() -> Iterator[str]:
    """Yield a new worker id, which counts as alive until the block ends."""
    started = psutil.Process().create_time()
    worker_id = f"{os.getpid()}:{started:.0f}:{uuid.uuid4().hex[:8]}:{_pid_namespace()}"
    _active_ids.add(worker_id)
    try:
        yield worker_id
    finally:
        _active_ids.discard(worker_id)


def is_lost(worker_id: str, *, silent: bool) -> bool:
    """Return whether the worker is dead. `silent` says that its lease has expired."""
    pid, started, _, *namespace = worker_id.split(":")
    if namespace not in ([], [_pid_namespace()]):
        return silent
    if int(pid) == os.getpid():
        # The lease is ignored for our own workers, so a machine that slept loses no run.
        return worker_id not in _active_ids
    try:
        process = psutil.Process(int(pid))
        # The start time tells a reused process id apart; it wavers with the system clock.
        same = abs(process.create_time() - float(started)) <= 2
        return silent or not same or process.status() == psutil.STATUS_ZOMBIE
    except psutil.Error:
        return True


def is_leased(worker_id: str | None, leased_until: float | None, now: float) -> bool:
    """Return whether a row with this worker and lease is still that worker's."""
    return worker_id is not None and not is_lost(worker_id, silent=(leased_until or 0) < now)
