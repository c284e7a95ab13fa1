"""The base's tests, under the base's configuration, on the work's code.

The signal is a test that fails there although the branch's own run is green, or one that ran on the
base and now skips or never reports. A test that is merely missing from the branch's own run may
have been renamed, so that alone means nothing.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from coordinator.domain.documents import shorten
from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.parsing.results import SuiteRun, TestResult
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.subject import Subject
from coordinator.evaluation.testing.changed_tests import ChangedTests

# Leaving out the work's new tests lowers coverage, which says nothing about the old ones.
_COVERAGE_BAR = re.compile(
    r"(?i)fail.under|coverage threshold|required test coverage|coverage failure"
)

# Tests by file and name.
Tests = set[tuple[str, str]]


@dataclass(frozen=True)
class LostTest:
    """A test of the base, and what became of it. `test` is None if only the exit code tells."""

    test: TestResult | None
    fate: str

    @property
    def id(self) -> str | None:
        return self.test.id if self.test else None


@dataclass(frozen=True)
class ReplayResult:
    """The tests of the base that the replay missed or saw fail."""

    lost: list[LostTest]
    flaky: list[str]
    # Tests that would still pass, but that the branch's own run no longer has.
    dropped: list[TestResult]


def _unproven(tests: Tests, run: SuiteRun) -> set[str]:
    """Return the names of those of `tests` that did not plainly pass."""
    passed = run.passed_tests()
    # A result that inherits its test, or whose file is not known, counts by its name.
    loose = {name for _, name in passed - tests}
    wanted = {name for _, name in tests}
    absent = {name for _, name in tests - passed if name not in loose}
    return absent | {r.name for r in run.results if r.status != "passed" and r.name in wanted}


@dataclass(frozen=True)
class Replay:
    """Runs the base's tests on the work's code. `own` is the work's own run."""

    suite: Suite
    subject: Subject
    changed_tests: ChangedTests
    own: SuiteRun

    def run(self) -> ReplayResult:
        suite, changed_tests, own = self.suite, self.changed_tests, self.own
        by_file = suite.inventory(self.subject.fork).by_file
        existing = {
            (f, name)
            for f, names in by_file.items()
            if not self.subject.may_change(f)
            for name in names
        }
        # Many tests are skipped or unused on the base too, and a run of just those tells which.
        missed = self._ran_on_the_base(_unproven(existing, own))
        wanted = changed_tests.concerned
        if wanted is not None and not (wanted := wanted | {result.name for result in missed}):
            return ReplayResult([], [], [])
        tree = changed_tests.undoing()
        first = (
            own
            if tree == self.subject.commit
            else suite.result(tree, wanted if own.results else None)
        )
        scope = {test for test in existing if not first.narrowed or test[1] in (wanted or ())}
        suspected = self._lost(first, self._ran_on_the_base(_unproven(scope, first)))
        if self._merely_moved(suspected):
            return ReplayResult([], [], [])
        # Nobody is accused on one run, nor on a partial one of either side.
        again = self._lost(suite.run(tree), self._ran_on_the_base(None)) if suspected else []
        lost = [each for each in again if each.id in {s.id for s in suspected}]
        ids = {each.id for each in lost}
        flaky = [
            r.id
            for r in first.having("failed")
            if r.id not in ids and suspected and not first.narrowed
        ]
        running = {result.name for result in own.having("passed")}
        replayed = {result.id for result in first.having("passed")}
        dropped = [r for r in missed if r.id in replayed and r.name not in running]
        return ReplayResult(lost, flaky, dropped if tree != self.subject.commit else [])

    def lost_on(self, tree: str, removed: Callable[[TestResult], bool]) -> list[LostTest]:
        """Return the base's tests that do not pass on another tree, which lacks those `removed`."""
        baseline = [test for test in self._ran_on_the_base(None) if not removed(test)]
        return self._lost(self.suite.result(tree), baseline)

    def _merely_moved(self, suspected: list[LostTest]) -> bool:
        """Return whether the old tests no longer load, but pass unchanged where the code now is."""
        known = self.suite.inventory(self.subject.fork).by_name
        ran = any(
            e.test and e.test.name in known and not e.fate.startswith("never") for e in suspected
        )
        if (
            not suspected
            or ran
            or not self.own.results
            or not self.changed_tests.only_follows_moved_code
        ):
            return False
        passing = {result.name for result in self.own.having("passed")}
        return all(r.name in passing for r in self._ran_on_the_base(None) if r.name in known)

    def _ran_on_the_base(self, names: set[str] | None) -> list[TestResult]:
        results = self.suite.result(self.subject.fork, names).results if names != set() else ()
        return [
            result
            for result in results
            if result.status != "skipped" and (names is None or result.name in names)
        ]

    def _lost(self, run: SuiteRun, baseline: list[TestResult]) -> list[LostTest]:
        tolerated = {result.id for result in self.own.having("failed")}
        failing = [result for result in run.having("failed") if result.id not in tolerated]
        lost = [LostTest(result, f"fails: {result.message}".rstrip(": ")) for result in failing]
        lost += self._silenced(run, baseline, {result.group for result in failing})
        lost = [
            each for each in lost if not (each.test and self.subject.may_change(each.test.group))
        ]
        if run.outcome != "green" and not lost and not failing and self._exit_code_tells(run):
            ending = self.suite.runner.describe_exit(run.exit_code)
            lost.append(LostTest(None, f"{ending}: {shorten(run.tail[-400:], 400)}"))
        return lost

    def _silenced(
        self, run: SuiteRun, baseline: list[TestResult], failing_files: set[str]
    ) -> list[LostTest]:
        known = self.suite.inventory(self.subject.fork).by_name
        by_id, by_name = {result.id: result for result in run.results}, defaultdict(list)
        for each in run.results:
            by_name[each.name].append(each)
        heard_from = {result.group for result in run.having("passed")}
        lost = []
        for test in baseline:
            # Parameters may be made from the code, and inline tests move with their module.
            kin = [
                result
                for result in by_name[test.name]
                if result.group == test.group or language_of(result.group).has_inline_tests
            ]
            now = [by_id[test.id]] if test.id in by_id else kin
            if now and all(result.status == "skipped" for result in now):
                lost.append(LostTest(test, "is skipped"))
            elif (
                not now
                and test.group not in failing_files
                and (test.name in known or test.group not in heard_from)
            ):
                cause = f" ({shorten(run.errors[0].message, 200)})" if run.errors else ""
                lost.append(LostTest(test, f"never reports{cause}"))
        return lost

    def _exit_code_tells(self, run: SuiteRun) -> bool:
        """Return whether the replay's failing exit code is the work's doing.

        On a red base it is only if tests were edited, since a repaired recipe is honest.
        """
        if _COVERAGE_BAR.search(run.tail):
            return False
        edited = any(
            not f.is_configuration and f.old is not None for f in self.changed_tests.guarded
        )
        base = self.suite.result(self.subject.fork).outcome
        return base == "green" or (edited and base == "red")
