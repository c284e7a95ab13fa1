"""Reads when a rate limit ends, from a server's headers or a program's error message."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from email.utils import parsedate_to_datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

# No plan has a longer period than a month, so a later time was misread.
_FURTHEST = 32 * 86400
# A message leaves out the seconds, so the limit may last until the end of the minute it names.
_MINUTE = 60
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = r"(\d+(?:\.\d+)?) ?(ms|d(?:ays?)?|h(?:ours?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)"
_LEAD = r"(?i)(?:try again|retry|resets?)"
_DELAY = re.compile(rf'{_LEAD}(?: in | after |Delay\\?": ?\\?")((?:{_AMOUNT}(?![a-z]),? ?)+)')
_CLOCK = re.compile(
    rf"{_LEAD} (?:at |on )?"
    rf"(?:(?P<month>{'|'.join(_MONTHS)})[a-z]* (?P<day>\d\d?)(?:st|nd|rd|th)?,? "
    r"(?:(?P<year>\d{4}),? )?(?:at )?)?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))?\s?(?P<half>[ap])m(?: \((?P<zone>[\w/+-]+)\))?"
)
_DAILY_QUOTA = re.compile(r"(?i)exhausted your daily quota")


def reset_time(message: str, headers: Mapping[str, str], now: float) -> float | None:
    """Return when the limit ends, as a Unix time, or None if no future time is given."""
    # The server names a delay of seconds even for this quota.
    if _DAILY_QUOTA.search(message):
        return _next_pacific_midnight(now)
    stated = (*_in_headers(headers, now), *_in_message(message, now))
    return next((time for time in stated if is_ahead(time, now)), None)


def is_ahead(time: float, now: float) -> bool:
    """Return whether `time` is in the future, and near enough to be the end of a limit."""
    return now < time <= now + _FURTHEST


def _in_headers(headers: Mapping[str, str], now: float) -> Iterator[float]:
    named = {name.lower(): value for name, value in headers.items()}
    with suppress(KeyError, ValueError):
        yield now + float(named["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        yield now + float(named["retry-after"])
    with suppress(KeyError, ValueError, OverflowError):
        yield parsedate_to_datetime(named["retry-after"]).timestamp()


def _in_message(message: str, now: float) -> Iterator[float]:
    if delay := _DELAY.search(message):
        amounts = re.findall(_AMOUNT, delay[1].lower())
        yield now + sum(float(n) * _UNITS.get(unit, _UNITS[unit[0]]) for n, unit in amounts)
    if clock := _CLOCK.search(message):
        with suppress(ValueError, KeyError, OSError):
            yield _next_occurrence(clock, now)


def _next_pacific_midnight(now: float) -> float:
    """Return when Gemini's daily quotas start again, which its message does not say."""
    try:
        zone: tzinfo = ZoneInfo("America/Los_Angeles")
    except ZoneInfoNotFoundError:
        zone = timezone(timedelta(hours=-8))
    today = datetime.fromtimestamp(now, zone).replace(hour=0, minute=0, second=0, microsecond=0)
    return (today + timedelta(days=1)).timestamp() + _MINUTE


def _next_occurrence(clock: re.Match[str], now: float) -> float:
    """Return the next occurrence of a clock time. Without a zone it is local time."""
    today = datetime.fromtimestamp(now, ZoneInfo(clock["zone"]) if clock["zone"] else None)
    hour = int(clock["hour"]) % 12 + (12 if clock["half"].lower() == "p" else 0)
    moment = today.replace(hour=hour, minute=int(clock["minute"] or 0), second=0, microsecond=0)
    if clock["month"]:
        month = _MONTHS.index(clock["month"].lower()) + 1
        year = int(clock["year"] or today.year + (month < today.month))
        moment = moment.replace(year, month, int(clock["day"]))
    elif moment.timestamp() + _MINUTE <= now:
        moment += timedelta(days=1)
    return moment.timestamp() + _MINUTE
