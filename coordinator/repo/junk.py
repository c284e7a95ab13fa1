"""Recognises junk: caches, installed dependencies and other files that tools generate."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from coordinator.domain.names import REPORTS_FOLDER

# Running the tests creates these, so they are left out of commits without being reported.
CACHE_FOLDERS = (
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".nyc_output"),
    *(".parcel-cache", ".turbo", ".ipynb_checkpoints"),
)
CACHE_FILES = ("*.pyc", ".DS_Store", ".coverage", ".eslintcache", ".*.sw[op]")
INSTALLED_FOLDERS = (
    *("node_modules", ".venv", ".tox", ".nox", ".eggs", "*.egg-info", "__pypackages__"),
    *(".pnpm-store", ".gradle", ".terraform", ".next", "htmlcov"),
)
# A folder that contains one of these is junk, whatever its name: cargo's `target`, or conda's.
_MARKERS = re.compile(r"(.+/)(CACHEDIR\.TAG|conda-meta/history)")
_VENV_PARTS = ("pyvenv.cfg", "bin/", "lib/", "lib64", "lib64/", "include/", "share/", "etc/")
_TEST_DATA = re.compile(r"(^|/)(_*fixtures?_*|test_?-?data|_*mocks?_*)/", re.IGNORECASE)
# Files that a package manager leaves in `node_modules`, and the author of a fixture does not.
_INSTALLED = re.compile(r"(.*node_modules/)\.(package-lock\.json|yarn-[^/]+|modules\.yaml|bin/.+)")


def folders_of(path: str) -> list[str]:
    """Return the folders above `path`, outermost first, each with a trailing slash."""
    return [path[: slash.end()] for slash in re.finditer("/", path)]


def _is_named(path: str, patterns: Iterable[str]) -> bool:
    name = path.rstrip("/").rpartition("/")[2]
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def is_cache(path: str) -> bool:
    """Return whether a file, or a folder with a trailing slash, is a cache not worth reporting."""
    names = CACHE_FOLDERS if path.endswith("/") else CACHE_FILES
    return path == f"{REPORTS_FOLDER}/" or _is_named(path, names)


def exclude_patterns(tracked: Iterable[str]) -> list[str]:
    """Return gitignore lines that match junk, except in folders that the project tracks."""
    names = (*CACHE_FOLDERS, *INSTALLED_FOLDERS)
    folders = {folder for path in tracked for folder in folders_of(path)}
    kept = sorted(folder for folder in folders if _is_named(folder, names))
    return [
        *(f"{name}/" for name in names),
        *CACHE_FILES,
        f"/{REPORTS_FOLDER}/",
        *(f"!{literal_pattern(folder)}" for folder in kept),
    ]


def literal_pattern(path: str) -> str:
    """Return the gitignore line that matches only `path`."""
    return "/" + re.sub(r"[\r\n]", "?", re.sub(r"([\\*?\[ ])", r"\\\1", path))


class Junk:
    """Finds the junk among `new` files. A folder that contains a `tracked` file is not junk."""

    def __init__(self, new: Iterable[str], tracked: Iterable[str] = ()) -> None:
        self._tracked = {folder for path in tracked for folder in folders_of(path)}
        self._marked: set[str] = set()
        self._venvs: set[str] = set()
        for path in new:
            if marked := _MARKERS.fullmatch(path) or _INSTALLED.fullmatch(path):
                self._marked.add(marked[1])
            elif PurePosixPath(path).name == "pyvenv.cfg" and not _TEST_DATA.search(path):
                self._venvs.add(path.removesuffix("pyvenv.cfg"))

    def root(self, path: str) -> str | None:
        """Return the junk folder above `path`, or `path` if it is junk itself, or None."""
        for folder in ("", *folders_of(path)):
            if folder in self._venvs and (part := self._part_of_venv(folder, path)):
                return part
            if folder and folder not in self._tracked and self._is_junk(folder):
                return folder
        return path if is_cache(path) else None

    def is_in_tracked_packages(self, path: str) -> bool:
        packages = (f for f in folders_of(path) if _is_named(f, ("node_modules", "vendor")))
        return any(folder in self._tracked for folder in packages)

    def _is_junk(self, folder: str) -> bool:
        installed = _is_named(folder, INSTALLED_FOLDERS) and not _TEST_DATA.search(folder)
        return installed or folder in self._marked or is_cache(folder)

    def _part_of_venv(self, venv: str, path: str) -> str | None:
        """Return the part of the virtual environment that contains `path`, or None.

        `python -m venv .` puts an environment among source files, which are not part of it.
        """
        inner = path.removeprefix(venv)
        part = inner[: inner.find("/") + 1] or inner
        if venv and venv not in self._tracked:
            return venv if part in (*_VENV_PARTS, ".gitignore", ".lock", "CACHEDIR.TAG") else None
        if packages := re.match(r"lib(64)?/(python|pypy)[\d.]+t?/", inner):
            return venv + packages[0]
        return venv + part if part in _VENV_PARTS and venv + part not in self._tracked else None
