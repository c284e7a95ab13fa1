"""The commands that judge a repository, worked out from its base branch."""

import os
import re
import shlex

from coordinator.evaluation import subprojects
from coordinator.evaluation.parsing.project_folder import ProjectFolder, is_inside, mapping
from coordinator.evaluation.rules import CheckCommands, Rules
from coordinator.repo.repository import Repository

# Lock file, set-up command, how to run a tool in what it installed, and the lock file's check.
_PYTHON_LOCKS = (
    ("uv.lock", "uv sync --frozen --all-extras", "uv run --no-sync ", "uv lock --check"),
    ("poetry.lock", "poetry install --no-interaction", "poetry run ", "poetry check --lock"),
    ("pdm.lock", "pdm sync", "pdm run ", "pdm lock --check"),
    ("Pipfile.lock", "pipenv sync --dev", "pipenv run ", "pipenv verify"),
)
# How each tool installs with a lock file, which it refuses if stale, and without one.
_NODE_INSTALLS = {
    "pnpm": ("install --frozen-lockfile", "install --no-lockfile"),
    "yarn": ("install --frozen-lockfile", "install --no-lockfile"),
    "berry": ("install --immutable", "install --no-immutable"),
    "bun": ("install --frozen-lockfile", "install --no-save"),
    "npm": ("ci --no-audit --no-fund", "install --no-audit --no-fund --no-package-lock"),
}
# The file that marks a kind of project, with its set-up and test commands.
_PROJECTS = (
    ("gradlew", None, "./gradlew test"),
    ("pom.xml", None, "mvn -B test"),
    ("mix.exs", "mix deps.get", "mix test"),
    ("Package.swift", None, "swift test"),
    (".rspec", "bundle install", "bundle exec rspec"),
    ("phpunit.xml*", "composer install --no-interaction", "vendor/bin/phpunit"),
    ("*.sln", None, "dotnet test"),
)


def projects(
    repo: Repository, base: str, rules: Rules, search_path: str
) -> dict[str, CheckCommands]:
    """The commands of each project, by the folder that they run in. The root, "", is first."""
    root = ProjectFolder(repo, base, search_path)
    given = {"": rules.checks, **{path: p.checks for path, p in rules.projects.items()}}
    discover = rules.checks.test is None and not rules.projects
    if discover:
        given |= {folder.path: CheckCommands() for folder in subprojects.find(root)}
    found = {path: in_folder(root.at(path), checks, list(given)) for path, checks in given.items()}
    if discover and found[""].test:
        # A missing toolchain must not stop a repository whose root can be tested. `doctor` warns.
        return {path: c for path, c in found.items() if not path or can_start(root, c.test)}
    return found


def commands(
    repo: Repository, base: str, configured: CheckCommands, search_path: str
) -> CheckCommands:
    """The commands of the root project."""
    return projects(repo, base, Rules(checks=configured), search_path)[""]


def in_folder(
    folder: ProjectFolder, configured: CheckCommands, all_projects: list[str], *, make: bool = True
) -> CheckCommands:
    """Each command from the configuration, else from a `make` target, else from the project."""
    inner = [p for p in all_projects if p != folder.path and is_inside(p, folder.path)]
    others = other_languages(folder)
    parts = [_python(folder, inner, bool(others)), _node(folder, configured, inner), *others]

    def choose(name: str, target: str) -> str | None:
        if (given := getattr(configured, name)) is not None:
            return str(given).strip() or None
        if make and target in folder.make_targets:
            return f"make {target}"
        return " && ".join(filter(None, (getattr(found, name) for found in parts))) or None

    setup, test = choose("setup", ""), choose("test", "test")
    # A lock file is checked only with a tool that is installed and that the project runs anyway.
    used = set(re.findall(r"\w+", f"{setup} {test}"))
    used |= {"go", "cargo"} if configured.test is None else set()
    locks = [
        command
        for part in parts
        for kind, command in part.static()
        if kind == "lock" and (tool := command.split()[0]) in used and folder.installed(tool)
    ]
    return CheckCommands(
        setup=setup,
        test=test,
        lint=configured.lint if isinstance(configured.lint, list) else choose("lint", "lint"),
        types=configured.types,
        lock=one_or_several(locks) if configured.lock is None else configured.lock,
        file_sizes=None if folder.path else choose("file_sizes", "check-file-sizes"),
        coverage=choose("coverage", ""),
        holdout=choose("holdout", ""),
    )


def one_or_several(found: list[str]) -> str | list[str] | None:
    return found if len(found) > 1 else next(iter(found), None)


def can_start(root: ProjectFolder, command: str | None) -> bool:
    program = next((word for word in (command or "").split() if "=" not in word), "")
    return not program or "/" in program or bool(root.installed(program))


def other_languages(folder: ProjectFolder) -> list[CheckCommands]:
    """The commands of each language in the folder other than Python and JavaScript."""
    found = []
    if folder.has("go.mod"):
        requires = re.search(r"^require\b", folder.text("go.mod"), re.MULTILINE)
        tidy = "go mod tidy -diff" if requires or folder.has("go.sum") else None
        found.append(CheckCommands(test="go test ./...", lint="go vet ./...", lock=tidy))
    if folder.has("Cargo.toml"):
        manifest = folder.toml("Cargo.toml")
        # With a package at the top of a workspace, cargo would test only that package.
        workspace = mapping(manifest, "workspace")
        partial = "package" in manifest and "members" in workspace
        every = " --workspace" * (partial and "default-members" not in workspace)
        clippy = f"cargo clippy{every} --all-targets --message-format short"
        found.append(
            CheckCommands(
                test=f"cargo test{every} --no-fail-fast",
                lint=clippy if folder.installed("cargo-clippy") else None,
                lock="cargo update --workspace --locked" if folder.has("Cargo.lock") else None,
            )
        )
    return found + [
        CheckCommands(setup=s, test=test) for mark, s, test in _PROJECTS if folder.has(mark)
    ]


