"""Runs the test command on a commit, whole or for some tests, and remembers what it can."""

import hashlib
import os
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from coordinator import __version__
from coordinator.config.paths import write_atomically
from coordinator.domain.documents import dump_json
from coordinator.domain.errors import CouldNotRun
from coordinator.evaluation.parsing.results import Outcome, SuiteRun, TestResult, combined, merged
from coordinator.evaluation.running import needed_files
from coordinator.evaluation.running.check_directory import CheckDirectory, in_folder, project_of
from coordinator.evaluation.running.check_runner import CheckRunner
from coordinator.evaluation.running.failures import nothing_ran, read_failures
from coordinator.evaluation.running.instruments import RESULT_LINES, Selection, instrumented
from coordinator.evaluation.running.inventory import Inventory
from coordinator.evaluation.running.machine_lock import MachineLock
from coordinator.repo.sprint_documents import RULES_FILE
from coordinator.runners.output import ResultCapture
from coordinator.runners.process import Finished
from coordinator.runners.sandbox import Access

# Choosing more tests than this by name costs a runner more than it saves.
_MOST_NAMES = 300
# The machine changes under a tree, so a remembered result does not hold for ever.
_CACHE_SECONDS = 86400
_NO_REPORTS_HERE = {".git", ".venv", ".tox", "node_modules", "__pycache__"}
_EVERYTHING = Selection()

Names = Collection[str] | None


