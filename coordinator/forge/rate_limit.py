"""Tracks a forge's rate limit, by the rules that GitHub documents."""

import re
import threading
from collections.abc import Callable
from email.utils import mktime_tz, parsedate_tz

import httpx

_MINUTE, _HOUR = 60.0, 3600.0
# A wrong header must not silence the daemon for good.
_LONGEST = 24 * _HOUR


class RateLimit:
    """The time until which a forge has asked for no requests."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._until = 0.0
        self._next_wait = _MINUTE
        self._lock = threading.Lock()

    def until(self) -> float | None:
        """Return when the next request may be sent, or None if it may be sent now."""
        with self._lock:
            return self._until if self._clock() < self._until else None

    def observe(self, response: httpx.Response) -> float | None:
        """Record a reply. If it is a rate-limit refusal, return when to try again."""
        now = self._clock()
        wait = _stated_wait(response, now)
        refused = _is_refusal(response, wait)
        with self._lock:
            if refused and wait is None:
                wait = self._next_wait
                self._next_wait = min(2 * wait, _HOUR)
            elif not response.is_error:
                self._next_wait = _MINUTE
            # The request that spends the last of the allowance succeeds, and says so.
            if wait is not None:
                self._until = max(self._until, now + min(max(wait, 1), _LONGEST))
            return self._until if refused else None


def _is_refusal(response: httpx.Response, wait: float | None) -> bool:
    if response.status_code == 403:
        return wait is not None or bool(re.search("rate limit|abuse detect", response.text, re.I))
    return response.status_code == 429 or (response.status_code == 503 and wait is not None)


def _stated_wait(response: httpx.Response, now: float) -> float | None:
    headers = response.headers
    # Times are the forge's, whose clock may differ from ours.
    their_now = _date(headers.get("date", "")) or now
    waits = []
    if response.is_error:
        retry = headers.get("retry-after", "")
        if (seconds := _seconds(retry)) is not None:
            waits.append(seconds)
        elif date := _date(retry):
            waits.append(date - their_now)
    reset = _seconds(headers.get("x-ratelimit-reset", ""))
    if reset and headers.get("x-ratelimit-remaining") == "0":
        waits.append(reset - their_now)
    return max(waits, default=None)


def _seconds(text: str) -> float | None:
    return float(text) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) else None


def _date(text: str) -> float | None:
    try:
        parts = parsedate_tz(text)
        return mktime_tz(parts) if parts else None
    except (ValueError, OverflowError):
        return None
