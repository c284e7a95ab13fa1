"""Reads what compilers and linters say about places in the code."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from coordinator.evaluation.languages.registry import LANGUAGES

# file:line:column: message, and TypeScript's file(line,column): message
_INLINE = re.compile(r"\s*(?:vet: )?(.+?)(?::(\d{1,9})(?::\d+)?:?|\((\d{1,9}),\d+\):)\s+(\S.*)")
# A message, then ` --> file:line:column` below it: rustc and ruff
_ARROW = re.compile(r"\s*--> (.+?):(\d{1,9})(?::\d+)?")
# A file on a line of its own, then `line:column  message` below it: ESLint
_ROW = re.compile(r"\s+(\d{1,9}):\d+\s+(\S.*)")
_OWN_FORMS = [re.compile(language.diagnostic_line) for language in LANGUAGES]
_WARNING = re.compile(r"\W*(warn(ing)?|note|info|hint)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Diagnostic:
    """One thing that a compiler or linter objects to."""

    file: str | None
    line: int | None
    message: str

    @property
    def warning(self) -> bool:
        return bool(_WARNING.match(self.message))


def read_diagnostics(output: str, locate: Callable[[str], str | None]) -> Iterator[Diagnostic]:
    """Yield the diagnostics that name a file of the repository."""
    previous, heading = "", None
    for text in (line[:1000] for line in output.split("\n")):
        own_form = next(filter(None, (form.fullmatch(text) for form in _OWN_FORMS)), None)
        if own_form and (file := locate(own_form[1])):
            level = "warning: " if _WARNING.match(text) else ""
            yield Diagnostic(file, int(own_form[2]), level + own_form[3].strip())
        elif (match := _ARROW.fullmatch(text)) and (file := locate(match[1])):
            yield Diagnostic(file, int(match[2]), previous.strip())
        elif (match := _ROW.fullmatch(text)) and heading:
            yield Diagnostic(heading, int(match[1]), " ".join(match[2].split()))
        elif (match := _INLINE.fullmatch(text)) and (file := locate(match[1])):
            yield Diagnostic(file, int(match[2] or match[3]), match[4].strip())
        elif re.fullmatch(r"\S.*\.\w+", text):
            heading = locate(text)
        previous = text
