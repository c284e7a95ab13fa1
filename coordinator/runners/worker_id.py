"""Names who holds a job, so that a dead holder's job is taken over at once."""

import fcntl
import hashlib
import os
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil

_at_work: set[str] = set()


@cache
def _place() -> str:
    """Equal for processes that mean the same thing by a process id."""
    marks = [socket.gethostname()]
    with suppress(OSError):
        marks.append(str(Path("/proc/self/ns/pid").readlink()))
        marks.append(Path("/proc/sys/kernel/random/boot_id").read_text())
    return hashlib.sha256(repr(marks).encode()).hexdigest()[:12]


@contextmanager
def new_worker_id() -> Iterator[str]:
    holder = f"{os.getpid()}:{psutil.Process().create_time():.0f}:{uuid.uuid4().hex[:8]}:{_place()}"
    _at_work.add(holder)
    try:
        yield holder
    finally:
        _at_work.discard(holder)


def is_lost(holder: str, *, silent: bool) -> bool:
    """`silent` says that its lease has run out."""
    pid, started, _, *place = holder.split(":")
    if place not in ([], [_place()]):
        return silent
    if int(pid) == os.getpid():
        # We know, and so a machine that slept through a lease loses no run.
        return holder not in _at_work
    try:
        process = psutil.Process(int(pid))
        # The start time tells a reused process id apart; it wavers with the system clock.
        same = abs(process.create_time() - float(started)) <= 2
        return silent or not same or process.status() == psutil.STATUS_ZOMBIE
    except psutil.Error:
        return True


@contextmanager
def occupying(folder: Path) -> Iterator[None]:
    """Make a run's folder, and show that it is in use for as long as this process lives."""
    folder.mkdir(parents=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def is_occupied(folder: Path) -> bool:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False
