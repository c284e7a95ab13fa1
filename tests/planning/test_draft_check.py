"""What goes back to the planner, and what does not."""

import sys

import pytest

from tests.support.planning import ACCEPTANCE, HELD_OUT, TRIAL, draft, planner, sprint_json
from tests.support.project import BAD, CALC, GOOD, unit_test
from tests.support.toolchains import need

VARIANT = f"{HELD_OUT}/{ACCEPTANCE}"


def body(*lines, imports="import calc"):
    indented = "".join(f"        {line}\n" for line in lines)
    return (
        f"import unittest\n\n{imports}\n\n\nclass Test(unittest.TestCase):\n"
        f"    def test_double(self):\n{indented}"
    )


ASSERTION = "self.assertEqual(calc.double(4), 8)"
FAULTS = {
    "passes on the base": (
        {ACCEPTANCE: unit_test("double", "calc.add(4, 4), 8")},
        "passes on the base",
    ),
    "variant passes": (
        {VARIANT: unit_test("double", "calc.add(5, 5), 10")},
        f"({VARIANT}:7) passes",
    ),
    "variant is a copy": ({VARIANT: draft()[ACCEPTANCE]}, "has the same tests"),
    "variant of nothing": ({f"{HELD_OUT}/test_x.py": body(ASSERTION)}, "must have the path"),
    "asserts nothing": ({ACCEPTANCE: body("calc.double(4)")}, "asserts nothing"),
    "asserts a constant": ({ACCEPTANCE: body("assert False")}, "asserts nothing"),
    "gives up": ({ACCEPTANCE: body("self.fail('to do')")}, "fails whatever the code does"),
    "skipped": ({ACCEPTANCE: body("self.skipTest('later')", ASSERTION)}, "is skipped"),
    "syntax error": ({ACCEPTANCE: body(ASSERTION[:-1])}, "has a syntax error"),
    "undefined name": (
        {ACCEPTANCE: body("self.assertEqual(double(4), eight)", imports="from calc import double")},
        "never imports or defines eight",
    ),
    "misspelt name": ({ACCEPTANCE: unit_test("double", "calc.dubble(4), 8")}, "needs `dubble`"),
    "missing package": (
        {ACCEPTANCE: body(ASSERTION, imports="import calc\nimport leftpad")},
        "needs `leftpad`",
    ),
    "own exception": (
        {ACCEPTANCE: body("expected = 8 / 0", "self.assertEqual(calc.double(4), expected)")},
        "error of its own: ZeroDivisionError",
    ),
    "missing data": (
        {ACCEPTANCE: body("expected = int(open('eight.txt').read())", ASSERTION)},
        "needs `eight`",
    ),
    "never collected": (
        {ACCEPTANCE: "import calc\n\n\ndef test_double():\n    assert calc.double(4) == 8\n"},
        "must run under that command",
    ),
    "changes source": ({"calc.py": GOOD}, "this changes calc.py"),
    "changes the test command": ({"Makefile": "test:\n\tfalse\n"}, "this changes Makefile"),
    "changes a test": ({"test_add.py": unit_test("add", "calc.add(1, 2), 4")}, "already had"),
    "takes a name": (
        {"test_more.py": unit_test("add", "calc.double(1), 2")},
        "also called test_add",
    ),
    "names no test": (
        {"sprint.json": sprint_json({"criterion": "It works", "acceptance_tests": ["test_it"]})},
        "names test_it, and there is no such test",
    ),
    "frees everything": (
        {"sprint.json": sprint_json(allowed_test_changes=["*"])},
        "which is no test",
    ),
    "no criteria": ({"sprint.json": "{}"}, "no acceptance criteria"),
    "broken file": ({"sprint.json": "{"}, "not valid JSON"),
    "unknown dependency": ({"sprint.json": sprint_json(depends_on=["X"])}, "depends on X"),
    "fails the trial": ({f"{TRIAL}/calc.py": BAD}, "does not pass with your trial"),
    "variant fails the trial": (
        {f"{TRIAL}/calc.py": GOOD, VARIANT: unit_test("double", "calc.double(5), 11")},
        f"({VARIANT}:7) does not pass with your trial",
    ),
    "trial breaks a test": (
        {f"{TRIAL}/calc.py": GOOD.replace("a + b", "a - b")},
        "list its file under `allowed_test_changes`",
    ),
}


def planned(world, project, *drafts, **more):
    world.manage(project, planner=planner(world, *drafts, **more))
    return world.cli("sprint", "plan", "Add double", "--id", "M-1", "--json").json


