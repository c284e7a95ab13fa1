"""Names who holds a job, so that a dead holder's job is taken over at once."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

_at_work: set[str] = set()


@contextmanager
def holding() -> Iterator[str]:
    holder = f"{os.getpid()}:{psutil.Process().create_time():.0f}:{uuid.uuid4().hex[:8]}"
    _at_work.add(holder)
    try:
        yield holder
    finally:
        _at_work.discard(holder)


def is_lost(holder: str, *, silent: bool) -> bool:
    """`silent` says that its lease has run out."""
    pid, started, _ = holder.split(":")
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
