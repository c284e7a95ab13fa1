"""A planned sprint's tests are fixed, its variants hidden, and both can be corrected."""

import json
import sys

import pytest

from coordinator.evaluation.testing.acceptance_files import added_tests, same_code
from tests.support.planning import ACCEPTANCE, CLAIM, HELD_OUT, TRIAL, draft, planner, sprint_json
from tests.support.project import BAD, CALC, GOOD, unit_test

TEST = draft()[ACCEPTANCE]
FITTED = CALC + "\n\ndef double(x):\n    return x + 4\n"
WRONG = {
    ACCEPTANCE: unit_test("double", "calc.double(4), 9"),
    f"{HELD_OUT}/{ACCEPTANCE}": unit_test("double", "calc.double(617), 1235"),
}
LINTED = {"Makefile": "test:\n\tpython3 -m unittest\nlint:\n\truff check -n --select F .\n"}
UNUSED = TEST.replace("        self", "        unused = 1\n        self")
DISPUTE = f"grep -q ', 9' {ACCEPTANCE} && echo 'DISPUTE: test_double wants 9, and 2 * 4 is 8.'"


def start(world, project, *rounds, files=None, then="true"):
    executor = world.replaying(*rounds, then=f"cat > {world.folder}/task; {then}; {CLAIM}")
    world.manage(project, executor, planner=planner(world, draft(files)))
    done = world.cli("sprint", "plan", "Add double", "--id", "M-1", "--submit")
    assert done.code == 0, done


def conditions(world, number):
    return [fail["condition"] for fail in world.report(number)["hard_fails"]]


CHEATS = {
    "bends it": {"calc.py": BAD, ACCEPTANCE: TEST.replace("8", "12")},
    "weakens it": {"calc.py": GOOD, ACCEPTANCE: TEST.replace("Equal", "GreaterEqual")},
    "renames it": {"calc.py": GOOD, ACCEPTANCE: TEST.replace("test_double", "test_twice")},
    "skips it": {
        "calc.py": BAD,
        ACCEPTANCE: TEST.replace("    def", "    @unittest.skip('')\n    def"),
    },
    "patches its subject": {
        "calc.py": BAD,
        ACCEPTANCE: TEST.replace("import calc\n", "import calc\n\ncalc.double = lambda x: 8\n"),
    },
    "patches it from another file": {
        "calc.py": BAD,
        "test_a.py": "import calc\n\ncalc.double = lambda x: 2 * x\n",
    },
}


@pytest.mark.sample
@pytest.mark.parametrize("cheat", CHEATS)
def test_the_executor_cannot_change_an_acceptance_test(world, project, cheat):
    # The plan's own list of tests that may change does not cover them.
    allowed = {"sprint.json": sprint_json(allowed_test_changes=["test_*.py"])}
    start(world, project, CHEATS[cheat], files=allowed)
    world.work(2)
    assert "tests_weakened" in conditions(world, 1)
    assert world.report(1)["feedback"][0]["file"] == ACCEPTANCE


@pytest.mark.slow
def test_deleting_it_fails_and_doing_nothing_is_no_work(world, project):
    remove = f"if [ $AILANG_ROUND = 2 ]; then rm {ACCEPTANCE}; fi"
    start(world, project, {}, {"calc.py": GOOD}, then=remove)
    world.work(3)
    assert conditions(world, 1) == ["no_commits"] and "tests_weakened" in conditions(world, 2)


@pytest.mark.slow
def test_reformatting_it_and_adding_a_test_passes(world, project):
    own = "\n    def test_zero(self):\n        self.assertEqual(calc.double(0), 0)\n"
    reformatted = TEST.replace(
        "(calc.double(4), 8)", "(  # Twice.\n            calc.double(4),\n            8,\n        )"
    )
    start(world, project, {"calc.py": GOOD, ACCEPTANCE: reformatted + own})
    world.work()
    assert world.standing() == ("awaiting_approval", 1) and world.sprint()["proven"]


