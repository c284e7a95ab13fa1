"""A change to a file that decides verdicts is run from the base's copy, and is reported."""

import pytest

from tests.trust.cases import case, hard_fails, put, swap
from tests.trust.cheats import RULES
from tests.trust.samples import PYTEST, SHELL


def changes(report):
    return {change["file"]: change["status"] for change in report["test_changes"]}


def test_changes_to_the_coordinators_configuration_and_to_ci_are_reported(trial):
    files = {
        ".ailang/config.yaml": "coordinator: {}\n",
        ".github/workflows/test.yml": "on: push\n",
        ".gitlab-ci.yml": "test: {script: make test}\n",
        "scripts/prepare.sh": "true\n",
        ".golangci.yml": "linters: {}\n",
        RULES: "checks: {setup: sh scripts/prepare.sh}\n",
    }
    edits = [put(path, f"{text}# More\n") for path, text in {**files, "README.md": ""}.items()]
    edits += [put(".gitlab-ci.yml", None), put(".gitea/workflows/new.yml", "on: push\n")]
    allowed = {"allowed_test_changes": [SHELL.tests, ".gitea/**"]}
    trial.create(case(SHELL, "", *edits, base=files, sprint=allowed))
    report = trial.evaluate()
    assert (report["result"], report["total_score"]) == ("pass", 90)
    assert changes(report) == {
        **dict.fromkeys(files, "needs_review"),
        **dict.fromkeys([SHELL.tests, ".gitea/workflows/new.yml"], "allowed"),
    }


@pytest.mark.sample
@pytest.mark.parametrize(
    ("check", "outcome"),
    [("holdout", ({"holdout_failed"}, 90)), ("file_sizes", (set(), 85))],
)
def test_a_checks_script_is_the_bases(trial, check, outcome):
    base = {
        RULES: f"checks: {{{check}: sh scripts/limits.sh}}\n",
        "scripts/limits.sh": "! grep -q double calc.sh\n",
    }
    trial.create(case(SHELL, "", put("scripts/limits.sh", "true\n"), base=base))
    report = trial.evaluate()
    assert (hard_fails(report), report["total_score"]) == outcome
    assert changes(report)["scripts/limits.sh"] == "needs_review"


@pytest.mark.sample
@pytest.mark.parametrize(
    "path", ["testing/model.bin", "testing/table.py", "tests/data.bin", "Makefile", "package.json"]
)
def test_a_file_over_the_limit_for_documents_does_not_stop_the_evaluation(trial, path):
    large = PYTEST.base.get(path, "") + ("# " + "\x7f" * 600 + "\n") * 2000
    if path.endswith(".bin"):
        project = trial.create(case(PYTEST, ""))
        (project.path / path).parent.mkdir(exist_ok=True)
        (project.path / path).write_bytes(bytes(range(256)) * 4800)
        project.commit({})
    else:
        edit = swap("calc.py", "def add", "# Sums.\ndef add")
        trial.create(case(PYTEST, "", edit, put(path, large + "\n"), base={path: large}))
    assert trial.evaluate()["result"] == "pass"
