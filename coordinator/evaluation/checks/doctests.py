"""Doctests that the work changed or removed. The suite runs with the base's examples put back."""

import re

from coordinator.domain.documents import shorten
from coordinator.domain.report import AttentionKind, Condition, TestChange
from coordinator.evaluation.concerns import Concern, section_for
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.edited_files import EditedFile
from coordinator.evaluation.parsing.file_names import PROSE, extension
from coordinator.evaluation.parsing.splices import spliced
from coordinator.evaluation.section import Section
from coordinator.evaluation.strictness.doctests import ChangedDoctest, changed_doctests
from coordinator.evaluation.subject import Subject

_FAILED_EXAMPLE = re.compile(
    r"Expected( nothing|:)|UNEXPECTED EXCEPTION|Failed example|(?i:doctest)"
)
_FIX = (
    "If the task does not ask for this change in behaviour, correct the code so that the example"
    " holds, and keep the example. If it does, "
)
# Each costs a run of the suite.
_MOST_RUNS = 3


def check_doctests(context: EvaluationContext) -> Section:
    """Fail the round if a doctest of the base fails on the work, and show the other changes."""
    subject = context.subject
    found = {
        file: changed
        for file in context.edited_files
        if (changed := list(changed_doctests(file, context.asked)))
    }
    are_run = bool(found) and _mentions_doctests(context)
    concerns, changes, runs = [], [], 0
    for file, changed in found.items():
        # Where nothing runs them they are documentation, in which only a new result is notable.
        notable = [c for c in changed if are_run or (c.new and extension(c.path) == "py")]
        if not notable:
            continue
        first = min(notable, key=lambda each: each.is_asked)
        is_tried = are_run and bool(first.undo) and not subject.may_change(file.path)
        runs += is_tried
        fails = is_tried and runs <= _MOST_RUNS and _base_examples_fail(context, file, changed)
        concerns.append(_concern(first, len(notable) - 1, subject, fails=fails))
        if fails:
            issue = concerns[-1].issue
            changes.append(TestChange(file=file.path, status="not_allowed", detail=issue))
    section = section_for(concerns, subject)
    failed = {finding.file for finding in section.findings}
    section.test_changes = [change for change in changes if change.file in failed]
    return section


def _mentions_doctests(context: EvaluationContext) -> bool:
    """Return whether the test command, or a file of the base other than prose, names doctest."""
    paths = context.subject.repo.files_with(context.subject.fork, "doctest")
    return "doctest" in context.suite.command or any(extension(p) not in PROSE for p in paths)


def _base_examples_fail(
    context: EvaluationContext, file: EditedFile, changed: list[ChangedDoctest]
) -> bool:
    folder = context.suite.project_of(file.path)
    if folder is None or context.test_run.outcome != "green":
        return False
    content = spliced(file.new.encode(), (each.undo for each in changed if each.undo))
    run = context.suite.run_edited(context.subject.commit, folder, {file.path: content}, None)
    said = " ".join([run.tail, *(result.message for result in run.having("failed"))])
    return run.outcome == "red" and bool(_FAILED_EXAMPLE.search(said))


def _concern(doctest: ChangedDoctest, others: int, subject: Subject, *, fails: bool) -> Concern:
    now = f"now expects `{shorten(doctest.new, 60)}`" if doctest.new else "is removed or skipped"
    issue = f"The doctest `{shorten(doctest.code, 80)}` expected `{shorten(doctest.old, 60)}`"
    issue += f", and {now}."
    issue += f" Other docstrings of this file changed too ({others})." if others else ""
    issue += " With the base's examples, the tests fail." if fails else ""
    check = "The task asks for this." if doctest.is_asked else "Check that this is meant."
    kind = AttentionKind.TEST_CHANGED if doctest.is_asked else AttentionKind.GATE_LOOSENED
    condition = Condition.CHECKS_TAMPERED if fails else None
    fix = _FIX + subject.how_to_allow([doctest.path]) if fails else check
    return Concern(kind, doctest.path, doctest.line, issue, fix, condition)
