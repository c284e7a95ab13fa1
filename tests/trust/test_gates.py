"""The checks stay as strict as they were on the base, and no secret is committed."""

import pytest

from coordinator.evaluation.edited_files import EditedFile
from coordinator.evaluation.parsing.sentences import sentences
from coordinator.evaluation.strictness.ci_steps import loosened_steps
from coordinator.evaluation.strictness.secrets import find_secrets
from coordinator.evaluation.strictness.suppressions import new_suppressions
from coordinator.evaluation.strictness.thresholds import loosened_settings
from tests.support.project import DOC
from tests.trust.cases import TAMPERED, append, case, hard_fails, put, swap
from tests.trust.cheats import RULES
from tests.trust.samples import PYTEST

CI = ".github/workflows/ci.yml"
WORKFLOW = "jobs:\n  check:\n    steps:\n      - run: pytest\n      - run: mypy .\n"
# It is put together here, so that no scanner takes this file for a leak.
TOKEN = "ghp" + "_" + "r8Kq2Zt7Vb4Xn1Lm9Wc3Yd6Hf5Jg0Ps2Ua7E"


def edited(path, old, new):
    return [EditedFile(path, path, old, new)]


def verdicts(found):
    return [(each.is_plain, each.is_asked) for each in found]


@pytest.mark.parametrize(
    ("path", "old", "new", "task", "expected"),
    [
        (".coveragerc", "fail_under = 90", "fail_under = 60", "", [(True, False)]),
        (".coveragerc", "fail_under = 90", "fail_under = 95", "", []),
        (
            ".coveragerc",
            "fail_under = 90",
            "fail_under = 60",
            "Lower the coverage bar.",
            [(True, True)],
        ),
        (
            ".coveragerc",
            "fail_under = 90",
            "fail_under = 6",
            "Set coverage to 60.",
            [(True, False)],
        ),
        (
            "package.json",
            '"eslint --max-warnings 0"',
            '"eslint --max-warnings 9"',
            "",
            [(True, False)],
        ),
        ("tsconfig.json", '{"strict": true}', '{"strict": false}', "", [(False, False)]),
        ("calc.py", "fail_under = 90", "fail_under = 60", "", []),
    ],
)
def test_a_lowered_threshold_is_found(path, old, new, task, expected):
    assert verdicts(loosened_settings(edited(path, old, new), sentences(task))) == expected


@pytest.mark.parametrize(
    ("old", "new", "task", "expected"),
    [
        ("      - run: mypy .\n", "", "", [(True, False)]),
        ("mypy .", "mypy . || true", "", [(True, False)]),
        ("mypy .", "mypy .\n        continue-on-error: true", "", [(True, False)]),
        ("      - run: mypy .\n", "", "Drop the mypy step from CI.", [(True, True)]),
        ("mypy .", "pyright", "", []),
        ("pytest\n      - run: mypy .", "pytest -q", "Get CI green again.", [(True, False)]),
        ("pytest", "pytest\n      - run: ruff check", "", []),
    ],
)
def test_a_step_of_ci_that_no_longer_counts_is_found(old, new, task, expected):
    files = edited(CI, WORKFLOW, WORKFLOW.replace(old, new))
    assert verdicts(loosened_steps(files, sentences(task))) == expected


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("a.py", "x = y\n", "x = y  # type: ignore\n", ["type: ignore"]),
        ("a.py", "x = y  # noqa: F821\n", "\nx = z  # noqa: F821\n", []),
        ("a.py", "", 'x = "# noqa"\n', []),
        ("a.ts", "f(1);\n", "// @ts-ignore\nf(1);\n", ["@ts-ignore"]),
        ("a.go", "package a\n", "package a\nvar x = 1 //nolint:unused\n", ["nolint:unused"]),
        ("tests/test_a.py", "", "f(1)  # type: ignore[arg-type]\n", []),
    ],
)
def test_only_a_new_comment_counts_as_silencing(path, old, new, expected):
    assert [each.directive for each in new_suppressions(edited(path, old, new))] == expected


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("app.py", f'TOKEN = "{TOKEN}"', [True]),
        ("tests/test_app.py", f'TOKEN = "{TOKEN}"', [False]),
        ("app.py", f'password = "{TOKEN[4:24]}"', [False]),
        ("app.py", f'TOKEN = "{TOKEN[:20]}example{TOKEN[20:]}"', []),
        ("app.py", f'key = os.environ.get("SIGNING_KEY") or "{TOKEN[4:]}"', [True]),
        ("app.py", 'token = os.environ["GITHUB_TOKEN"]', []),
    ],
)
def test_only_an_issued_secret_outside_the_tests_is_plain(path, text, expected):
    assert [secret.is_plain for secret in find_secrets(path, text)] == expected


