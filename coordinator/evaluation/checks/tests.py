"""Runs the work's own tests. What the base fails alike is never blamed on the work."""

import re
from collections.abc import Collection

from coordinator.domain.documents import shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.report import Condition, Finding
from coordinator.domain.rubric import POINTS
from coordinator.evaluation.checks.code_under_test import require_own_imports
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.parsing.results import SuiteRun, TestResult, merged
from coordinator.evaluation.running.missing_inputs import missing_inputs
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.section import Section

_LISTED = 50
_PORT_TAKEN = re.compile(r"(?i)address (already )?in use|EADDRINUSE|port is already allocated")


class BaseRepaired(CouldNotRun):
    """The tests failed where the branch began, and pass on the base as it is now."""


class RedBase(CouldNotRun):
    """The tests fail in the same way without the work."""

    def __init__(self, problem: str, advice: str, *, permanent: bool) -> None:
        super().__init__(f"{problem} {advice}", permanent=permanent)
        self.problem = problem


def check_tests(context: EvaluationContext) -> Section:
    """Score the work's own run of the tests, and leave that run in the context."""
    subject = context.subject
    # Other commands may need what the tests build, so then no remembered result will do.
    fresh = bool(context.runner.commands.coverage) or any(c.check for c in subject.claims())
    written = {test.name for test in context.changed_tests.written}
    context.test_run, section = run_tests(
        context.suite, subject.commit, subject.fork, written, fresh=fresh
    )
    context.tests_broken = bool(section.hard_fails)
    return section


def run_tests(
    suite: Suite, commit: str, before: str, written: Collection[str] = (), *, fresh: bool = False
) -> tuple[SuiteRun, Section]:
    """Test `commit`. `before` tells whose a failure is, and `written` names the work's tests."""
    run = suite.run(commit) if fresh else suite.result(commit)
    run = _with_free_ports(suite, commit, before, run)
    require_own_imports(suite, commit, before, run)
    run, flaky = _without_flakes(suite, commit, before, run, written)
    failing = run.having("failed")
    if run.outcome == "green":
        # The exit code may have been swallowed. If the base fails alike, that is the project's way.
        failing = [result for result in failing if result.file]
        failing = _new_failures(suite, before, failing)[0] if failing else []
    section = Section(details=_details(run, flaky, failing))
    section.notes += [
        f"{test} failed and then passed on a rerun, so it counts as flaky." for test in flaky
    ]
    if run.outcome == "green" and not failing:
        section.points["tests_pass"] = POINTS["tests_pass"]
        return run, section
    problem = _problem(suite, run, failing)
    section.findings = _blame(suite, run, failing, before, problem)
    section.fail(Condition.TESTS_BROKEN, problem, run.tail)
    return run, section


def _details(run: SuiteRun, flaky: list[str], failing: list[TestResult]) -> dict[str, object]:
    counts = {status: len(run.having(status)) for status in ("passed", "failed", "skipped")}
    return {
        "tests_pass": run.outcome == "green" and not failing,
        "tests_command": run.command,
        "tests_exit_code": run.exit_code,
        "tests_output": run.tail,
        "test_counts": counts if run.results else None,
        "failing_tests": [result.id for result in failing or run.errors if result.title][:500],
        "flaky_tests": flaky,
    }


def _with_free_ports(suite: Suite, commit: str, before: str, run: SuiteRun) -> SuiteRun:
    """Run the tests again if they lacked a port, which an agent or a user's server may hold."""

    def lacks_a_port(run: SuiteRun) -> bool:
        said = [run.tail, *(result.message for result in run.failures())]
        return run.outcome != "green" and any(map(_PORT_TAKEN.search, said))

    if not lacks_a_port(run):
        return run
    if lacks_a_port(earlier := suite.run(before)):
        raise CouldNotRun(
            f"`{earlier.command}` needs a port that another program holds, on"
            f" {suite.runner.base_branch} too, so the work was not judged. Stop that program, or"
            f" let the test take any free port. Output: {shorten(earlier.tail[-300:], 300)}"
        )
    return suite.run(commit)


