"""Durations and timestamps as text."""

import re
from datetime import UTC, datetime

from coordinator.domain.errors import BadInput

_UNITS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_PART = r"(\d{1,9}(?:\.\d+)?)\s*(ms|[wdhms])\s*"


def duration(value: object) -> float:
    """Return the seconds in a number, or in text such as `90s`, `1h30m` or `7d`."""
    text = str(value).strip().lower()
    if re.fullmatch(r"\d{1,9}(\.\d+)?", text):
        return float(text)
    if not re.fullmatch(f"({_PART})+", text):
        raise BadInput(f"{str(value)[:40]!r} is not a duration. Write it like 30s, 5m, 2h or 7d.")
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))


def format_duration(seconds: float) -> str:
    """Return a duration as text in its largest unit, rounded down."""
    for unit in ("d", "h", "m"):
        if seconds >= _UNITS[unit]:
            return f"{int(seconds // _UNITS[unit])}{unit}"
    return f"{int(seconds)}s" if seconds >= 1 or seconds <= 0 else f"{seconds:.1g}s"


def timestamp(seconds: float) -> str:
    """Return seconds since the epoch as an ISO 8601 time in UTC."""
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
