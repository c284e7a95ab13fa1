"""A program that reports its result and stays is ended, and the result counts."""

import json
import shlex

import pytest

from coordinator.runners.providers import claude, codex, gemini, opencode
from tests.providers.recordings import stand_in
from tests.providers.rig import live, on
from tests.support.daemon import is_running, pid_in
from tests.support.project import work

TOKENS = {"input": 1, "output": 1, "reasoning": 0, "cache": {"write": 0, "read": 0}}
RESULT = {
    "claude": {"type": "result", "is_error": False, "result": "Done.", "total_cost_usd": 0},
    "codex": {
        "type": "turn.completed",
        "usage": {"input_tokens": 1, "output_tokens": 1, "cached_input_tokens": 0},
    },
    "gemini": {
        "type": "result",
        "status": "success",
        "stats": {"input_tokens": 0, "total_tokens": 0},
    },
    "opencode": {
        "type": "step_finish",
        "sessionID": "one",
        "part": {"reason": "stop", "tokens": TOKENS, "cost": 0},
    },
}


@pytest.mark.sample
@pytest.mark.parametrize("provider", RESULT)
def test_it_is_ended_and_its_work_is_judged(world, project, monkeypatch, provider):
    for module in (claude, codex, gemini):
        monkeypatch.setattr(module, "EXIT_GRACE", 0)
    monkeypatch.setattr(opencode, "_EXIT_GRACE", 0)
    body = (
        f'[ "$1" != --version ] || exit 0; {world.replaying(work())["invoke"]["command"]}\n'
        f'echo $$ >"$here/pid"; echo {shlex.quote(json.dumps(RESULT[provider]))}\n'
        "exec tail -f /dev/null"
    )
    program = stand_in(world.folder / "play", body)
    executor = {"provider": provider, "program": program, "args": ["-s", "read-only"]}
    world.manage(project, {**executor, "timeout": "60s"}, max_attempts=1)
    world.submit()
    world.work()
    assert world.standing() == ("awaiting_approval", 1)
    assert "did not exit, so it was ended" in world.runs()[0]["log"]
    assert not is_running(pid_in(world.folder / "play/pid"))


@pytest.mark.slow
@on(*live("claude"))
def test_the_real_claude_is_ended_when_it_leaves_a_command_running(rig, monkeypatch):
    monkeypatch.setattr(claude, "EXIT_GRACE", 0)
    answer = rig.run(("Bash", {"command": "tail -f /dev/null", "run_in_background": True}), "Done.")
    assert (answer.failure, answer.text) == (None, "Done.")
    assert "did not exit, so it was ended" in rig.log.text()


def started(kind):
    return {"type": "system", "subtype": "task_started", "task_id": "t", "task_type": kind}


ENDED = {"type": "system", "subtype": "task_notification", "task_id": "t"}
REPLY = {"type": "assistant", "message": {"id": "m", "content": []}}


@pytest.mark.parametrize(
    ("events", "must_exit"),
    [
        ([started("local_bash"), RESULT["claude"]], True),
        ([started("local_agent"), RESULT["claude"]], False),
        ([started("local_agent"), RESULT["claude"], ENDED, RESULT["claude"]], True),
        ([RESULT["claude"], REPLY], False),
    ],
)
def test_claude_is_left_alone_while_it_still_works(events, must_exit):
    stream = claude._ClaudeStream(0)
    for event in events:
        list(stream.feed(event))
    assert (stream.exit_grace is not None) == must_exit
