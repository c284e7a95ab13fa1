"""Which failures are permanent, and when a limit ends."""

import time
from datetime import UTC, datetime

import pytest

from coordinator.runners.providers.failures import ProviderUnavailable, http_failure

NOW = datetime(2026, 12, 25, 14, 0, 30, tzinfo=UTC).timestamp()


def at(text):
    return datetime.fromisoformat(f"{text}Z").timestamp()


@pytest.fixture
def in_new_york(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "America/New_York")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("message", "headers", "until"),
    [
        ("slow down", {"Retry-After": "120"}, NOW + 120),
        ("slow down", {"retry-after-ms": "1500", "retry-after": "2"}, NOW + 1.5),
        ("slow down", {"retry-after": "Fri, 25 Dec 2026 15:00:00 GMT"}, at("2026-12-25T15:00")),
        ("You've hit your limit · resets 3pm (Europe/Paris)", {}, at("2026-12-25T14:01")),
        ("You've hit your limit · resets 2pm (Europe/Paris)", {}, at("2026-12-26T13:01")),
        ("weekly limit · resets Jan 2, 12:30am (UTC)", {}, at("2027-01-02T00:31")),
        ("usage limit. Try again at 4:00 PM.", {}, at("2026-12-25T21:01")),
        ("or try again at Dec 31st, 2026 12:05 PM.", {}, at("2026-12-31T17:06")),
        ("Try again in 2 days 3 hours 1 minute.", {}, NOW + 2 * 86400 + 3 * 3600 + 60),
        ("Please try again in 250ms.", {}, NOW + 0.25),
        ("Your quota will reset after 1h2m3s.", {}, NOW + 3723),
        ("check your plan and billing details. Please retry in 30.5s.", {}, NOW + 30.5),
        ('{"retryDelay": "40s"}', {}, NOW + 40),
        ("Try again later.", {"retry-after": "soon"}, None),
        ("slow down", {"retry-after": "0"}, None),
        ("slow down", {"retry-after": "inf"}, None),
        ("slow down", {"retry-after": "nan"}, None),
        ("resets 3pm (No/Where)", {}, None),
        ("Try again at Feb 30th, 2027 1:00 PM.", {}, None),
        ("Try again at Dec 1st, 2026 1:00 PM.", {}, None),
    ],
)
def test_a_limit_ends_when_it_says(in_new_york, message, headers, until):
    failure = http_failure(429, message, headers, now=NOW)
    assert (failure.until, failure.permanent) == (until, False)


@pytest.mark.parametrize(
    ("status", "message", "fix"),
    [
        (401, "Try again in 5 minutes", "api_key_env"),
        (403, "forbidden", "api_key_env"),
        (400, "API key not valid. Please pass a valid API key.", "api_key_env"),
        (None, "Your access token could not be refreshed. Please sign in again.", "api_key_env"),
        (402, "pay", "Add credit"),
        (429, '{"code": "insufficient_quota"}', "Add credit"),
        (404, "no such route", "base_url"),
        (None, "The 'x' model is not supported when using Codex", "`model`"),
        (400, "prompt is too long", None),
        (408, "", None),
        (529, "Overloaded", None),
        (502, "upstream said: invalid api key", None),
        (None, "connection refused", None),
    ],
)
def test_a_permanent_failure_names_its_fix(status, message, fix):
    failure = http_failure(status, message, now=NOW)
    assert (failure.permanent, failure.until) == (fix is not None, None)
    assert fix is None or fix in str(failure)


@pytest.mark.parametrize("status", [429, None])
def test_geminis_daily_quota_is_a_limit_until_midnight_pacific_time(status):
    message = "[API Error: You have exhausted your daily quota on this model.]"
    for text in (message, f"{message} Please retry in 33s."):
        assert http_failure(status, text, now=NOW).until == at("2026-12-26T08:01")


@pytest.mark.parametrize(
    ("message", "until"),
    [
        ("You've hit your usage limit. Try again later.", NOW + 1800),
        ("You have exhausted your capacity on this model.", NOW + 1800),
        ("The server is limiting requests (not your usage limit)", None),
        ("You've hit your limit, and are out of credits.", None),
    ],
)
def test_a_usage_limit_that_names_no_end_lasts_half_an_hour(message, until):
    assert http_failure(429, message, now=NOW).until == until


@pytest.mark.parametrize(
    ("status", "message", "unavailable"),
    [
        (529, "Overloaded", True),
        (429, "slow down", True),
        (None, "stream disconnected before completion: error sending request", True),
        (None, "API Error: Unable to connect to API (ECONNREFUSED)", True),
        (None, "error_max_budget_usd", False),
        (400, "prompt is too long", False),
        (429, "insufficient_quota", False),
    ],
)
def test_only_a_limit_or_an_outage_calls_for_another_provider(status, message, unavailable):
    assert isinstance(http_failure(status, message), ProviderUnavailable) == unavailable
