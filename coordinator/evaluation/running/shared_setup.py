"""Lets the checkouts of several commits take turns at one set-up.

What a set-up installs holds absolute paths, so it stays where it is, and the commits' files are
moved in and out around it. Each commit has a whole clone of its own. That clone, and whatever its
runs leave behind, is parked elsewhere while another commit has its turn.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from coordinator.evaluation.running.check_directory import CheckDirectory, mark_as_changed
from coordinator.evaluation.running.kept_files import KeptFiles, list_all
from coordinator.evaluation.running.setup_record import SetupRecord, differing
from coordinator.repo.checkout import remove_tree
from coordinator.runners.sandbox import private_home

_DAMAGED = "a run has changed what the set-up installed"


@dataclass
class SharedSetup:
    """One finished set-up, and the checkouts that use it."""

    # The checkout whose files are in place.
    current: CheckDirectory
    # None if there is no set-up command. The one path still lets compilers use their caches.
    record: SetupRecord | None
    # What stays in place in the checkout, and in the home folder that the sandbox gives it.
    kept: tuple[KeptFiles, ...]
    damaged: bool = False
    # The files that have had other contents at this path.
    _varying: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, directory: CheckDirectory, record: SetupRecord | None) -> "SharedSetup":
        """Take note of a set-up that has just ended, before any other command runs."""
        home = private_home(directory.shell.folder, directory.path)
        # The sandbox makes the real home's links anew for each command.
        real = directory.env.get("HOME", "")
        at_home = {p: s for p, s in list_all(home).items() if not Path(real, p).is_symlink()}
        listing, kept = (record.listing, record.kept) if record else ({}, set())
        trees = KeptFiles(directory.path, listing, kept), KeptFiles(home, at_home, set(at_home))
        return cls(directory, record, trees)

    def admit(self, directory: CheckDirectory, create: Callable[[], object]) -> str | None:
        """Put a new checkout in place, or return why it needs a set-up of its own.

        `create` makes its files at the set-up's path.
        """
        if (leaving := self._leaving()) is None:
            return _DAMAGED
        if self.record and (objection := self.record.objection(directory.commit)):
            return objection
        # A clone's settings hold its absolute path, so it is made there.
        path, parked = directory.path, self._parking(directory)[0]
        parked.parent.mkdir(parents=True)
        aside = path.rename(parked.with_name("aside"))
        try:
            create()
            path.rename(parked)
        finally:
            remove_tree(path)
            aside.rename(path)
        return None if self._exchange(leaving, directory) else _DAMAGED

    def resume(self, directory: CheckDirectory) -> bool:
        """Put a parked checkout back in place. Returns False if the set-up is damaged."""
        if directory is self.current:
            return True
        leaving = self._leaving()
        return leaving is not None and self._exchange(leaving, directory)

    def discard(self, directory: CheckDirectory) -> None:
        """Delete a checkout, with all that its runs have written."""
        if directory is self.current:
            leaving = self._leaving()
            if leaving is None or not self._exchange(leaving, None):
                for tree in self.kept:
                    remove_tree(tree.root)
        remove_tree(self._parking(directory)[0].parent)

    def _parking(self, directory: CheckDirectory) -> tuple[Path, Path]:
        folder = directory.path.with_name(f"{directory.path.name}-parked") / directory.name
        return folder / "checkout", folder / "home"

    def _leaving(self) -> list[list[str]] | None:
        """Return what belongs to the current checkout in each tree, unless the set-up changed."""
        found = []
        with suppress(OSError):
            each = [] if self.damaged else [tree.others() for tree in self.kept]
            found = [paths for paths in each if paths is not None]
        self.damaged = len(found) < len(self.kept)
        return None if self.damaged else found

    def _exchange(self, leaving: list[list[str]], directory: CheckDirectory | None) -> bool:
        """Park the current checkout, and move `directory` in. Returns whether that was possible."""
        old, moves = self.current, []
        for tree, paths, parked in zip(self.kept, leaving, self._parking(old), strict=True):
            moves += [(tree.root / path, parked / path) for path in paths]
        for tree, parked in (
            zip(self.kept, self._parking(directory), strict=True) if directory else ()
        ):
            moves += [(parked / path, tree.root / path) for path in tree.others_in(parked)]
        self._varying |= {*old.edited, *differing(old.repo, old.commit, (directory or old).commit)}
        files = [old.path / path for path in self._varying]
        latest = max([time.time(), *(f.stat().st_mtime for f in files if old.contains_file(f))])
        self.damaged = not _move_all(moves)
        if directory and not self.damaged:
            self.current = directory
            # A cache outside the checkout may know these files by their path and date.
            for file in filter(directory.contains_file, files):
                mark_as_changed(file, latest)
        return not self.damaged


def _move_all(moves: list[tuple[Path, Path]]) -> bool:
    """Move each file or folder, or else none of them. Returns whether they were moved."""
    done: list[tuple[Path, Path]] = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            done.append((source.rename(target), source))
    except OSError:
        for moved, origin in reversed(done):
            moved.rename(origin)
        return False
    return True
