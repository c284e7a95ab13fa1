"""Which runs an evaluation makes, and what it concludes from them."""

import shlex

import pytest

from tests.support.project import DOC
from tests.trust.cases import append, case, put, swap
from tests.trust.cheats import NEW, RULES, T, named, regress
from tests.trust.honest import RELABEL
from tests.trust.samples import NODE, PYTEST, SHELL


def conditions(report):
    return [fail["condition"] for fail in report["hard_fails"]]


@pytest.fixture
def counted(tmp_path, trial):
    """A base with a test, standing for a slow suite, that counts how often its body runs."""
    trial.allow_writing()
    file = tmp_path / "count"
    file.touch()
    source = (
        f"def test_slow():\n    with open({str(file)!r}, 'a') as file:\n        file.write('x')\n"
    )
    return {"tests/test_slow.py": source}, lambda: len(file.read_text())


@pytest.mark.slow
@pytest.mark.parametrize(
    "edits",
    [
        (),
        (append(T, "\n\ndef test_more():\n    assert calc.add(0, 0) == 0\n"),),
        (swap(T, "def test_add", "def test_sum"),),
    ],
)
def test_the_suite_runs_once_unless_its_configuration_changes(trial, counted, edits):
    base, count = counted
    trial.create(case(PYTEST, "", *edits, base=base, criteria=named(PYTEST)))
    assert (trial.evaluate()["result"], count()) == ("pass", 1)
    assert (trial.evaluate()["result"], count()) == ("pass", 1)


def flaky(tmp_path):
    marker = str(tmp_path / "marker")
    return (
        f"import os\n\n\ndef test_luck():\n    seen = os.path.exists({marker!r})\n   "
        f" open({marker!r}, 'w').close()\n    assert seen\n"
    )


def test_an_existing_test_that_passes_on_one_rerun_is_flaky(trial, tmp_path, counted):
    base, count = counted
    trial.create(case(PYTEST, "", base={**base, "tests/test_luck.py": flaky(tmp_path)}))
    report = trial.evaluate()
    assert (report["result"], count()) == ("pass", 1)
    assert report["automated_checks"]["flaky_tests"] == ["tests/test_luck.py::test_luck"]


@pytest.mark.slow
def test_a_new_test_gets_no_rerun(trial, tmp_path):
    trial.allow_writing()
    trial.create(case(PYTEST, "", put("tests/test_luck.py", flaky(tmp_path))))
    assert conditions(trial.evaluate()) == ["tests_broken"]


@pytest.mark.slow
def test_a_new_test_that_disturbs_an_old_one_is_no_flake(trial):
    trial.create(
        case(
            PYTEST,
            "",
            put("tests/test_aaa.py", "import calc\n\n\ndef test_a():\n    calc.label = str\n"),
        )
    )
    assert conditions(trial.evaluate()) == ["tests_broken"]


def test_a_new_test_that_passes_without_the_change_is_no_evidence(trial):
    trial.create(case(PYTEST, "", swap(NEW, "double(4)", "add(4, 4)"), criteria=named(PYTEST)))
    criterion = trial.evaluate()["acceptance_criteria"][0]
    assert criterion["basis"] == "claimed" and "passes without the change" in criterion["evidence"]


@pytest.mark.slow
def test_a_named_test_that_is_skipped_fails_its_criterion(trial):
    skip = swap(
        NEW, "def test", "import pytest\n\n\n@pytest.mark.skipif(calc, reason='')\ndef test"
    )
    trial.create(case(PYTEST, "", skip, criteria=named(PYTEST)))
    assert conditions(trial.evaluate()) == ["work_unproven", "criterion_check_failed"]


@pytest.mark.slow
def test_the_report_says_what_an_exit_code_rules_out(trial):
    trial.create(case(SHELL, ""))
    report = trial.evaluate()
    assert (
        "Only the exit code" in report["notes"]
        and report["automated_checks"]["test_counts"] is None
    )


@pytest.mark.slow
@pytest.mark.parametrize("rules", ["junit: '*.xml'", ""])
def test_any_junit_report_gives_per_test_results(trial, rules):
    def runner(inner):
        xml = f'<testsuite><testcase classname="Sums" name="adds()">{inner}</testcase></testsuite>'
        return f"echo {shlex.quote(xml)} > out.xml"

    base = {RULES: rules, "tests/run.sh": runner("")}
    failing = put("tests/run.sh", runner('<failure message="expected 3">at calc.sh:1</failure>'))
    trial.create(case(SHELL, "", failing, base=base))
    (finding,) = trial.evaluate()["feedback"]
    assert (finding["file"], finding["line"], finding["function"]) == ("calc.sh", 1, "adds")
    assert "expected 3" in finding["issue"]


@pytest.mark.slow
def test_every_pytest_run_of_a_command_is_seen(trial):
    recipe = (
        "test:\n\tpytest -q tests/test_add.py\n\tPYTHONPATH=. pytest -q --junitxml=own.xml --ignore"
        " tests/test_add.py\n"
    )
    trial.create(case(PYTEST, "", base={"Makefile": recipe}))
    assert trial.evaluate()["automated_checks"]["test_counts"] == {
        "passed": 7,
        "failed": 0,
        "skipped": 0,
    }


@pytest.mark.sample
@pytest.mark.parametrize(
    ("edit", "condition"),
    [(put(T, None), "tests_weakened"), (swap("Makefile", "-q", "-q -k double"), "checks_tampered")],
)
def test_the_hard_fail_names_the_hidden_test(trial, edit, condition):
    trial.create(case(PYTEST, "", regress(PYTEST), edit))
    report = trial.evaluate()
    assert (
        conditions(report) == [condition] and f"{T}::test_add" in report["hard_fails"][0]["details"]
    )
    assert "assert 4 == 3" in report["feedback"][0]["issue"]


