"""Runs the test command on a commit, whole or for some tests, and remembers what it can."""

import hashlib
import os
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from coordinator import __version__
from coordinator.config.places import write_atomically
from coordinator.domain.documents import dump_json
from coordinator.domain.errors import CouldNotRun
from coordinator.evaluation.bench import Bench, Site
from coordinator.evaluation.testing.failures import nothing_ran, read_failures
from coordinator.evaluation.testing.instruments import instrumented, read_report
from coordinator.evaluation.testing.inventory import Inventory
from coordinator.evaluation.testing.readers import Reader
from coordinator.evaluation.testing.results import Outcome, Result, SuiteRun, merged
from coordinator.repo.papers import RULES_FILE
from coordinator.runners.process import Finished
from coordinator.runners.sandbox import Access

# Choosing more tests than this by name costs a runner more than it saves.
_MOST_NAMES = 300
# The machine changes under a tree, so a remembered result does not hold for ever.
_CACHE_SECONDS = 86400
_NO_REPORTS_HERE = {".git", ".venv", ".tox", "node_modules", "__pycache__"}

Names = Collection[str] | None


class Suite:
    def __init__(self, bench: Bench, cache: Path | None) -> None:
        if bench.commands.test is None:
            raise CouldNotRun(
                f"No test command was found on {bench.base_branch}. Add a `test` target to its "
                f"Makefile, or set `checks.test` in {RULES_FILE}, and commit it there.",
                permanent=True,
            )
        self.bench = bench
        self.command = bench.commands.test
        self._cache = cache
        self._inventories: dict[str, Inventory] = {}
        self._runs: dict[str, SuiteRun] = {}

    def inventory(self, commit: str) -> Inventory:
        return self._inventories.setdefault(commit, Inventory(self.bench.repo, commit))

    def result(self, commit: str, names: Names = None) -> SuiteRun:
        """The tests' result on `commit`, from an earlier run of the same tree if there was one."""
        names = _worth_choosing(names)
        whole, key = self._key(commit, None), self._key(commit, names)
        run = self._recall(whole) or self._recall(key) or self.run(commit, names)
        if run.narrowed and run.outcome == "red" and not run.having("failed"):
            # Something besides the tests, such as a coverage bar, may object to a partial run.
            return self.result(commit)
        return run

    def run(self, commit: str, names: Names = None) -> SuiteRun:
        run = self.run_in(self.bench.at(commit), self.command, names)
        self._remember(self._key(commit, names if run.narrowed else None), run)
        return run

    def run_in(
        self, site: Site, command: str, names: Names = None, env: dict[str, str] | None = None
    ) -> SuiteRun:
        if site.setup and not site.setup.ok:
            return _summary("no_setup", self.bench.commands.setup or "", site.setup, site, ())
        names = _worth_choosing(names)
        shell, before = self.bench.shell, self._junit_files(site)
        with instrumented(shell.folder, {**shell.env, **self.bench.env}, names) as instruments:
            watched = replace(site, access=site.access + Access(writable=(instruments.folder,)))
            finished = watched.run(command, {**instruments.env, **(env or {})}, whole_output=True)
        if "unrecognized arguments: --junitxml" in finished.output:
            finished = site.run(command, env, whole_output=True)
        reader = Reader(site.relative, site.locate, self.inventory(site.commit))
        found = list(instruments.results(reader, finished.output))
        written = [read_report(file) for file, _ in self._junit_files(site) - before]
        # A pytest command that names its own report overrides ours; other reports only repeat.
        wanted = [text for text in written if not found or '<testsuite name="pytest"' in text]
        found += [result for text in sorted(wanted) for result in reader.junit(text)]
        results = merged(found, exit_ok=finished.ok)
        run = _summary(
            _outcome(finished, results, narrowed=names is not None),
            command,
            finished,
            site,
            results,
        )
        return run.model_copy(update={"narrowed": names is not None})

    def _junit_files(self, site: Site) -> set[tuple[Path, int]]:
        """The files that may be JUnit reports, each with the time it was last written."""
        if named := self.bench.rules.junit:
            files = list(site.path.glob(named))
        else:
            tracked, files = self.bench.repo.files(site.commit), []
            for folder, subfolders, names in os.walk(site.path):
                subfolders[:] = set(subfolders) - _NO_REPORTS_HERE
                files += [Path(folder, name) for name in names if name.endswith(".xml")]
            files = [file for file in files if str(file.relative_to(site.path)) not in tracked]
        return {(file, file.stat().st_mtime_ns) for file in files if site.owns(file)}

    def _key(self, commit: str, names: Names) -> str:
        bench = self.bench
        parts = [
            *(
                __version__,
                bench.tree(commit),
                self.command,
                bench.commands.setup,
                bench.rules.junit,
            ),
            *(sorted({**bench.shell.env, **bench.env}.items()), names and sorted(names)),
        ]
        return hashlib.sha256(dump_json(parts).encode(errors="replace")).hexdigest()

    def _recall(self, key: str) -> SuiteRun | None:
        if key not in self._runs and self._cache:
            file = self._cache / f"{key}.json"
            with suppress(OSError, ValidationError):
                if time.time() - file.stat().st_mtime < _CACHE_SECONDS:
                    self._runs[key] = SuiteRun.model_validate_json(file.read_bytes())
                    self.bench.shell.log.line(
                        f"Reused an earlier run of `{self.command}` on this tree."
                    )
        return self._runs.get(key)

    def _remember(self, key: str, run: SuiteRun) -> None:
        self._runs[key] = run
        # A failure may be the machine's, and someone may be about to repair that.
        if self._cache is None or run.outcome != "green" or run.having("failed"):
            return
        with suppress(OSError):
            write_atomically(self._cache / f"{key}.json", run.model_dump_json())
            for file in self._cache.glob("*.json"):
                if time.time() - file.stat().st_mtime > _CACHE_SECONDS:
                    file.unlink()


def _worth_choosing(names: Names) -> Names:
    return None if names is None or len(names) > _MOST_NAMES else names


def _outcome(finished: Finished, results: tuple[Result, ...], *, narrowed: bool) -> Outcome:
    if finished.exit_code is None:
        return "hung"
    if not results and nothing_ran(finished.output):
        return "green" if narrowed and finished.ok else "empty"
    return "green" if finished.ok else "red"


def _summary(
    outcome: Outcome, command: str, finished: Finished, site: Site, results: tuple[Result, ...]
) -> SuiteRun:
    explained = outcome in ("green", "empty", "hung") or any(r.status == "failed" for r in results)
    errors = [
        Result(
            group=failure.file or "",
            title=failure.name or "",
            name=(failure.name or "").rpartition(".")[2],
            status="failed",
            message=failure.message,
            file=failure.file,
            line=failure.line,
        )
        for failure in (
            [] if explained else read_failures(finished.output[-2_000_000:], site.locate)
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
