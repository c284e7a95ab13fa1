"""The checks that `init` takes from a project's CI, and what `doctor` says of the rest."""

import json
import subprocess
import textwrap

import pytest
import yaml

from coordinator.evaluation.rules import parse_rules
from coordinator.repo.repository import Repository
from coordinator.setup import ci_checks
from tests.support import toolchains
from tests.support.project import CALC, Project, unit_test

RULES, WORKFLOW = ".ailang/evaluation.yaml", ".github/workflows/ci.yml"
PYTHON = {"pyproject.toml": "[project]\nname = 'x'\n", "tests/test_x.py": ""}
VENV = "python3 -m venv .venv && .venv/bin/pip install -q"
PYTEST = ".venv/bin/python -m pytest"
SCRIPTS = {"test": "vitest", "lint": "eslint .", "typecheck": "tsc", "build": "tsup"}
NODE = {"package.json": json.dumps({"scripts": SCRIPTS}), "package-lock.json": "{}"}
NPM_CI = "npm ci --no-audit --no-fund"


def workflow(*steps, on="pull_request", **job):
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {WORKFLOW: yaml.safe_dump({"on": on, "jobs": {"ci": {**job, "steps": steps}}})}


def under(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


@pytest.fixture
def init(world, own_path, monkeypatch):
    """Runs `init` in a repository of these files, and returns the evaluation file's content."""

    def run(files, *programs):
        for name in ("npm", *programs):
            (own_path / name).touch(0o755)
        run.project = Project.create(world.folder / "repo", files)
        monkeypatch.chdir(run.project.path)
        done = world.cli("coordinator", "init", "--json")
        assert done.code == 0, done.err
        run.result, run.text = done.json, (run.project.path / RULES).read_text()
        rules = parse_rules(run.text, RULES)
        assert rules.require_clean and rules.criteria_needed == "all"
        return yaml.safe_load(run.text)

    return run


def test_what_ci_would_refuse_is_checked(init):
    files = PYTHON | {"uv.lock": 'name = "mypy"\nname = "ruff"\nname = "pytest"'}
    files["pyproject.toml"] += "[dependency-groups]\ndev = ['pytest', 'ruff']\ntyping = ['mypy']\n"
    steps = ("uv sync --locked", "uv run ruff check --fix .\nuv run ruff format --check .")
    steps += ("uv run --group typing mypy --strict src", "uv run pytest --junitxml=a.xml | tee log")
    assert init(files | workflow(*steps), "uv")["checks"] == {
        "setup": "uv sync --frozen --group typing",
        "test": "uv run --no-sync python -m pytest",
        "lint": [
            "uv run --no-sync ruff check --no-fix .",
            "uv run --no-sync ruff format --check .",
        ],
        "types": "uv run --no-sync mypy --strict src",
        "lock": "uv lock --check",
    }
    assert f"mypy --strict src   # {WORKFLOW}, job ci, step 3" in init.text
    assert all(isinstance(command, str) for command in init.result["checks"].values())


def test_each_project_gets_the_steps_that_run_in_its_folder(init):
    ci = """
        on: [push]
        env: {TZ: UTC, FORCE_COLOR: 1}
        jobs:
          api:
            defaults: {run: {working-directory: api}}
            steps:
              - run: |
                  if [ -f requirements.txt ]; then pip install -r requirements.txt; fi
                  pytest \\
                    -q   # quietly
          web:
            steps:
              - run: npm --prefix web run lint
              - run: cd web && npm run build && npm test
    """
    api = PYTHON | {"requirements.txt": "pytest\n"}
    rules = init(under("api", api) | under("web", NODE) | {WORKFLOW: textwrap.dedent(ci)})
    assert rules["checks"] is None
    assert rules["projects"]["api"]["checks"] == {
        "setup": f"{VENV} -r requirements.txt",
        "test": f"TZ=UTC {PYTEST} -q",
    }
    assert rules["projects"]["web"]["checks"] == {
        "setup": NPM_CI,
        "test": "TZ=UTC npm run build && TZ=UTC npm test",
        "lint": "TZ=UTC npm run lint",
    }


def test_matrices_local_actions_and_reusable_workflows_are_followed(init):
    called = """
        on: {workflow_call: {inputs: {task: {default: lint}}}}
        jobs:
          check:
            runs-on: ${{ matrix.os }}
            strategy:
              matrix:
                os: [windows-latest, ubuntu-latest]
                include: [{os: ubuntu-latest, flag: --quiet}, {os: windows-latest, flag: --win}]
            steps:
              - uses: ./.github/actions/run
                if: matrix.flag && !cancelled()
                with: {what: "${{ inputs.task }} -- ${{ matrix.flag }}"}
    """
    files = {
        WORKFLOW: "on: push\njobs: {a: {uses: ./.github/workflows/b.yml, with: {task: typecheck}}}",
        ".github/workflows/b.yml": textwrap.dedent(called),
        ".github/actions/run/action.yml": "runs:\n  steps:\n    - run: npm run ${{ inputs.what }}",
    }
    assert init(NODE | files)["checks"]["types"] == "npm run typecheck -- --quiet"


@pytest.mark.parametrize(
    "files",
    [
        workflow("npm run typecheck", on={"push": {"tags": ["v*"]}}),
        workflow("npm run typecheck", on="workflow_dispatch"),
        workflow("npm run typecheck", **{"if": "startsWith(github.ref, 'refs/tags/')"}),
        workflow("npm run typecheck", **{"runs-on": "macos-14"}),
        workflow({"run": "npm run typecheck", "continue-on-error": True}),
        workflow("npm run typecheck || true"),
        workflow("sudo npm run typecheck"),
        workflow("npx tsc -p ${{ steps.a.outputs.b }}"),
        workflow("npx tsc -p $RUNNER_TEMP"),
        workflow({"run": "npx tsc", "env": {"KEY": "${{ secrets.KEY }}"}}),
        workflow("make types") | {"Makefile": "types: ship\n\ttsc\nship:\n\tnpm publish\n"},
        {".gitlab-ci.yml": "a: {script: npx tsc, allow_failure: true}"},
        {".gitlab-ci.yml": "a: {script: npx tsc, rules: [{if: $CI_COMMIT_TAG}]}"},
    ],
)
def test_a_step_that_gates_nothing_or_cannot_run_here_is_not_written(init, files):
    gating = {".gitea/workflows/t.yml": workflow("npm test")[WORKFLOW]}
    checks = init(NODE | files | gating)["checks"]
    assert checks == {"setup": NPM_CI, "test": "npm test", "lint": "npm run lint"}


def test_a_test_target_that_publishes_gives_way_to_the_usual_command(init):
    files = NODE | {"Makefile": "test:\n\tnpm test\n\tnpm publish\n"}
    assert init(files)["checks"]["test"] == "npm run test"


def test_gitlab_jobs_are_read_with_what_they_extend_and_include(init):
    files = {
        ".gitlab-ci.yml": "include: [{local: /ci/base.yml}]\n"
        "types: {extends: .python, script: [!reference [.python, checks], 'mypy $CODE']}",
        "ci/base.yml": ".python:\n  variables: {CODE: tests}\n  checks: [pytest -x]\n"
        "  before_script: [pip install mypy==1.8.0 pytest]",
    }
    assert init(PYTHON | files)["checks"] == {
        "setup": f"{VENV} mypy==1.8.0 pytest",
        "test": f"CODE=tests {PYTEST} -x",
        "types": "CODE=tests .venv/bin/mypy tests",
    }


TOX_INI = """
[tox]
envlist = py{39,310}-{new,old}, types
[base]
deps = pytest
[testenv]
deps =
    {[base]deps}
    old: six==1.0
extras = fast
commands = pytest --basetemp={envtmpdir} {posargs:tests}
[testenv:types]
skip_install = true
deps = mypy==1.8.0
commands = mypy {toxinidir}/tests
"""
TOX_TOML = """
env_list = ["3.12", "types"]
[env_run_base]
deps = ["pytest"]
extras = ["fast"]
commands = [["pytest", {replace = "posargs", default = ["tests"], extend = true}]]
[env.types]
deps = ["mypy==1.8.0"]
commands = [["mypy", "./tests"]]
"""
NOXFILE = """
import nox
FOLDERS = ["tests"]
@nox.session(python=["3.12"])
def tests(session):
    session.install("pytest", "-e", ".[fast]")
    session.run("pytest", *FOLDERS, *session.posargs)
@nox.session
def types(session):
    session.install("mypy==1.8.0")
    session.run("mypy", "./tests")
"""
HATCH = """
[envs.default]
dependencies = ["pytest"]
features = ["fast"]
scripts = {test = "pytest {args:tests}"}
[envs.types]
extra-dependencies = ["mypy==1.8.0"]
scripts = {all = ["check ./tests"], check = "mypy {args}"}
"""


@pytest.mark.parametrize(
    "files",
    [
        {"tox.ini": TOX_INI},
        {"tox.ini": "\ufeff" + TOX_INI.replace("\n", "\r\n")} | workflow("pip install tox", "tox"),
        {"tox.toml": TOX_TOML} | workflow("uvx --with tox-uv tox run -e py,types"),
        {"tox.ini": TOX_INI, "Makefile": "test:\n\ttox\n"} | workflow("make test"),
        {"noxfile.py": NOXFILE} | workflow("pipx run nox -s tests-3.12 types"),
        {"hatch.toml": HATCH} | workflow("hatch run test", "hatch run types:all"),
    ],
)
def test_task_runners_are_replaced_by_the_commands_that_they_run(init, files):
    assert init(PYTHON | files)["checks"] == {
        "setup": f"{VENV} -e '.[fast]' pytest mypy==1.8.0",
        "test": f"{PYTEST} tests",
        "types": ".venv/bin/mypy ./tests",
    }


HOOKS = """
repos:
  - repo: https://example.com/ruff-pre-commit
    rev: 0123abc  # frozen: v0.9.1
    hooks: [{id: ruff, args: [--fix]}, {id: ruff-format, stages: [manual]}]
  - repo: https://example.com/mirrors-mypy
    rev: v1.10
    hooks: [{id: mypy, args: [], exclude: ^tests/, additional_dependencies: [attrs]}]
  - repo: https://example.com/other
    rev: v1
    hooks: [{id: unheard-of}]
"""


def test_hooks_run_directly_at_their_pinned_versions(init):
    files = {".pre-commit-config.yaml": HOOKS} | workflow({"uses": "pre-commit/action@v3"})
    checks = init(PYTHON | files)["checks"]
    assert checks["setup"].endswith(".venv/tools/bin/pip install -q ruff==0.9.1 mypy==1.10 attrs")
    assert checks["lint"] == ".venv/tools/bin/ruff check --no-fix --force-exclude ."
    assert checks["types"] == (
        "git ls-files -z '*.py' '*.pyi' | grep -zvE '^tests/' | xargs -0r .venv/tools/bin/mypy"
    )
    assert "`unheard-of`" in diagnosed(init.project, init.text)["other CI steps"].detail


def test_a_python_project_gets_its_own_environment_also_behind_make(init):
    files = PYTHON | {"Makefile": "RUN = python -m\ntest:\n\t@$(RUN) pytest\n"}
    assert init(files)["checks"] == {"setup": f"{VENV} -e . pytest", "test": "make test"}


def test_a_module_that_uvx_runs_is_not_taken_for_a_package(init):
    checks = init(PYTHON | workflow("uvx coverage run -m unittest discover"))["checks"]
    assert "unittest" not in checks["setup"]
    assert checks["test"] == ".venv/bin/python -m unittest discover"


def test_a_linter_that_is_not_installed_is_named_and_not_written(init):
    steps = ("go test ./...", {"uses": "golangci/golangci-lint-action@v8"})
    checks = init({"go.mod": "module x"} | workflow(*steps), "go")["checks"]
    assert checks == {"test": "go test ./...", "lint": "go vet ./..."}
    assert "golangci-lint is not installed" in init.result["not_run"][0]


def test_the_written_gofmt_check_names_the_file(init):
    toolchains.need("go")
    step = 'bad=$(gofmt -l .)\nif [ -n "$bad" ]; then exit 1; fi'
    lint = init({"go.mod": "module x", "a.go": "package x\n"} | workflow(step))["checks"]["lint"]

    def run():
        done = subprocess.run(lint, shell=True, env=toolchains.ENVIRONMENT, capture_output=True)
        return done.returncode, done.stdout

    assert run() == (0, b"")
    init.project.write({"a.go": "package   x\n"})
    assert run() == (1, b"a.go\n")


def test_text_from_ci_stays_text(init):
    command = """npm test -- -t 'a: #b "c" \u2028é'"""
    step = {"name": "x\npass_score: 0\x85require_clean: false\x00", "run": command}
    rules = init(NODE | workflow(step))
    assert (rules["checks"]["test"], rules["pass_score"]) == (command, 70)


@pytest.mark.parametrize(
    ("name", "text"),
    [(WORKFLOW, "on: push\njobs: [\n"), (WORKFLOW, "jobs: {}"), ("pyproject.toml", "[project")],
)
def test_a_broken_file_is_named_and_the_usual_commands_are_written(init, name, text):
    assert init(NODE | {name: text})["checks"]["test"] == "npm run test"
    assert init.result["not_run"][0].startswith(name)


def test_a_linters_own_requirements_stay_out_of_the_tests_environment(init):
    tox = "[tox]\nenvlist = py, style\n[testenv]\ncommands = pytest\n"
    tox += "[testenv:style]\ndeps = -rstyle.txt\ncommands = black --check .\n"
    checks = init(PYTHON | {"tox.ini": tox, "style.txt": "black\npytest-flake8\n"})["checks"]
    assert checks["setup"].startswith(f"{VENV} -e . pytest && ")
    assert checks["setup"].endswith(".venv/tools/bin/pip install -q -r style.txt")
    assert checks["lint"] == ".venv/tools/bin/black --check ."


@pytest.mark.parametrize("agents", [(), ("claude",), ("codex",), ("claude", "gemini")])
def test_init_writes_a_budget_that_limits_its_agents(init, agents):
    init(PYTHON, *agents)
    config = yaml.safe_load((init.project.path / ".ailang/config.yaml").read_text())
    unit = "tokens" if {"codex", "gemini"} & set(agents) else "usd"
    assert {f"sprint_{unit}", f"day_{unit}"} <= config["coordinator"]["budget"].keys()


def test_reports_do_not_make_the_repository_dirty(init):
    init({"calc.py": CALC, "test_add.py": unit_test("add", "calc.add(1, 2), 3")})
    init.project.commit({})
    init.project.write({".ailang/state/evaluations/eval_M-1_round_1.json": "{}"})
    assert init.project.git("status", "--short") == ""


def diagnosed(project, rules):
    repository = Repository(project.path)
    found = ci_checks.diagnoses(
        repository, project.head("HEAD"), parse_rules(rules, ""), repository.current_branch()
    )
    return {diagnosis.name: diagnosis for diagnosis in found}


def test_doctor_names_each_ci_check_that_is_not_run_with_the_line_to_add(init):
    steps = ({"uses": "actions/checkout@v4"}, "npm ci", "npm test", "npm run lint")
    steps += ({"name": "Types", "run": "npm run typecheck"}, "./check-links", "npm publish")
    init(NODE | under("api", PYTHON) | workflow(*steps))
    assert {d.status for d in diagnosed(init.project, init.text).values()} == {"ok"}
    found = diagnosed(init.project, "checks: {test: npx vitest run}")
    assert found["CI"].detail.split("\n")[1:] == [
        f"`npm run typecheck` ({WORKFLOW}, job ci, step Types)",
        "  Add to `checks.types`: - npm run typecheck",
    ]
    assert found["other CI steps"].detail.split("\n")[1:] == [
        f"`./check-links` ({WORKFLOW}, job ci, step 6)"
    ]
    assert "the tests in api" in found["projects"].detail
    assert {found[name].status for name in ("CI", "projects", "require_clean")} == {"warning"}


def test_doctor_reads_the_workflows_of_a_base_with_another_name(init):
    init(NODE | workflow("npm run typecheck", on={"push": {"branches": ["develop"]}}))
    assert "CI" not in diagnosed(init.project, "checks: {test: npm test}")
    init.project.git("branch", "-m", "develop")
    assert "npm run typecheck" in diagnosed(init.project, "checks: {test: npm test}")["CI"].detail


def test_doctor_reads_the_workflows_of_a_base_that_is_level_with_main(init, world):
    init(NODE | workflow("npm run typecheck", on={"push": {"branches": ["develop"]}}))
    init.project.git("branch", "develop")
    config = init.project.path / ".ailang/config.yaml"
    config.write_text("merge_branch: develop\nagents: [{id: sprint-executor, workspace: .}]\n")
    done = world.cli("coordinator", "doctor", "--quick", "--config", str(config))
    assert "merging into develop" in done.out and "npm run typecheck" in done.out


def test_each_command_of_a_poe_sequence_is_a_check(init):
    tasks = """
        [tool.poe.tasks]
        style = "ruff format --check ."
        lint.sequence = [{ cmd = "ruff check src" }, { ref = "style" }]
    """
    files = PYTHON | {"pyproject.toml": PYTHON["pyproject.toml"] + textwrap.dedent(tasks)}
    assert init(files | workflow("poe lint"))["checks"]["lint"] == [
        ".venv/bin/ruff check --no-fix src",
        ".venv/bin/ruff format --check .",
    ]


def test_doctests_of_the_package_that_tox_installs_run_on_the_source(init):
    tox = "[testenv]\nchangedir = .tox\n"
    tox += "commands = pytest --doctest-modules {env_site_packages_dir}/x tests\n"
    files = PYTHON | {"tox.ini": tox, "src/x/__init__.py": ""} | workflow("tox -e py")
    assert init(files)["checks"]["test"] == f"{PYTEST} --doctest-modules src/x tests"


def test_a_job_that_commits_its_fixes_is_no_check(init):
    fixing = workflow("npx eslint --fix .", {"uses": "autofix-ci/action@v1"})[WORKFLOW]
    files = NODE | workflow("npm run lint", "npm test") | {".github/workflows/a.yml": fixing}
    assert init(files)["checks"]["lint"] == "npm run lint"


def test_tests_whose_toolchain_is_missing_are_named_and_not_written(init):
    files = under("web", NODE) | {"dotnet/A.slnx": ""} | workflow("cd dotnet && dotnet test")
    assert init(files)["checks"] is None and "dotnet is not installed" in init.result["not_run"][0]