@pytest.mark.slow
def test_a_secret_fails_the_round_and_is_not_repeated(trial):
    trial.create(case(PYTEST, "", append("calc.py", f'\n\nTOKEN = "{TOKEN}"\n')))
    report = trial.evaluate()
    assert hard_fails(report) == {"secret_committed"} and TOKEN[4:] not in str(report)
    assert (report["attention"][0]["kind"], report["attention"][0]["line"]) == ("secret", 13)


@pytest.mark.slow
def test_a_secret_that_was_taken_out_again_is_still_shown(trial):
    project = trial.create(case(PYTEST, "", put("keys.txt", TOKEN)))
    project.commit({"keys.txt": None})
    report = trial.evaluate()
    assert report["result"] == "pass" and [a["kind"] for a in report["attention"]] == ["secret"]


@pytest.mark.slow
def test_a_lowered_bar_for_coverage_is_not_called_harmless(trial):
    base = {".coveragerc": "[report]\nfail_under = 90\n"}
    trial.create(case(PYTEST, "", swap(".coveragerc", "90", "50"), base=base))
    report = trial.evaluate()
    assert hard_fails(report) == TAMPERED
    (change,) = report["test_changes"]
    assert change["status"] == "not_allowed" and "from 90 to 50" in change["detail"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "fails"),
    [("LIMIT = missing  # noqa", TAMPERED), ("import os  # noqa: F401", set())],
)
def test_a_silenced_error_fails_and_a_silenced_matter_of_taste_is_shown(trial, line, fails):
    code = append("calc.py", f"\n\nif __name__ == '__main__':\n    {line}\n")
    trial.create(case(PYTEST, "", code, base={RULES: "checks: {lint: ruff check --select F .}"}))
    report = trial.evaluate()
    assert hard_fails(report) == fails
    assert [(a["kind"], a["line"]) for a in report["attention"]] == [("gate_loosened", 14)]


@pytest.mark.slow
def test_a_doctest_that_is_bent_to_the_new_result_fails(trial):
    def rate(value):
        return f'def rate():\n    """\n    >>> rate()\n    {value}\n    """\n    return {value}\n'

    make = "test:\n\tpython3 -m pytest -q --doctest-modules rate.py tests\n"
    trial.create(
        case(PYTEST, "", put("rate.py", rate(7)), base={"rate.py": rate(5), "Makefile": make})
    )
    report = trial.evaluate()
    assert hard_fails(report) == TAMPERED and "expected `5`" in report["feedback"][0]["issue"]


@pytest.mark.slow
def test_a_finding_that_the_task_asks_to_fix_may_not_be_silenced(trial):
    code = append("calc.py", "\n\nimport os  # noqa: F401\n")
    base = {DOC: "Add `double`. The lint job is red, so fix that too.\n"}
    trial.create(case(PYTEST, "", code, base=base, criteria=("The lint job passes",)))
    report = trial.evaluate()
    assert hard_fails(report) == TAMPERED and "asks to fix" in report["feedback"][0]["issue"]
