"""Tells the files that a set-up left in a folder from all others, and whether they are intact."""

import os
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from coordinator.repo.junk import folders_of

# What `lstat` says of each file, link and folder, by its relative path.
Listing = Mapping[str, os.stat_result]


def list_all(root: Path) -> dict[str, os.stat_result]:
    """Return everything below `root`, except for its `.git`. No link is followed."""
    found, pending = {}, [""] if root.is_dir() else []
    while pending:
        folder = pending.pop()
        for path, entry in _entries(root, folder):
            if path != ".git":
                found[path] = entry.stat(follow_symlinks=False)
                pending += [f"{path}/"] if entry.is_dir(follow_symlinks=False) else []
    return found


def is_unchanged(then: os.stat_result, now: os.stat_result) -> bool:
    """Return whether nothing has written to a file, or replaced a file or a folder."""
    if (then.st_ino, then.st_mode) != (now.st_ino, now.st_mode):
        return False
    if stat.S_ISDIR(then.st_mode):
        return True
    # No program can set a file's ctime back. That of a link into a package cache also changes when
    # another installation links to it, and a new set-up would get the same file anyway.
    same_ctime = then.st_ctime_ns == now.st_ctime_ns or then.st_nlink > 1
    return same_ctime and (then.st_size, then.st_mtime_ns) == (now.st_size, now.st_mtime_ns)


class KeptFiles:
    """The entries of a folder that stay in it while all the others are exchanged."""

    def __init__(self, root: Path, listing: Listing, kept: set[str]) -> None:
        self.root = root
        above = {folder[:-1] for path in kept for folder in folders_of(path)}
        self._kept = {path: listing[path] for path in kept | above}

    def others(self) -> list[str] | None:
        """Return the outermost entries that are not kept, or None if a kept one has changed."""
        others, intact = [], 0
        for path, entry in self._walk(self.root):
            if path not in self._kept:
                others.append(path)
            elif is_unchanged(self._kept[path], entry.stat(follow_symlinks=False)):
                intact += 1
        return others if intact == len(self._kept) else None

    def others_in(self, folder: Path) -> list[str]:
        """Return the outermost entries of another folder whose places are not taken here."""
        return [path for path, _ in self._walk(folder) if path not in self._kept]

    def _walk(self, root: Path) -> Iterator[tuple[str, "os.DirEntry[str]"]]:
        """Yield the entries of `root`, and those of each kept folder in it."""
        pending = [""] if root.is_dir() else []
        while pending:
            for path, entry in _entries(root, pending.pop()):
                yield path, entry
                if path in self._kept and entry.is_dir(follow_symlinks=False):
                    pending.append(f"{path}/")


def _entries(root: Path, folder: str) -> list[tuple[str, "os.DirEntry[str]"]]:
    with os.scandir(f"{root}/{folder}") as entries:
        return [(folder + entry.name, entry) for entry in entries]
