"""Merges two versions of a login file, choosing a version for each login in it."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

_SECRET = re.compile(r"(?i)(token|key|secret|access|refresh)$")
_TIME = re.compile(r"(?i)expires_?(at)?|expiry_date|last_refresh|updated_?at")

_KeyPath = tuple[str, ...]


def merge_logins(original: Any, real: Any, copy: Any) -> Any:
    """Return `real`, with each login that was renewed in `copy` since both were `original`.

    A login is never replaced by an older one, or by one that lacks any of its secrets.
    """
    if copy in (original, real):
        return real
    if not (isinstance(real, dict) and isinstance(copy, dict)):
        return copy if real == original and not _secrets(real) else real
    if not any(_is_part_of_a_login(key, value) for key, value in real.items()):
        before = original if isinstance(original, dict) else {}
        merged = {
            key: merge_logins(before.get(key), value, copy[key]) if key in copy else value
            for key, value in real.items()
        }
        # A login that the user has signed out of meanwhile is not restored.
        return merged | {k: v for k, v in copy.items() if k not in real and k not in before}
    copy_secrets, real_secrets, real_times, copy_times = (
        _secrets(copy),
        _secrets(real),
        _times(real),
        _times(copy),
    )
    if not copy_secrets >= real_secrets or any(
        copy_times.get(key_path, 0) < time for key_path, time in real_times.items()
    ):
        return real
    newer = any(time > real_times.get(key_path, 0) for key_path, time in copy_times.items())
    return copy if real == original or newer or copy_secrets > real_secrets else real


def _is_part_of_a_login(key: str, value: Any) -> bool:
    return not isinstance(value, dict) and bool(_SECRET.search(key) or _TIME.fullmatch(key))


def _leaves(value: Any, key_path: _KeyPath = ("",)) -> Iterator[tuple[_KeyPath, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, (*key_path, key))
    else:
        yield key_path, value


def _secrets(login: Any) -> set[_KeyPath]:
    """Return the key paths of the login's tokens and keys that are not blank."""
    return {
        key_path
        for key_path, value in _leaves(login)
        if isinstance(value, str) and value.strip()
        if _SECRET.search(key_path[-1]) and not _TIME.fullmatch(key_path[-1])
    }


def _times(login: Any) -> dict[_KeyPath, float]:
    """Return the login's expiry and refresh times. A renewal makes each of them later."""
    return {
        key_path: _timestamp(v) for key_path, v in _leaves(login) if _TIME.fullmatch(key_path[-1])
    }


def _timestamp(value: Any) -> float:
    try:
        return datetime.fromisoformat(value).timestamp() if isinstance(value, str) else float(value)
    except (TypeError, ValueError, OverflowError):
        return 0
