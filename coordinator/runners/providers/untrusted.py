"""Reads a file that a sandboxed command could replace with a link, a pipe or something huge."""

import os
import stat
from pathlib import Path

_MAX_BYTES = 1024 * 1024


def read_end(path: Path) -> bytes | None:
    """Return the last megabyte of a regular file, or None for anything else."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            return None
        return os.pread(descriptor, _MAX_BYTES, max(0, status.st_size - _MAX_BYTES))
    finally:
        os.close(descriptor)
