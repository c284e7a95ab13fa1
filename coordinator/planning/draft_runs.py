"""Runs a draft's tests: on the base, where each must fail, and on a trial implementation.

The commits are made in a repository of our own, since no agent's clone may reach a held-out test.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from coordinator.domain.acceptance import AcceptanceFile, AcceptanceTest
from coordinator.domain.documents import shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.evaluation import file_kinds
from coordinator.evaluation.checks.lint import score_static_checks
from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.parsing.results import SuiteRun, TestResult
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.testing.acceptance_files import mode_of
from coordinator.planning.failure_causes import own_cause
from coordinator.planning.planner_clone import HELD_OUT_FOLDER, TRIAL_FOLDER
from coordinator.repo.repository import Edit


@dataclass(frozen=True)
class TestSet:
    """The files of the visible tests, or the same files with the held-out variants in place."""

    contents: dict[str, str]
    # By each file that has tests. They are empty for a language that is not parsed.
    tests: dict[str, tuple[AcceptanceTest, ...]]
    # What stands before each path in the planner's clone.
    folder: str = ""

    @classmethod
    def visible(cls, files: Sequence[AcceptanceFile]) -> "TestSet":
        tests = {f.path: f.tests for f in files if f.tests or f.needs_whole_suite}
        return cls({f.path: f.text for f in files}, tests)

    @classmethod
    def held_out(cls, files: Sequence[AcceptanceFile]) -> "TestSet":
        variants = [f for f in files if f.held_out is not None]
        tests = {
            f.path: f.held_out_tests for f in variants if f.held_out_tests or f.needs_whole_suite
        }
        return cls({f.path: f.held_out or f.text for f in files}, tests, f"{HELD_OUT_FOLDER}/")

    def names(self, paths: Iterable[str]) -> set[str] | None:
        """Return the names of the tests in the files, or None if one needs the whole suite."""
        each = [self.tests[path] for path in paths]
        return {test.name for tests in each for test in tests} if all(each) else None

    def place(self, test: AcceptanceTest) -> str:
        return f"The test {test.name} ({self.folder}{test.file}:{test.line})"


@dataclass
class BaseOutcome:
    """What a set of tests did on the base."""

    problems: list[str] = field(default_factory=list)
    # Failures that look like a test's own. A trial on which the tests pass shows otherwise.
    doubts: list[str] = field(default_factory=list)
    # How each test fails, by its name.
    failures: dict[str, str] = field(default_factory=dict)


class DraftRuns:
    """Runs of the project's test command for one planning."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._repo, self._base = suite.runner.repo, suite.runner.base

    def on_base(self, tests: TestSet, is_planned: Callable[[str], bool]) -> BaseOutcome:
        """Return what the tests do on the base. A file that cannot load may stop the others."""
        outcome, pending, done = BaseOutcome(), list(tests.tests), set[str]()
        while pending:
            contents = {p: text.encode() for p, text in tests.contents.items() if p not in done}
            run = self._run(contents, tests.names(pending))
            broken = [path for path in pending if _load_errors(run, path, tests.tests[path])]
            ran = [p for p in pending if any(run.named(test.name) for test in tests.tests[p])]
            decided = [path for path in pending if path in (*broken, *ran)] or pending
            for path in decided:
                self._judge_file(outcome, tests, path, run, is_planned)
            done.update(decided)
            pending = [path for path in pending if path not in decided]
        return outcome

    def _judge_file(
        self,
        outcome: BaseOutcome,
        tests: TestSet,
        path: str,
        run: SuiteRun,
        is_planned: Callable[[str], bool],
    ) -> None:
        shown, own = f"{tests.folder}{path}", tests.tests[path]
        errors = [error.message for error in _load_errors(run, path, own)]
        if run.outcome == "hung":
            self._require_green_base()
            outcome.problems.append(f"The tests in {shown} do not end. Have them fail in time.")
            return
        if not (errors or run.results):
            # The command gives only its exit code, which says something only if the base is green.
            if run.outcome != "red":
                outcome.problems.append(
                    f"`{run.command}` passes on the base with {shown}. Its tests must run under"
                    " that command, and fail until the work is done."
                )
                return
            self._require_green_base()
            errors = [run.tail]
        elif not (errors or own):
            errors = [result.message for result in self._new_failures(run)]
            if not errors:
                outcome.problems.append(f"No test in {shown} fails on the base.")
        causes = (own_cause(path, said, is_planned, raised_in_test=True) for said in errors)
        outcome.doubts += [f"{shown} {cause}" for cause in dict.fromkeys(causes) if cause][:3]
        for test in own:
            results = run.named(test.name)
            if failed := [result for result in results if result.status == "failed"]:
                first = failed[0]
                cause = own_cause(
                    path, first.message, is_planned, raised_in_test=first.raised_in_test
                )
                outcome.doubts += [f"{tests.place(test)} {cause}"] if cause else []
            elif results or not errors:
                outcome.problems.append(f"{tests.place(test)} {_not_failing(run, results)}")
            said = [result.message for result in failed] or errors
            outcome.failures[test.name] = shorten(next(iter(said), "")[-400:], 200)

    def on_trial(
        self, tests: TestSet, trial: Mapping[str, bytes], may_change: Callable[[str], bool]
    ) -> list[str]:
        """Return what is wrong when the tests run on the planner's trial implementation."""
        contents = {**trial, **{path: text.encode() for path, text in tests.contents.items()}}
        # The visible tests run with the whole suite, to find the existing tests that must change.
        run = self._run(contents, tests.names(tests.tests) if tests.folder else None)
        own = [test for each in tests.tests.values() for test in each]
        where = f"with your trial implementation in {TRIAL_FOLDER}/"
        failures = self._new_failures(run)
        names = {test.name for test in own}
        others = [r for r in failures if r.name not in names and r.group not in tests.contents]
        problems = [
            f"The existing test {result.id} fails {where}: {shorten(result.message, 200)} If the"
            " request changes what it expects, list its file under `allowed_test_changes`."
            for result in others
            if not may_change(result.file or result.group)
        ][:10]
        for test in own if run.results else ():
            results = run.named(test.name)
            if {result.status for result in results} - {"skipped"} != {"passed"}:
                errors = [*results, *_load_errors(run, test.file, own), *others]
                said = next((each.message for each in errors if each.message), "It does not run.")
                problems.append(f"{tests.place(test)} does not pass {where}: {shorten(said, 300)}")
        if not (run.results or run.outcome == "green" or problems):
            problems.append(f"`{run.command}` fails {where}: {shorten(run.tail[-600:], 600)}")
        return problems

    def lint_problems(self, tests: TestSet, trial: Mapping[str, bytes]) -> list[str]:
        """Return what the static checks find in the tests, which the executor could not mend.

        It needs the trial, since on the base they would also report each name that the work adds.
        """
        commit = self._commit({**trial, **{p: text.encode() for p, text in tests.contents.items()}})
        section = score_static_checks(
            self._suite.runner, self._base, commit, only_if_installed=True
        )
        return [
            f"{found.file}:{found.line} does not pass the project's checks: {found.issue}"
            for found in section.findings
            if found.line and found.file in tests.contents and not section.points["lint_clean"]
        ]

    def _commit(self, contents: Mapping[str, bytes]) -> str:
        files = self._repo.files(self._base)
        edits = {
            path: Edit(data, files[path].mode if path in files else mode_of(data))
            for path, data in contents.items()
        }
        return self._repo.commit_edits(self._base, edits, "Draft")

    def _run(self, contents: Mapping[str, bytes], names: set[str] | None) -> SuiteRun:
        run = self._suite.run(self._commit(contents), names)
        if run.outcome == "no_setup":
            self._require_green_base()
        return run

    def _new_failures(self, run: SuiteRun) -> list[TestResult]:
        failing = run.failures()
        known = self._suite.inventory(self._base).by_name
        if any(
            result.name in known or not file_kinds.is_parsed(result.group) for result in failing
        ):
            red = {result.id for result in self._suite.result(self._base).having("failed")}
            return [result for result in failing if result.id not in red]
        return failing

    def _require_green_base(self) -> None:
        run = self._suite.result(self._base)
        if run.outcome not in ("green", "empty"):
            raise CouldNotRun(
                f"`{run.command}` fails on {self._suite.runner.base_branch} as it is, so the"
                " acceptance tests could not be checked. Repair the base. Output:"
                f" {shorten(run.tail[-500:], 500)}",
                permanent=run.outcome != "no_setup",
            )


def _load_errors(run: SuiteRun, path: str, tests: Iterable[AcceptanceTest]) -> list[TestResult]:
    """Return the errors of a file that belong to none of its tests, such as a failed import."""
    if any(run.named(test.name) for test in tests) or not language_of(path).grammars:
        return []
    return [r for r in run.failures() if path in (r.file, r.group)]


def _not_failing(run: SuiteRun, results: list[TestResult]) -> str:
    if any(result.status == "passed" for result in results):
        return (
            "passes on the base, so it cannot show the work. Make it fail until the work is done,"
            " or fold its assertions into a test that does."
        )
    if results:
        return "is skipped here, so it shows nothing."
    return f"is not run by `{run.command}`. Put it where that finds it, with a fixed name."
