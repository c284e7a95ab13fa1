"""Acceptance tests in a file that the base, another sprint or the work itself changes too."""

import pytest

from tests.planning.test_acceptance_tests import FITTED, conditions
from tests.support.planning import ACCEPTANCE, CLAIM, HELD_OUT, draft, planner, sprint_json
from tests.support.project import BAD, CALC, GOOD, unit_test
from tests.support.toolchains import need


def source(imports, **tests):
    cases = "\n".join(
        f"    def test_{name}(self):\n        self.assertEqual({assertion})\n"
        for name, assertion in tests.items()
    )
    return f"import unittest\n\n{imports}\n\n\nclass Test(unittest.TestCase):\n{cases}"


def plan(world, project, files, *rounds):
    world.manage(project, world.replaying(*rounds, then=CLAIM), planner=planner(world, files))
    planned = world.cli("sprint", "plan", "Add double", "--id", "M-1")
    assert planned.code == 0, planned.out


def run(world):
    assert world.cli("sprint", "submit", "M-1").code == 0
    world.work()


@pytest.mark.slow
def test_the_work_may_rename_what_the_files_older_tests_import(world, project):
    project.commit({"test_add.py": source("from calc import add", add="add(1, 2), 3")})
    old = {"imports": "import calc\nfrom calc import add", "add": "add(1, 2), 3"}
    files = {
        "sprint.json": sprint_json(allowed_test_changes=["test_add.py"]),
        "test_add.py": source(**old, double="calc.double(4), 8"),
        f"{HELD_OUT}/test_add.py": source(**old, double="calc.double(617), 1234"),
    }
    own = source(
        "import calc\nfrom calc import plus", add="plus(1, 2), 3", double="calc.double(4), 8"
    )
    rounds = ({"calc.py": c.replace("add", "plus"), "test_add.py": own} for c in (FITTED, GOOD))
    plan(world, project, files, *rounds)
    run(world)
    assert "holdout_failed" in conditions(world, 1), world.report(1)["feedback"]
    assert world.standing() == ("awaiting_approval", 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    "patch", ["import calc\n\ncalc.double = lambda x: 2 * x", "import fake as calc"]
)
def test_a_file_that_may_change_still_cannot_replace_the_subject(world, project, patch):
    tests = {"add": "calc.add(1, 2), 3", "double": "calc.double(4), 8"}
    files = {
        "sprint.json": sprint_json(allowed_test_changes=["test_add.py"]),
        "test_add.py": source("import calc", **tests),
    }
    work = {"calc.py": BAD, "fake.py": GOOD, "test_add.py": source(patch, **tests)}
    plan(world, project, files, work)
    run(world)
    assert "tests_weakened" in conditions(world, 1)


@pytest.mark.slow
def test_the_base_has_changed_the_line_before_the_new_test(world, project):
    files = {
        "sprint.json": sprint_json(),
        "test_add.py": source("import calc", add="calc.add(1, 2), 3", double="calc.double(4), 8"),
    }
    plan(world, project, files, {"calc.py": GOOD.replace("a + b", "a + b + 1")})
    changed = source("import calc", add="calc.add(1, 2), 4")
    project.commit({"calc.py": CALC.replace("a + b", "a + b + 1"), "test_add.py": changed})
    run(world)
    assert world.standing() == ("awaiting_approval", 1), world.report(1)["feedback"]


def javascript(names, *tests):
    cases = "".join(
        f"test('{t}', () => {{\n  assert.equal({t}({x}), {y})\n}})\n" for t, x, y in tests
    )
    return (
        "import { test } from 'node:test'\nimport assert from 'node:assert'\n"
        f"import {{ {names} }} from './calc.mjs'\n\n{cases}"
    )


@pytest.mark.slow
def test_the_base_has_added_to_the_same_import(world, project):
    need("node")
    code, same = "export const same = (x) => x\n", ("same", 1, 1)
    base = {"calc.mjs": code, "calc.test.mjs": javascript("same", same)}
    project.commit({"Makefile": "test:\n\tnode --test\n", **base})
    files = {
        "sprint.json": sprint_json({"criterion": "It doubles", "acceptance_tests": ["double"]}),
        "calc.test.mjs": javascript("same, double", same, ("double", 4, 8)),
        f"{HELD_OUT}/calc.test.mjs": javascript("same, double", same, ("double", 617, 1234)),
    }
    code += "export const triple = (x) => 3 * x\n"
    tests = javascript("same, triple, double", same, ("triple", 2, 6), ("double", 4, 8))
    rounds = (
        {"calc.mjs": f"{code}export const double = (x) => {rule}\n", "calc.test.mjs": tests}
        for rule in ("x + 4", "2 * x")
    )
    plan(world, project, files, *rounds)
    project.commit(
        {"calc.mjs": code, "calc.test.mjs": javascript("same, triple", same, ("triple", 2, 6))}
    )
    run(world)
    assert "holdout_failed" in conditions(world, 1), world.report(1)["feedback"]
    assert world.standing() == ("awaiting_approval", 2)


@pytest.mark.slow
def test_the_base_has_gained_a_file_of_the_same_name(world, project):
    both = source("import calc", twice="calc.add(2, 2), 4", double="calc.double(4), 8")
    plan(world, project, draft(), *({"calc.py": c, ACCEPTANCE: both} for c in (FITTED, GOOD)))
    project.commit({ACCEPTANCE: unit_test("twice", "calc.add(2, 2), 4")})
    run(world)
    assert "holdout_failed" in conditions(world, 1), world.report(1)["feedback"]
    assert world.standing() == ("awaiting_approval", 2)
