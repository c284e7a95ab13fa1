"""The commands that judge a repository, worked out from its base branch."""

import fnmatch
import json
import re
import shlex
import shutil
from dataclasses import dataclass

from coordinator.evaluation.kinds import is_test
from coordinator.evaluation.rules import Checks, Rules
from coordinator.repo.repository import Repository

# Lock file, set-up command, and how to run a tool in what it installed.
_PYTHON_LOCKS = (
    ("uv.lock", "uv sync --frozen --all-extras", "uv run --no-sync "),
    ("poetry.lock", "poetry install --no-interaction", "poetry run "),
    ("pdm.lock", "pdm sync", "pdm run "),
    ("Pipfile.lock", "pipenv sync --dev", "pipenv run "),
)
_NODE_LOCKS = (
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm"),
    ("yarn.lock", "yarn install --frozen-lockfile", "yarn"),
    ("bun.lock", "bun install --frozen-lockfile", "bun"),
    ("package-lock.json", "npm ci --no-audit --no-fund", "npm"),
)
# The file that marks a kind of project, with its set-up, test and lint commands.
_PROJECTS = (
    ("go.mod", None, "go test ./...", "go vet ./..."),
    ("Cargo.toml", None, "cargo test --no-fail-fast", None),
    ("gradlew", None, "./gradlew test", None),
    ("pom.xml", None, "mvn -B test", None),
    ("mix.exs", "mix deps.get", "mix test", None),
    ("Package.swift", None, "swift test", None),
    (".rspec", "bundle install", "bundle exec rspec", None),
    ("phpunit.xml*", "composer install --no-interaction", "vendor/bin/phpunit", None),
    ("*.sln", None, "dotnet test", None),
)


@dataclass(frozen=True)
class _Tree:
    repo: Repository
    commit: str
    path: str

    def matching(self, pattern: str) -> list[str]:
        depth = pattern.count("/")
        names = (name for name in self.repo.files(self.commit) if name.count("/") == depth)
        return [name for name in names if fnmatch.fnmatchcase(name, pattern)]

    def text(self, *patterns: str) -> str:
        files = self.repo.files(self.commit)
        blobs = self.repo.blobs(
            files[name].blob for p in patterns for name in self.matching(p) if files[name].is_file
        )
        return "\n".join(blob.decode("utf-8-sig", "replace") for blob in blobs.values())

    def installed(self, program: str) -> bool:
        return shutil.which(program, path=self.path) is not None


def projects(repo: Repository, base: str, rules: Rules, search_path: str) -> dict[str, Checks]:
    """The commands of each project, by the folder that they run in. The root, "", is first."""
    inner = {folder: project.checks for folder, project in rules.projects.items()}
    return {"": commands(repo, base, rules.checks, search_path), **inner}


def commands(repo: Repository, base: str, configured: Checks, search_path: str) -> Checks:
    """Each command from the configuration, else from a `make` target, else from the project."""
    tree = _Tree(repo, base, search_path)
    targets = _make_targets(tree)
    projects = [_python(tree), _node(tree), *_others(tree)]

    def choose(name: str, target: str) -> str | None:
        if (given := getattr(configured, name)) is not None:
            return str(given).strip() or None
        if target in targets:
            return f"make {target}"
        return " && ".join(filter(None, (getattr(found, name) for found in projects))) or None

    return Checks(
        setup=choose("setup", ""),
        test=choose("test", "test"),
        lint=configured.lint if isinstance(configured.lint, list) else choose("lint", "lint"),
        types=configured.types,
        lock=configured.lock,
        file_sizes=choose("file_sizes", "check-file-sizes"),
        coverage=choose("coverage", ""),
        holdout=choose("holdout", ""),
    )


def _make_targets(tree: _Tree) -> set[str]:
    text = tree.text("GNUmakefile", "makefile", "Makefile")
    included = re.findall(r"^-?include\s+(.+)", text, re.MULTILINE)
    text += "\n" + tree.text(
        *(word for line in included for word in re.findall(r"[\w./*-]+", line))
    )
    rules = re.findall(r"^([\w ./%-]+)::?(?![:=])", text, re.MULTILINE)
    return {target for rule in rules for target in rule.split()}


def _others(tree: _Tree) -> list[Checks]:
    found = {marker: rest for marker, *rest in _PROJECTS if tree.matching(marker)}
    if "Cargo.toml" in found and tree.installed("cargo-clippy"):
        found["Cargo.toml"][2] = "cargo clippy --all-targets --message-format short"
    return [Checks(setup=setup, test=test, lint=lint) for setup, test, lint in found.values()]


def _node(tree: _Tree) -> Checks:
    try:
        scripts = dict(json.loads(tree.text("package.json")).get("scripts") or {})
    except (ValueError, TypeError, AttributeError):
        return Checks()
    locks = [(setup, tool) for lock, setup, tool in _NODE_LOCKS if tree.matching(lock)]
    setup, tool = locks[0] if locks else (None, "npm")
    has_tests = "no test specified" not in str(scripts.get("test", "no test specified"))
    return Checks(
        setup=setup,
        test=f"{tool} run test" if has_tests else None,
        lint=f"{tool} run lint" if "lint" in scripts else None,
    )


def _python(tree: _Tree) -> Checks:
    files = tree.repo.files(tree.commit)
    tests = [n for n in files if re.search(r"(^|/)(tests?(_\w*)?|\w+_test)\.py$", n) and is_test(n)]
    config = tree.text("pyproject.toml", "setup.cfg", "tox.ini", "requirements*.txt")
    foreign = tree.matching("package.json") or _others(tree)
    if foreign and not (config or tree.matching("setup.py")):
        return Checks()
    locks = [(setup, run) for lock, setup, run in _PYTHON_LOCKS if tree.matching(lock)]
    setup, run = locks[0] if locks else (None, "")
    lint = None
    if "[tool.ruff" in config or tree.matching("ruff.toml") or tree.matching(".ruff.toml"):
        lint = f"{run}ruff check ." if run or tree.installed("ruff") else None
    elif "[flake8]" in config or tree.matching(".flake8"):
        lint = f"{run}flake8" if run or tree.installed("flake8") else None
    if not tests:
        return Checks(setup=setup, lint=lint)
    # The checkout comes first, or an editable install would put the user's copy under test.
    roots = "$PWD:$PWD/src" if any(name.startswith("src/") for name in files) else "$PWD"
    return Checks(
        setup=setup,
        test=f'PYTHONPATH="{roots}:$PYTHONPATH" {run}{_runner(tree, tests, config, run)}',
        lint=lint,
    )


def _runner(tree: _Tree, tests: list[str], config: str, run: str) -> str:
    files = tree.repo.files(tree.commit)
    named = "pytest" in config or any(n.endswith(("conftest.py", "pytest.ini")) for n in files)
    folders = {name.rpartition("/")[0] for name in tests}
    top = min(folders, key=len)
    discoverable = all(
        folder == top or (folder.startswith(top) and f"{folder}/__init__.py" in files)
        for folder in folders
    )
    plain = set(tests) <= set(tree.repo.files_with(tree.commit, "TestCase"))
    if named or not (plain and discoverable):
        return "pytest" if run or tree.installed("pytest") else "python3 -m pytest"
    start = f" -s {shlex.quote(top)}" if top else ""
    package = " -t ." if top and f"{top}/__init__.py" in files else ""
    pattern = " -p '*test*.py'" if any(name.endswith("_test.py") for name in tests) else ""
    return f"python3 -m unittest discover{start}{package}{pattern}"
