"""Runs tests with the work's change taken out, to see which of them show it."""

import re
from collections.abc import Collection
from functools import cached_property

from coordinator.evaluation import file_kinds
from coordinator.evaluation.parsing.file_names import PROSE, extension
from coordinator.evaluation.parsing.results import SuiteRun, TestResult
from coordinator.evaluation.protected import Reason
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.subject import Subject
from coordinator.evaluation.testing.changed_test_file import ChangedTestFile
from coordinator.evaluation.testing.changed_tests import ChangedTests


class WithoutTheWork:
    """What the tests of one round do on the code from before it."""

    def __init__(self, suite: Suite, subject: Subject, changed_tests: ChangedTests) -> None:
        self._suite = suite
        self._subject = subject
        self._changed_tests = changed_tests

    @cached_property
    def changes_product(self) -> bool:
        """Whether the work changes more than tests, documents and the sprint's own files."""
        subject, changed_tests = self._subject, self._changed_tests
        apart = subject.contract.document_paths
        apart |= {file.path for file in changed_tests.touched}
        return changed_tests.changes_code or any(
            extension(path) not in PROSE and not file_kinds.is_test(path)
            for path in set(subject.changed_paths) - apart
        )

    @property
    def commit(self) -> str:
        """The base's code with the work's tests, unless the tests are all that the work is."""
        if self.changes_product:
            return self._changed_tests.without_the_code
        return self._subject.fork

    @cached_property
    def written(self) -> set[str]:
        """The names of the tests that the work added or changed."""
        return {test.name for test in self._changed_tests.written}

    @cached_property
    def run_of_written(self) -> SuiteRun:
        return self._suite.run(self._changed_tests.without_the_code, self.written)

    @property
    def _changes_test_data(self) -> bool:
        """Whether a test that is as it was may now have other cases, expectations or fixtures."""
        return any(
            file.reason is not Reason.TESTS or _changes_a_declaration(file)
            for file in self._changed_tests.touched
        )

    def passing(self, names: Collection[str], own: SuiteRun) -> set[str]:
        """Return those of the tests that pass without the work too. `own` is the work's run."""
        written, others = self.written.intersection(names), set(names) - self.written
        found = set() if self.changes_product else set(written)
        if written and self.changes_product:
            found |= _passing(written, self.run_of_written, own)
        if others:
            run = self._suite.result(self._subject.fork, others)
            if self._changes_test_data:
                # The work's copy of a file may import what is new, and then none of its tests load.
                with_data = self._suite.result(self.commit, others)
                run = with_data if all(results_of(name, with_data) for name in others) else run
            found |= _passing(others, run, own)
        return found


def results_of(name: str, run: SuiteRun) -> list[TestResult]:
    """Return the results of the test, or else of a class, suite or file of that name."""
    part = re.compile(rf"(^|/|::| > ){re.escape(name)}(\.| |$)")
    return run.named(name) or [result for result in run.results if part.search(result.id)]


def _changes_a_declaration(file: ChangedTestFile) -> bool:
    old, new = (
        {unit.text for unit in units or () if unit.kind == "declaration"}
        for units in (file.before, file.after)
    )
    return bool(old - new)


def _passing(names: set[str], run: SuiteRun, own: SuiteRun) -> set[str]:
    if not own.results:
        return names if run.outcome == "green" else set()

    def passes(name: str) -> bool:
        return {result.status for result in results_of(name, run)} - {"skipped"} == {"passed"}

    return set(filter(passes, names))
