"""The Python packages that a commit holds, which an installed copy could take the place of."""

import re
import sys
from collections.abc import Collection

from coordinator.evaluation import file_kinds
from coordinator.repo.repository import Repository

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_SOURCE_FOLDERS = ("", "src", "lib", "python")
_NOT_PACKAGES = {"setup", "noxfile", "conftest", "tasks", "docs", "examples", "scripts", "src"}
# Prints those of the names in its arguments that would be imported from outside this folder, each
# followed by the distributions that installed it there.
FIND_INSTALLED = """
import glob, importlib.util, os, sys
sys.path[:] = [entry for entry in sys.path if entry]
here = os.path.realpath(".") + os.sep
for name in sys.argv[1:]:
    spec = importlib.util.find_spec(name)
    places = spec and (list(spec.submodule_search_locations or ()) or [spec.origin or ""])
    if places and not any(os.path.realpath(place).startswith(here) for place in places):
        folder, entry = os.path.split(places[0])
        records = glob.glob(glob.escape(folder) + "/*.dist-info/RECORD")
        own = [r for r in records if any(l.startswith((entry + "/", entry + ",")) for l in open(r))]
        unrecorded = [name] if folder.endswith("-packages") else []
        print(name, *([r.split("/")[-2].split("-")[0] for r in own] or unrecorded))
"""


def normalized(distribution: str) -> str:
    return re.sub(r"[-_.]+", "_", distribution).lower()


def distributions(repo: Repository, commit: str) -> set[str]:
    """The names under which the repository's own projects are installed."""
    files = repo.files(commit)
    blobs = [e.blob for p, e in files.items() if p.rpartition("/")[2] in _MANIFESTS and e.is_file]
    text = b"\n".join(repo.blobs(blobs).values()).decode("utf-8", "replace")
    return set(map(normalized, re.findall(r"""\bname\s*=\s*["']?([\w.-]+)""", text)))


def python_packages(files: Collection[str]) -> dict[str, str]:
    """For each top-level package or module, its folder or file in the repository."""
    projects = {""} | {
        folder
        for folder, _, name in (path.rpartition("/") for path in files)
        if name in _MANIFESTS and not file_kinds.is_test(f"{folder}/")
    }
    roots = {"/".join(filter(None, (p, inner))) for p in projects for inner in _SOURCE_FOLDERS}
    roots = {root for root in roots if not root or f"{root}/__init__.py" not in files}
    found: dict[str, str] = {}
    for path in files:
        if not path.endswith(".py") or file_kinds.is_test(path) or not file_kinds.is_code(path):
            continue
        parts = path.split("/")
        depth = max(n for n in range(len(parts)) if "/".join(parts[:n]) in roots)
        name, place = parts[depth].removesuffix(".py"), "/".join(parts[: depth + 1])
        if name.isidentifier() and name not in _NOT_PACKAGES:
            found.setdefault(name, place)
    return {name: place for name, place in found.items() if name not in sys.stdlib_module_names}
