"""Makes Python import a checkout's own packages, and not a copy that is installed elsewhere."""

import os
import re
import shlex
import sys
from collections.abc import Collection
from pathlib import Path

from coordinator.evaluation.languages.interface import Activation, ProjectCheckout
from coordinator.evaluation.parsing.file_names import is_named_as_generated, is_named_as_test
from coordinator.evaluation.rules import CheckCommands
from coordinator.repo.repository import Repository

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_SOURCE_FOLDERS = ("", "src", "lib", "python")
_NOT_PACKAGES = {"setup", "noxfile", "conftest", "tasks", "docs", "examples", "scripts", "src"}
# These tools name an environment in the home folder after the checkout's path.
_MANAGERS = re.compile(r"\b(poetry|pipenv|pdm|hatch)\b")
_MANAGERS_FILES = ("poetry.lock", "Pipfile", "pdm.lock", "hatch.toml")
# Prints those of the names in its arguments that would be imported from outside this folder, each
# followed by the distributions that installed it there.
_FIND_INSTALLED = """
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


def activate(checkout: ProjectCheckout) -> Activation:
    """Activate the project's `.venv`, and put the checkout's packages before installed copies."""
    variables = _virtual_environment(checkout)
    if not (packages := _packages(checkout.repo.files(checkout.commit))):
        return Activation(variables)
    printed = checkout.run(shlex.join(["python3", "-c", _FIND_INSTALLED, *packages]), variables)
    installed = {
        name: owners for name, *owners in map(str.split, filter(str.strip, printed.splitlines()))
    }
    own = _distributions(checkout.repo, checkout.commit) if any(installed.values()) else set()
    # A module of the repository may only share its name with another project's package.
    packages = {
        name: place
        for name, place in packages.items()
        if not installed.get(name) or own.intersection(map(_normalized, installed[name]))
    }
    if first := [str((checkout.root / p).parent) for n, p in packages.items() if n in installed]:
        folders = filter(None, [*first, checkout.env.get("PYTHONPATH")])
        variables["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(folders))
    return Activation(variables, packages)


def installs_elsewhere(checkout: ProjectCheckout, commands: CheckCommands) -> bool:
    """Return whether Poetry or its like keeps the project's environment outside the checkout."""
    folder = checkout.root / checkout.folder
    managed = _MANAGERS.search(f"{commands.setup} {commands.test}") or any(
        (folder / name).exists() for name in _MANAGERS_FILES
    )
    return bool(managed) and not _virtual_environment(checkout)


def compile_pytest(checkout: ProjectCheckout) -> None:
    """Have the bytecode of the `.venv`'s pytest written, which uv leaves to the first import.

    What a run of the tests writes is not trusted, so each commit would compile it again.
    """
    if venv := _virtual_environment(checkout).get("VIRTUAL_ENV"):
        packages = Path(venv).glob("lib/*/site-packages/_pytest")
        if any(not (package / "__pycache__").exists() for package in packages):
            checkout.run(shlex.join([f"{venv}/bin/python", "-I", "-c", "import pytest"]), {})


def _virtual_environment(checkout: ProjectCheckout) -> dict[str, str]:
    """Return the variables that activate the project's `.venv`, if set-up has made one."""
    marker = f"{checkout.folder}/.venv/pyvenv.cfg".lstrip("/")
    if marker in checkout.repo.files(checkout.commit) or not (checkout.root / marker).is_file():
        return {}
    venv = checkout.root / checkout.folder / ".venv"
    return {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin{os.pathsep}{checkout.env['PATH']}"}


def _normalized(distribution: str) -> str:
    return re.sub(r"[-_.]+", "_", distribution).lower()


def _distributions(repo: Repository, commit: str) -> set[str]:
    """Return the names under which the repository's own projects are installed."""
    files = repo.files(commit)
    blobs = [e.blob for p, e in files.items() if p.rpartition("/")[2] in _MANIFESTS and e.is_file]
    text = b"\n".join(repo.blobs(blobs).values()).decode("utf-8", "replace")
    return set(map(_normalized, re.findall(r"""\bname\s*=\s*["']?([\w.-]+)""", text)))


def _packages(files: Collection[str]) -> dict[str, str]:
    """Return the folder or file of each top-level package or module in the repository."""
    projects = {""} | {
        folder
        for folder, _, name in (path.rpartition("/") for path in files)
        if name in _MANIFESTS and not is_named_as_test(f"{folder}/")
    }
    roots = {"/".join(filter(None, (p, inner))) for p in projects for inner in _SOURCE_FOLDERS}
    roots = {root for root in roots if not root or f"{root}/__init__.py" not in files}
    found: dict[str, str] = {}
    for path in files:
        if not path.endswith(".py") or is_named_as_test(path) or is_named_as_generated(path):
            continue
        parts = path.split("/")
        depth = max(n for n in range(len(parts)) if "/".join(parts[:n]) in roots)
        name, place = parts[depth].removesuffix(".py"), "/".join(parts[: depth + 1])
        if name.isidentifier() and name not in _NOT_PACKAGES:
            found.setdefault(name, place)
    return {name: place for name, place in found.items() if name not in sys.stdlib_module_names}
