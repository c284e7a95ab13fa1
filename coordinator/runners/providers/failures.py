"""Classifies a model's failure: whether it is worth a retry, and when.

The text given here must come from a server or a program, never from a model or a tool.
"""

import re
import time
from collections.abc import Callable, Mapping

from coordinator.domain.documents import shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.runners.process import Finished
from coordinator.runners.providers.rate_limits import reset_time

_NO_CREDIT = re.compile(
    r"(?i)insufficient[ _](quota|credit|funds|balance)|credit balance|out of credits"
    r"|spend(ing)? cap|quota exceeded\. check your plan|upgrade to plus to use"
)
_NO_LOGIN = re.compile(
    r"(?i)not (logged|signed) in|(log|sign) in again|run /login|set an auth method"
    r"|(invalid|incorrect|missing)[ _](x-)?api[ _-]key|api key (is )?(not valid|missing|expired)"
    r"|must specify the \w+_API_KEY"
)
_NO_MODEL = re.compile(
    r"(?i)model[ _]?not[ _]?found|(unknown|invalid|unsupported) model"
    r"|\bmodel\b.{0,100}(does not exist|not found|is not supported)"
)
_BAD_FLAG = re.compile(
    r"(?im)^.*(unknown (option|argument)|unexpected argument|invalid values?\b"
    r"|argument .* (is invalid|cannot be used)).*$"
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_CHECK_KEY = "Check the key in the variable that `api_key_env` names."
_UNREACHABLE = re.compile(
    r"(?i)connect|network|time(d )?out|fetch failed|sending request|socket|ENOTFOUND|EAI_AGAIN"
    r"|overloaded|unavailable|high demand|at capacity|(usage|rate)[ _]limit|too many requests"
)
_USAGE_LIMIT = re.compile(
    r"(?i)hit your (\w+ )?limit|usage[ _]limit[ _](has been )?reached|exhausted your capacity"
)
# A usage limit that names no end is tried again after this many seconds.
_UNSTATED_LIMIT = 1800


class ProviderUnavailable(CouldNotRun):
    """A provider has an outage or is at a limit, so another one may well work."""


def prefixed(name: str, failure: CouldNotRun, mask: Callable[[str], str] = str) -> CouldNotRun:
    """Return a failure of the same kind whose message starts with an agent's name."""
    message = mask(f"{name}: {failure}")
    return type(failure)(message, permanent=failure.permanent, until=failure.until)


def http_failure(
    status: int | None,
    message: str,
    headers: Mapping[str, str] | None = None,
    *,
    sign_in: str = _CHECK_KEY,
    now: float | None = None,
) -> CouldNotRun:
    """Return the error for a failed request to a model.

    `status` is None if there was no reply or it is unknown. `sign_in` is the advice for a bad
    login.
    """
    text = shorten(message, 500).rstrip(".") or "the model could not be reached"
    text = f"{text}." if status is None or str(status) in text else f"HTTP {status}: {text}."
    limited = status is None or status == 429 or status >= 500
    now = time.time() if now is None else now
    if limited and (until := reset_time(message, headers or {}, now)):
        return ProviderUnavailable(text, until=until)
    if advice := _advice(status, message, sign_in):
        return CouldNotRun(f"{text} {advice}", permanent=True)
    if status in (None, 429) and _USAGE_LIMIT.search(message):
        return ProviderUnavailable(text, until=now + _UNSTATED_LIMIT)
    if status is None:
        outage = not message or bool(_UNREACHABLE.search(message))
    else:
        outage = limited or status == 408
    return ProviderUnavailable(text) if outage else CouldNotRun(text)


def _advice(status: int | None, message: str, sign_in: str) -> str | None:
    """Return what the user must do about a permanent failure, or None for a temporary one."""
    if status is not None and status >= 500:
        return None
    if status == 402 or _NO_CREDIT.search(message):
        return "Add credit to the account, or raise its spending limit."
    if status == 429:
        return None
    if status in (401, 403) or _NO_LOGIN.search(message):
        return sign_in
    if status == 404 or _NO_MODEL.search(message):
        return "Check the agent's `model` and `base_url`."
    return None


def unfinished(finished: Finished, started: bool, sign_in: str) -> CouldNotRun | None:
    """Return the error for a run with no final event, or None if only the exit code is known."""
    if finished.ok:
        return CouldNotRun("it ended without a final answer.")
    if started:
        return None
    # The model has not answered yet, so all the output is the program's own.
    errors = _COLOUR.sub("", finished.output[-20_000:])
    if flag := _BAD_FLAG.search(errors):
        return bad_arguments(flag[0])
    for line in reversed(errors.splitlines()):
        if _advice(None, line, sign_in):
            return http_failure(None, line, sign_in=sign_in)
    return None


def bad_arguments(text: str) -> CouldNotRun:
    return CouldNotRun(
        f"{shorten(text, 300).rstrip('.')}. Check the agent's `args` and the program's settings,"
        " or update the program.",
        permanent=True,
    )
