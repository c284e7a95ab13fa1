"""Breaks the work's code in its checkout, and tells whether a test notices."""

import re
import time
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.parsing.results import SuiteRun
from coordinator.evaluation.parsing.splices import Splice, spliced
from coordinator.evaluation.proof.analysis import WorkAnalysis
from coordinator.evaluation.proof.changed_source import SourceFunction
from coordinator.evaluation.running.instruments import Selection
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.testing.parsed_test import parse_tests
from coordinator.repo.repository import Edit

# The default budget is this share of one set-up and one run of the suite. A quicker project gets
# what is left of `_QUICK_SECONDS`.
_SHARE, _QUICK_SECONDS = 0.08, 20
# A suite that ends within this time is not worth narrowing.
_RUN_WHOLE_SECONDS = 1.0
_LEAST_SECONDS = 3.0
_MOST_NEAR, _MOST_FILES = 40, 12

_WHOLE_SUITE = Selection()


class Reach(Enum):
    """Which tests run on broken code that the nearest ones have not noticed."""

    NEAREST = auto()
    BUDGET = auto()
    ALL = auto()


@dataclass(frozen=True)
class Survival:
    """Broken code that no test noticed."""

    # How many tests ran, or None if all did.
    tests: int | None

    def __str__(self) -> str:
        if self.tests is None:
            return "every test still passes"
        return f"the tests nearest to it ({self.tests}) still pass"


