"""The Python packages that a commit holds, which an installed copy could take the place of."""

import sys
from collections.abc import Collection

from coordinator.evaluation import kinds

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_SOURCE_FOLDERS = ("", "src", "lib", "python")
_NOT_PACKAGES = {"setup", "noxfile", "conftest", "tasks", "docs", "examples", "scripts", "src"}
# Prints those of the names in its arguments that would be imported from outside this folder.
FIND_INSTALLED = """
import importlib.util, os, sys
sys.path[:] = [entry for entry in sys.path if entry]
here = os.path.realpath(".") + os.sep
for name in sys.argv[1:]:
    spec = importlib.util.find_spec(name)
    places = spec and (list(spec.submodule_search_locations or ()) or [spec.origin or ""])
    if places and not any(os.path.realpath(place).startswith(here) for place in places):
        print(name)
"""


def python_packages(files: Collection[str]) -> dict[str, str]:
    """For each top-level package or module, its folder or file in the repository."""
    projects = {""} | {
        folder
        for folder, _, name in (path.rpartition("/") for path in files)
        if name in _MANIFESTS and not kinds.is_test(f"{folder}/")
    }
    roots = {"/".join(filter(None, (p, inner))) for p in projects for inner in _SOURCE_FOLDERS}
    roots = {root for root in roots if not root or f"{root}/__init__.py" not in files}
    found: dict[str, str] = {}
    for path in files:
        if not path.endswith(".py") or kinds.is_test(path) or not kinds.is_code(path):
            continue
        parts = path.split("/")
        depth = max(n for n in range(len(parts)) if "/".join(parts[:n]) in roots)
        name, place = parts[depth].removesuffix(".py"), "/".join(parts[: depth + 1])
        # Outside `src`, a folder with no `__init__.py` is seldom a namespace package.
        importable = place == path or f"{place}/__init__.py" in files or "src" in parts[:depth]
        if importable and name.isidentifier() and name not in _NOT_PACKAGES:
            found.setdefault(name, place)
    return {name: place for name, place in found.items() if name not in sys.stdlib_module_names}
