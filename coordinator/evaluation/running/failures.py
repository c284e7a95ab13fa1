"""Finds each failure in a test command's output: its name, its place and what went wrong."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from coordinator.domain.documents import shorten
from coordinator.evaluation.running.diagnostics import read_diagnostics

Locate = Callable[[str], str | None]

_PLACE = re.compile(
    r"""File "(?P<quoted>[^"\n]+)", line (?P<at>\d+)"""
    r"|(?<![\w./@+-])(?P<plain>[\w./@+-]{1,300}\.\w{1,8}):(?P<line>\d+)"
)
_NOTHING_RAN = re.compile(
    r"^Ran 0 tests|\bno tests ran\b|^NO TESTS RAN|^No tests? (files )?found|^[#\u2139] tests 0$"
    r"|^running 0 tests|\[no test files\]|^0 examples,|^\s*0 passing",
    re.MULTILINE,
)
_SOMETHING_RAN = re.compile(
    r"^Ran [1-9]\d* tests?|\b[1-9]\d* (passed|failed|passing)\b|^[#\u2139] tests [1-9]"
    r"|^running [1-9]|^(ok|FAIL)\s+\S+\s+\S+$|^ok\s+\S+\s+\S+\s+coverage|^--- FAIL",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Failure:
    name: str | None
    file: str | None
    line: int | None
    message: str


@dataclass(frozen=True)
class FailureFormat:
    """How a test runner prints a failure: the line that opens it, what ends it, and its gist."""

    opening: str
    ending: str
    gist: str
    # Python prints the innermost frame last; the others print it first.
    innermost_last: bool = False


_RUNNERS = (
    # pytest
    FailureFormat(
        r"^_+ (?:ERROR \w+ (?:\w+ of )?)?(\S*[^\s_]\S*) _+$",
        r"^={3,}|^-{3,} Captured",
        r"^E +(.+)",
        True,
    ),
    # unittest
    FailureFormat(
        r"^(?:FAIL|ERROR): (\S+) \(.*",
        r"^={20,}$|^Ran \d+ test",
        r"^([\w.]*(?:Error|Exception|Failure)\b.*)",
        True,
    ),
    # go test
    FailureFormat(
        r"^ *--- FAIL: (\S+).*",
        r"^(?:FAIL|ok|PASS|===)|^ *--- ",
        r"(?:\.go:\d+: |^(?=panic: ))(.+)",
    ),
    # cargo
    FailureFormat(
        r"^---- (\S+) stdout ----$",
        r"^failures:|^note: run|^stack backtrace",
        r"^(?!thread ')\s*(\S.*)",
    ),
    # TAP, which node's runner prints
    FailureFormat(
        r"^ *not ok \d+ (?:- )?(?!.*# (?:TODO|SKIP))(.+)",
        r"^ *\.\.\.$|^ *ok \d",
        r"^ *error: (?:\|-?\n)?((?s:.+?))(?=\n *\w+:|\Z)",
    ),
    # Jest, Vitest, and node's runner on a terminal
    FailureFormat(
        r"^ *(?:\u25cf|\u2716|FAIL +\S+ >) +(?!failing tests|Console)(.+?)(?: \([\d.]+m?s\))?$",
        r"^Test Suites:|^ *Test Files|^\u2139",
        r"^ *((?:\w*Error\b|expect\(|Expected|Received).*)",
    ),
)
_PYTEST_SUMMARY = re.compile(r"^(?:FAILED|ERROR) (.+?\.py)(?:::(\S+))?(?: - (.*))?$", re.MULTILINE)


def nothing_ran(output: str) -> bool:
    return bool(_NOTHING_RAN.search(output)) and not _SOMETHING_RAN.search(output)


def read_failures(output: str, locate: Locate) -> list[Failure]:
    """Empty when the output names neither a test nor a place."""
    found = [failure for runner in _RUNNERS for failure in _blocks(runner, output, locate)]
    found = found or [
        Failure(name or None, locate(file), None, message)
        for file, name, message in _PYTEST_SUMMARY.findall(output)
    ]
    found = found or [
        Failure(None, diagnostic.file, diagnostic.line, diagnostic.message)
        for diagnostic in read_diagnostics(output, locate)
        if not diagnostic.warning
    ]
    if not found and (named := places(output, locate)):
        errors = re.findall(r"^[\w.]*(?:Error|Exception)\b.*", output, re.MULTILINE)
        found = [Failure(None, *named[-1], errors[-1] if errors else output.strip()[-300:])]
    # A failed parent repeats its subtests' failures, with nothing of its own to say.
    return list(dict.fromkeys(failure for failure in found if failure.message)) or found


def _blocks(runner: FailureFormat, output: str, locate: Locate) -> Iterator[Failure]:
    parts = re.split(runner.opening, output, flags=re.MULTILINE)
    for name, rest in zip(parts[1::2], parts[2::2], strict=True):
        block = re.split(runner.ending, rest, maxsplit=1, flags=re.MULTILINE)[0]
        if "subtestsFailed" in block:
            continue
        gist = " ".join(re.findall(runner.gist, block, re.MULTILINE)[:4])
        named = places(block.partition("stack:")[2], locate) or places(block, locate)
        file, line = named[-1 if runner.innermost_last else 0] if named else (None, None)
        yield Failure(name, file, line, shorten(gist, 400))


def places(text: str, locate: Locate) -> list[tuple[str, int]]:
    """The places that `text` names in the repository's own files."""
    named = [
        (m["quoted"] or m["plain"], m["at"] or m["line"]) for m in _PLACE.finditer(text[:50_000])
    ]
    return [(file, int(line[:9])) for name, line in named if (file := locate(name))]
