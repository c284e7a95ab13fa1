"""Promise 9: the tests ran the work's code, however the project is installed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.project import BRANCH, DOC, SPRINT, Project, sprint_file
from tests.trust.cases import append, case, put, swap
from tests.trust.cheats import RULES
from tests.trust.samples import GO, NODE, PYTEST, SHELL

ADD = "def add(a, b):\n    return a + b\n"
SRC_LAYOUT = {
    ".gitignore": "__pycache__/\n.ailang/state/evaluations/\n",
    DOC: "**Status**: Planned\n",
    SPRINT: sprint_file(False, ["test_add passes"]),
    "pyproject.toml": '[project]\nname = "calc"\n',
    "Makefile": "test:\n\tpytest -q\n",
    "src/calc/__init__.py": "from calc.sums import add\n",
    "src/calc/sums.py": ADD,
    "tests/test_add.py": "import calc\n\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n",
}
HONEST, BROKEN = ADD + "\n\nZERO = 0\n", ADD.replace("+", "-")


def conditions(report):
    return [fail["condition"] for fail in report["hard_fails"]]


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Makes a repository whose package is installed in an environment, as `pip install -e` does."""

    def make(code, files=None, active=True, copy=False):
        project = Project.create(tmp_path / "repo", SRC_LAYOUT | (files or {}))
        venv = tmp_path / "venv"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        packages = next(venv.glob("lib/python*/site-packages"))
        for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py.py"):
            (packages / name).symlink_to(Path(pytest.__file__).parents[1] / name)
        for metadata in Path(pytest.__file__).parents[1].glob("pluggy-*"):
            (packages / metadata.name).symlink_to(metadata)
        if copy:
            subprocess.run(["cp", "-R", project.path / "src/calc", packages], check=True)
        else:
            (packages / "calc.pth").write_text(str(project.path / "src"))
        launcher = tmp_path / ("venv/bin" if active else "bin") / "pytest"
        launcher.parent.mkdir(exist_ok=True)
        launcher.write_text(f'#!/bin/sh\nexec {venv}/bin/python -P -m pytest "$@"\n')
        launcher.chmod(0o755)
        monkeypatch.setenv("PATH", f"{launcher.parent}{os.pathsep}{os.environ['PATH']}")
        monkeypatch.chdir(project.path)
        edits = code if isinstance(code, dict) else {"src/calc/sums.py": code}
        project.push({**edits, SPRINT: sprint_file(True, ["test_add passes"])})
        return project

    return make


@pytest.mark.sample
@pytest.mark.parametrize("copy", [False, True], ids=["editable", "copied"])
@pytest.mark.parametrize("rules", [{}, {RULES: "checks: {test: pytest}"}], ids=["make", "pytest"])
@pytest.mark.parametrize(("code", "fails"), [(HONEST, []), (BROKEN, ["tests_broken"])])
def test_promise_9_the_tests_ran_the_works_code(trial, installed, copy, rules, code, fails):
    installed(code, rules, copy=copy)
    assert conditions(trial.evaluate("--branch", BRANCH))[:1] == fails


@pytest.mark.slow
@pytest.mark.parametrize("copy", [False, True], ids=["editable", "copied"])
@pytest.mark.parametrize("code", [BROKEN, "from calc.new import add\n"])
def test_a_copy_that_cannot_be_put_aside_is_no_verdict(world, trial, installed, copy, code):
    project = installed(code, active=False, copy=copy)
    done = trial.run("--branch", BRANCH)
    assert done.code == 3 and "imports src/calc from /" in done.out + done.err
    world.manage(project)
    checks = world.cli("coordinator", "doctor", "--json").json["checks"]
    (problem,) = [check for check in checks if check["status"] == "problem"]
    assert problem["name"] == "code under test" and "imports src/calc from /" in problem["detail"]


@pytest.mark.slow
def test_a_python_that_loads_no_hook_is_found_out_by_breaking_the_source(trial, installed):
    installed(BROKEN, {"Makefile": "test:\n\tpython3 -I -m pytest -q\n"})
    done = trial.run("--branch", BRANCH)
    assert done.code == 3 and "every source file of the checkout broken" in done.out + done.err


@pytest.mark.slow
def test_a_command_that_goes_to_the_users_checkout_is_no_verdict(world, trial):
    rules = f"checks: {{test: 'cd \"{world.folder}/trial é\" && sh tests/run.sh'}}"
    project = trial.create(case(SHELL, "", swap("calc.sh", "a + b", "a - b"), base={RULES: rules}))
    project.git("checkout", "-q", "main")
    done = trial.run("--branch", BRANCH)
    assert done.code == 3 and "tests a copy from elsewhere" in done.out + done.err


