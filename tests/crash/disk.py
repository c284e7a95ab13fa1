"""A small disk that can be filled: a tmpfs that only the harness and its children see."""

import ctypes
import os
import shutil
from contextlib import suppress
from pathlib import Path

_NEW_MOUNTS, _NEW_USER = 0x20000, 0x10000000
_RECURSIVE, _PRIVATE, _DETACH = 0x4000, 0x40000, 2


def call(function, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


def enter_namespace():
    """Call this before any thread starts."""
    user, group = os.getuid(), os.getgid()
    try:
        call("unshare", _NEW_MOUNTS)
    except PermissionError:
        call("unshare", _NEW_USER | _NEW_MOUNTS)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    call("mount", None, b"/", None, _RECURSIVE | _PRIVATE, None)


class SmallDisk:
    def __init__(self, path):
        self.path = path
        self._filler = path / "filler"
        path.mkdir(parents=True)
        call("mount", b"tmpfs", bytes(path), b"tmpfs", 0, b"size=96m")

    def fill(self, spare):
        """With a few bytes to spare, writes fail halfway."""
        with self._filler.open("wb") as filler:
            while not os.fstat(filler.fileno()).st_size:
                # Others may take some room between the two calls.
                with suppress(OSError):
                    room = shutil.disk_usage(self.path).free - spare
                    os.posix_fallocate(filler.fileno(), 0, max(room, 1))

    def free(self):
        self._filler.unlink(missing_ok=True)

    def close(self):
        call("umount2", bytes(self.path), _DETACH)