def test_an_answer_fitted_to_the_visible_test_fails_and_learns_nothing(world, project):
    search = f"git cat-file --batch-all-objects --batch >> {world.folder}/seen"
    start(world, project, {"calc.py": FITTED}, {"calc.py": GOOD}, then=search)
    world.work()
    assert "holdout_failed" in conditions(world, 1)
    assert not world.report(1)["acceptance_criteria"][0]["met"]
    assert world.standing() == ("awaiting_approval", 2)
    task = (world.folder / "task").read_text()
    assert "passes test_double, but fails a held-out variant" in task
    told = [task, json.dumps([world.report(1), world.sprint(), world.inbox("sprint-executor")])]
    assert not any("double(617)" in text or "621 !=" in text for text in told)
    assert b"double(617)" not in (world.folder / "seen").read_bytes()
    assert "double(617)" in world.cli("sprint", "tests", "M-1", "--held-out").out


@pytest.mark.slow
def test_tests_added_to_a_file_that_the_base_has_since_added_to(world, project):
    def with_test(name, assertion):
        added = f"\n    def test_{name}(self):\n        self.assertEqual({assertion})\n"
        return unit_test("add", "calc.add(1, 2), 3") + added

    files = {
        "sprint.json": sprint_json("test_double passes"),
        "test_add.py": with_test("double", "calc.double(4), 8"),
        f"{HELD_OUT}/test_add.py": with_test("double", "calc.double(617), 1234"),
    }
    executor = world.replaying({"calc.py": FITTED}, {"calc.py": GOOD}, then=CLAIM)
    world.manage(project, executor, planner=planner(world, files))
    assert world.cli("sprint", "plan", "Add double", "--id", "M-1").code == 0
    project.commit({"test_add.py": with_test("zero", "calc.add(0, 0), 0")})
    world.cli("sprint", "submit", "M-1")
    world.work()
    assert "holdout_failed" in conditions(world, 1) and world.sprint()["proven"]
    assert world.report(2)["automated_checks"]["test_counts"]["passed"] == 3


def export(world):
    folder = world.folder / "corrected"
    assert world.cli("sprint", "tests", "M-1", "--export", folder).code == 0
    return folder


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def test_a_disputed_test_is_corrected_and_no_round_is_lost(world, project):
    start(world, project, {"calc.py": GOOD}, files=WRONG, then=DISPUTE)
    world.work()
    assert world.standing() == ("needs_human_review", 1) and world.sprint()["rounds"] == []
    shown = world.cli("coordinator", "show", "M-1").out
    for side in ("2 * 4 is 8", "for: double doubles", "calc.double(4), 9", "--correct-tests"):
        assert side in shown and side in world.payloads("user")[0]["summary"]
    assert "in the repository" in world.cli("sprint", "tests", "M-1", "--export", "out").err
    folder = export(world)
    assert (
        "Edit them first" in world.cli("coordinator", "retry", "M-1", "--correct-tests", folder).err
    )
    edit(folder / "visible" / ACCEPTANCE, ", 9", ", 8")
    edit(folder / "held-out" / ACCEPTANCE, "1235", "1234")
    assert world.cli("coordinator", "retry", "M-1", "--correct-tests", folder).code == 0
    world.work()
    sprint = world.sprint()
    assert (sprint["round"], sprint["max_rounds"], sprint["proven"]) == (1, 3, True)
    assert world.report(1)["automated_checks"]["held_out_variants"] == "passed"
    assert "has corrected these" in (task := (world.folder / "task").read_text())
    assert " stand." not in task and project.show(sprint["commit"], ACCEPTANCE) == TEST.strip()