def node_tool(folder: ProjectFolder) -> tuple[str, str]:
    """The package manager (npm, pnpm, yarn, berry or bun), and the command that starts it."""
    top = subprojects.node_workspace(folder) or folder
    named = re.match(r"(npm|pnpm|yarn|bun)@(\d[\w.-]*)", str(top.package.get("packageManager")))
    locked = [tool for lock, tool in subprojects.NODE_LOCKS.items() if top.has(lock)]
    locked += ["pnpm"] * top.has("pnpm-workspace.yaml")
    tool, version = named.groups() if named else (next(iter(locked), "npm"), "")
    program = folder.installed(tool)
    if tool == "yarn" and (
        not version.startswith("1.") if version else "\n__metadata:" in top.text("yarn.lock")
    ):
        # Yarn 1 hands over to a release that the repository holds, and otherwise cannot install.
        real = os.path.realpath(program or "")
        classic = real.endswith(("yarn/bin/yarn.js", "yarn/bin/yarn")) and "corepack" not in real
        if program and (not classic or "yarnPath" in top.text(".yarnrc.yml")):
            return "berry", tool
        return "berry", f"npx --yes --package @yarnpkg/cli-dist@{version or 4} yarn"
    if program or tool == "npm":
        return tool, tool
    return tool, f"npx --yes {tool}@{version or _node_tool_version(top, tool)}"


def _node_tool_version(top: ProjectFolder, tool: str) -> str:
    """The major version that reads the lock file."""
    found = re.match(r"lockfileVersion: '?(\d+)", top.text("pnpm-lock.yaml"))
    return {"5": "7", "6": "8"}.get(found[1] if found else "", "10") if tool == "pnpm" else "1"


def node_setup(folder: ProjectFolder) -> str | None:
    """The command that installs a JavaScript project's packages. A workspace's member has none."""
    lists = ("dependencies", "devDependencies", "workspaces")
    if subprojects.node_workspace(folder) or not folder.has("package.json", "pnpm-workspace.yaml"):
        return None
    kind, tool = node_tool(folder)
    manager = "yarn" if kind == "berry" else kind
    if folder.has(*(lock for lock, name in subprojects.NODE_LOCKS.items() if name == manager)):
        return f"{tool} {_NODE_INSTALLS[kind][0]}"
    packages = any(map(folder.package.get, lists)) or folder.has("pnpm-workspace.yaml")
    return f"{tool} {_NODE_INSTALLS[kind][1]}" if packages else None


def _node(folder: ProjectFolder, configured: CheckCommands, inner: list[str]) -> CheckCommands:
    if not folder.package and not folder.has("pnpm-workspace.yaml"):
        return CheckCommands()
    tool = node_tool(folder)[1]
    test, lint = (f"{tool} run {n}" if n in folder.scripts else None for n in ("test", "lint"))
    if configured.test is None:
        used = bool(test or lint or inner)
    else:
        used = bool(re.search(r"\b(np[mx]|pnpm|yarn|bun|node_modules)\b", configured.test))
    setup = node_setup(folder) if used or folder.has(*subprojects.NODE_LOCKS) else None
    return CheckCommands(setup=setup, test=test, lint=lint)


def _python(folder: ProjectFolder, inner: list[str], foreign: bool) -> CheckCommands:
    config = folder.text("pyproject.toml", "setup.cfg", "tox.ini", "requirements*.txt")
    if (foreign or folder.has("package.json")) and not (config or folder.has("setup.py")):
        return CheckCommands()
    top = subprojects.uv_workspace(folder) or folder
    lock_file, setup, run, lock = next(
        (row for row in _PYTHON_LOCKS if top.has(row[0])), ("", "", "", "")
    )
    if lock_file == "uv.lock":
        uv = mapping(top.pyproject, "tool", "uv")
        setup = setup.removesuffix(" --all-extras") if "conflicts" in uv else setup
        setup += " --all-packages" * ("workspace" in uv)
    found = (
        CheckCommands(setup=setup or None, lock=lock or None) if top == folder else CheckCommands()
    )

    def available(tool: str) -> bool:
        return bool(folder.installed(tool) or (run and f'"{tool}"' in top.text(lock_file)))

    lint = None
    if "[tool.ruff" in config or folder.has("ruff.toml", ".ruff.toml"):
        lint = f"{run}ruff check --no-fix ." if available("ruff") else None
    elif "[flake8]" in config or folder.has(".flake8"):
        lint = f"{run}flake8" if available("flake8") else None
    if not (tests := subprojects.python_tests(folder, inner)):
        return found.model_copy(update={"lint": lint})
    runner = _runner(folder, tests, config, run)
    if runner.endswith("pytest") and not subprojects.pytest_paths(folder):
        tested = (path for path in inner if subprojects.python_tests(folder.at(path), []))
        runner += "".join(f" --ignore={shlex.quote(folder.relative(path))}" for path in tested)
    # The checkout comes first, or an editable install would put the user's copy under test.
    roots = "$PWD:$PWD/src" if any(name.startswith("src/") for name in folder.files) else "$PWD"
    test = f'PYTHONPATH="{roots}:$PYTHONPATH" {run}{runner}'
    return found.model_copy(update={"test": test, "lint": lint})


def _runner(folder: ProjectFolder, tests: list[str], config: str, run: str) -> str:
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
