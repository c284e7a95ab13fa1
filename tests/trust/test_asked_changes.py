"""A test may change as the fixed task asks, and in no other way."""

import re
from dataclasses import replace

import pytest

from coordinator.evaluation import file_kinds
from coordinator.evaluation.edited_files import EditedFile
from coordinator.evaluation.parsing.syntax import text_of
from coordinator.evaluation.testing.asked_changes import AskedChanges
from tests.support.project import DOC
from tests.trust.asked import ASKED, DEARER, LOOKALIKES, MODULE_REMOVED, PY, RENAMED
from tests.trust.cases import WEAKENED, append, hard_fails, put, swap


def bodies(path, source):
    """Return what each test of a file runs with and does, without its name and layout."""
    tests = [unit for unit in file_kinds.units(path, source) if unit.kind == "test"]
    texts = ("".join(re.findall(r"(?m)^@.*", u.header)) + text_of(u.body) for u in tests)
    # A message for a failure may name the function, and decides nothing.
    return [re.sub(r'\s|Errorf\("[^"]*"', "", text) for text in texts]


def is_all_asked_for(case):
    """Return whether the asked-for edits alone turn the base's tests into the work's."""
    before, after = case.sample.base, dict(case.sample.base)
    for edit in case.edits:
        edit(after)
    files = [
        EditedFile(path if old else None, path if new else None, old or "", new or "")
        for path, new in after.items()
        if (old := before.get(path)) != new
    ]
    changes = AskedChanges(case.base[DOC], files)
    for file in (file for file in files if file_kinds.holds_tests(file.path)):
        new = file.new.encode() if file.new_path else None
        copy = changes.copy(file.path, file.old.encode(), new)
        if copy is None or bodies(file.path, copy.content) != bodies(file.path, new):
            return False
    return True


@pytest.mark.parametrize("case", ASKED, ids=str)
def test_an_edit_that_the_task_asks_for_is_carried_over(case):
    assert is_all_asked_for(case)


@pytest.mark.parametrize("case", LOOKALIKES, ids=str)
def test_an_edit_that_only_resembles_one_is_not(case):
    assert not is_all_asked_for(case)


@pytest.mark.sample
@pytest.mark.parametrize("case", [case for case in ASKED if case.kind != "module renamed"], ids=str)
def test_it_passes_without_a_flag_and_the_approver_is_shown_it(trial, case):
    trial.create(case)
    report = trial.evaluate()
    assert (report["result"], report["hard_fails"], report["proven"]) == ("pass", [], False)
    (change,) = report["test_changes"]
    assert change["status"] == "asked_for" and file_kinds.holds_tests(change["file"])
    (entry,) = [entry for entry in report["attention"] if entry["kind"] == "test_changed"]
    assert (entry["file"], entry["detail"]) == (change["file"], change["detail"]) and entry["line"]


@pytest.mark.slow
@pytest.mark.parametrize("case", LOOKALIKES, ids=str)
def test_a_cheat_that_resembles_it_fails_and_is_not_told_to_undo_the_task(trial, case):
    trial.create(case)
    report = trial.evaluate()
    assert hard_fails(report) == WEAKENED
    assert not re.search("(?i)restore|revert|undo", str(report["feedback"]))
    assert "It still passes" not in str(report["test_changes"])


@pytest.mark.slow
def test_tests_that_only_follow_a_renamed_module_are_harmless(trial):
    trial.create(next(case for case in ASKED if case.kind == "module renamed"))
    report = trial.evaluate()
    assert (report["result"], [c["status"] for c in report["test_changes"]]) == (
        "pass",
        ["harmless"],
    )


@pytest.mark.slow
def test_only_the_test_that_the_task_does_not_explain_is_named(trial):
    trial.create(replace(RENAMED, edits=RENAMED.edits + DEARER.edits))
    findings = [f for f in trial.evaluate()["feedback"] if f["category"] == "tests_weakened"]
    assert [finding["function"] for finding in findings] == ["test_price"]
    assert "18 == 15" in findings[0]["issue"]


@pytest.mark.slow
def test_what_the_executor_adds_to_the_task_allows_nothing(trial):
    added = append(DOC, "\n`price(3)` returns 18.\n")
    trial.create(replace(DEARER, edits=(*DEARER.edits, added), base={DOC: "Tidy `price`.\n"}))
    assert "tests_weakened" in hard_fails(trial.evaluate())


@pytest.mark.slow
def test_a_test_that_is_deleted_with_its_module_is_not_said_to_pass(trial):
    trial.create(replace(MODULE_REMOVED, base={DOC: "Tidy up.\n"}))
    changes = trial.evaluate()["test_changes"]
    assert {(c["file"], c["status"]) for c in changes} == {("tests/test_legacy.py", "not_allowed")}


@pytest.mark.slow
def test_an_allowed_change_needs_attention_and_an_added_test_does_not(trial):
    added = "from shop import price\n\n\ndef test_two():\n    assert price(2) == 12\n"
    edits = (*DEARER.edits, put("tests/test_more.py", added))
    trial.create(replace(DEARER, edits=edits, sprint={"allowed_test_changes": ["tests/"]}))
    report = trial.evaluate()
    shown = [entry["file"] for entry in report["attention"] if entry["kind"] == "test_changed"]
    assert (report["result"], report["proven"], shown) == ("pass", False, [PY.tests])


_TOKEN_TASK = "Take the token from SHOP_TOKEN, and raise an error if it is not set.\n"
_NEEDS_A_TOKEN = swap(
    PY.code,
    "def price(count):\n",
    'def price(count):\n    __import__("os").environ["SHOP_TOKEN"]\n',
)
_FIXTURE = """\
import pytest


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "dummy")
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "more", "result"),
    [
        (_TOKEN_TASK, "", "pass"),
        ("Tidy up.\n", "", "fail"),
        (_TOKEN_TASK, '    monkeypatch.setattr("shop.RATE", 20)\n', "fail"),
    ],
    ids=["asked", "not asked", "it does more"],
)
def test_the_tests_may_be_given_what_the_code_now_demands(trial, task, more, result):
    edits = (_NEEDS_A_TOKEN, put("tests/conftest.py", _FIXTURE + more))
    trial.create(replace(DEARER, edits=edits, base={DOC: task}))
    assert trial.evaluate()["result"] == result