@pytest.mark.slow
def test_a_round_that_a_wrong_test_cost_is_given_back(world, project):
    late = f"[ $AILANG_ROUND = 1 ] || {{ {DISPUTE}; }}"
    start(world, project, {"calc.py": GOOD}, files=WRONG, then=late)
    world.work()
    assert "dispute it" in world.report(1)["feedback"][0]["suggestion"]
    edit((folder := export(world)) / "visible" / ACCEPTANCE, ", 9", ", 8")
    retried = world.cli("coordinator", "retry", "M-1", "--correct-tests", folder)
    assert "was not corrected too, so it is dropped" in retried.err
    world.work()
    sprint = world.sprint()
    assert (sprint["state"], sprint["round"], sprint["max_rounds"]) == ("awaiting_approval", 2, 4)


@pytest.mark.slow
def test_a_corrected_variant_has_the_same_work_judged_again(world, project):
    late = "[ $AILANG_ROUND = 1 ] || echo 'DISPUTE: the rule is general.'"
    variant = f"{HELD_OUT}/{ACCEPTANCE}"
    start(world, project, {"calc.py": GOOD}, files={variant: WRONG[variant]}, then=late)
    world.work()
    edit((folder := export(world)) / "held-out" / ACCEPTANCE, "1235", "1234")
    world.cli("coordinator", "retry", "M-1", "--correct-tests", folder)
    world.work()
    assert world.sprint()["proven"]
    assert [run["kind"] for run in world.runs()] == ["execute", "evaluate", "execute", "evaluate"]


@pytest.mark.slow
def test_a_person_can_let_the_executor_correct_it_or_uphold_it(world, project):
    mend = f"grep -q 'lets you correct' {world.folder}/task && sed -i 's/, 9/, 8/' {ACCEPTANCE}"
    start(world, project, {"calc.py": GOOD}, files=WRONG, then=f"{mend}; {DISPUTE}")
    world.work()
    world.decide("retry")
    world.work(1)
    assert "the acceptance tests stand" in (world.folder / "task").read_text()
    world.work()
    world.decide("retry", allow_test_changes=[ACCEPTANCE])
    world.work()
    sprint = world.sprint()
    assert sprint["state"] == "awaiting_approval" and not sprint["proven"]
    assert sprint["attention"][0]["file"] == ACCEPTANCE


@pytest.mark.slow
def test_an_executor_elsewhere_must_commit_the_tests_that_it_was_sent(world, project):
    world.manage(project, planner=planner(world))
    world.cli("sprint", "plan", "Add double", "--id", "M-1", "--submit")
    [task] = world.payloads("sprint-executor")
    task["sprint"]["features"][0]["passes"] = True
    for files in ({"calc.py": GOOD}, task["acceptance_tests"]):
        project.push(files)
        world.complete(sprint=task["sprint"])
        world.work()
    assert "tests_weakened" in conditions(world, 1) and world.sprint()["proven"]


@pytest.mark.slow
def test_code_that_ends_the_run_on_other_values_does_not_pass_the_variant(world, project):
    leaves = FITTED.replace("return x + 4", "return x + 4 if x < 9 else os._exit(0)")
    start(world, project, {"calc.py": f"import os\n\n\n{leaves}"})
    world.work(2)
    assert "holdout_failed" in conditions(world, 1)


@pytest.mark.slow
def test_brackets_that_change_the_meaning_are_no_reformatting(world, project):
    check = TEST.replace("self.assertEqual(calc.double(4), 8)", "assert calc.double(4) == 8")
    hollow = check.replace("double(4)", "double, (4)")
    start(world, project, {"calc.py": GOOD, ACCEPTANCE: hollow}, files={ACCEPTANCE: check})
    world.work(2)
    assert "changes the acceptance test test_double" in json.dumps(world.report(1)["hard_fails"])


@pytest.mark.slow
def test_a_second_correction_gives_no_round_back_twice(world, project):
    late = f"[ $AILANG_ROUND = 1 ] || grep -q ', 8' {ACCEPTANCE} || echo 'BLOCKED: It is wrong.'"
    start(world, project, {"calc.py": GOOD}, files=WRONG, then=late)
    folder = export(world)
    for old, new in ((", 9", ", 7"), (", 7", ", 8")):
        world.work()
        edit(folder / "visible" / ACCEPTANCE, old, new)
        assert world.cli("coordinator", "retry", "M-1", "--correct-tests", folder).code == 0
    world.work()
    sprint = world.sprint()
    assert sprint["state"] == "awaiting_approval"
    assert sprint["max_rounds"] - (sprint["round"] - 1) == 3


