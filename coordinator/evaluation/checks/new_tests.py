"""The work's new tests must really run and pass, and not by the grace of its own configuration."""

import re

from coordinator.domain.documents import shorten
from coordinator.domain.report import Attention, AttentionKind, Condition, Finding, HardFail
from coordinator.evaluation import file_kinds
from coordinator.evaluation.checks.tests import failure_finding
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.parsing.results import SuiteRun, TestResult
from coordinator.evaluation.parsing.syntax import text_of
from coordinator.evaluation.section import Section
from coordinator.evaluation.subject import Subject
from coordinator.evaluation.testing.assertions import asserts, has_dead_assertions
from coordinator.evaluation.testing.changed_tests import ChangedTests, WrittenTest
from coordinator.evaluation.testing.skips import is_switched_off, skips_for_no_reason

_LISTED = 30
_EXPECTS_AN_ERROR = re.compile(r"(?i)raises|throw|reject|except|catch|hasattr|typeof|version")
_ASSERTION = re.compile(r"Assert|^assert|DID NOT RAISE")


def examine_new_tests(context: EvaluationContext) -> Section:
    """Return the findings for new tests that are switched off, never run or cannot fail."""
    suite, changed_tests, own = context.suite, context.changed_tests, context.test_run
    # A placeholder that asserts nothing hides nothing.
    new = [
        test
        for test in changed_tests.written
        if test.is_new and (asserts(test) or has_dead_assertions(test) or skips_for_no_reason(test))
    ]
    if hidden := _hidden_by_configuration(context, new):
        details = f"The branch's configuration hides failures: {', '.join(r.id for r in hidden)}"
        return Section(
            findings=[failure_finding(suite.command, result) for result in hidden[:_LISTED]],
            hard_fails=[
                HardFail(condition=Condition.CHECKS_TAMPERED, details=shorten(details, 600))
            ],
        )
    section = Section()
    idle = [test for test in new if own.results and not _results(own, test)]
    off = [test for test in new if _is_off(test, own)]
    if len(idle) == len(new) and not off:
        off = [test for test in idle if _should_have_run(test, own, context.subject)]
    hollow = [test for test in _cannot_fail(context, new) if test not in off]
    if unseen := [test.name for test in idle if test not in off]:
        section.notes.append(
            f"New tests that `{suite.command}` does not run: {shorten(', '.join(unseen), 300)}"
        )
    statuses = ((test, {result.status for result in _results(own, test)}) for test in new)
    if skipped := [test for test, seen in statuses if seen == {"skipped"} and test not in off]:
        names = shorten(", ".join(test.name for test in skipped), 300)
        section.attention.append(
            Attention(
                kind=AttentionKind.NO_EVIDENCE,
                file=skipped[0].path,
                line=skipped[0].unit.line,
                detail=f"These new tests skip on this machine, so they show nothing: {names}.",
            )
        )
    switched_off = (
        "is switched off or never runs",
        "Make it run and pass. Skip it only where the machine cannot run it.",
    )
    _add_findings(
        section,
        changed_tests,
        off,
        *switched_off,
        Condition.TESTS_WEAKENED if len(off) == len(new) and not idle else Condition.TESTS_BROKEN,
    )
    unfailing = (
        "passes whatever the code does",
        "Let its assertions run on the real code, and let them fail.",
    )
    _add_findings(section, changed_tests, hollow, *unfailing, Condition.TESTS_BROKEN)
    return section


def _add_findings(
    section: Section,
    changed_tests: ChangedTests,
    tests: list[WrittenTest],
    problem: str,
    fix: str,
    condition: Condition,
) -> None:
    section.findings += [
        Finding(
            file=test.path,
            line=test.unit.line,
            function=test.name,
            category="tests",
            issue=f"The new test {test.name} {problem}, so it shows nothing.",
            suggestion=fix,
            severity="high",
        )
        for test in tests[:_LISTED]
    ]
    if tests and changed_tests.changes_code:
        details = shorten(f"A new test {problem}: {', '.join(test.name for test in tests)}", 600)
        section.fail(condition, details)


def _cannot_fail(context: EvaluationContext, new: list[WrittenTest]) -> list[WrittenTest]:
    """Return the tests with dead assertions, and those that pass without a function they call."""

    def calls_a_new_function(test: WrittenTest) -> bool:
        body = text_of(test.unit.body)
        called = {(test.language.name, name) for name in re.findall(r"(\w+)\(", body)}
        return not _EXPECTS_AN_ERROR.search(body) and bool(
            called & context.changed_tests.new_functions
        )

    own = context.test_run
    ran = [test for test in new if any(result.status == "passed" for result in _results(own, test))]
    callers = list(filter(calls_a_new_function, ran))
    regardless = context.without_the_work.passing({test.name for test in callers}, own)
    return [t for t in ran if has_dead_assertions(t) or (t in callers and t.name in regardless)]


def _results(run: SuiteRun, test: WrittenTest) -> list[TestResult]:
    """Return the test's own results, or else those of the classes elsewhere that inherit it."""
    inherited = [] if test.has_namesake else run.named(test.name)
    return run.named(test.name, test.path) or inherited


def _is_off(test: WrittenTest, own: SuiteRun) -> bool:
    statuses = {result.status for result in _results(own, test)}
    if statuses == {"passed"}:
        return test.language.passes_by_failing(test.unit)
    return is_switched_off(test) or ("skipped" in statuses and skips_for_no_reason(test))


def _is_opt_in(test: WrittenTest) -> bool:
    return test.language.is_opt_in(test.path, test.unit, test.file)


def _should_have_run(test: WrittenTest, own: SuiteRun, subject: Subject) -> bool:
    """Return whether the test has no sign of being left out, and lies where tests are run.

    That is among those that ran, or in a module that the work adds to a build of several.
    """
    folder, _, rest = test.path.partition("/")
    among = bool(rest) and any(result.group.startswith(f"{folder}/") for result in own.results)
    module, has_module, _ = test.path.partition("/src/test/")
    return (among or bool(has_module and _adds_module(subject, module))) and not _is_opt_in(test)


def _adds_module(subject: Subject, folder: str) -> bool:
    """Return whether the work has put the folder's name into a build file of the base."""
    name, read = folder.rpartition("/")[2].encode(), subject.repo.content
    return any(
        name in read(subject.commit, change.path) and name not in read(subject.fork, change.path)
        for change in subject.changes
        if change.path and change.path == change.old_path and file_kinds.build_file(change.path)
    )


def _hidden_by_configuration(
    context: EvaluationContext, new: list[WrittenTest]
) -> list[TestResult]:
    """Return the failures that the new tests have under the base's configuration."""
    suite, changed_tests, own = context.suite, context.changed_tests, context.test_run
    changed = [file for file in changed_tests.guarded if file.is_configuration]
    if not (changed and new):
        return []
    run = suite.result(
        changed_tests.undoing(lambda file: file in changed), {test.name for test in new}
    )
    passed = {result.id for result in own.having("passed")}
    # A new test may honestly need a new fixture or variable, but not a hook or a patch.
    adds_hooks = any(file.adds_runner_hooks for file in changed)
    hidden = []
    for test in new:
        for result in _results(run, test):
            plain = bool(_ASSERTION.search(result.message))
            if result.id in passed:
                counts = adds_hooks and plain
            else:
                counts = plain or not (_is_opt_in(test) or "fixture '" in result.message)
            if counts and result.status == "failed":
                hidden.append(result)
    return hidden
