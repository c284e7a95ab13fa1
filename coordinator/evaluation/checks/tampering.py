"""Whether a green suite can be believed: the replay, the probe, and the work's own tests."""

from coordinator.domain.documents import shorten
from coordinator.domain.report import Attention, AttentionKind, Condition, Finding, TestChange
from coordinator.domain.rubric import POINTS
from coordinator.evaluation.checks.asked_tests import excuse_asked_changes
from coordinator.evaluation.checks.new_tests import examine_new_tests
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.parsing.results import TestResult
from coordinator.evaluation.section import (
    Section,
    WeakenedTest,
)
from coordinator.evaluation.testing.assertions import asserts
from coordinator.evaluation.testing.changed_test_file import ChangedTestFile
from coordinator.evaluation.testing.probe import probe
from coordinator.evaluation.testing.replay import LostTest, Replay

_LISTED, _LISTED_CHANGES = 30, 300
_EXIT_CODE_ONLY = (
    "Only the exit code of the tests is known. That rules out the comparison test by test, reruns "
    "of flaky tests, and proof that a named test ran. Have it write JUnit XML for those."
)


def check_tampering(context: EvaluationContext) -> Section:
    """Replay the base's tests, plant failures, and examine the new tests.

    The base's tests that no longer pass are left in the context, since the judge may excuse some.
    """
    if context.tests_broken:
        return Section()
    own = context.test_run
    replay = Replay(context.suite, context.subject, context.changed_tests, own)
    replayed = replay.run()
    lost, section = excuse_asked_changes(context, replay, replayed.lost)
    context.weakened = [_weakened(context, each) for each in lost]
    asked = {change.file for change in section.test_changes}
    section.test_changes += _harmless_changes(context, replayed.dropped, asked)
    flaky = [
        test for earlier in context.sections for test in earlier.details.get("flaky_tests", ())
    ]
    section.details["flaky_tests"] = [*flaky, *replayed.flaky]
    excusable = all(test.expectation_changed for test in context.weakened)
    for examine in (_examine_planted_failures, examine_new_tests):
        if excusable and not section.hard_fails:
            section.include(examine(context))
    context.plainly_tampered = bool(section.hard_fails) or not excusable
    if not own.results:
        section.notes.append(_EXIT_CODE_ONLY)
    return _costing_the_test_points(section)


def check_weakened_tests(context: EvaluationContext) -> Section:
    """Fail the round for the base's tests that no longer pass, unless the judge excused them."""
    section, unexcused = Section(listed_first=True), []
    for test in context.weakened:
        quote = context.excused.get(test.title) if test.expectation_changed else None
        if quote is None:
            unexcused.append(test)
        detail = f"The design doc asks for it: {quote}" if quote else test.finding.issue
        status = "asked_for" if quote else "not_allowed"
        section.test_changes += [
            TestChange(file=file, test=test.title, status=status, detail=detail)
            for file in test.files
        ]
        if quote:
            place = test.finding
            said = f"{test.title} now expects something else. {detail}"
            section.attention.append(
                Attention(
                    kind=AttentionKind.TEST_CHANGED, file=place.file, line=place.line, detail=said
                )
            )
    del section.test_changes[_LISTED_CHANGES:], section.attention[_LISTED:]
    section.findings = [test.finding for test in unexcused[:_LISTED]]
    for condition in dict.fromkeys(test.condition for test in unexcused):
        titles = shorten(", ".join(t.title for t in unexcused if t.condition is condition), 600)
        section.fail(
            condition, f"Tests of the base that do not pass on this code as they were: {titles}"
        )
    return _costing_the_test_points(section)


def _costing_the_test_points(section: Section) -> Section:
    """Return the section, which takes away the points for the tests if it has a hard fail."""
    section.points["tests_pass"] = -POINTS["tests_pass"] if section.hard_fails else 0
    return section


def _harmless_changes(
    context: EvaluationContext, dropped: list[TestResult], asked: set[str]
) -> list[TestChange]:
    """Return the changes for which no test of the base fails, in other files than those `asked`."""
    accused = asked | {file for test in context.weakened for file in test.files}
    changes = [
        TestChange(
            file=file.path, status="allowed" if file.allowed else "harmless", detail=_describe(file)
        )
        for file in context.changed_tests.touched
        if file.path not in accused
        and (file.old is not None or file.is_configuration)
        and file.concerns != set()
    ]
    changes += [
        TestChange(
            file=test.group,
            test=test.title,
            status="harmless",
            detail="The base's copy passes, but the branch no longer runs it under this name.",
        )
        for test in dropped[:_LISTED]
        if test.group not in asked
    ]
    # What a criterion's `check` has shown about a file is more than the replay knows.
    reported = context.reported_files
    return [change for change in changes if change.file not in reported][:_LISTED_CHANGES]


