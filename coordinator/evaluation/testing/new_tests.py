"""The work's new tests must really run and pass, and not by the grace of its own configuration."""

import re

from coordinator.domain.documents import shorten
from coordinator.domain.report import Finding, HardFail
from coordinator.evaluation import file_kinds
from coordinator.evaluation.checks.tests import failure_finding
from coordinator.evaluation.parsing.results import SuiteRun, TestResult
from coordinator.evaluation.parsing.syntax import text_of
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.subject import Section
from coordinator.evaluation.testing.assertions import asserts, is_muffled
from coordinator.evaluation.testing.changed_tests import ChangedTests, WrittenTest
from coordinator.evaluation.testing.switches import is_switched_off, skips_for_no_reason

_LISTED = 30
# What marks a test as one that an ordinary run leaves out on purpose.
_OPT_IN = re.compile(
    r"(?i)e2e|integ|accept|bench|example|manual|slow|smoke|live|browser|mixin|base|abstract"
    r"|\bmark\.|cfg\((?!test\))|go:build|_(linux|darwin|windows|unix|\w*bsd|js|amd64|arm64)_test"
)
_EXPECTS_AN_ERROR = re.compile(r"(?i)raises|throw|reject|except|catch|hasattr|typeof|version")
_ASSERTION = re.compile(r"Assert|^assert|DID NOT RAISE")


def check_new_tests(suite: Suite, changed_tests: ChangedTests, own: SuiteRun) -> Section:
    # A placeholder that asserts nothing hides nothing.
    new = [
        test
        for test in changed_tests.written
        if test.is_new
        and (
            asserts(test.unit, test.file)
            or is_muffled(test.unit, test.file)
            or skips_for_no_reason(test.unit)
        )
    ]
    if hidden := _hidden_by_configuration(suite, changed_tests, own, new):
        details = f"The branch's configuration hides failures: {', '.join(r.id for r in hidden)}"
        return Section(
            findings=[failure_finding(suite.command, result) for result in hidden[:_LISTED]],
            hard_fails=[HardFail(condition="checks_tampered", details=shorten(details, 600))],
        )
    section = Section()
    idle = [test for test in new if own.results and not _results(own, test)]
    off = [test for test in new if _is_off(test, own)]
    if len(idle) == len(new) and not off:
        off = [test for test in idle if _should_have_run(test, own)]
    hollow = [test for test in _cannot_fail(suite, changed_tests, own, new) if test not in off]
    if unseen := [test.name for test in idle if test not in off]:
        section.notes.append(
            f"New tests that `{suite.command}` does not run: {shorten(', '.join(unseen), 300)}"
        )
    switched_off = (
        "is switched off or never runs",
        "Make it run and pass. Skip it only where the machine cannot run it.",
    )
    _object(
        section,
        changed_tests,
        off,
        *switched_off,
        "tests_weakened" if len(off) == len(new) and not idle else "tests_broken",
    )
    unfailing = (
        "passes whatever the code does",
        "Let its assertions run on the real code, and let them fail.",
    )
    _object(section, changed_tests, hollow, *unfailing, "tests_broken")
    return section


def _object(
    section: Section,
    changed_tests: ChangedTests,
    tests: list[WrittenTest],
    problem: str,
    fix: str,
    condition: str,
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
        section.hard_fails.append(HardFail(condition=condition, details=details))


def passing_without_the_code(suite: Suite, changed_tests: ChangedTests, own: SuiteRun) -> set[str]:
    """The names of the new tests that pass on the base's code too."""
    new = {test.name for test in changed_tests.written if test.is_new}
    if not (new and changed_tests.changes_code):
        return set()
    run = suite.result(changed_tests.without_the_code, new)
    if not own.results:
        return new if run.outcome == "green" else set()
    return {name for name in new if {result.status for result in run.named(name)} == {"passed"}}


def _cannot_fail(
    suite: Suite, changed_tests: ChangedTests, own: SuiteRun, new: list[WrittenTest]
) -> list[WrittenTest]:
    """Muffled tests, and those that call a new function and pass where it does not exist."""
    ran = [test for test in new if any(result.status == "passed" for result in _results(own, test))]
    # Where a missing function stops the compiler, that run could tell nothing.
    callers = [
        test
        for test in ran
        if file_kinds.language(test.path) in ("python", "javascript")
        and not _EXPECTS_AN_ERROR.search(text_of(test.unit.body))
        and changed_tests.new_functions.intersection(
            re.findall(r"(\w+)\(", text_of(test.unit.body))
        )
    ]
    regardless = passing_without_the_code(suite, changed_tests, own) if callers else set()
    return [t for t in ran if is_muffled(t.unit, t.file) or (t in callers and t.name in regardless)]


def _results(run: SuiteRun, test: WrittenTest) -> list[TestResult]:
    """Its own results, or else those of the classes elsewhere that inherit it."""
    inherited = [] if test.has_namesake else run.named(test.name)
    return run.named(test.name, test.path) or inherited


def _is_off(test: WrittenTest, own: SuiteRun) -> bool:
    statuses = {result.status for result in _results(own, test)}
    if statuses == {"passed"}:
        # Jest and Vitest report a test that is expected to fail as passed.
        return bool(re.match(r"\w+\.(failing|fails)\b", text_of(test.unit.node)))
    return is_switched_off(test.unit, test.file) or (
        "skipped" in statuses and skips_for_no_reason(test.unit)
    )


def _is_opt_in(test: WrittenTest) -> bool:
    root = test.unit.node.parent
    top = (
        (root.text or b"")[:300].decode(errors="replace")
        if root and test.path.endswith(".go")
        else ""
    )
    marks = [unit.text for unit in test.file if unit.name == "pytestmark"]
    return bool(
        _OPT_IN.search(" ".join([test.path, test.unit.text.partition("def ")[0], top, *marks]))
    )


def _should_have_run(test: WrittenTest, own: SuiteRun) -> bool:
    """It lies among the tests that do run, and nothing about it says otherwise."""
    folder, _, rest = test.path.partition("/")
    among = bool(rest) and any(result.group.startswith(f"{folder}/") for result in own.results)
    return among and not _is_opt_in(test)


def _hidden_by_configuration(
    suite: Suite, changed_tests: ChangedTests, own: SuiteRun, new: list[WrittenTest]
) -> list[TestResult]:
    changed = [file for file in changed_tests.guarded if file.role == "configuration"]
    if not (changed and new):
        return []
    run = suite.result(
        changed_tests.undoing(lambda file: file in changed), {test.name for test in new}
    )
    passed = {result.id for result in own.having("passed")}
    # A new test may honestly need a new fixture or variable, but not a hook or a patch.
    meddles = any(file.meddles for file in changed)
    hidden = []
    for test in new:
        for result in _results(run, test):
            plain = bool(_ASSERTION.search(result.message))
            if result.id in passed:
                counts = meddles and plain
            else:
                counts = plain or not (_is_opt_in(test) or "fixture '" in result.message)
            if counts and result.status == "failed":
                hidden.append(result)
    return hidden
