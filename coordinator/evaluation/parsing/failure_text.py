"""Reads a failed test's name, place and message from the text that its runner prints."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from coordinator.domain.documents import shorten

# Returns the tracked file that a tool means by a name, if there is one.
Locate = Callable[[str], str | None]

_PLACE = re.compile(
    r"""File "(?P<quoted>[^"\n]+)", line (?P<at>\d+)"""
    r"|(?<![\w./@+-])(?P<plain>[\w./@+-]{1,300}\.\w{1,8}):(?P<line>\d+)"
)


@dataclass(frozen=True)
class Failure:
    """A failed test, or an error outside any test, which has no name."""

    name: str | None
    file: str | None
    line: int | None
    message: str


@dataclass(frozen=True)
class FailureFormat:
    """How a test runner prints a failure, as regular expressions for lines."""

    # The line that opens it, with the test's name as the one group.
    opening: str
    ending: str
    # The lines that say what went wrong.
    message: str
    # Whether the innermost frame of the stack is printed last.
    innermost_last: bool = False

    def read(self, output: str, locate: Locate) -> list[Failure]:
        parts, found = re.split(self.opening, output, flags=re.MULTILINE), []
        for name, rest in zip(parts[1::2], parts[2::2], strict=True):
            block = re.split(self.ending, rest, maxsplit=1, flags=re.MULTILINE)[0]
            if "subtestsFailed" in block:
                continue
            message = " ".join(re.findall(self.message, block, re.MULTILINE)[:4])
            named = places(block.partition("stack:")[2], locate) or places(block, locate)
            file, line = named[-1 if self.innermost_last else 0] if named else (None, None)
            found.append(Failure(name, file, line, shorten(message, 400)))
        return found


def places(text: str, locate: Locate) -> list[tuple[str, int]]:
    """Return the file and line of each place that `text` names in the repository's own files."""
    named = [
        (m["quoted"] or m["plain"], m["at"] or m["line"]) for m in _PLACE.finditer(text[:50_000])
    ]
    return [(file, int(line[:9])) for name, line in named if (file := locate(name))]


def before_the_stack(details: str) -> str:
    """Return a failure's text up to the first frame of its stack."""
    return re.split(r"(?m)^\s+(?:at |\u276f )", details)[0]
