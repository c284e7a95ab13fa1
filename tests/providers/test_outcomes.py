"""How a run ends, what it used, and how it goes on: the same for every program."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from coordinator.domain.spending import NOTHING
from coordinator.domain.transcript import ModelText, Notice, ToolCall, ToolResult
from coordinator.runners.providers.failures import ProviderUnavailable
from tests.providers.rig import LIVE_OR_REPLAYED, live, on, replayed
from tests.support.model import Status, read, shell
from tests.support.model_replies import CACHED, INPUT, OUTPUT

QUOTED = "API Error: 429 rate limit. You've hit your usage limit. Try again in 2 hours. 401"
# opencode would otherwise back off for a minute.
SOON = {"retry-after-ms": 0}


def replies(usage):
    count = usage.input_tokens // INPUT
    assert (usage.output_tokens, usage.cached_tokens) == (count * OUTPUT, count * CACHED)
    return count


@pytest.fixture(autouse=True)
def no_router(rig):
    """gemini asks a second model which one to use, unless it is told."""
    if rig.provider == "gemini":
        rig.entry["model"] = "scripted"


@LIVE_OR_REPLAYED
def test_a_good_run_may_quote_a_limit(rig):
    answer = rig.run(shell(f'echo "{QUOTED}"'), QUOTED)
    assert (answer.failure, answer.text) == (None, QUOTED)
    call, result, said = (step for step in answer.steps if not isinstance(step, Notice))
    assert isinstance(call, ToolCall) and "echo" in call.arguments["command"]
    assert isinstance(result, ToolResult) and QUOTED in result.output and not result.failed
    assert said == ModelText(QUOTED)
    assert replies(rig.usage) == 2
    assert rig.usage.cost_usd > 0 if rig.provider == "claude" else rig.usage.cost_usd is None


@pytest.mark.slow
@LIVE_OR_REPLAYED
def test_a_resumed_run_counts_only_itself(rig):
    rig.run(shell("true"), "First.")
    first, session = rig.usage, rig.session
    answer = rig.run("Second.", session=session)
    assert (answer.failure, answer.text, rig.session["id"]) == (None, "Second.", session["id"])
    assert replies(rig.usage) == 1
    assert rig.usage.cost_usd == (first.cost_usd and pytest.approx(first.cost_usd / 2))


@pytest.mark.slow
@LIVE_OR_REPLAYED
def test_a_lost_conversation_starts_afresh(rig):
    gone = "ses_gone" if rig.provider == "opencode" else "00000000-0000-4000-8000-000000000000"
    session = {"provider": rig.provider, "id": gone, "cost_usd": 0.001, "tokens": [9, 9, 9]}
    answer = rig.run("Done.", session=session)
    assert (answer.failure, answer.text, replies(rig.usage)) == (None, "Done.", 1)
    assert rig.session["id"] != gone and "cannot be resumed" in rig.log.text()


@LIVE_OR_REPLAYED
def test_a_judge_answers_and_keeps_no_session(rig):
    answer = rig.run(read("notes.txt"), "Teal.", read_only=True)
    assert (answer.failure, answer.text, rig.session) == (None, "Teal.", None)
    assert [step.failed for step in answer.steps if isinstance(step, ToolResult)] == [False]


@LIVE_OR_REPLAYED
def test_one_server_error_is_survived(rig):
    answer = rig.run(shell("true"), Status(500, headers=SOON), "Done.")
    assert (answer.failure, answer.text) == (None, "Done.")


@LIVE_OR_REPLAYED
def test_a_429_is_retried(rig):
    answer = rig.run(Status(429, headers=SOON))
    assert (answer.failure.permanent, answer.failure.until, answer.text) == (False, None, "")
    assert "429" in str(answer.failure) and rig.usage == NOTHING


@pytest.mark.slow
@LIVE_OR_REPLAYED
def test_an_outage_is_retried(rig):
    failure = rig.run(shell("true"), Status(503, headers=SOON)).failure
    assert (failure.permanent, failure.until) == (False, None)
    assert isinstance(failure, ProviderUnavailable)
    assert rig.usage.input_tokens == INPUT


@pytest.mark.sample
@LIVE_OR_REPLAYED
def test_a_401_is_permanent(rig):
    failure = rig.run(401).failure
    assert failure.permanent and "401" in str(failure) and "api_key_env" in str(failure)


@pytest.mark.slow
@LIVE_OR_REPLAYED
def test_an_unknown_model_is_permanent(rig):
    failure = rig.run(Status(404, "The model `x` does not exist", SOON)).failure
    assert failure.permanent and "`model`" in str(failure)


@on(*live("claude", "codex"), *replayed("opencode"))
def test_no_credit_is_permanent(rig):
    refusal = Status(429, "Over quota", SOON, {"type": "insufficient_quota"})
    if rig.provider == "claude":
        refusal = Status(400, "Your credit balance is too low to access the Anthropic API.")
    failure = rig.run(refusal).failure
    assert failure.permanent and "Add credit" in str(failure)


@LIVE_OR_REPLAYED
def test_an_unknown_flag_is_permanent(rig):
    rig.entry["args"] = ["--no-such-flag"]
    failure = rig.run("Done.").failure
    assert failure.permanent and "`args`" in str(failure)


@LIVE_OR_REPLAYED
def test_no_login_is_permanent(rig):
    del rig.entry["api_key_env"], rig.entry["base_url"]
    if rig.provider == "opencode":
        rig.entry["model"] = "anthropic/claude-sonnet-4-5"
    failure = rig.run("Done.").failure
    assert failure.permanent and "Sign in" in str(failure)


@LIVE_OR_REPLAYED
def test_a_usage_limit_says_when_it_ends(rig):
    ends = int(time.time()) + 7200
    unified = {"status": "rejected", "reset": ends, "representative-claim": "five_hour"}
    delay = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "7200s"}
    if rig.provider == "claude":
        # Only a subscription has such a limit.
        del rig.entry["api_key_env"]
        rig.env["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy-token"
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in unified.items()}
    steps = {
        "claude": [Status(429, headers=headers)],
        "codex": [Status(429, error={"type": "usage_limit_reached", "resets_at": ends})],
        "gemini": [Status(429, error={"status": "RESOURCE_EXHAUSTED", "details": [delay]})],
        # It sits out every Retry-After but that of its last try.
        "opencode": [*[Status(429, headers=SOON)] * 5, Status(429, headers={"Retry-After": 7200})],
    }
    failure = rig.run(*steps[rig.provider]).failure
    assert not failure.permanent and ends <= failure.until <= ends + 120
    assert isinstance(failure, ProviderUnavailable)


@pytest.mark.slow
@on(*live("codex"))
def test_a_usage_limit_with_no_end_is_still_a_limit(rig):
    failure = rig.run(Status(429, error={"type": "usage_limit_reached"})).failure
    assert isinstance(failure, ProviderUnavailable) and failure.until > time.time()


@on(*replayed("gemini"))
def test_a_daily_quota_is_a_limit(rig):
    violation = {"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}
    details = [{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]}]
    failure = rig.run(
        Status(429, error={"status": "RESOURCE_EXHAUSTED", "details": details})
    ).failure
    assert isinstance(failure, ProviderUnavailable) and not failure.permanent
    ends = datetime.fromtimestamp(failure.until, ZoneInfo("America/Los_Angeles"))
    assert (ends.hour, ends.minute) == (0, 1)
