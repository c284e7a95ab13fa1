"""Phase 2, tests: all or nothing, and never blamed on the executor when the base fails alike."""

from dataclasses import dataclass
from typing import Literal

from coordinator.domain.documents import shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.report import Finding, HardFail
from coordinator.domain.rubric import POINTS
from coordinator.evaluation.bench import Bench
from coordinator.evaluation.failures import Failure, nothing_ran, read_failures
from coordinator.evaluation.subject import Section
from coordinator.repo.papers import RULES_FILE
from coordinator.runners.process import Finished

_LISTED = 20


@dataclass(frozen=True)
class SuiteRun:
    outcome: Literal["green", "red", "hung", "empty", "no_setup"]
    command: str
    finished: Finished
    failures: list[Failure]

    @property
    def names(self) -> set[str]:
        return {failure.name for failure in self.failures if failure.name}


def run_suite(bench: Bench, commit: str) -> SuiteRun:
    command = bench.commands.test
    if command is None:
        raise CouldNotRun(
            f"No test command was found on {bench.base_branch}. Add a `test` target to its "
            f"Makefile, or set `checks.test` in {RULES_FILE}, and commit it there.",
            permanent=True,
        )
    site = bench.at(commit)
    if site.setup and not site.setup.ok:
        failures = read_failures(site.setup.output, site.locate)
        return SuiteRun("no_setup", bench.commands.setup or "", site.setup, failures)
    finished = site.run(command)
    if finished.exit_code is None:
        return SuiteRun("hung", command, finished, [])
    if nothing_ran(finished.output):
        return SuiteRun("empty", command, finished, [])
    if finished.ok:
        return SuiteRun("green", command, finished, [])
    return SuiteRun("red", command, finished, read_failures(finished.output, site.locate))


def check_tests(bench: Bench, commit: str, before: str) -> Section:
    """Test `commit`. If it fails, `before` tells whether the work is the cause."""
    run = run_suite(bench, commit)
    details = {
        "tests_pass": run.outcome == "green",
        "tests_command": run.command,
        "tests_exit_code": run.finished.exit_code,
        "tests_output": run.finished.tail(),
    }
    if run.outcome == "green":
        return Section(POINTS["tests_pass"], details=details)
    earlier = run_suite(bench, before)
    problem = _problem(bench, run)
    if not _fails_alike(run, earlier):
        new = [failure for failure in run.failures if failure.name not in earlier.names]
        findings = [_finding(run.command, failure) for failure in new[:_LISTED]]
        findings = findings or [_whole_suite(problem, run)]
    elif before != bench.base and run_suite(bench, bench.base).outcome == "green":
        fix = f"Merge {bench.base_branch} into the branch: it has been repaired there."
        findings = [Finding(category="tests", issue=problem, suggestion=fix, severity="high")]
    else:
        raise CouldNotRun(
            f"{problem} The base branch {bench.base_branch} does the same, so the work was not "
            "judged. Repair the base, then retry. Output:"
            f" {shorten(earlier.finished.tail(6), 500)}",
            # A set-up may only have lost its network.
            permanent=run.outcome != "no_setup",
        )
    hard_fail = HardFail(
        condition="tests_broken", details=problem, output_snippet=run.finished.tail()
    )
    return Section(
        0, findings, [hard_fail], details={**details, "failing_tests": sorted(run.names)}
    )


def _fails_alike(run: SuiteRun, earlier: SuiteRun) -> bool:
    return run.outcome == earlier.outcome and not (earlier.names and run.names - earlier.names)


def _problem(bench: Bench, run: SuiteRun) -> str:
    if run.outcome == "empty":
        return f"`{run.command}` collected no tests."
    failing = f", failing {shorten(', '.join(sorted(run.names)), 200)}" if run.names else ""
    what = "The set-up " if run.outcome == "no_setup" else ""
    return f"{what}`{run.command}` {bench.ending(run.finished)}{failing}."


def _finding(command: str, failure: Failure) -> Finding:
    if failure.name:
        issue = f"{failure.name} fails: {failure.message}".rstrip(": ")
        fix = f"Change the code so that {failure.name} passes, without weakening the test."
    else:
        issue, fix = shorten(failure.message, 400), "Fix this error."
    return Finding(
        file=failure.file,
        line=failure.line,
        function=failure.name,
        category="tests",
        issue=issue,
        suggestion=f"{fix} Check with `{command}`.",
        severity="high",
    )


def _whole_suite(problem: str, run: SuiteRun) -> Finding:
    fixes = {
        "hung": "Find the loop or wait that never ends.",
        "empty": "Restore the tests, so that they are collected again.",
    }
    return Finding(
        category="tests",
        issue=f"{problem} Its output ends: {shorten(run.finished.tail(12), 800) or '(none)'}",
        suggestion=fixes.get(run.outcome, f"Make `{run.command}` exit 0 in a clean checkout."),
        severity="high",
    )