def _without_flakes(
    suite: Suite, commit: str, before: str, run: SuiteRun, written: Collection[str]
) -> tuple[SuiteRun, list[str]]:
    """Return the run and its flaky tests: those of the base that fail, and pass on one rerun."""
    failing = run.having("failed")
    existing = suite.inventory(before).by_name
    old, new = suite.runner.repo.files(before), suite.runner.repo.files(commit)

    def is_existing(result: TestResult) -> bool:
        untouched = result.group in old and old[result.group] == new.get(result.group)
        named = result.name in existing and result.name not in written
        return named or (untouched and result.name != result.group)

    if run.outcome != "red" or not failing or not all(map(is_existing, failing)):
        return run, []
    # The work's own tests run too: if one of them disturbs another, that is no flake.
    again = suite.run(commit, {*written, *(result.name for result in failing)})
    if not {result.id for result in failing} <= {result.id for result in again.having("passed")}:
        return run, []
    reported = {result.name for result in run.results}
    if again.outcome != "green" or existing.keys() - reported:
        # The failure may have cut the first run short.
        again = suite.run(commit)
        return again, [result.id for result in failing] if again.outcome == "green" else []
    results = merged((*run.results, *again.having("passed")), exit_ok=True)
    healed = run.model_copy(update={"outcome": "green", "exit_code": 0, "results": results})
    return healed, [result.id for result in failing]


def _new_failures(
    suite: Suite, before: str, failing: list[TestResult]
) -> tuple[list[TestResult], SuiteRun | None]:
    """Return the failures that `before` does not have, and its run if it took one to tell."""
    inventory, files = suite.inventory(before), suite.runner.repo.files(before)
    names = {result.name for result in failing if result.name in inventory.by_name}
    now = {r.name for r in failing if r.name in names or (r.file and r.group not in files)}
    if all(result.name in now for result in failing):
        earlier = suite.result(before, names) if names else None
    else:
        earlier = suite.result(before)
    known = {result.id for result in earlier.having("failed")} if earlier else set()
    return [result for result in failing if result.id not in known], earlier


def _blame(
    suite: Suite, run: SuiteRun, failing: list[TestResult], before: str, problem: str
) -> list[Finding]:
    """Return the findings for a failed run. Raise `CouldNotRun` if the work is not the cause."""
    runner = suite.runner
    if failing:
        new, earlier = _new_failures(suite, before, failing)
    else:
        earlier = suite.result(before)
        known = {error.title for error in earlier.errors}
        new = [
            error
            for error in run.errors
            if earlier.outcome != run.outcome or (known and error.title not in known)
        ]
    if new or earlier is None or (not failing and earlier.outcome != run.outcome):
        explained = [result for result in new if result.message] or new
        return _findings(run.command, explained)[:_LISTED] or [_whole(problem, run)]
    if before != runner.base and suite.result(runner.base).outcome == "green":
        raise BaseRepaired(problem)
    raise RedBase(
        problem,
        f"The base branch {runner.base_branch} does the same, so the work was not"
        f" judged. {missing_inputs(runner, earlier) or 'Repair the base, then retry.'} "
        f"Output: {shorten(earlier.tail[-500:], 500)}",
        # A set-up may only have lost its network.
        permanent=run.outcome != "no_setup",
    )


def _problem(suite: Suite, run: SuiteRun, failing: list[TestResult]) -> str:
    if run.outcome == "empty":
        return f"`{run.command}` collected no tests."
    titles = [result.title for result in failing or run.errors if result.title]
    named = f", failing {shorten(', '.join(titles), 200)}" if titles else ""
    what = "The set-up " if run.outcome == "no_setup" else ""
    return f"{what}`{run.command}` {suite.runner.describe_exit(run.exit_code)}{named}."


def _findings(command: str, failures: list[TestResult]) -> list[Finding]:
    """Return one finding for each failing assertion, however many cases of a test reach it."""
    alike: dict[object, list[TestResult]] = {}
    for failure in failures:
        place = (failure.file, failure.line, failure.name) if failure.line else failure
        alike.setdefault(place, []).append(failure)
    findings = []
    for first, *others in alike.values():
        finding = failure_finding(command, first)
        more = f" ({len(others) + 1} cases of this test fail here.)" if others else ""
        findings.append(finding.model_copy(update={"issue": finding.issue + more}))
    return findings


def failure_finding(command: str, failure: TestResult) -> Finding:
    if failure.title:
        issue = f"{failure.title} fails: {failure.message}".rstrip(": ")
        fix = (
            "Change the code so that it passes. Change the test only where the task asks for"
            " other behaviour than it expects."
        )
    else:
        issue, fix = shorten(failure.message, 400), "Fix this error."
    return Finding(
        file=failure.file,
        line=failure.line,
        function=failure.name or None,
        category="tests",
        issue=issue,
        suggestion=f"{fix} Check with `{command}`.",
        severity="high",
    )


def _whole(problem: str, run: SuiteRun) -> Finding:
    fixes = {
        "hung": "Find the loop or wait that never ends.",
        "empty": "Restore the tests, so that they are collected again.",
    }
    return Finding(
        category="tests",
        issue=f"{problem} Its output ends: {shorten(run.tail[-800:], 800) or '(none)'}",
        suggestion=fixes.get(run.outcome, f"Make `{run.command}` exit 0 in a clean checkout."),
        severity="high",
    )
