"""Decides which of two versions of a login file to keep, for each login that the file holds."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

_SECRET = re.compile(r"(?i)(token|key|secret|access|refresh)$")
_TIME = re.compile(r"(?i)expires_?(at)?|expiry_date|last_refresh|updated_?at")

_Place = tuple[str, ...]


def merge_logins(lent: Any, real: Any, copy: Any) -> Any:
    """`real`, with each login that `copy` has renewed since it was `lent`.

    A login is never replaced by one that lacks a secret of its own, or by an older one.
    """
    if copy in (lent, real):
        return real
    if not (isinstance(real, dict) and isinstance(copy, dict)):
        return copy if real == lent and not _secrets(real) else real
    if not any(_is_part_of_a_login(key, value) for key, value in real.items()):
        before = lent if isinstance(lent, dict) else {}
        merged = {
            key: merge_logins(before.get(key), value, copy[key]) if key in copy else value
            for key, value in real.items()
        }
        # What the user has signed out of meanwhile stays away.
        return merged | {k: v for k, v in copy.items() if k not in real and k not in before}
    ours, theirs, then, now = _secrets(copy), _secrets(real), _times(real), _times(copy)
    if not ours >= theirs or any(now.get(place, 0) < time for place, time in then.items()):
        return real
    newer = any(time > then.get(place, 0) for place, time in now.items())
    return copy if real == lent or newer or ours > theirs else real


def _is_part_of_a_login(key: str, value: Any) -> bool:
    return not isinstance(value, dict) and bool(_SECRET.search(key) or _TIME.fullmatch(key))


def _leaves(value: Any, place: _Place = ("",)) -> Iterator[tuple[_Place, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, (*place, key))
    else:
        yield place, value


def _secrets(login: Any) -> set[_Place]:
    """Where the login has a token or a key that is not blank."""
    return {
        place
        for place, value in _leaves(login)
        if isinstance(value, str) and value.strip()
        if _SECRET.search(place[-1]) and not _TIME.fullmatch(place[-1])
    }


def _times(login: Any) -> dict[_Place, float]:
    """When its tokens end or were renewed. A renewal moves each of these on."""
    return {place: _moment(v) for place, v in _leaves(login) if _TIME.fullmatch(place[-1])}


def _moment(value: Any) -> float:
    try:
        return datetime.fromisoformat(value).timestamp() if isinstance(value, str) else float(value)
    except (TypeError, ValueError, OverflowError):
        return 0