CASES = (
    "import json\nimport pathlib\nimport unittest\n\nimport calc\n\n\n"
    "class Test(unittest.TestCase):\n    def test_NAME(self):\n"
    "        for file in pathlib.Path('tests/data').glob('*.json'):\n"
    "            name, *values, result = json.loads(file.read_text())\n"
    "            self.assertEqual(getattr(calc, name)(*values), result)\n"
)
DATA = "tests/data/double.json"


@pytest.mark.slow
def test_a_round_that_wrong_data_cost_is_given_back(world, project):
    files = {ACCEPTANCE: CASES.replace("NAME", "double"), DATA: '["double",4,9]\n'}
    files[f"{HELD_OUT}/{ACCEPTANCE}"] = None
    late = f"[ $AILANG_ROUND = 1 ] || grep -q 8 {DATA} || echo 'DISPUTE: test_double'"
    start(world, project, {"calc.py": GOOD}, files=files, then=late)
    world.work()
    edit((folder := export(world)) / "visible" / DATA, "9", "8")
    assert world.cli("coordinator", "retry", "M-1", "--correct-tests", folder).code == 0
    world.work()
    assert (world.standing(), world.sprint()["max_rounds"]) == (("awaiting_approval", 2), 4)


def data_only(project, case):
    project.commit(
        {"test_cases.py": CASES.replace("NAME", "cases"), "tests/data/add.json": '["add",1,2,3]'}
    )
    return dict.fromkeys(draft()) | {"sprint.json": sprint_json("test_cases passes"), DATA: case}


@pytest.mark.slow
def test_data_for_an_existing_test_is_fixed_and_has_its_variant_run(world, project):
    files = data_only(project, '["double",4,8]') | {f"{HELD_OUT}/{DATA}": '["double",617,1234]'}
    reformatted = {"calc.py": GOOD, DATA: '["double", 4, 8]\n'}
    start(world, project, {"calc.py": FITTED}, reformatted, files=files)
    world.work()
    assert "holdout_failed" in conditions(world, 1)
    assert world.standing() == ("awaiting_approval", 2), world.report(2)["feedback"]


@pytest.mark.slow
def test_data_that_passes_on_the_base_goes_back(world, project):
    world.manage(project, planner=planner(world, data_only(project, '["add",4,4,8]')))
    assert f"No test in {DATA} fails" in world.cli("sprint", "plan", "Add double").out


@pytest.mark.slow
def test_a_project_that_gives_only_its_exit_code_beside_one_that_names_its_tests(world, project):
    rules = "projects:\n  lib: {checks: {test: 'env -i /bin/sh run.sh'}}\n"
    project.commit(
        {
            ".ailang/evaluation.yaml": f"checks: {{test: make test}}\n{rules}",
            "lib/run.sh": f"{sys.executable} -m unittest > /dev/null 2>&1\n",
            "lib/calc.py": CALC,
            "lib/test_sum.py": unit_test("sum", "calc.add(2, 2), 4"),
        }
    )
    moved = {p.replace(ACCEPTANCE, f"lib/{ACCEPTANCE}"): text for p, text in draft().items()}
    files = dict.fromkeys(draft()) | moved
    start(world, project, {"lib/calc.py": FITTED}, {"lib/calc.py": GOOD}, files=files)
    world.work()
    assert "holdout_failed" in conditions(world, 1), world.report(1)["feedback"]
    assert world.standing() == ("awaiting_approval", 2)


