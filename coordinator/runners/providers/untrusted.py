"""Reads a file that a contained command can replace with a link, a pipe or something huge."""

import os
import stat
from pathlib import Path

_MOST = 1024 * 1024


def read_end(path: Path) -> bytes | None:
    """The last megabyte of a regular file, and None for anything else."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        facts = os.fstat(descriptor)
        if not stat.S_ISREG(facts.st_mode):
            return None
        return os.pread(descriptor, _MOST, max(0, facts.st_size - _MOST))
    finally:
        os.close(descriptor)
