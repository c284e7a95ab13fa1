"""Picks the failing part out of a CI job's log."""

import re

_TIMESTAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ?")
# How GitHub's and Gitea's runners mark a failed step. The clean-up of the job follows it.
_FAILED_STEP = re.compile(r"^##\[error\]|^\s*❌\s+Failure - ")
_FAILURE = re.compile(r"\b(FAIL(ED|URE)?|ERROR|[Ee]rror|panic(ked)?|Traceback|not ok)\b|\wError\b")
_LONGEST_LINE = 400
_LAST_CHARACTERS = 5000
_EARLIER_CHARACTERS = 2000


def failing_part(log: str) -> str:
    """Return the lines that lead up to the failure, after earlier ones that name an error."""
    lines = [_TIMESTAMP.sub("", line).rstrip()[:_LONGEST_LINE] for line in log.splitlines()]
    lines = [line for line in lines if line and not line.startswith("##[endgroup]")]
    end = max((n + 1 for n, line in enumerate(lines) if _FAILED_STEP.match(line)), default=None)
    lines = lines[:end]
    last = _first_lines(lines[::-1], _LAST_CHARACTERS)[::-1]
    before = lines[: len(lines) - len(last)]
    earlier = _first_lines(list(filter(_FAILURE.search, before)), _EARLIER_CHARACTERS)
    return "\n".join([*earlier, *(["…"] if before else []), *last])


def _first_lines(lines: list[str], room: int) -> list[str]:
    for count, line in enumerate(lines):
        room -= len(line) + 1
        if room < 0:
            return lines[:count]
    return lines