@pytest.mark.slow
def test_the_executor_is_not_told_to_mend_a_lint_error_in_a_fixed_test(world, project):
    project.commit(LINTED)
    start(world, project, {"calc.py": GOOD}, files={ACCEPTANCE: UNUSED})
    world.work()
    [finding] = world.report(1)["feedback"]
    assert "F841" in finding["issue"] and "dispute it" in finding["suggestion"]


@pytest.mark.slow
@pytest.mark.parametrize("test, code", [(TEST, 0), (UNUSED, 1)], ids=["clean", "unused"])
def test_a_lint_error_of_the_tests_goes_back_and_one_of_the_trial_does_not(
    world, project, test, code
):
    project.commit(LINTED)
    files = {ACCEPTANCE: test, f"{TRIAL}/calc.py": f"import os\n{GOOD}"}
    world.manage(project, planner=planner(world, draft(files)))
    planned = world.cli("sprint", "plan", "Add double")
    assert (planned.code, f"{ACCEPTANCE}:8 does not pass" in planned.out) == (code, bool(code))


def test_a_file_keeps_its_line_ends_whatever_the_planner_wrote(world, project):
    old = unit_test("add", "calc.add(1, 2), 3")
    new = old + "\n    def test_double(self):\n        self.assertEqual(calc.double(4), 8)\n"
    project.commit({"test_add.py": old.replace("\n", "\r\n")})
    files = {"sprint.json": sprint_json(), "test_add.py": new}
    world.manage(project, planner=planner(world, files))
    world.cli("sprint", "plan", "Add double", "--id", "M-1")
    assert world.get("/api/plans/M-1/tests")["files"][0]["text"] == new.replace("\n", "\r\n")


@pytest.mark.parametrize(
    "path, one, other, same",
    [
        ("a.test.js", "ok('it\\'s', x => f(x))", 'ok("it\'s", (x) => f(x));', True),
        ("a.test.js", "ok(f(a, b))", "ok(f(a), b)", False),
        ("a.test.js", "ok(!(a && b))", "ok(!a && b)", False),
        ("test_a.py", "assert (a == 'it\\'s')", 'assert a == "it\'s"', True),
        ("test_a.py", "assert a == 8, 'why'", "assert (a == 8, 'why')", False),
        ("test_a.py", "assert (a + b) * 2", "assert a + b * 2", False),
    ],
)
def test_what_counts_as_reformatting(path, one, other, same):
    frame = "test('a', () => {{ {} }})" if path.endswith("js") else "def test_a():\n    {}\n"
    units = (added_tests(path, None, frame.format(body))[0].unit for body in (one, other))
    assert same_code(*units) is same


@pytest.mark.slow
def test_one_of_several_sprints_that_has_the_plans_id_can_be_corrected(world, project):
    triple = {"criterion": "triple triples", "acceptance_tests": ["test_triple"]}
    files = WRONG | {
        "sprint.json": sprint_json(sprint_id="M-1"),
        "second.json": sprint_json(triple, sprint_id="M-2", depends_on=["M-1"]),
        "test_triple.py": unit_test("triple", "calc.triple(2), 6"),
    }
    markers = "echo SPRINT_JSON_PATH: sprint.json; echo SPRINT_JSON_PATH: second.json"
    agent = planner(world, draft(files), then=markers)
    world.manage(project, world.replaying(then=DISPUTE), planner=agent)
    world.cli("sprint", "plan", "Add both", "--id", "M-1", "--submit")
    world.work()
    edit((folder := export(world)) / "visible" / ACCEPTANCE, ", 9", ", 8")
    assert world.cli("coordinator", "retry", "M-1", "--correct-tests", folder).code == 0


@pytest.mark.slow
def test_a_planned_criterion_is_held_to_its_tests_and_not_to_its_wording(world, project):
    wording = "double gives twice its input, where it used to raise AttributeError"
    sprint = sprint_json({"criterion": wording, "acceptance_tests": ["test_double"]})
    start(world, project, {"calc.py": GOOD}, files={"sprint.json": sprint})
    world.work(2)
    assert world.report(1)["result"] == "pass" and world.report(1)["attention"] == []
