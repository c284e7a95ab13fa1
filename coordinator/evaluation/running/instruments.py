"""Gets per-test results out of any test command, also from behind `make` or `npm`.

The command is left as it is. pytest is told through its variable; other runners through a
launcher that stands before them on PATH.
"""

import json
import os
import re
import select
import shlex
import shutil
import tempfile
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from coordinator.evaluation.parsing.result_reader import ResultReader
from coordinator.evaluation.parsing.results import PackageImport, TestResult
from coordinator.runners.output import LARGEST_REPORT

_HOOKS = Path(__file__).parents[1] / "languages/hooks"
_LAUNCHED = ("go", "cargo", "node", "python", "python3", "pytest", "tox")


@dataclass
class Instruments:
    folder: Path
    env: dict[str, str]
    # All that pytest wrote. Unlike a file, a pipe keeps each run of a command that has several.
    piped: bytearray = field(default_factory=bytearray)

    def results(self, reader: ResultReader, output: str) -> Iterator[TestResult]:
        yield from reader.junit(self.piped.decode("utf-8", "replace"))
        for pattern, read in (("*.jsonl", reader.lines), ("*.json", reader.jest)):
            for text in self._written(pattern):
                yield from read(text)
        for text in self._written("*.go-events"):
            yield from reader.go_events(text)
        yield from reader.go(output)
        yield from reader.cargo(output)

    def imports(self, reader: ResultReader) -> tuple[PackageImport, ...]:
        found = (each for text in self._written("*.imports") for each in reader.imports(text))
        return tuple(dict.fromkeys(found))

    def _written(self, pattern: str) -> Iterator[str]:
        for file in sorted(self.folder.glob(pattern)):
            if file.is_file() and not file.is_symlink():
                yield read_report(file)


def read_report(file: Path) -> str:
    with file.open("rb") as source:
        return source.read(LARGEST_REPORT).decode("utf-8", "replace")


@contextmanager
def instrumented(
    parent: Path,
    env: Mapping[str, str],
    names: Collection[str] | None,
    packages: Mapping[str, Path] | None = None,
) -> Iterator[Instruments]:
    """`env` is what the command would have had. With `names`, only those tests are asked for.

    `packages` has the checkout's Python packages, whose imports are recorded, and under "" the
    checkout itself.
    """
    folder = Path(tempfile.mkdtemp(prefix="results-", dir=parent))
    pipe = folder / "junit"
    os.mkfifo(pipe)
    pytest = [f"--junitxml={pipe}", "-o", "junit_family=xunit1"]
    added = {
        "AILANG_TEST_RESULTS": str(folder),
        "AILANG_TEST_HOOKS": str(_HOOKS),
        "PATH": f"{_launchers(folder, env['PATH'])}{os.pathsep}{env['PATH']}",
        "PYTHONPATH": os.pathsep.join(filter(None, (str(_HOOKS), env.get("PYTHONPATH")))),
    }
    if packages:
        places = {name: str(place) for name, place in packages.items()}
        (folder / "packages").write_text(json.dumps(places), encoding="utf-8")
    if names is not None:
        added["AILANG_TEST_NAMES"] = json.dumps(sorted(names))
        added["AILANG_TEST_PATTERN"] = "|".join(
            re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", n) for n in sorted(names)
        )
        pytest += [
            "-k",
            " or ".join(n for n in sorted(names) if re.fullmatch(r"test\w*", n)) or "None",
        ]
    added["PYTEST_ADDOPTS"] = f"{env.get('PYTEST_ADDOPTS', '')} {shlex.join(pytest)}"
    added["AILANG_TEST_ADDOPTS"] = shlex.join(pytest)
    instruments = Instruments(folder, added)
    with _draining(pipe, instruments.piped):
        yield instruments


def _launchers(folder: Path, search_path: str) -> Path:
    launchers = folder / "bin"
    launchers.mkdir()
    script = (_HOOKS / "launcher.sh").read_text(encoding="utf-8")
    for program in _LAUNCHED:
        if real := shutil.which(program, path=search_path):
            head = f"#!/bin/sh\nprogram={program}\nreal={shlex.quote(real)}\n"
            (launchers / program).write_text(head + script, encoding="utf-8")
            (launchers / program).chmod(0o755)
    return launchers


@contextmanager
def _draining(pipe: Path, into: bytearray) -> Iterator[None]:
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
