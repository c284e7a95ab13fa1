"""What a set-up read and made, and so for which other commits it would have done the same.

The file system's access times show what it read. Where they are not kept, every file counts as
read.
"""

import os
import re
import stat
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from coordinator.domain.globs import matcher
from coordinator.evaluation import file_kinds
from coordinator.evaluation.languages.registry import LANGUAGES
from coordinator.evaluation.parsing import file_names
from coordinator.evaluation.running.kept_files import Listing, is_unchanged, list_all
from coordinator.repo.junk import folders_of
from coordinator.repo.repository import Repository

_IS_MANIFEST = matcher(
    [
        *(marker for language in LANGUAGES for marker in language.markers),
        *("*.lock", "*.lockb", "*-lock.json", "*-lock.yaml", "go.sum", "*requirements*.txt"),
    ]
)
# A package's metadata quotes these, and they are no code.
_DESCRIPTION = re.compile(r"(?i)(^|/)(readme|changelog|changes|history|news)(\.(md|rst|txt))?$")
_NOT_BUILT = re.compile(r"(^|/)(node_modules|\.husky|\.eggs|[^/]+\.egg-info)/|version[^/]*$")
# Git reads one of these to learn of a commit's files.
_GIT_FILES = (".git/index", ".git/objects/info/alternates")
# Longer than a tick of the clock that dates files.
_TICK = 0.02


def differing(repo: Repository, one: str, other: str) -> list[str]:
    """Return the paths that two commits do not have alike."""
    old, new = repo.files(one), repo.files(other)
    return sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path))


class SetupWatch:
    """The state of a new checkout just before its set-up."""

    def __init__(self, repo: Repository, commit: str, root: Path) -> None:
        self._repo, self._commit, self._root = repo, commit, root
        self._sees_reads = _keeps_access_times(root / ".git/HEAD")
        # `git status` reads each file that is not older than the index by a whole second.
        os.utime(root / _GIT_FILES[0], (0, time.time() + 1))
        _forget_access(root / _GIT_FILES[1])
        self._before = list_all(root)
        for path, found in self._before.items():
            # Linux records a read only if there has been none since the last change.
            if stat.S_ISREG(found.st_mode) and found.st_atime_ns > found.st_ctime_ns:
                self._before[path] = _forget_access(root / path)
        time.sleep(_TICK)

    def record(self) -> "SetupRecord":
        """Return what has happened in the checkout since."""
        before, after = self._before, list_all(self._root)
        made = {
            path
            for path, now in after.items()
            if not (path in before and is_unchanged(before[path], now))
            and not ("__pycache__" in path and path.partition("__pycache__")[0][:-1] in before)
            and not path.startswith("__pycache__")
        }
        files = {path for path, then in before.items() if not stat.S_ISDIR(then.st_mode)}
        unread = {
            path
            for path in files & after.keys() - made
            if self._sees_reads and after[path].st_atime_ns == before[path].st_atime_ns
        }
        git = [self._root / name for name in _GIT_FILES]
        used_git = any(not file.is_file() or file.stat().st_atime_ns for file in git)
        return SetupRecord(
            self._repo, self._commit, self._root, after, made, files - unread, unread, used_git
        )


@dataclass(frozen=True)
class SetupRecord:
    """What the set-up of one commit did in its checkout."""

    repo: Repository
    commit: str
    root: Path
    # The checkout as the set-up left it.
    listing: Listing
    # The files and folders that it created or changed.
    made: set[str]
    # The checkout's files that it read, changed or deleted, and those that it did not touch.
    used: set[str]
    unread: set[str]
    used_git: bool

    @property
    def kept(self) -> set[str]:
        """What every commit that shares the set-up has alike.

        Its inputs are among them, since make and uv install again if those look newer. uv also
        looks at the folder `src` beside a manifest.
        """
        inputs = {path for path in self.used if not _DESCRIPTION.search(path)}
        sources = {p.replace("pyproject.toml", "src") for p in inputs}
        return (self.made | inputs | sources) & self.listing.keys()

    def objection(self, commit: str) -> str | None:
        """Return why `commit` needs a set-up of its own, or None if this one holds for it."""
        if deleted := self.used - self.listing.keys():
            return f"the set-up deletes {min(deleted)}"
        if self.used_git and (built := self._built_files):
            return f"the set-up may have made {built[0]} from git's copy of the source"
        ours, theirs = self.repo.files(self.commit), self.repo.files(commit)
        paths = differing(self.repo, self.commit, commit)
        for path in paths:
            if _IS_MANIFEST(path) or not all(f[path].is_file for f in (ours, theirs) if path in f):
                return f"{path} differs"
            if self.made.intersection([path, *(folder[:-1] for folder in folders_of(path))]):
                return f"the set-up writes {path}"
            if _DESCRIPTION.search(path):
                continue
            if not (path in self.unread if path in ours else self._would_ignore(path)):
                return f"{path} differs, and the set-up may read it"
        copied = self._copied([path for path in paths if path in ours])
        return copied and f"{copied} differs, and the set-up has made a copy of it"

    def _would_ignore(self, path: str) -> bool:
        """Return whether a further file is a test or prose, of which the set-up read none."""
        return _kind(path) is not None and _kind(path) not in self._kinds_read

    @cached_property
    def _kinds_read(self) -> set[str | None]:
        return {_kind(path) for path in self.used if not _DESCRIPTION.search(path)}

    @cached_property
    def _made_files(self) -> list[str]:
        return sorted(path for path in self.made if stat.S_ISREG(self.listing[path].st_mode))

    @cached_property
    def _built_files(self) -> list[str]:
        """What the set-up made besides installed packages and a file with the version."""
        venvs = tuple(p.removesuffix("pyvenv.cfg") for p in self.made if p.endswith("/pyvenv.cfg"))
        return [p for p in self._made_files if not (p.startswith(venvs) or _NOT_BUILT.search(p))]

    def _copied(self, paths: list[str]) -> str | None:
        """Return one of `paths` of which the set-up made a copy.

        A file system that shares the blocks of a copy does not record it as a read.
        """
        entries = self.repo.files(self.commit)
        sizes = {entries[path].size for path in paths} - {0}
        alike = [path for path in self._made_files if self.listing[path].st_size in sizes]
        if not alike:
            return None
        blobs = self.repo.blobs(entries[path].blob for path in paths)
        originals = {blobs[entries[path].blob]: path for path in paths}
        copies = (originals.get((self.root / path).read_bytes()) for path in alike)
        return next(filter(None, copies), None)


def _kind(path: str) -> str | None:
    if file_kinds.is_test(path):
        return "test"
    return "prose" if file_names.extension(path) in file_names.PROSE else None


def _forget_access(file: Path) -> os.stat_result:
    os.utime(file, ns=(0, file.stat().st_mtime_ns))
    return file.stat()


def _keeps_access_times(file: Path) -> bool:
    """Return whether reading the file is recorded, and more finely than to the second."""
    _forget_access(file)
    file.read_bytes()
    return file.stat().st_atime_ns % 10**9 != 0
