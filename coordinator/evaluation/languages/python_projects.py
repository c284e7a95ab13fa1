"""Detects Python projects and their commands."""

import posixpath
import re
import shlex

from coordinator.evaluation.languages.interface import DetectedProject
from coordinator.evaluation.parsing.file_names import is_named_as_test
from coordinator.evaluation.parsing.project_folder import (
    ProjectFolder,
    is_inside,
    mapping,
    matches_glob,
    strings,
)
from coordinator.evaluation.rules import CheckCommands

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "requirements.txt")
# For each lock file: the set-up command, how to run a tool in what it installed, and its check.
_LOCKS = {
    "uv.lock": ("uv sync --frozen --all-extras", "uv run --no-sync ", "uv lock --check"),
    "poetry.lock": ("poetry install --no-interaction", "poetry run ", "poetry check --lock"),
    "pdm.lock": ("pdm sync", "pdm run ", "pdm lock --check"),
    "Pipfile.lock": ("pipenv sync --dev", "pipenv run ", "pipenv verify"),
}


def commands(project: DetectedProject) -> list[CheckCommands]:
    """Return the project's commands. Test files alone count where no other language is marked."""
    folder = project.folder
    config = folder.text("pyproject.toml", "setup.cfg", "tox.ini", "requirements*.txt")
    if project.languages - {"python"} and not (config or folder.has("setup.py")):
        return []
    top = uv_workspace(folder) or folder
    lock_file = next(filter(top.has, _LOCKS), "")
    setup, run, lock = _LOCKS.get(lock_file, ("", "", ""))
    if lock_file == "uv.lock":
        uv = mapping(top.pyproject, "tool", "uv")
        setup = setup.removesuffix(" --all-extras") if "conflicts" in uv else setup
        setup += " --all-packages" * ("workspace" in uv)

    def available(tool: str) -> bool:
        return bool(folder.installed(tool) or (run and f'"{tool}"' in top.text(lock_file)))

    lint = None
    if "[tool.ruff" in config or folder.has("ruff.toml", ".ruff.toml"):
        lint = f"{run}ruff check --no-fix ." if available("ruff") else None
    elif "[flake8]" in config or folder.has(".flake8"):
        lint = f"{run}flake8" if available("flake8") else None
    installs = top == folder and bool(lock_file)
    return [
        CheckCommands(
            setup=setup if installs else None,
            test=_test_command(project, config, run),
            lint=lint,
            lock=lock if installs else None,
        )
    ]


def is_separate_project(
    folder: ProjectFolder, above: list[ProjectFolder], candidates: list[ProjectFolder]
) -> bool:
    """Return whether the folder has Python tests that no run of pytest above it collects."""

    def has_own_tests(place: ProjectFolder) -> bool:
        return bool(_test_files(place, [inner.path for inner in place.below(candidates)]))

    is_workspace = mapping(folder.pyproject, "tool", "uv", "workspace")
    tested = _test_files(folder, []) if is_workspace else has_own_tests(folder)
    if not (folder.has(*MANIFESTS) and tested):
        return False
    parent = next((p for p in reversed(above) if p.has(*MANIFESTS)), None)
    if parent is None:
        # A list of requirements alone does not take tests away from a root that has some too.
        return folder.has("pyproject.toml", "setup.py") or not has_own_tests(above[0])
    if folder.has(*_LOCKS):
        return True
    path = parent.relative(folder.path)
    if paths := _pytest_paths(parent):
        depth = path.count("/") + 1
        heads = ("/".join(p.split("/")[:depth]) for p in paths)
        return not any(h == "." or is_inside(path, h) or matches_glob(path, h) for h in heads)
    packaged = {"project", "build-system"} & folder.pyproject.keys() or folder.has("setup.py")
    installs = parent.has(*_LOCKS, "requirements*.txt") or has_own_tests(parent)
    return bool(packaged) and not uv_workspace(folder) and not installs


def uv_workspace(folder: ProjectFolder) -> ProjectFolder | None:
    """Return the top of the uv workspace that the folder is a member of."""

    def members(top: ProjectFolder) -> list[str]:
        table = mapping(top.pyproject, "tool", "uv", "workspace")
        return [*strings(table.get("members")), *(f"!{g}" for g in strings(table.get("exclude")))]

    return folder.workspace(members) if folder.has("pyproject.toml") else None


def _test_files(folder: ProjectFolder, without: list[str]) -> list[str]:
    """Return the folder's Python test files, except for those in the folders `without`."""
    return [
        name
        for name in folder.files
        if re.search(r"(^|/)(tests?(_\w*)?|\w+_test)\.py$", name)
        and is_named_as_test(name)
        and not any(is_inside(posixpath.join(folder.path, name), other) for other in without)
    ]


def _pytest_paths(folder: ProjectFolder) -> list[str]:
    """Return pytest's `testpaths`, if the project sets them."""
    table = mapping(folder.pyproject, "tool", "pytest")
    given = strings(mapping(table, "ini_options").get("testpaths") or table.get("testpaths"))
    ini = folder.text("pytest.ini", "tox.ini", "setup.cfg")
    given += re.findall(r"^testpaths\s*=(.*(?:\n[ \t]+\S.*)*)", ini, re.MULTILINE)
    return [posixpath.normpath(word) for text in given for word in text.split()]


def _test_command(project: DetectedProject, config: str, run: str) -> str | None:
    folder = project.folder
    if not (tests := _test_files(folder, project.inner)):
        return None
    runner = _runner(folder, tests, config, run)
    if runner.endswith("pytest") and not _pytest_paths(folder):
        tested = (path for path in project.inner if _test_files(folder.at(path), []))
        runner += "".join(f" --ignore={shlex.quote(folder.relative(path))}" for path in tested)
    # The checkout comes first, or an editable install would put the user's copy under test.
    roots = "$PWD:$PWD/src" if any(name.startswith("src/") for name in folder.files) else "$PWD"
    return f'PYTHONPATH="{roots}:$PYTHONPATH" {run}{runner}'


def _runner(folder: ProjectFolder, tests: list[str], config: str, run: str) -> str:
    """Return the unittest command if that finds every test, and otherwise pytest."""
    files = folder.files
    named = "pytest" in config or any(n.endswith(("conftest.py", "pytest.ini")) for n in files)
    folders = {name.rpartition("/")[0] for name in tests}
    top = min(folders, key=len)
    discoverable = all(
        name == top or (name.startswith(top) and f"{name}/__init__.py" in files) for name in folders
    )
    if (
        named
        or not discoverable
        or not set(tests)
        <= set(map(folder.relative, folder.repo.files_with(folder.commit, "TestCase")))
    ):
        return "pytest" if run or folder.installed("pytest") else "python3 -m pytest"
    start = f" -s {shlex.quote(top)}" if top else ""
    package = " -t ." if top and f"{top}/__init__.py" in files else ""
    pattern = " -p '*test*.py'" if any(name.endswith("_test.py") for name in tests) else ""
    return f"python3 -m unittest discover{start}{package}{pattern}"