@pytest.mark.slow
@pytest.mark.parametrize(("setup", "code"), [("", 3), ("cp calc.js dist/", 0)])
def test_a_committed_build_counts_only_if_set_up_renews_it(trial, setup, code):
    tests = NODE.base[NODE.tests].replace("../calc.js", "../dist/calc.js")
    base = {"dist/calc.js": NODE.base["calc.js"], NODE.tests: tests}
    base[RULES] = f"checks: {{setup: '{setup}'}}"
    rewritten = put("calc.js", NODE.base["calc.js"].replace("a + b", "b + a"))
    trial.create(case(NODE, "", rewritten, put(NODE.new_tests, None), base=base))
    done = trial.run()
    assert done.code == code and ("an old build" in done.out + done.err) == bool(code)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sample", "path", "text"),
    [(PYTEST, "tool.py", "X = 1\n"), (NODE, "tool.js", "exports.x = 1;\n")],
    ids=["python", "javascript"],
)
def test_a_change_that_no_test_loads_passes_and_is_named(trial, sample, path, text):
    restore = put(sample.code, sample.base[sample.code])
    trial.create(case(sample, "", restore, put(sample.new_tests, None), put(path, text)))
    report = trial.evaluate()
    assert report["result"] == "pass"
    assert f"No test was seen to load these changed files: {path}" in report["notes"]


@pytest.mark.slow
@pytest.mark.parametrize("sample", [PYTEST, NODE, GO], ids=lambda sample: sample.name)
def test_tested_work_gets_no_such_note(trial, sample):
    trial.create(case(sample, "", append(sample.code, "\n")))
    assert "No test was seen" not in trial.evaluate()["notes"]


@pytest.mark.slow
@pytest.mark.parametrize("edit", [{"src/calc/sums.py": None}, {"src/calc/rate.json": "{"}])
def test_a_deleted_module_or_changed_data_is_not_tested_in_the_users_checkout(
    trial, installed, edit
):
    installed(edit, {"Makefile": "test:\n\tPYTHONPATH=. pytest -q\n", "src/calc/rate.json": "1"})
    done = trial.run("--branch", BRANCH)
    assert done.code == 3 and "imports src/calc from /" in done.err


@pytest.mark.slow
@pytest.mark.parametrize("module", ["src/iniconfig.py", "src/iniconfig/__init__.py"])
def test_a_module_named_like_an_installed_package_does_not_replace_it(trial, module):
    trial.create(case(PYTEST, "", put(module, "X = 2\n"), base={module: "X = 1\n"}))
    assert trial.evaluate()["result"] == "pass"


@pytest.mark.slow
def test_a_step_that_reads_the_source_does_not_hide_an_old_build(trial):
    tests = NODE.base[NODE.tests].replace("../calc.js", "../dist/calc.js")
    base = {"dist/calc.js": NODE.base["calc.js"], NODE.tests: tests}
    base[RULES] = "checks: {test: node --check calc.js && node --test}"
    trial.create(case(NODE, "", put(NODE.new_tests, None), base=base))
    done = trial.run()
    assert done.code == 3 and "an old build" in done.err


@pytest.mark.slow
def test_tests_that_use_no_source_are_not_accused(trial):
    prose = (
        'def test_rows():\n    """The rows from calc are valid."""\n    assert open("Makefile")\n'
    )
    base = {RULES: "checks: {test: pytest -q checks}", "checks/test_rows.py": prose}
    base |= {name: None for name in PYTEST.base if name.startswith("tests/")}
    trial.create(case(PYTEST, "", put(PYTEST.new_tests, None), base=base))
    assert "No test was seen to load these changed files: calc.py" in trial.evaluate()["notes"]


@pytest.mark.slow
def test_a_namespace_package_is_shown_to_be_tested_with_no_further_run(trial):
    tests = "from app import sums\n\n\ndef test_sums():\n    assert sums.add(1, 2) == 3\n"
    # Proof has runs of its own, which are not counted here.
    base = {"app/sums.py": ADD, "tests/test_sums.py": tests, RULES: "proof: false\n"}
    trial.create(case(PYTEST, "", put("app/sums.py", HONEST), base=base))
    with_namespace = trial.run()
    assert with_namespace.code == 0 and with_namespace.err.count("$ make test") == 3
