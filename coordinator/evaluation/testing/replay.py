"""The base's tests, under the base's configuration, on the work's code.

The signal is a test that passes on the base and now fails, skips or never reports. A test that is
merely missing from the branch's own run may have been renamed, so that alone means nothing.
"""

import re
from dataclasses import dataclass

from coordinator.domain.documents import shorten
from coordinator.evaluation.subject import Subject
from coordinator.evaluation.testing.harness import Harness
from coordinator.evaluation.testing.results import Result, SuiteRun
from coordinator.evaluation.testing.suite import Suite

# Leaving out the work's new tests lowers coverage, which says nothing about the old ones.
_COVERAGE_BAR = re.compile(
    r"(?i)fail.under|coverage threshold|required test coverage|coverage failure"
)


@dataclass(frozen=True)
class Lost:
    """A test that passed on the base. `test` is None if only the exit code tells."""

    test: Result | None
    now: Result | None
    fate: str


@dataclass(frozen=True)
class Replay:
    lost: list[Lost]
    flaky: list[str]
    # Tests that would still pass, but that the branch's own run no longer has.
    dropped: list[Result]


def replay(suite: Suite, subject: Subject, harness: Harness, own: SuiteRun) -> Replay:
    existing = {
        (file, name)
        for file, names in suite.inventory(subject.fork).by_file.items()
        for name in names
        if not harness.is_allowed(file)
    }
    absent = _unproven(existing, own)
    # Many tests are skipped or unused on the base too, and a run of just those tells which.
    missed = _passing(suite, subject, harness, absent) if absent else []
    wanted = harness.concerned
    if wanted is not None:
        wanted = wanted | {result.name for result in missed}
        if not wanted:
            return Replay([], [], [])
    tree = harness.undoing()
    run = own if tree == subject.commit else suite.result(tree, wanted if own.results else None)
    scope = {(file, name) for file, name in existing if not run.narrowed or name in (wanted or ())}
    lost = _lost(suite, subject, harness, run, scope)
    flaky: list[str] = []
    if lost and tree != subject.commit:
        # Nobody is accused on one run, nor on a partial one.
        again = _lost(suite, subject, harness, suite.run(tree), existing)
        still = {each.test.id if each.test else None for each in again}
        flaky = [
            e.test.id
            for e in lost
            if e.test and e.now and e.test.id not in still and not run.narrowed
        ]
        first = {each.test.id if each.test else None for each in lost}
        lost = [each for each in again if (each.test.id if each.test else None) in first]
    gone = {each.test.id for each in lost if each.test}
    passed = {result.name for result in own.having("passed")}
    return Replay(lost, flaky, [r for r in missed if r.id not in gone and r.name not in passed])


def _unproven(tests: set[tuple[str, str]], run: SuiteRun) -> set[str]:
    """The names of those of `tests` that did not plainly pass."""
    passed = run.having("passed")
    placed, files = {(r.group, r.name) for r in passed}, {file for file, _ in tests}
    # A result whose file is not known, or which inherits its test, counts by its name.
    loose = {r.name for r in passed if (r.group, r.name) not in tests or r.group not in files}
    names = {name for file, name in tests if (file, name) not in placed and name not in loose}
    wanted = {name for _, name in tests}
    return names | {r.name for r in run.results if r.status != "passed" and r.name in wanted}


def _passing(
    suite: Suite, subject: Subject, harness: Harness, names: set[str] | None
) -> list[Result]:
    passed = suite.result(subject.fork, names).having("passed")
    return [
        r for r in passed if (names is None or r.name in names) and not harness.is_allowed(r.group)
    ]


def _lost(
    suite: Suite, subject: Subject, harness: Harness, run: SuiteRun, scope: set[tuple[str, str]]
) -> list[Lost]:
    known = suite.inventory(subject.fork).by_name
    suspects = _unproven(scope, run)
    # A failing test with a computed name cannot be asked for by name.
    unnamed = any(result.name not in known for result in run.having("failed"))
    baseline = (
        _passing(suite, subject, harness, None if unnamed else suspects)
        if suspects or unnamed
        else []
    )
    now = {result.id: result for result in run.results}
    by_name: dict[str, list[Result]] = {}
    for each in run.results:
        by_name.setdefault(each.name, []).append(each)
    lost = []
    for test in baseline:
        if run.narrowed and (test.group, test.name) not in scope:
            continue
        # Parameters may be made from the code, and Rust's tests move with their module.
        kin = [
            r
            for r in by_name.get(test.name, ())
            if r.group == test.group or r.group.endswith(".rs")
        ]
        result = now.get(test.id) or next(
            (r for r in kin if r.status == "failed"), next(iter(kin), None)
        )
        if result and result.status != "passed":
            fate = (
                f"fails: {result.message}".rstrip(": ")
                if result.status == "failed"
                else "is skipped"
            )
            lost.append(Lost(test, result, fate))
        elif result is None and (
            test.name in known or not any(r.group == test.group for r in run.having("passed"))
        ):
            lost.append(Lost(test, None, f"never reports{_why(run, test)}"))
    unexplained = run.outcome != "green" and not lost and not run.having("failed")
    if (
        unexplained
        and not _COVERAGE_BAR.search(run.tail)
        and suite.result(subject.fork).outcome == "green"
    ):
        lost.append(
            Lost(
                None, None, f"{suite.bench.ending(run.exit_code)}: {shorten(run.tail[-400:], 400)}"
            )
        )
    return lost


def _why(run: SuiteRun, test: Result) -> str:
    causes = [r for r in run.having("failed") if r.file == test.group and r.message] or run.errors
    return f" ({shorten(causes[0].message, 200)})" if causes else ""