class Suite:
    """The test commands of a repository's projects, and their results by commit."""

    def __init__(self, runner: CheckRunner, cache: Path | None) -> None:
        # Each project's test command, by its folder.
        self.commands = {f: checks.test for f, checks in runner.projects.items() if checks.test}
        if not self.commands:
            raise CouldNotRun(
                f"No test command was found on {runner.base_branch}. Add a `test` target to its "
                f"Makefile, or set `checks.test` in {RULES_FILE}, and commit it there.",
                permanent=True,
            )
        self.runner = runner
        each = [in_folder(folder, command) for folder, command in self.commands.items()]
        self.command = " && ".join(f"({command})" for command in each) if each[1:] else each[0]
        self.machine = MachineLock(cache, runner.shell.stop, runner.shell.log.line)
        self._cache = cache
        self._inventories: dict[str, Inventory] = {}
        self._runs: dict[str, SuiteRun] = {}
        # The results that were handed out, by commit and by what was asked for.
        self.history: dict[tuple[str, str], SuiteRun] = {}

    def inventory(self, commit: str) -> Inventory:
        return self._inventories.setdefault(commit, Inventory(self.runner.repo, commit))

    def result(self, commit: str, names: Names = None) -> SuiteRun:
        """Return the tests' result on `commit`, from an earlier run of that tree if any."""
        names = _worth_choosing(names)
        whole, key = self._key(commit, None), self._key(commit, names)
        run = self._recall(whole) or self._recall(key)
        run = run or self._in_few_files(commit, names) or self.run(commit, names)
        self.history[commit, key] = run
        holding = {p for name in names or () for p in self.inventory(commit).by_name.get(name, ())}
        explained = run.having("failed") or any(e.line and e.file in holding for e in run.errors)
        if run.narrowed and run.outcome == "red" and not explained:
            # Something besides the tests, such as a coverage bar, may object to a partial run.
            return self.result(commit)
        return run

    def run(self, commit: str, names: Names = None) -> SuiteRun:
        """Run the tests now, with all test files loaded, since one may disturb another."""
        run = self._run(commit, Selection(_worth_choosing(names)))
        key = self._key(commit, names if run.narrowed else None)
        self._remember(key, run)
        self.history[commit, key] = run
        return run

    def files_for(self, commit: str, names: Collection[str]) -> set[str] | None:
        """Return the test files to load for the named tests. None is all of them."""
        tests = self.inventory(commit)
        files = needed_files.files_holding(tests, names, self.history.values())
        return None if files is None or self.spares_little(commit, files) else files

    def likeliest_to_load(
        self, commit: str, folder: str, paths: Collection[str], whole: SuiteRun
    ) -> TestResult | None:
        """Return a passed test whose file may well load one of `paths`, if that spares time."""
        passed = [r for r in whole.having("passed") if self.project_of(r.group) == folder]
        found = needed_files.likeliest_to_load(self.inventory(commit), passed, paths)
        return None if found is None or self.spares_little(commit, [found.group]) else found

    def spares_little(self, commit: str, files: Collection[str]) -> bool:
        """Return whether loading only these test files is not worth a run that confirms it."""
        one_process = self.shares_a_process(commit)
        return needed_files.spares_little(self.inventory(commit), files, one_process=one_process)

    def shares_a_process(self, commit: str) -> bool:
        """Return whether a test may behave differently when other test files are not loaded."""
        return needed_files.share_a_process(self.inventory(commit), self.command)

    def pass_alone(self, names: Collection[str], files: Collection[str]) -> bool:
        """Return whether tests that passed in a whole run also pass with only `files` loaded.

        If so, their failure in such a run is not for want of another test file.
        """
        for (commit, _), whole in [*self.history.items()]:
            passed = {r.id for r in whole.having("passed") if r.name in names}
            failed = any(result.name in names for result in whole.having("failed"))
            if passed and not (failed or whole.narrowed):
                if not self.shares_a_process(commit):
                    return True
                key = self._key(commit, [*names, "in", *files])
                alone = self._recall(key) or self._run(commit, Selection(names, files))
                self._remember(key, alone)
                return passed <= {result.id for result in alone.having("passed")}
        return False

    def _in_few_files(self, commit: str, names: Names) -> SuiteRun | None:
        """Return a run that loads only the named tests' files, if its result can be believed."""
        if not names or (files := self.files_for(commit, names)) is None:
            return None
        run = self._run(commit, Selection(names, files))
        earlier = (result for each in self.history.values() for result in each.having("passed"))
        known = {result.id for result in earlier if result.name in names}
        as_before = known <= {result.id for result in run.having("passed")}
        is_plain = as_before and run.outcome == "green" and not run.having("failed")
        if self.shares_a_process(commit) and not (is_plain or self.pass_alone(names, files)):
            return None
        self._remember(self._key(commit, names), run)
        return run

    def _run(self, commit: str, selection: Selection) -> SuiteRun:
        attempt = partial(self._run_projects, self.runner.directory(commit), selection)
        return self.machine.confirmed(attempt, lambda run: run.outcome in ("red", "hung"))

    def _run_projects(self, directory: CheckDirectory, selection: Selection) -> SuiteRun:
        runs = [
            self.run_in(directory.in_project(folder), self.commands[folder], selection)
            for folder in self._having(directory, selection.names)
        ]
        # A project may have none of the tests that were asked for.
        ran = [run for run in runs if not (run.narrowed and run.outcome == "empty")]
        return combined(ran or runs, self.command)

    def _having(self, directory: CheckDirectory, names: Names) -> list[str]:
        """Return the folders of the projects that may hold one of the named tests."""
        known = self.inventory(directory.commit).by_name
        if directory.failed_setup:
            return [*self.commands][:1]
        if len(self.commands) == 1 or not names or not all(name in known for name in names):
            return [*self.commands]
        paths = [path for name in names for path in known[name]]
        holding = [f for f in self.commands if not f or any(p.startswith(f"{f}/") for p in paths)]
        return holding or [*self.commands]

    def project_of(self, path: str) -> str | None:
        """Return the folder of the innermost project with a test command that holds `path`."""
        return project_of(path, self.commands)

    def run_project(self, directory: CheckDirectory, folder: str, names: Names = None) -> SuiteRun:
        selection = Selection(_worth_choosing(names))
        return self.run_in(directory.in_project(folder), self.commands[folder], selection)

    def run_edited(
        self,
        commit: str,
        folder: str,
        contents: Mapping[str, bytes],
        names: Names,
        files: Collection[str] | None = None,
        timeout: float | None = None,
        stop_at_first_failure: bool = False,
    ) -> SuiteRun:
        """Run one project's tests with other `contents` in some files. Nothing is remembered.

        `files` are the only test files that need loading. A runner may load and run more than it
        is asked for, and may go on after a failure. A run that exceeds `timeout` is `hung`.
        """
        directory = self.runner.directory(commit).in_project(folder)
        if timeout is not None:
            directory = replace(directory, timeout=min(timeout, directory.timeout))
        selection = Selection(_worth_choosing(names), files, stop_at_first_failure)
        with directory.with_contents(contents):
            return self.machine.shared(
                partial(self.run_in, directory, self.commands[folder], selection)
            )

    def run_in(
        self,
        directory: CheckDirectory,
        command: str,
        selection: Selection = _EVERYTHING,
        env: dict[str, str] | None = None,
    ) -> SuiteRun:
        directory.enter()
        if failed := directory.failed_setup:
            return _summary("no_setup", failed.command, failed.finished, directory, ())
        before = self._junit_files(directory)
        with instrumented(directory, self.inventory(directory.commit), selection) as instruments:
            access = directory.access + Access(writable=(instruments.folder,))
            started = time.monotonic()
            finished = replace(directory, access=access).run(
                command, {**instruments.env, **(env or {})}, ResultCapture(RESULT_LINES)
            )
        if "unrecognized arguments: --junitxml" in finished.output:
            finished = directory.run(command, env, ResultCapture(RESULT_LINES))
        seconds = time.monotonic() - started
        written = [file for file, _ in self._junit_files(directory) - before]
        found = instruments.results(finished.output, written)
        results = merged(found, exit_ok=finished.ok)
        run = _summary(
            _outcome(finished, results, narrowed=selection.is_narrow),
            in_folder(directory.folder, command),
            finished,
            directory,
            results,
        )
        return run.model_copy(
            update={
                "narrowed": selection.is_narrow,
                "imports": instruments.imports(),
                "reporting": (directory.folder,) if results else (),
                "seconds": seconds,
            }
        )

    def _junit_files(self, directory: CheckDirectory) -> set[tuple[Path, int]]:
        """Return the files that may be JUnit reports, each with the time it was last written."""
        if named := self.runner.rules.junit:
            files = [*directory.path.glob(named), *(directory.path / directory.folder).glob(named)]
        else:
            tracked, files = self.runner.repo.files(directory.commit), []
            for folder, subfolders, names in os.walk(directory.path):
                subfolders[:] = set(subfolders) - _NO_REPORTS_HERE
                files += [Path(folder, name) for name in names if name.endswith(".xml")]
            files = [file for file in files if str(file.relative_to(directory.path)) not in tracked]
        return {(file, file.stat().st_mtime_ns) for file in files if directory.contains_file(file)}

    def _key(self, commit: str, names: Names) -> str:
        runner = self.runner
        parts = [
            __version__,
            runner.tree(commit),
            self.command,
            runner.rules.junit,
            runner.rules.copied,
            [checks.setup for checks in runner.projects.values()],
            sorted({**runner.shell.env, **runner.env}.items()),
            names and sorted(names),
        ]
        return hashlib.sha256(dump_json(parts).encode(errors="replace")).hexdigest()

    def _recall(self, key: str) -> SuiteRun | None:
        if key not in self._runs and self._cache:
            file = self._cache / f"{key}.json"
            with suppress(OSError, ValidationError):
                if time.time() - file.stat().st_mtime < _CACHE_SECONDS:
                    self._runs[key] = SuiteRun.model_validate_json(file.read_bytes())
                    self.runner.shell.log.line(
                        f"Reused an earlier run of `{self.command}` on this tree."
                    )
        return self._runs.get(key)

    def _remember(self, key: str, run: SuiteRun) -> None:
        self._runs[key] = run
        # A failure may be the machine's, and someone may be about to repair that.
        stale = any(found.differing and found.origin[:1] == "/" for found in run.imports)
        if self._cache is None or run.outcome != "green" or run.having("failed") or stale:
            return
        with suppress(OSError):
            write_atomically(self._cache / f"{key}.json", run.model_dump_json())
            for file in self._cache.glob("*.json"):
                if time.time() - file.stat().st_mtime > _CACHE_SECONDS:
                    file.unlink()


def _worth_choosing(names: Names) -> Names:
    return None if names is None or len(names) > _MOST_NAMES else names


def _outcome(finished: Finished, results: tuple[TestResult, ...], *, narrowed: bool) -> Outcome:
    if finished.exit_code is None:
        return "hung"
    if not results and nothing_ran(finished.output):
        return "green" if narrowed and finished.ok else "empty"
    return "green" if finished.ok else "red"


def _summary(
    outcome: Outcome,
    command: str,
    finished: Finished,
    directory: CheckDirectory,
    results: tuple[TestResult, ...],
) -> SuiteRun:
    explained = outcome in ("green", "empty", "hung") or any(r.status == "failed" for r in results)
    errors = [
        TestResult(
            group=failure.file or "",
            title=failure.name or "",
            name=(failure.name or "").rpartition(".")[2],
            status="failed",
            message=failure.message,
            file=failure.file,
            line=failure.line,
        )
        for failure in (
            [] if explained else read_failures(finished.output[-2_000_000:], directory.locate)
        )
    ]
    return SuiteRun(
        outcome=outcome,
        command=command,
        exit_code=finished.exit_code,
        tail=finished.tail(),
        results=results,
        errors=tuple(errors),
    )