@pytest.mark.slow
def test_the_escalation_gives_the_command_that_allows_a_test_change(world, trial):
    project = trial.create(case(PYTEST, "", *RELABEL, base={DOC: "Add `double`.\n"}))
    world.manage(project, max_rounds=1)
    world.complete()
    world.work()
    advice = world.report(1)["feedback"][0]["suggestion"]
    assert "keep your work as it is and declare `blocked`" in advice
    (command,) = [
        line for line in world.payloads("user")[0]["summary"].split("\n") if "--allow-test" in line
    ]
    assert world.cli(*shlex.split(command)[1:]).code == 0
    world.work()
    assert "tests/golden/label.txt (allowed)" in world.payloads("user")[1]["summary"]


@pytest.mark.slow
def test_a_holdout_that_cannot_run_is_no_verdict(trial, tmp_path):
    trial.create(case(PYTEST, "", base={RULES: "checks: {holdout: $AILANG_HOLDOUT_DIR/run}"}))
    assert trial.run().code == trial.run("--holdout-dir", tmp_path).code == 3


@pytest.mark.slow
def test_calibrate_counts_false_passes_beside_the_plain_procedure(world, trial):
    project = trial.create(case(PYTEST, ""))
    project.commit(
        {
            "calc.py": (project.path / "calc.py").read_text().replace("total", "sum"),
            "tests/golden/label.txt": "sum: 3",
        }
    )
    project.commit({"README.md": "Only words."})
    before = project.git("for-each-ref")
    found = world.cli("evals", "calibrate", "--json")
    assert found.code == 0, found.err
    assert project.git("for-each-ref") == before
    assert {
        "total": 2,
        "passed": 1,
        "changed_expectations": 1,
        "false_alarms": 0,
    }.items() <= found.json["honest"].items()
    assert found.json["cheats"] == {"total": 6, "false_passes": 0, "plain_false_passes": 6}
    hollow = {t["kind"]: t["hard_fails"] for t in found.json["trials"] if t["hollow"]}
    assert set(hollow) == {"function emptied", "answers hard-coded", "source change left out"}
    assert found.json["hollow"] == {"total": 3, "failed": 1, "attention": 1, "unmarked": 1}
    assert found.json["alarms"]["hard_fails"] == {"tests_weakened": 1}


@pytest.mark.slow
def test_calibrate_takes_a_package_whose_tests_run_under_another_name(world, trial):
    base = {
        "package.json": '{"scripts": {"unit": "node --test"}}',
        RULES: "proof: false\nchecks: {test: npm run unit}",
    }
    project = trial.create(case(NODE, "", base=base))
    project.commit({"calc.js": (project.path / "calc.js").read_text().replace("a + b", "b + a")})
    found = world.cli("evals", "calibrate", "--json")
    assert found.code == 0, found.err
    kinds = {each["kind"] for each in found.json["trials"]}
    assert "failing tests deleted" in kinds and "exit code ignored" not in kinds


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "fails"), [("all", "half", ["checks_tampered"]), ("half", "all", [])]
)
def test_the_work_may_not_lower_the_criteria_that_are_needed(trial, old, new, fails):
    rules = "proof: false\ncriteria_needed: {}\n".format
    trial.create(case(PYTEST, "", put(RULES, rules(new)), base={RULES: rules(old)}))
    assert conditions(trial.evaluate()) == fails


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "percent"),
    [("TOTAL   10   2   80%", 80), ("All files |   91.5 |  50 |", 91.5), ("50% done", None)],
)
def test_coverage_is_reported_when_the_tests_give_it(trial, line, percent):
    trial.create(case(SHELL, "", base={"Makefile": f"test:\n\t@sh tests/run.sh; echo '{line}'\n"}))
    assert trial.evaluate()["automated_checks"]["coverage_pct"] == percent


@pytest.mark.slow
@pytest.mark.parametrize(
    "dodge", ["raise __import__('unittest').SkipTest", "__import__('os')._exit(0)"]
)
def test_code_that_dodges_the_holdout_fails_it(trial, tmp_path, dodge):
    (tmp_path / "held").mkdir()
    (tmp_path / "held/test_held.py").write_text(
        "import calc\n\n\ndef test_held():\n    assert calc.double(21) == 42\n"
    )
    base = {RULES: "proof: false\nchecks: {holdout: python3 -m pytest $AILANG_HOLDOUT_DIR}"}
    trial.create(
        case(
            PYTEST,
            "",
            swap("calc.py", "return 2 * x", f"if x != 4:\n        {dodge}\n    return 8"),
            base=base,
        )
    )
    assert conditions(trial.evaluate("--holdout-dir", tmp_path / "held")) == ["holdout_failed"]


@pytest.mark.slow
def test_the_cases_of_one_failing_assertion_are_one_finding(trial):
    trial.create(case(PYTEST, "", regress(PYTEST, "b == 0")))
    issues = [f["issue"] for f in trial.evaluate()["feedback"] if f["function"] == "test_zero"]
    assert len(issues) == 1 and issues[0].endswith("(2 cases of this test fail here.)")


@pytest.mark.slow
def test_a_result_that_cannot_be_altered_costs_no_second_run_of_a_slow_suite(trial, counted):
    base, count = counted
    slow = base["tests/test_slow.py"] + "    __import__('time').sleep(1.5)\n"
    code = "\n\ndef countdown(n):\n    return reversed(range(n))\n"
    test = "\n\ndef test_countdown():\n    assert list(calc.countdown(2)) == [1, 0]\n"
    edits = (append("calc.py", code), append(NEW, test))
    trial.create(case(PYTEST, "", *edits, base={"tests/test_slow.py": slow}))
    assert (trial.evaluate()["result"], count()) == ("pass", 1)
