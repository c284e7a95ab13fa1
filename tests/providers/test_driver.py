"""What a real program does only when it is broken, played by a stand-in."""

from pathlib import Path

import pytest

from coordinator.domain.errors import CouldNotRun
from coordinator.domain.spending import Usage
from coordinator.domain.transcript import Notice
from tests.providers.recordings import player, stand_in
from tests.providers.rig import Rig, put
from tests.support.model import scripted_model
from tests.support.programs import KEY, KEY_VARIABLE

OPENING = {
    "claude": {"type": "system", "subtype": "init", "session_id": "one"},
    "codex": {"type": "thread.started", "thread_id": "one"},
    "gemini": {"type": "init", "session_id": "one"},
    "opencode": {"type": "step_start", "sessionID": "one"},
}
ERROR = {
    "claude": {"type": "result", "is_error": True, "total_cost_usd": 0, "errors": ["broke"]},
    "codex": {"type": "turn.failed", "error": {"message": "broke"}},
    "gemini": {"type": "result", "status": "error", "error": {"message": "broke"}},
    "opencode": {"type": "error", "error": {"name": "E", "data": {"message": "broke"}}},
}
EACH = pytest.mark.parametrize("provider", OPENING)


@pytest.fixture
def playing(tmp_path, monkeypatch):
    with scripted_model() as model:

        def make(provider, *launches):
            rig = Rig(provider, model, tmp_path, monkeypatch, player(tmp_path / "play", launches))
            if provider == "codex":
                # With the choice made, no launch is spent on trying its sandbox.
                rig.entry["args"] = ["-s", "read-only"]
            return rig

        yield make


def arguments(rig, launch=0):
    return (rig.tmp / f"play/{launch}.arguments").read_text().splitlines()


@EACH
def test_exit_0_with_an_error_event_is_a_failure(playing, provider):
    rig = playing(provider, {"stdout": [OPENING[provider], ERROR[provider]], "exit": 0})
    failure = rig.run().failure
    assert "broke" in str(failure) and not failure.permanent


@EACH
@pytest.mark.parametrize("code", [0, 139])
def test_a_run_with_no_last_event_is_retried_whatever_it_printed(playing, provider, code):
    launch = {"stdout": [OPENING[provider]], "stderr": ["unknown option: Not logged in"]}
    rig = playing(provider, {**launch, "exit": code})
    failure = rig.run(session={"provider": provider, "id": "one"}).failure
    assert (failure.permanent, failure.until, rig.usage) == (False, None, Usage())
    assert rig.session["id"] == "one" and not (rig.tmp / "play/1.arguments").exists()


@EACH
def test_lines_of_another_shape_do_not_end_the_run(playing, provider):
    odd = ["a warning", "[1]", '{"type": "result"}', '{"type": "error", "error": 1}', "{"]
    rig = playing(provider, {"stdout": [OPENING[provider], *odd, ERROR[provider]], "exit": 1})
    answer = rig.run()
    assert Notice("a warning") in answer.steps and "broke" in str(answer.failure)


@pytest.mark.parametrize(
    "briefed",
    [
        {"session": {"provider": "codex", "id": "one"}},
        {"session": {"provider": "claude", "id": "one"}, "read_only": True},
    ],
)
def test_neither_a_judge_nor_another_program_resumes(playing, briefed):
    rig = playing("claude", {"exit": 0})
    rig.run(**briefed)
    assert "--resume" not in arguments(rig)


def test_a_program_gets_its_own_variables_and_its_key_is_masked(playing, monkeypatch):
    rig = playing("claude", {"exit": 1})
    for name in ("ANTHROPIC_AUTH_TOKEN", "AWS_REGION", "CODEX_API_KEY", "GITHUB_TOKEN"):
        monkeypatch.setenv(name, "set")
    monkeypatch.setenv("PLAIN_NAME", "a-dummy-value")
    rig.entry["api_key_env"] = "PLAIN_NAME"
    stand_in(rig.tmp / "play", 'env >"$here/env"; echo "bad: $ANTHROPIC_API_KEY" >&2')
    failure = rig.run().failure
    given = dict(line.split("=", 1) for line in (rig.tmp / "play/env").read_text().splitlines())
    assert given["ANTHROPIC_API_KEY"] == "a-dummy-value" and given["ANTHROPIC_AUTH_TOKEN"] == ""
    assert [name for name, value in given.items() if value in ("set", KEY)] == ["AWS_REGION"]
    assert "bad: [masked]" in str(failure) and "a-dummy-value" not in rig.log.text()


def test_a_missing_key_or_program_is_permanent(playing, monkeypatch):
    rig = playing("claude")
    monkeypatch.delenv(KEY_VARIABLE)
    with pytest.raises(CouldNotRun, match=KEY_VARIABLE) as no_key:
        rig.run()
    Path(rig.entry["program"]).unlink()
    with pytest.raises(CouldNotRun, match="not found") as no_program:
        rig.run()
    assert no_key.value.permanent and no_program.value.permanent


def test_where_codex_has_no_sandbox_it_still_works_but_does_not_judge(playing):
    rig = playing("codex", {"exit": 1}, {"exit": 0}, {"exit": 1})
    rig.entry["args"] = []
    rig.run()
    assert 'sandbox_mode="danger-full-access"' in arguments(rig, 1)
    with pytest.raises(CouldNotRun, match="cannot be kept from writing"):
        rig.run(read_only=True)


def test_a_judges_copy_renames_in_any_case_and_overwrites_nothing(playing):
    rig = playing("gemini", {"exit": 0})
    for name in ("gemini.md", "gemini.md.inert", ".gemini/GEMINI.md"):
        put(rig.folder / "a" / name, name)
    stand_in(rig.tmp / "play", 'grep -r . a | sort >"$here/seen"')
    rig.run(read_only=True)
    assert set((rig.tmp / "play/seen").read_text().splitlines()) == {
        "a/.gemini.inert/GEMINI.md.inert:.gemini/GEMINI.md",
        "a/gemini.md.inert.inert:gemini.md",
        "a/gemini.md.inert:gemini.md.inert",
    }


@pytest.mark.parametrize(("costs", "total"), [((0.25, 0.5), 0.75), ((0, 0.5), None)])
def test_opencode_has_a_cost_only_if_every_step_has(playing, costs, total):
    tokens = {"input": 1, "output": 2, "reasoning": 4, "cache": {"write": 8, "read": 16}}
    parts = [{"reason": "stop", "tokens": tokens, "cost": cost} for cost in costs]
    events = [{"type": "step_finish", "sessionID": "one", "part": part} for part in parts]
    rig = playing("opencode", {"stdout": events, "exit": 0})
    assert rig.run().failure is None and rig.usage == Usage(50, 12, 32, total)


def test_an_older_claude_has_its_earlier_cost_taken_off(playing):
    reply = {"id": "m", "content": [], "usage": {"input_tokens": 5, "output_tokens": 2}}
    result = {"type": "result", "is_error": False, "result": "Done.", "total_cost_usd": 1.5}
    events = [OPENING["claude"], *[{"type": "assistant", "message": reply}] * 2, result]
    rig = playing("claude", {"stdout": events, "exit": 0})
    rig.run(session={"provider": "claude", "id": "one", "cost_usd": 1.0})
    assert (rig.usage, rig.session["cost_usd"]) == (Usage(5, 2, 0, 0.5), 1.5)