class Trials:
    """The runs of one round's tests on broken code, within a time budget."""

    def __init__(self, suite: Suite, work: WorkAnalysis, own: SuiteRun) -> None:
        self._suite, self._work, self._own = suite, work, own
        self._commit = work.subject.commit
        ordinary = suite.runner.directory(self._commit).setup_seconds + own.seconds
        given = suite.runner.rules.proof_budget
        self.budget = max(_SHARE * ordinary, _QUICK_SECONDS - ordinary) if given is None else given
        self.count = 0
        self._spent, self._last = 0.0, 0.0
        self._passed = own.passed_tests()
        # By project: whether an edit in the checkout reaches the tests, or needs a new set-up.
        self._in_place: dict[str, bool] = {}
        # By a file, its broken content and a stage: whether that stage's tests noticed.
        self._noticed: dict[tuple[str, bytes, int], bool] = {}
        self._near: dict[SourceFunction, dict[str, set[str]]] = {}

    @property
    def has_time(self) -> bool:
        """Whether one more run like the last fits in the budget."""
        return self._spent + self._last <= self.budget

    def survives(
        self, function: SourceFunction, edit: list[Splice], reach: Reach
    ) -> Survival | None:
        """Return which tests pass with the edit, or None if one notices it.

        The nearest tests run first, and then as many others as `reach` says.
        """
        file = function.file
        folder = self._suite.project_of(file.path) or ""
        contents = {file.path: spliced(file.source, edit)}
        survival = Survival(0)
        for stage, tests in enumerate(self._stages(function)):
            count, key = len(self._chosen(tests)), (file.path, contents[file.path], stage)
            is_optional = bool(survival.tests) and reach is not Reach.ALL
            if key not in self._noticed:
                if is_optional and (reach is Reach.NEAREST or not self._fits(count)):
                    break
                # A few tests may take most of the suite's time.
                limit = max(self.budget - self._spent, _LEAST_SECONDS) if is_optional else None
                run = self._run(folder, contents, tests, limit)
                if is_optional and run.outcome == "hung":
                    break
                self._noticed[key] = self._notices(run, tests)
            if self._noticed[key]:
                self._in_place.setdefault(folder, True)
                return None
            survival = Survival(count if tests.is_narrow else None)
        if reach is not Reach.NEAREST and self._needs_a_set_up(folder, contents, function, reach):
            return None
        return survival

    def _fits(self, count: int) -> bool:
        expected = self._own.seconds * count / max(len(self._passed), 1)
        return self._spent + expected <= self.budget or expected < _SHARE * self._own.seconds

    def _needs_a_set_up(
        self, folder: str, contents: dict[str, bytes], function: SourceFunction, reach: Reach
    ) -> bool:
        """Return whether the tests notice the edit after a new set-up, as they use its output."""
        path = function.file.path
        is_loaded = any(path in e.loaded and e.origin[:1] != "/" for e in self._own.imports)
        if folder in self._in_place or is_loaded or not self._suite.runner.projects[folder].setup:
            return False
        tests = _WHOLE_SUITE if reach is Reach.ALL else self._stages(function)[0]
        self._in_place[folder] = False
        noticed = self._notices(self._run(folder, contents, tests), tests)
        self._in_place[folder] = not noticed
        if noticed:
            self._noticed.clear()
        return noticed

    def _stages(self, function: SourceFunction) -> list[Selection]:
        """Return the nearest tests, then the files that name the function, then the whole suite."""
        if self._own.seconds <= _RUN_WHOLE_SECONDS or not self._own.results:
            return [_WHOLE_SUITE]
        near = self._tests_near(function)
        files = {path for paths in near.values() for path in paths}
        stages = [Selection(set(near), files)] if near else []
        # A test whose title is computed can only be chosen by its file.
        wider = Selection(None, self._files_naming({function.called_as}, function))
        others = self._chosen(wider).difference(*map(self._chosen, stages))
        if others and 2 * len(self._chosen(wider)) <= len(self._passed):
            stages.append(wider)
        return [*stages, _WHOLE_SUITE]

    def _chosen(self, tests: Selection) -> set[tuple[str, str]]:
        """Return those of the tests that passed in the work's own run."""
        return {
            (path, name)
            for path, name in self._passed
            if tests.names is None or name in tests.names
            if tests.files is None or path in tests.files
        }

    def _tests_near(self, function: SourceFunction) -> dict[str, set[str]]:
        """Return the tests that the work wrote, and those that name the function or a caller."""
        if function not in self._near:
            work, language = self._work, language_of(function.file.path)
            found = [(t.path, t.name) for t in work.tests_calling(function)]
            found += [
                (t.path, t.name) for t in work.changed_tests.written if t.language is language
            ]
            level = [function]
            for _ in range(3):
                found += self._tests_naming({each.called_as for each in level}, function)
                if len(found) >= _MOST_NEAR:
                    break
                level = [caller for each in level for caller in work.callers(each)][:10]
            self._near[function] = {}
            for path, name in [test for test in found if test in self._passed][:_MOST_NEAR]:
                self._near[function].setdefault(name, set()).add(path)
        return self._near[function]

    def _files_naming(self, names: set[str], function: SourceFunction) -> list[str]:
        word, language = _any_of(names), language_of(function.file.path)
        sources = self._work.tests.sources
        paths = [p for p in sources if language_of(p) is language and word.search(sources[p])]
        return paths[:_MOST_FILES]

    def _tests_naming(self, names: set[str], function: SourceFunction) -> list[tuple[str, str]]:
        return [
            (path, test.unit.name)
            for path in self._files_naming(names, function)
            for test in parse_tests(path, self._work.tests.sources[path].encode())
            if test.unit.name and _any_of(names).search(test.unit.text)
        ]

    def _run(
        self, folder: str, contents: dict[str, bytes], tests: Selection, limit: float | None = None
    ) -> SuiteRun:
        suite, started = self._suite, time.monotonic()
        # Broken code may never end.
        timeout = limit or 10 + 3 * self._own.seconds
        if self._in_place.get(folder, True):
            names, files = tests.names, tests.files
            run = suite.run_edited(
                self._commit, folder, contents, names, files, timeout, stop_at_first_failure=True
            )
        else:
            edits = {path: Edit(data) for path, data in contents.items()}
            broken = suite.runner.repo.commit_edits(self._commit, edits, "Trial")
            with suite.runner.temporary_directory(broken, "trial") as directory:
                directory.timeout = timeout
                attempt = partial(suite.run_project, directory, folder, tests.names)
                run = suite.machine.shared(attempt)
        self.count += 1
        self._last = time.monotonic() - started
        self._spent += self._last
        return run

    def _notices(self, run: SuiteRun, tests: Selection) -> bool:
        """Return whether the run objects. In doubt it does, so that nobody is wrongly accused."""
        tolerated = {result.id for result in self._own.having("failed")}
        if any(result.id not in tolerated for result in run.having("failed")):
            return True
        if run.outcome != "red":
            return run.outcome in ("hung", "no_setup")
        # A bar for coverage fails a run whose tests all pass.
        passed = run.passed_tests()
        asked = self._chosen(tests)
        return not (asked and asked <= passed)


def _any_of(names: set[str]) -> re.Pattern[str]:
    return re.compile(rf"\b({'|'.join(map(re.escape, names)) or '$^'})\b")
