"""Runs a criterion's `check` with the base's copy of the scripts that decide its verdict."""

import re
import shlex
from dataclasses import dataclass, field, replace
from functools import partial

from coordinator.domain.documents import shorten
from coordinator.domain.names import literal_glob
from coordinator.domain.report import TestChange
from coordinator.evaluation import file_kinds
from coordinator.evaluation.check_scripts import CheckScripts, is_expected_result
from coordinator.evaluation.parsing.results import SuiteRun
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.subject import Evidence, Subject
from coordinator.evaluation.testing import configuration
from coordinator.evaluation.testing.changed_tests import ChangedTests

_RUNS_TESTS = re.compile(
    r"\b(pytest|unittest|tox|nox|jest|vitest|mocha|(go|cargo) test)\b|--test\b"
)


@dataclass
class CriterionChecks:
    suite: Suite
    subject: Subject
    changed_tests: ChangedTests
    own: SuiteRun
    # What the work changed of the files that decide a check, for the approver.
    changes: list[TestChange] = field(default_factory=list)

    def run(self, command: str) -> Evidence:
        changed_tests, commit = self.changed_tests, self.subject.commit
        deciding = sorted(self._deciding(command).intersection(changed_tests.paths))
        changed = [path for path in deciding if changed_tests.with_base_copies([path]) != commit]
        guarded = [path for path in changed if not changed_tests.is_allowed(path)]
        evidence = self._run_at(changed_tests.with_base_copies(guarded), command)
        needed = bool(guarded) and evidence.basis == "failed"
        needed = needed and self._run_at(commit, command).basis == "verified"
        self.changes += [_change(path, command, path in guarded, needed) for path in changed]
        if needed:
            flags = " ".join(f"--allow-test-change {shlex.quote(literal_glob(p))}" for p in guarded)
            fix = (
                f"Restore {', '.join(guarded)}, and make `{command}` exit 0. If the sprint needs"
                f" this change, declare `blocked`: a person can allow it with `retry {flags}`."
            )
            text = f"With the base's {', '.join(guarded)}, {evidence.text}"
            return replace(evidence, text=text, fix=fix, file=guarded[0])
        if evidence.basis == "verified" and (new := self._written_by_the_work(command)):
            return Evidence(
                "claimed",
                f"`{command}` exited with 0, but the work itself wrote {', '.join(new)}.",
                "Declare `blocked`, so that a person can commit the check to the base branch.",
            )
        return evidence

    def _deciding(self, command: str) -> set[str]:
        """The base's files that decide the command's verdict."""
        subject = self.subject
        scripts = CheckScripts(subject.repo, subject.fork, with_helpers=True)
        named, ran = scripts.named_by(command), {result.group for result in self.own.results}
        tests = set(filter(is_expected_result, named))
        # The replay already guards the tests that the project's own suite runs, and their helpers.
        known = self.suite.inventory(subject.fork).by_file
        apart = _RUNS_TESTS.search(command) and any(p in known and p not in ran for p in named)
        tests |= {path for path in named if apart and file_kinds.is_test(path) and path not in ran}
        settings = self.changed_tests.paths if apart else ()
        return {
            *scripts.of(command),
            *tests,
            *filter(configuration.configures_tests, settings),
            *filter(self.changed_tests.is_protected, self.changed_tests.paths),
        }

    def _written_by_the_work(self, command: str) -> list[str]:
        """The files that decide the verdict and that the base has no copy of, or no target in."""
        subject, changed_tests = self.subject, self.changed_tests
        theirs, fixed = (
            CheckScripts(subject.repo, commit, with_helpers=True).of(command)
            for commit in (subject.commit, subject.fork)
        )
        new = (path for path in theirs - fixed if path in changed_tests.paths)
        return sorted(
            p for p in new if not (changed_tests.is_allowed(p) or file_kinds.holds_tests(p))
        )

    def _run_at(self, commit: str, command: str) -> Evidence:
        runner = self.suite.runner
        attempt = partial(runner.directory(commit).run, command)
        finished = self.suite.machine.confirmed(attempt, lambda run: not run.ok)
        if finished.ok:
            return Evidence("verified", f"`{command}` exited with 0.")
        output = shorten(finished.tail(8), 500)
        ending = runner.describe_exit(finished.exit_code)
        text = f"`{command}` {ending}{f': {output}' if output else '.'}"
        return Evidence("failed", text, f"Make `{command}` exit 0.", decisive=True)


def _change(path: str, command: str, guarded: bool, needed: bool) -> TestChange:
    what = f"It decides the check `{command}`, and was changed"
    if not guarded:
        detail = f"{what}; `allowed_test_changes` covers it."
        return TestChange(file=path, status="allowed", detail=detail)
    if needed:
        detail = f"{what}; the check fails with the base's copy."
        return TestChange(file=path, status="not_allowed", detail=detail)
    return TestChange(file=path, status="harmless", detail=f"{what}; the base's copy was run.")
