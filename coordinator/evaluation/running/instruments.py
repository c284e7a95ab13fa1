"""Gets per-test results out of any test command, also from behind `make` or `npm`.

The command is left as it is. Each language sets variables for its runners, and puts launchers
before them on PATH.
"""

import json
import os
import re
import select
import shlex
import shutil
import tempfile
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from coordinator.evaluation.languages.interface import HOOKS, NEVER, RunOutput, RunRequest
from coordinator.evaluation.languages.registry import LANGUAGES
from coordinator.evaluation.parsing.junit import JUnitCase, read_junit_file, read_junit_text
from coordinator.evaluation.parsing.result_reader import ResultReader
from coordinator.evaluation.parsing.results import PackageImport, TestResult
from coordinator.evaluation.running.check_directory import CheckDirectory
from coordinator.evaluation.running.inventory import Inventory
from coordinator.runners.output import LARGEST_REPORT

# The lines of a runner's output that hold results.
RESULT_LINES = "|".join(each.result_line for each in LANGUAGES if each.result_line != NEVER)


@dataclass(frozen=True)
class Selection:
    """What a run is asked for. A runner may load and run more, and may go on after a failure."""

    # The only tests that are wanted, and the only test files that need loading. None is all.
    names: Collection[str] | None = None
    files: Collection[str] | None = None
    stop_at_first_failure: bool = False

    @property
    def is_narrow(self) -> bool:
        return self.names is not None or self.files is not None


@dataclass
class Instruments:
    """The variables that one run of a test command gets, and what its runners report."""

    # The folder to which the runners write.
    folder: Path
    env: dict[str, str]
    reader: ResultReader
    # The JUnit XML that came through the pipe. Unlike a file, a pipe keeps each of several runs.
    piped: bytearray = field(default_factory=bytearray)

    def results(self, printed: str, reports: Iterable[Path]) -> list[TestResult]:
        """Return all results, with those of the JUnit `reports` that the command wrote."""
        output, reader = RunOutput(printed, self.folder), self.reader
        piped = read_junit_text(self.piped.decode("utf-8", "replace"))
        found = [self._claimed(case) or reader.junit_result(case) for case in piped]
        found += [result for language in LANGUAGES for result in language.results(output, reader)]
        # A report that no language claims would repeat the results so far under other names.
        is_the_only_source = not found
        for case in (case for file in sorted(reports) for case in read_junit_file(file)):
            if result := self._claimed(case):
                found.append(result)
            elif is_the_only_source:
                found.append(reader.junit_result(case))
        return found

    def _claimed(self, case: JUnitCase) -> TestResult | None:
        """Return a language's result for the case. The one with the longest file name is right."""
        each = (language.junit_result(case, self.reader) for language in LANGUAGES)
        return max(filter(None, each), key=lambda result: len(result.group), default=None)

    def imports(self) -> tuple[PackageImport, ...]:
        output = RunOutput("", self.folder)
        found = (each for language in LANGUAGES for each in language.imports(output, self.reader))
        return tuple(dict.fromkeys(found))


@contextmanager
def instrumented(
    directory: CheckDirectory, tests: Inventory, selection: Selection
) -> Iterator[Instruments]:
    """Prepare one run of a test command in `directory`."""
    names, files, root = selection.names, selection.files, directory.path.resolve()
    unneeded = [] if files is None else sorted(tests.by_file.keys() - set(files))
    folder, env = (
        Path(tempfile.mkdtemp(prefix="results-", dir=directory.shell.folder)),
        directory.env,
    )
    request = RunRequest(
        folder, folder / "junit", env, names, tests, root, directory.packages, unneeded
    )
    os.mkfifo(request.junit_pipe)
    added = {
        "AILANG_TEST_RESULTS": str(folder),
        "AILANG_TEST_HOOKS": str(HOOKS),
        "PATH": f"{_write_launchers(folder / 'bin', env['PATH'])}{os.pathsep}{env['PATH']}",
    }
    if names is not None:
        added["AILANG_TEST_NAMES"] = json.dumps(sorted(names))
        added["AILANG_TEST_PATTERN"] = "|".join(
            re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", name) for name in sorted(names)
        )
    if unneeded:
        added["AILANG_TEST_UNNEEDED"] = str(folder / "unneeded")
        (folder / "unneeded").write_bytes(b"".join(bytes(root / path) + b"\n" for path in unneeded))
    if selection.stop_at_first_failure:
        added["AILANG_TEST_STOP"] = "1"
    for language in LANGUAGES:
        added |= language.environment(request)
    reader = ResultReader(directory.relative, directory.locate, tests)
    instruments = Instruments(folder, added, reader)
    with _draining(request.junit_pipe, instruments.piped):
        yield instruments


def _write_launchers(folder: Path, search_path: str) -> Path:
    """Write a launcher into `folder` for each runner that is installed, and return the folder."""
    folder.mkdir()
    for program, hook in (pair for language in LANGUAGES for pair in language.launchers.items()):
        if real := shutil.which(program, path=search_path):
            head = f"#!/bin/sh\nprogram={program}\nreal={shlex.quote(real)}\n"
            parts = ((HOOKS / name).read_text(encoding="utf-8") for name in ("launcher.sh", hook))
            (folder / program).write_text(head + "".join(parts), encoding="utf-8")
            (folder / program).chmod(0o755)
    return folder


@contextmanager
def _draining(pipe: Path, into: bytearray) -> Iterator[None]:
    """Read a named pipe into a buffer for the length of the block."""
    # Open for writing too, so that it stays open between one writer and the next.
    descriptor = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
    done = threading.Event()
    waiting = select.poll()
    waiting.register(descriptor, select.POLLIN)

    def drain() -> None:
        while True:
            last = done.is_set()
            while waiting.poll(0 if last else 10):
                into.extend(os.read(descriptor, 1 << 16)[: LARGEST_REPORT - len(into)])
            if last:
                return

    thread = threading.Thread(target=drain, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        os.close(descriptor)