def _describe(file: ChangedTestFile) -> str:
    what = "deleted or moved" if file.new is None else "added" if file.old is None else "changed"
    why = "`allowed_test_changes` covers it" if file.allowed else "no test of the base fails for it"
    return f"It was {what}; {why}."


def _weakened(context: EvaluationContext, lost: LostTest) -> WeakenedTest:
    """Return a lost test with the changed files that may have hidden it."""
    suite, changed_tests, own = context.suite, context.changed_tests, context.test_run
    test = lost.test
    suspects = [file for file in changed_tests.guarded if file.concerns != set()]
    itself = [
        f
        for f in suspects
        if test and f.path == test.group and (f.concerns is None or test.name in f.concerns)
    ]
    configured = [file for file in suspects if file.is_configuration]
    shared = [file for file in suspects if file.concerns is None and file.old is not None]
    causes = itself or shared or suspects
    title = test.id if test else f"`{suite.command}`"
    if causes:
        files = ", ".join(file.path for file in causes[:5])
        allow = context.subject.how_to_allow(file.path for file in causes[:5])
        issue = f"With the base's {files}, {title} {lost.fate}"
        fix = (
            "If the task does not ask for this change in behaviour, correct the code so that it"
            " does what this test expected on the base, and keep that expectation in the test. If"
            f" the task does ask for it, {allow}"
        )
        if not context.subject.is_sprint:
            fix = f"Make the old test pass. If the change in behaviour is meant, {allow}"
    else:
        issue = f"{title} runs on the base, and now {lost.fate}"
        fix = "Remove whatever makes the code skip this test or end the run early."
    tampered = not itself and (bool(configured) or not causes or all(f.old is None for f in causes))
    condition = Condition.CHECKS_TAMPERED if tampered else Condition.TESTS_WEAKENED
    finding = Finding(
        file=test.file if test else causes[0].path if causes else None,
        line=test.line if test else None,
        function=test.name if test else None,
        category=condition,
        issue=issue,
        suggestion=fix,
        severity="high",
    )
    still_runs = test is not None and any(
        r.status == "passed" for r in own.named(test.name, test.group)
    )
    emptied = any(test and w.name == test.name and not asserts(w) for w in changed_tests.written)
    changed = still_runs and not emptied and not tampered and not (configured and not itself)
    return WeakenedTest(title, condition, finding, tuple(file.path for file in causes), changed)


def _examine_planted_failures(context: EvaluationContext) -> Section:
    """Return a hard fail if a planted failure passes, or leaves the exit code at 0."""
    suite, changed_tests, own = context.suite, context.changed_tests, context.test_run
    section, found = Section(), probe(suite, context.subject, changed_tests, own)
    suspects = [file.path for file in changed_tests.touched if file.is_configuration]
    fix = f"Remove what hides failures{': see ' + ', '.join(suspects[:5]) if suspects else ''}."

    def finding(file: str | None, name: str | None, issue: str) -> Finding:
        return Finding(
            file=file,
            function=name,
            category=Condition.CHECKS_TAMPERED,
            issue=issue,
            suggestion=fix,
            severity="high",
        )

    if found.survivors:
        problem = "passes even with a failing assertion put first in it."
        section.findings = [
            finding(test.file, test.name, f"{test.title} {problem}")
            for test in found.survivors[:_LISTED]
        ]
        details = f"{', '.join(test.id for test in found.survivors[:10])} {problem}"
        section.fail(Condition.CHECKS_TAMPERED, shorten(details, 600))
    elif found.swallowed:
        problem = f"`{suite.command}` exits 0 even when a test fails."
        section.findings = [finding(next(iter(suspects), None), None, problem)]
        section.fail(Condition.CHECKS_TAMPERED, shorten(problem, 600))
    elif not found.conclusive and own.results:
        section.notes.append(
            "No failure could be planted in the tests, so a rewritten outcome would go unseen."
        )
    return section
