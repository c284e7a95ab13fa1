"""The commands that are detected when the evaluation file leaves them out."""

import json

import pytest

from coordinator.evaluation import detect
from coordinator.evaluation.rules import parse_rules
from coordinator.repo.repository import Repository
from tests.support.project import Project

PYTHON = {"pyproject.toml": "[project]\nname = 'x'\n", "tests/test_x.py": ""}
GO = {"go.mod": "module x\nrequire y v1.0.0\n", "x_test.go": ""}
TOOLS = ("uv", "poetry", "npm", "pnpm", "yarn", "go", "cargo", "pytest", "ruff", "make")


def package(**fields):
    return {"package.json": json.dumps({"scripts": {"test": "jest"}, **fields})}


def under(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


@pytest.fixture
def detected(tmp_path):
    def run(files, rules="", tools=TOOLS):
        project = Project.create(tmp_path / "repo", files)
        (tmp_path / "bin").mkdir()
        for name in tools:
            (tmp_path / "bin" / name).touch(0o755)
        found = detect.projects(
            Repository(project.path), project.head(), parse_rules(rules, ""), str(tmp_path / "bin")
        )
        return {folder: checks.model_dump(exclude_none=True) for folder, checks in found.items()}

    return run


def test_projects_in_subfolders_are_each_tested_and_the_root_is_not(detected):
    web = package(devDependencies={"jest": "30"})
    assert detected(under("api", PYTHON) | under("web", web)) == {
        "": {},
        "api": {"test": 'PYTHONPATH="$PWD:$PYTHONPATH" pytest'},
        "web": {
            "setup": "npm install --no-audit --no-fund --no-package-lock",
            "test": "npm run test",
        },
    }


@pytest.mark.parametrize(
    ("files", "folders"),
    [
        (GO | under("v2", GO) | under("tools", {"go.mod": ""}), ["v2"]),
        (GO | under("_examples/a", GO) | under("testdata/b", GO) | under("vendor/c", GO), []),
        (PYTHON | under("docs", package()) | under("{{cookiecutter.name}}", package()), []),
        (PYTHON | under("web", package()) | {"Makefile": "test:\n\tpytest\n"}, ["web"]),
        (under("web", package()) | {"Makefile": "test: js\njs:\n\tcd web && npm test\n"}, []),
        (under("web", package()) | {"Makefile": "test:\n\tfind . -name package.json\n"}, ["web"]),
        (under("web", GO) | {"Makefile": "test:\n\tfind . -name go.mod -exec t\n"}, []),
        (package(workspaces=["packages/*"]) | under("packages/a", package()), []),
        (PYTHON | under("plugin", PYTHON), []),
        (PYTHON | under("plugin", PYTHON) | {"pytest.ini": "testpaths = tests\n"}, ["plugin"]),
        ({"Cargo.toml": "[workspace]\nmembers = ['a']\n", "a/Cargo.toml": ""}, []),
        ({"Cargo.toml": "[workspace]\nexclude = ['a']\n", "a/Cargo.toml": ""}, ["a"]),
    ],
)
def test_only_what_the_root_does_not_cover_is_a_project(detected, files, folders):
    assert list(detected(files)) == ["", *folders]


def test_members_of_a_workspace_with_no_test_script_share_its_set_up(detected):
    top = {"package.json": "{}", "pnpm-lock.yaml": "", "pnpm-workspace.yaml": "packages: [p/*]"}
    assert detected(under("js", top | under("p/a", package()))) == {
        "": {},
        "js": {"setup": "pnpm install --frozen-lockfile"},
        "js/p/a": {"test": "pnpm run test"},
    }


def test_the_root_leaves_out_the_tests_of_a_project_with_its_own_packages(detected):
    found = detected(PYTHON | under("api", PYTHON | {"uv.lock": ""}))
    assert found[""]["test"].endswith("pytest --ignore=api") and "uv sync" in found["api"]["setup"]


def test_a_listed_project_is_detected_in_its_folder_and_no_other_is_added(detected):
    found = detected(under("a", GO) | under("b", GO), "projects: {a: {checks: {lint: ''}}}")
    assert found == {"": {}, "a": {"test": "go test ./...", "lock": "go mod tidy -diff"}}


def test_a_missing_toolchain_does_not_stop_a_root_that_can_be_tested(detected):
    assert list(detected(PYTHON | under("cli", GO), tools=["pytest"])) == [""]


@pytest.mark.parametrize(
    ("files", "rules", "lock"),
    [
        (PYTHON | {"uv.lock": ""}, "", "uv lock --check"),
        (PYTHON | {"poetry.lock": ""}, "", "poetry check --lock"),
        ({"Cargo.toml": "", "Cargo.lock": ""}, "", "cargo update --workspace --locked"),
        (PYTHON | {"pdm.lock": ""}, "", None),
        (PYTHON | {"uv.lock": ""}, "checks: {setup: pip install ., test: pytest}", None),
        (PYTHON | {"uv.lock": ""}, "checks: {lock: ''}", ""),
    ],
)
def test_a_lock_file_is_checked_by_a_tool_that_is_there_and_in_use(detected, files, rules, lock):
    assert detected(files, rules)[""].get("lock") == lock


@pytest.mark.parametrize("name", ["ruff.toml", ".ruff.toml"])
def test_ruff_is_found_by_its_own_file_and_fixes_nothing(detected, name):
    assert detected(PYTHON | {name: "fix = true"})[""]["lint"] == "ruff check --no-fix ."


@pytest.mark.parametrize(
    ("files", "tools", "setup"),
    [
        (package() | {"yarn.lock": ""}, TOOLS, "yarn install --frozen-lockfile"),
        (package() | {"yarn.lock": "#\r\n__metadata:\r\n"}, TOOLS, "yarn install --immutable"),
        (
            package(packageManager="yarn@4.5.0+sha512.ab") | {"yarn.lock": ""},
            (),
            "npx --yes --package @yarnpkg/cli-dist@4.5.0 yarn install --immutable",
        ),
        (
            package(packageManager="npm@10.0.0") | {"yarn.lock": "", "package-lock.json": ""},
            TOOLS,
            "npm ci --no-audit --no-fund",
        ),
        (
            package() | {"pnpm-lock.yaml": "lockfileVersion: '6.0'"},
            (),
            "npx --yes pnpm@8 install --frozen-lockfile",
        ),
    ],
)
def test_the_package_manager_is_the_one_that_the_project_names(detected, files, tools, setup):
    assert detected(files, tools=tools)[""]["setup"] == setup
