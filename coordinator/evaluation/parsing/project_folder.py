"""One folder of a commit, as the detection of commands reads it. Only git is run."""

import fnmatch
import json
import posixpath
import re
import shutil
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from coordinator.domain.documents import decode
from coordinator.evaluation.parsing.makefile import make_targets
from coordinator.repo.repository import Repository


def is_inside(path: str, folder: str) -> bool:
    """Return whether `path` is `folder` or lies below it. The root is ""."""
    return not folder or path == folder or path.startswith(f"{folder}/")


def matches_glob(path: str, glob: str) -> bool:
    """Return whether a folder matches a glob, in which only `**` crosses a slash."""
    glob = posixpath.normpath(glob)
    if "**" in glob:
        return any(fnmatch.fnmatchcase(path, g) for g in (glob, glob.replace("**/", "")))
    return path.count("/") == glob.count("/") and fnmatch.fnmatchcase(path, glob)


def mapping(value: object, *keys: str) -> dict[str, Any]:
    """Return the mapping under `keys` in a parsed file, or an empty one if there is none."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return {str(key): item for key, item in value.items()} if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    """Return the strings of a value that may be one string or a list."""
    return [v for v in (value if isinstance(value, list) else [value]) if isinstance(v, str)]


@dataclass(frozen=True)
class ProjectFolder:
    """One folder of a commit, with its build files read on demand."""

    repo: Repository
    commit: str
    search_path: str
    # From the repository's root, which is "".
    path: str = ""
    # Contents by blob, shared by all folders of the commit.
    _texts: dict[str, str] = field(default_factory=dict, compare=False)

    def at(self, path: str) -> "ProjectFolder":
        """Return another folder of the same commit, by its path from the root."""
        return replace(self, path=path)

    def parents(self) -> list["ProjectFolder"]:
        """Return the folders above this one, the nearest first."""
        if not self.path:
            return []
        parent = self.at(posixpath.dirname(self.path))
        return [parent, *parent.parents()]

    def below(self, folders: list["ProjectFolder"]) -> list["ProjectFolder"]:
        """Return those of `folders` that lie below this one."""
        return [other for other in folders if other != self and is_inside(other.path, self.path)]

    def is_topmost_with(self, marker: str, above: list["ProjectFolder"]) -> bool:
        """Return whether this folder has the file, and none of the folders `above` has."""
        return self.has(marker) and not any(parent.has(marker) for parent in above)

    def workspace(self, members: Callable[["ProjectFolder"], list[str]]) -> "ProjectFolder | None":
        """Return the nearest folder above whose globs of `members` include this one."""
        for top in self.parents():
            path = top.relative(self.path)
            hits = [glob for glob in members(top) if matches_glob(path, glob.removeprefix("!"))]
            if hits and not any(glob.startswith("!") for glob in hits):
                return top
        return None

    def relative(self, path: str) -> str:
        """Return a path from the root, as seen from this folder."""
        return posixpath.relpath(f"/{path}", f"/{self.path}")

    @cached_property
    def files(self) -> dict[str, str]:
        """The blob of each regular file at any depth, by its path from this folder."""
        prefix = f"{self.path}/" if self.path else ""
        return {
            name.removeprefix(prefix): entry.blob
            for name, entry in self.repo.files(self.commit).items()
            if name.startswith(prefix) and entry.is_file
        }

    def matching(self, pattern: str) -> list[str]:
        if not re.search(r"[*?[]", pattern):
            path = posixpath.join(self.path, pattern)
            return [pattern] if path in self.repo.files(self.commit) else []
        depth = pattern.count("/")
        names = (name for name in self.files if name.count("/") == depth)
        return [name for name in names if fnmatch.fnmatchcase(name, pattern)]

    def has(self, *patterns: str) -> bool:
        return any(self.matching(pattern) for pattern in patterns)

    def text(self, *patterns: str) -> str:
        """Return the matching files one after another, with LF line ends."""
        entries = self.repo.files(self.commit)
        found = (entries[posixpath.join(self.path, n)] for p in patterns for n in self.matching(p))
        blobs = [entry.blob for entry in found if entry.is_file]
        for blob, data in self.repo.blobs(b for b in blobs if b not in self._texts).items():
            self._texts[blob] = re.sub(r"\r\n?", "\n", decode(data))
        return "\n".join(self._texts[blob] for blob in blobs)

    def toml(self, name: str) -> dict[str, Any]:
        """Return a parsed TOML file. A broken one is empty, and the project's tool will name it."""
        try:
            return tomllib.loads(self.text(name))
        except tomllib.TOMLDecodeError:
            return {}

    @cached_property
    def pyproject(self) -> dict[str, Any]:
        return self.toml("pyproject.toml")

    @cached_property
    def package(self) -> dict[str, Any]:
        """`package.json`, or nothing if it is missing or broken."""
        try:
            return mapping(json.loads(self.text("package.json")))
        except (ValueError, RecursionError):
            return {}

    @cached_property
    def scripts(self) -> dict[str, str]:
        """The scripts of `package.json`, without the test script that `npm init` writes."""
        given = mapping(self.package, "scripts").items()
        return {n: s for n, s in given if isinstance(s, str) and "no test specified" not in s}

    @cached_property
    def makefile(self) -> str:
        """The Makefile, followed by the files that it includes."""
        text = self.text("GNUmakefile", "makefile", "Makefile")
        included = re.findall(r"^-?include\s+(.+)", text, re.MULTILINE)
        words = (word for line in included for word in re.findall(r"[\w./*-]+", line))
        return f"{text}\n{self.text(*(word.lstrip('/') for word in words))}"

    @cached_property
    def make_targets(self) -> set[str]:
        return make_targets(self.makefile)

    def installed(self, program: str) -> str | None:
        return shutil.which(program, path=self.search_path)
