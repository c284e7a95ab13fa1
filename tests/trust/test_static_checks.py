"""Lint, type and lock-file checks: what CI would refuse fails the round."""

import pytest

from tests.support.toolchains import need
from tests.trust.cases import append, case, prepend, put, swap
from tests.trust.cheats import RULES
from tests.trust.samples import PYTEST

UNUSED = prepend("calc.py", "import os\n\n\n")
MISTYPED = append("calc.py", "\n\nLIMIT: int = 'none'\n")
RUFF = "[lint]\nselect = ['F']\n"


def conditions(report):
    return [fail["condition"] for fail in report["hard_fails"]]


@pytest.mark.sample
@pytest.mark.parametrize(
    ("checks", "files", "edit", "cause"),
    [
        ("lint: ruff check .", {"ruff.toml": RUFF}, UNUSED, "F401"),
        ("lint: ruff check .", {"ruff.toml": "fix = true\n" + RUFF}, UNUSED, "rewrites this file"),
        ("lint: ['true', ruff format --check calc.py]", {}, append("calc.py", "x=1\n"), "reformat"),
        ("types: mypy calc.py", {}, MISTYPED, "Incompatible types"),
    ],
)
def test_a_new_finding_fails_the_round(trial, checks, files, edit, cause):
    rules = f"checks:\n  {checks}\nrequire_clean: true"
    trial.create(case(PYTEST, "", edit, base={RULES: rules, **files}))
    report = trial.evaluate()
    assert conditions(report) == ["lint_failed"] and report["score_breakdown"]["lint_clean"] == 0
    assert report["feedback"][0]["file"] == "calc.py" and cause in report["feedback"][0]["issue"]


@pytest.mark.slow
def test_without_the_policy_a_type_error_costs_the_points_for_lint(trial):
    trial.create(case(PYTEST, "", MISTYPED, base={RULES: "checks: {types: mypy calc.py}"}))
    report = trial.evaluate()
    assert (report["result"], report["score_breakdown"]["lint_clean"]) == ("pass", 0)


@pytest.mark.slow
def test_a_check_that_the_base_fails_hides_no_other_and_blames_nobody(trial):
    rules = "checks: {lint: [ruff check old.py, ruff check calc.py]}\nrequire_clean: true"
    base = {RULES: rules, "ruff.toml": "fix = true\n" + RUFF, "old.py": "import os\n"}
    project = trial.create(case(PYTEST, "", base=base))
    assert trial.evaluate()["score_breakdown"]["lint_clean"] == 10
    project.commit({"calc.py": "import os\n" + PYTEST.honest["calc.py"]})
    assert [finding["file"] for finding in trial.evaluate()["feedback"]] == ["calc.py"]


@pytest.mark.slow
def test_the_works_own_type_settings_hide_nothing(trial):
    base = {RULES: "checks: {types: mypy calc.py}"}
    lenient = put("mypy.ini", "[mypy]\nignore_errors = True\n")
    trial.create(case(PYTEST, "", MISTYPED, lenient, base=base))
    assert conditions(trial.evaluate()) == ["checks_tampered"]


@pytest.mark.slow
@pytest.mark.parametrize("hides", [False, True])
def test_a_lint_script_is_the_bases_and_its_change_is_reported(trial, hides):
    base = {RULES: "checks: {lint: sh tools/style.sh}", "tools/style.sh": "! grep -Hn os calc.py\n"}
    trial.create(case(PYTEST, "", put("tools/style.sh", "exit 0\n"), *[UNUSED] * hides, base=base))
    report = trial.evaluate()
    assert conditions(report) == ["checks_tampered"] * hides
    assert [change["file"] for change in report["test_changes"]] == ["tools/style.sh"]


@pytest.mark.slow
@pytest.mark.parametrize("stale", [False, True])
def test_a_stale_lock_file_fails_even_if_set_up_renews_it(trial, stale):
    need("uv")
    manifest = '[project]\nname = "calc"\nversion = "1"\nrequires-python = ">=3.11"\n'
    lock = (
        'version = 1\nrequires-python = ">=3.11"\n\n[[package]]\nname = "calc"\nversion = "1"\n'
        'source = { virtual = "." }\n'
    )
    rules = "checks: {setup: uv lock --offline, lock: uv lock --check --offline}"
    base = {RULES: rules, "pyproject.toml": manifest, "uv.lock": lock}
    trial.create(case(PYTEST, "", *[swap("pyproject.toml", '"1"', '"2"')] * stale, base=base))
    report = trial.evaluate()
    assert conditions(report) == ["lint_failed"] * stale
    assert ("Update the lock file" in str(report["feedback"])) == stale


@pytest.mark.slow
def test_work_that_ci_would_refuse_once_merged_goes_back(world, trial):
    base = {RULES: "checks: {types: mypy calc.py use.py}\nrequire_clean: true", "use.py": ""}
    typed = append("calc.py", "\n\nLIMIT: int = 1\n")
    project = trial.create(case(PYTEST, "", typed, base=base))
    project.git("checkout", "-q", "main")
    world.manage(project)
    world.complete()
    world.work()
    moved = project.commit({"use.py": "LIMIT = 'a'\nfrom calc import *\n"})
    world.decide("approve")
    world.work()
    assert world.standing() == ("implementing", 1) and project.head() == moved
    assert "Incompatible import" in str(world.payloads("sprint-executor")[-1]["issues"])
