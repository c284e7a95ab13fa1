"""Finds the failures in a test command's output, whichever runner printed it."""

import re

from coordinator.evaluation.languages.registry import LANGUAGES
from coordinator.evaluation.parsing.failure_text import Failure, Locate, places
from coordinator.evaluation.running.diagnostics import read_diagnostics


def nothing_ran(output: str) -> bool:
    """Return whether a runner says that it found no test, and none says that it ran some."""

    def says(patterns: list[str]) -> bool:
        return any(re.search(pattern, output, re.MULTILINE) for pattern in patterns)

    return says([language.nothing_ran for language in LANGUAGES]) and not says(
        [language.something_ran for language in LANGUAGES]
    )


def read_failures(output: str, locate: Locate) -> list[Failure]:
    """Return the failed tests, else the compiler's errors, else the last place that is named."""
    found = [failure for language in LANGUAGES for failure in language.failures(output, locate)]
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
