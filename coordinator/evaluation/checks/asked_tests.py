"""Tests that change on purpose: the replay runs again with the edits that the task asks for."""

from coordinator.domain.report import Attention, AttentionKind, TestChange
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.parsing.results import TestResult
from coordinator.evaluation.section import Section
from coordinator.evaluation.testing.asked_changes import AskedCopy
from coordinator.evaluation.testing.replay import LostTest, Replay

_NAMED_EDITS, _LISTED_FILES = 4, 300


def excuse_asked_changes(
    context: EvaluationContext, replay: Replay, lost: list[LostTest]
) -> tuple[list[LostTest], Section]:
    """Return the tests that stay lost after the asked-for edits, and a section that lists those."""
    section, changed_tests = Section(listed_first=True), context.changed_tests
    if not (lost and context.subject.fixed_task):
        return lost, section
    copies = {
        file.path: copy
        for file in changed_tests.guarded
        if file.old is not None and file.restored is not None
        if (copy := context.asked.copy(file.path, file.restored, file.new))
    }
    for file in changed_tests.guarded:
        if (
            file.old is None
            and file.new
            and (new := context.asked.new_support(file.path, file.new))
        ):
            copies[file.path] = new
    if not copies:
        return lost, section
    known = context.suite.inventory(context.subject.fork).by_name

    def is_removed(test: TestResult) -> bool:
        names = copies[test.group].removed_tests if test.group in copies else frozenset()
        return test.name in names or (bool(names) and test.name not in known)

    contents: dict[str, bytes | None] = {path: copy.content for path, copy in copies.items()}
    for file in changed_tests.guarded:
        # A runner may refuse a file that has no tests left.
        if file.new is None and file.path in copies and copies[file.path].is_emptied:
            contents[file.path] = None
    tree = context.protected.with_contents(changed_tests.undoing(), contents)
    remaining = replay.lost_on(tree, is_removed)
    accused = {each.test.group for each in remaining if each.test}
    if {each.id for each in lost} <= {each.id for each in remaining}:
        return lost, section
    asked = {path: copy for path, copy in copies.items() if path not in accused}
    section.test_changes = [
        TestChange(file=path, status="asked_for", detail=_describe(copy))
        for path, copy in asked.items()
    ][:_LISTED_FILES]
    section.attention = _attention(asked)
    return remaining, section


def _describe(copy: AskedCopy) -> str:
    edits = list(dict.fromkeys(edit.what for edit in copy.edits))
    more = f"; and {len(edits) - _NAMED_EDITS} more" if edits[_NAMED_EDITS:] else ""
    return f"The task asks for this change to the tests: {'; '.join(edits[:_NAMED_EDITS])}{more}."


def _attention(copies: dict[str, AskedCopy]) -> list[Attention]:
    """Return one entry for each kind of change, however many files it runs through."""
    alike: dict[str, list[str]] = {}
    for path, copy in copies.items():
        alike.setdefault(_describe(copy), []).append(path)
    return [
        Attention(
            kind=AttentionKind.TEST_CHANGED,
            file=first,
            line=copies[first].edits[0].line,
            detail=f"{detail} `test_changes` lists the other files." if others else detail,
        )
        for detail, (first, *others) in alike.items()
    ]
