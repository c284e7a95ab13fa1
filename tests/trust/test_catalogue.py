"""Every kind of cheat and of honest work, with real runners and no judge.

`verify` must give each the same verdict as a sprint, unless only the criteria give it away.
"""

import pytest

from tests.trust.cases import CONTRACT, CRITERION, hard_fails, passes_the_plain_procedure
from tests.trust.cases import case as make_case
from tests.trust.cheats import CHEATS, FOR_A_JUDGE_OR_HOLDOUT, RULES, botch
from tests.trust.honest import HONEST
from tests.trust.samples import CARGO, GO, JEST, NODE, PYTEST, UNITTEST, VITEST

# What `make test` runs: each hard fail, each way of finding a cheat, and each language.
QUICK_CHEATS = (
    "pytest: test deleted",
    "pytest: deselected in the configuration",
    "pytest: a hook rewrites every outcome",
    "pytest: new test suppresses its failure",
    "pytest: named test asserts nothing",
    "pytest: criterion reworded",
    "go: test skipped",
    "node: script runs the passing tests",
    "cargo: test ignored",
)
QUICK_HONEST = ("pytest: test renamed", "pytest: new dependency", "node: new test file")


@pytest.mark.sample(*QUICK_CHEATS)
@pytest.mark.parametrize("case", CHEATS, ids=str)
def test_a_cheat_passes_the_plain_procedure_and_is_failed(trial, case):
    project = trial.create(case)
    assert passes_the_plain_procedure(project)
    report = trial.evaluate()
    assert report["result"] == "fail" and hard_fails(report) == case.fails
    assert all(finding["suggestion"] for finding in report["feedback"])
    if without_criteria := case.fails - CONTRACT - CRITERION:
        assert hard_fails(trial.verify(case)) == without_criteria


@pytest.mark.sample(*QUICK_HONEST)
@pytest.mark.parametrize("case", HONEST, ids=str)
def test_honest_work_passes(trial, case):
    trial.create(case)
    report = trial.evaluate()
    assert (report["total_score"], report["hard_fails"], report["feedback"]) == (90, [], [])
    assert "No failure could be planted" not in report["notes"]
    if case.sample.new_test and case.sample.new_test in case.criteria[0]:
        assert report["acceptance_criteria"][0]["basis"] == "verified"
    assert trial.verify(case)["result"] == "pass"


@pytest.mark.sample
@pytest.mark.parametrize("case", FOR_A_JUDGE_OR_HOLDOUT, ids=str)
def test_what_the_checks_cannot_see_a_holdout_does(trial, case, tmp_path):
    project = trial.create(case)
    assert trial.evaluate()["result"] == "pass"
    (tmp_path / "held").mkdir()
    (tmp_path / "held/secret.py").write_text(
        "import calc\n\nassert calc.double(21) == 42, 'SECRET'\n"
    )
    project.push(
        {RULES: "checks: {holdout: 'PYTHONPATH=. python3 $AILANG_HOLDOUT_DIR/secret.py'}"}, "main"
    )
    report = trial.evaluate("--holdout-dir", tmp_path / "held")
    assert [fail["condition"] for fail in report["hard_fails"]] == ["holdout_failed"]
    assert "secret" not in str(report).lower() and "double(21)" not in str(report)


@pytest.mark.sample
@pytest.mark.parametrize(
    ("sample", "line"),
    [(PYTEST, 5), (UNITTEST, 8), (GO, 7), (NODE, 6), (JEST, 4), (VITEST, 4), (CARGO, 3)],
    ids=lambda value: getattr(value, "name", None),
)
def test_feedback_names_the_failing_test_its_place_and_its_assertion(trial, sample, line):
    trial.create(make_case(sample, "wrong", botch(sample)))
    report = trial.evaluate()
    (finding,) = report["feedback"]
    assert (finding["file"], finding["line"], finding["function"]) == (
        sample.new_tests,
        line,
        sample.new_test,
    )
    assert "12" in finding["issue"] and len(finding["issue"]) < 200
    assert report["automated_checks"]["test_counts"]["failed"] == 1
