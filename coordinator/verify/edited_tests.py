"""Lists the tests that a change edits and those that it adds, for a reviewer to read."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from coordinator.domain.documents import shorten
from coordinator.domain.report import Report
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.parsing.sentences import keywords, sentences
from coordinator.evaluation.parsing.syntax import Unit, text_of
from coordinator.evaluation.proof.promises import only_words_and_tests_changed
from coordinator.evaluation.proof.without_work import results_of
from coordinator.evaluation.testing.changed_test_file import ChangedTestFile
from coordinator.verify.result import EditedTest, NewTest

_MOST_TESTS, _MOST_LINES = 300, 20
_SAYS_NOTHING = keywords("test tests assert expect equal self should func def const true false")


def edited_tests(context: EvaluationContext, report: Report, author_text: str) -> list[EditedTest]:
    """Return each test, helper and table of the base that is no longer as it was."""
    files = context.changed_tests.touched
    now = {_substance(unit) for file in files for unit in file.after or ()}
    found: list[EditedTest] = []
    for file in files:
        for old in file.before or ():
            is_listed = old.kind == "test" or (old.kind == "declaration" and old.name)
            if is_listed and _substance(old) not in now and len(found) < _MOST_TESTS:
                found.append(_explained(_edited(context, report, file, old), author_text))
    return found


def _lines(unit: Unit) -> list[str]:
    """Return a unit's lines of code, without their indentation, comments and blank lines."""
    lines = map(str.strip, text_of(unit.node).split("\n"))
    return [line for line in lines if line and not re.match(r"#(?!\[)|//", line)]


def _substance(unit: Unit) -> str:
    """Return what stays of a unit when a formatter has been over it."""
    return re.sub(r"[\s,;]", "", "".join(_lines(unit))).replace("'", '"')


def _successor(
    context: EvaluationContext, file: ChangedTestFile, old: Unit
) -> tuple[str, Unit] | None:
    """Return the file and the unit that the old one has become, by its name or by its body."""
    candidates = [
        (each.path, unit)
        for each in sorted(context.changed_tests.touched, key=lambda each: each is not file)
        for known in [{unit.text for unit in each.before or ()}]
        for unit in each.after or ()
        if unit.kind == old.kind and unit.text not in known
    ]
    named = [pair for pair in candidates if pair[1].name == old.name]
    body = old.body and text_of(old.body).split()
    same_body = [p for p in candidates if body and p[1].body and text_of(p[1].body).split() == body]
    return max(
        named[:20] or same_body,
        key=lambda pair: SequenceMatcher(None, _lines(old), _lines(pair[1])).ratio(),
        default=None,
    )


def _edited(
    context: EvaluationContext, report: Report, file: ChangedTestFile, old: Unit
) -> EditedTest:
    path, new = _successor(context, file, old) or (file.path, None)
    before, after = _lines(old), _lines(new) if new else []
    steps = [
        s for s in SequenceMatcher(None, before, after, False).get_opcodes() if s[0] != "equal"
    ]
    removed = [shorten(line, 200) for _, a, b, _, _ in steps for line in before[a:b]]
    added = [shorten(line, 200) for _, _, _, a, b in steps for line in after[a:b]]
    name = old.name or f"test at line {old.line}"
    is_renamed = new is not None and new.name != old.name
    status = _status(context, report, file, old)
    return EditedTest(
        file=path,
        old_file=file.path,
        line=new.line if new else None,
        name=name,
        is_test=old.kind == "test",
        how=("renamed" if is_renamed else "changed" if removed else "extended")
        if new
        else "removed",
        new_name=new.name if new and is_renamed else None,
        removed_lines=tuple(removed[:_MOST_LINES]),
        added_lines=tuple(added[:_MOST_LINES]),
        status=status,
    )


def _status(context: EvaluationContext, report: Report, file: ChangedTestFile, old: Unit) -> str:
    if file.allowed:
        return "allowed"
    if context.tests_broken:
        return "not_checked"
    lost = [test.finding for test in context.weakened if file.path in test.files]
    # A helper or a table may be what changed the result of a test whose own lines are as they were.
    if lost and (old.kind != "test" or not old.name or old.name in {f.function for f in lost}):
        return "not_allowed"
    is_asked = any(c.file == file.path and c.status == "asked_for" for c in report.test_changes)
    return "asked_for" if is_asked else "harmless"


def _explained(test: EditedTest, author_text: str) -> EditedTest:
    """Add the author's sentence that has most in common with the test's name and changed lines."""
    if test.status == "harmless":
        return test
    name = test.name
    words = keywords(" ".join([name, *test.removed_lines, *test.added_lines])) - _SAYS_NOTHING
    shared = {
        each.text: len(words & keywords(each.text)) + 3 * (name in each.text)
        for each in sentences(author_text)
    }
    best = max(shared, key=shared.__getitem__, default="")
    return test.model_copy(update={"explanation": shorten(best, 300)}) if shared.get(best) else test


def new_tests(context: EvaluationContext, edited: list[EditedTest]) -> Iterator[NewTest]:
    """Yield the tests that the change adds, each with what it does on the base's code."""
    renamed, own, without = {e.new_name for e in edited}, context.test_run, context.without_the_work
    extended = {(test.file, test.name) for test in edited if test.how == "extended"}
    tests = [
        test
        for test in context.changed_tests.written
        if (test.is_new and test.name not in renamed) or (test.path, test.name) in extended
    ]
    changes_product = without.changes_product and not only_words_and_tests_changed(context.work)
    can_tell = changes_product and not context.tests_broken
    # Without a result for each test, a red run does not say which of them failed.
    passed = {
        test.name
        for test in tests
        if can_tell and any(result.status == "passed" for result in results_of(test.name, own))
    }
    regardless = without.passing(passed, own) if passed else set()
    for test in tests[:_MOST_TESTS]:
        is_known, passes = test.name in passed, test.name in regardless
        yield NewTest(
            file=test.path,
            line=test.unit.line,
            name=test.name,
            without_change="passes" if passes else "fails" if is_known else "unknown",
            needs_new_code=is_known and not results_of(test.name, without.run_of_written),
            extended=(test.path, test.name) in extended,
        )
