"""Locks that tell a folder which is in use from one that a dead process has left."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def occupying(folder: Path, mode: int = 0o777) -> Iterator[None]:
    """Create a folder, and lock it until the block ends or this process dies."""
    folder.mkdir(mode, parents=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def is_occupied(folder: Path) -> bool:
    """Return whether a live process has locked the folder with `occupying`."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False