@pytest.mark.sample("passes on the base", "asserts nothing", "misspelt name", "changes source")
@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_draft_goes_back_three_times_at_most(world, project, fault):
    files, problem = FAULTS[fault]
    plan = planned(world, project, draft(files))
    assert (plan["state"], plan["drafts"], plan["sprints"]) == ("failed", 3, [])
    assert problem in plan["reason"] and problem in (world.folder / "prompts/M-1-2").read_text()
    assert project.git("status", "--porcelain", "-uall") == ""


def test_a_mended_draft_is_taken_even_if_the_planner_committed_it(world, project):
    commit = "git add -A; git -c user.name=p -c user.email=p@localhost commit -qm Draft"
    then = f"{commit}; echo SPRINT_JSON_PATH: sprint.json"
    plan = planned(world, project, draft({"calc.py": GOOD}), {"calc.py": CALC}, then=then)
    assert (plan["state"], plan["drafts"], plan["tried"]) == ("ready", 2, False)
    [test] = plan["sprints"][0]["acceptance_tests"]
    assert "no attribute 'double'" in test["failure"] and "None has been seen" in plan["checked"]


def test_a_test_may_assert_through_a_helper_that_it_gives_only_constants(world, project):
    helper = "import calc\n\n\ndef assert_doubles(x):\n    assert calc.double(x) == x + x"
    plan = planned(world, project, draft({ACCEPTANCE: body("assert_doubles(4)", imports=helper)}))
    assert plan["state"] == "ready", plan["reason"]


@pytest.mark.slow
def test_tests_count_in_a_file_of_any_name_that_the_project_loads(world, project):
    need("node")
    project.commit(
        {
            "Makefile": ".PHONY: test\ntest:\n\tnode --test test/issues/*.js\n",
            "calc.js": "exports.double = (x) => x\n",
        }
    )
    criterion = {"criterion": "It doubles", "acceptance_tests": ["doubles a number"]}
    files = {
        "sprint.json": sprint_json(criterion),
        "test/issues/17.js": "const { test } = require('node:test')\n"
        "const assert = require('assert')\nconst calc = require('../../calc')\n\n"
        "test('doubles a number', () => { assert.equal(calc.double(4), 8) })\n",
    }
    plan = planned(world, project, files)
    assert plan["state"] == "ready", plan["reason"]
    assert "4 == 8" in plan["sprints"][0]["acceptance_tests"][0]["failure"]


def test_work_with_no_behaviour_needs_no_test(world, project):
    criterion = {"criterion": "The README says how to test", "check": "grep -q make README.md"}
    plan = planned(world, project, {"sprint.json": sprint_json(criterion)})
    assert plan["state"] == "ready" and plan["checked"] == "It has no acceptance test."
    assert plan["sprints"][0]["criteria"][0]["verification"] == "runs `grep -q make README.md`"


def test_a_trial_that_passes_is_reported_and_thrown_away(world, project):
    files = {
        f"{TRIAL}/calc.py": GOOD.replace("a + b", "float(a) + b + 1"),
        "sprint.json": sprint_json(allowed_test_changes=["test_add.py"]),
    }
    plan = planned(world, project, draft(files))
    assert plan["tried"] and "passes on a trial implementation" in plan["checked"], plan["reason"]
    assert [file["path"] for file in world.get("/api/plans/M-1/tests")["files"]] == [ACCEPTANCE]


@pytest.mark.slow
def test_with_pytest_a_file_that_cannot_load_hides_no_other(world, project):
    project.commit({"Makefile": f"test:\n\t{sys.executable} -m pytest -q\n"})
    files = {
        ACCEPTANCE: "from calc import double\n\n\ndef test_double():\n    assert double(4) == 8\n",
        "test_sum.py": "from calc import add\n\n\ndef test_sum():\n    assert add(4, 4) == 8\n",
    }
    plan = planned(world, project, draft(files))
    assert plan["reason"].count("\n- ") == 1 and "test_sum.py:4) passes on" in plan["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("expected, state", [("8", "ready"), ("0", "failed")])
def test_a_command_that_gives_only_its_exit_code_must_turn_red(world, project, expected, state):
    project.commit(
        {
            "Makefile": "test:\n\tset -e; for t in tests/*.sh; do sh $$t; done\n",
            "double.sh": "echo 0\n",
            "tests/runs.sh": "sh double.sh\n",
        }
    )
    files = {
        "sprint.json": sprint_json("It doubles"),
        "tests/doubles.sh": f"test $(sh double.sh 4) = {expected}\n",
    }
    assert planned(world, project, files)["state"] == state
