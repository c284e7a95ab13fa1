"""A usage limit or an outage moves an agent to its fallback, and a limit pauses it for all."""

import json
import time

import pytest

from coordinator.config.alternatives import all_of, in_order
from coordinator.config.settings import load_settings
from coordinator.domain.errors import UsageError
from coordinator.runners.model import connection, loop
from tests.agents.test_programs import opinion
from tests.support.model import Status, answer, scripted_model, shell
from tests.support.programs import scripted_agent
from tests.support.project import BAD, DOC, SPRINT, sprint_file, work
from tests.support.toolchains import need
from tests.support.world import script

HOUR = 3600
LIMIT = Status(429, "Usage limit reached. Try again in 2 hours.")
OUTAGE = Status(503, "Overloaded")
RULINGS = [{"number": n, "met": True, "reason": "It is so."} for n in (1, 2)]


@pytest.fixture(autouse=True)
def no_client_retries(monkeypatch):
    monkeypatch.setattr(loop, "connect", lambda agent, _: connection.connect(agent, 0))


@pytest.fixture
def other():
    with scripted_model() as server:
        server.agent = {"model": "other", "base_url": f"{server.url}/v1"}
        server.steps = ["Done."]
        yield server


def writing(world, *rounds):
    return shell(world.replaying(*rounds)["invoke"]["command"])


def submit_more(world, project, *sprint_ids):
    for name in sprint_ids:
        files = {SPRINT: sprint_file(False, sprint_id=name), DOC: "# More\n"}
        project.commit({path.replace("M-1", name): text for path, text in files.items()})
        assert world.submit(name).status < 300


def events(world, name, sprint_id="M-1"):
    found = world.get(f"/api/sprints/{sprint_id}/history")["events"]
    return [event for event in found if event["event"] == name]


@pytest.mark.sample
@pytest.mark.parametrize(("failure", "cause"), [(LIMIT, "a usage limit"), (OUTAGE, "an outage")])
def test_the_fallback_goes_on_with_the_work_at_once(world, project, model, other, failure, cause):
    model.steps = [writing(world, work()), failure]
    fallback = [{**other.agent, "prices": {"input": 1000, "output": 1000}}]
    world.manage(project, {**model.agent, "fallback": fallback}, max_attempts=1, retry_delay="1h")
    world.submit()
    world.work(1)
    sprint, (run,) = world.sprint(), world.runs()
    assert (sprint["state"], run["attempt"], run["spend"]["runs"]) == ("evaluating", 1, 2)
    assert project.show(sprint["commit"], "calc.py").endswith("2 * x")
    assert sprint["spend"]["known_cost_usd"] > 0
    (event,) = events(world, "fallback")
    assert event["model"] == "other" and cause in event["detail"] and event["detail"] in run["log"]
    assert (
        "sprint-executor runs on model (model other" in world.cli("coordinator", "show", "M-1").out
    )


@pytest.mark.slow
@pytest.mark.parametrize("_database", ["default", pytest.param("pg", marks=pytest.mark.postgres)])
def test_a_limit_is_found_out_once_and_lasts_over_a_restart(world, project, model, _database):
    model.steps = [LIMIT, writing(world, work()), "Done."]
    set_ups = world.folder / "set-ups"
    project.commit({".ailang/evaluation.yaml": f"checks: {{setup: 'echo >> {set_ups}'}}\n"})
    world.manage(project, model.agent, max_attempts=1, retention="1s")
    world.submit()
    world.work()
    world.close()
    world.tick(60)
    world._upkeep.retention()
    submit_more(world, project, "M-2", "M-3")
    world.work()
    assert (len(model.requests), set_ups.read_text()) == (1, "\n")
    assert "is paused until" in world.sprint("M-3")["waiting_for"]
    assert "Paused:" in world.cli("coordinator", "status").out
    world.tick(2 * HOUR)
    assert world.get("/status")["paused"] == []
    world.work(1)
    assert (len(model.requests), world.standing()) == (3, ("evaluating", 1))


@pytest.mark.slow
@pytest.mark.parametrize("failure", [LIMIT, OUTAGE])
def test_other_sprints_go_straight_to_the_fallback_for_a_time(
    world, project, model, other, failure
):
    model.steps, other.steps = [failure, "BLOCKED: enough"], ["BLOCKED: enough"]
    world.manage(project, {**model.agent, "fallback": [other.agent]})
    world.submit()
    submit_more(world, project, "M-2")
    world.work()
    assert (len(model.requests), len(other.requests)) == (1, 2)
    world.tick(3 * HOUR)
    world.decide("retry")
    world.work()
    assert (len(model.requests), len(other.requests)) == (2, 2)


def test_resume_ends_the_pause_and_the_wait(world, project, model):
    model.steps = [LIMIT, writing(world, work()), "Done."]
    world.manage(project, model.agent)
    world.submit()
    world.work()
    assert world.post("/api/providers/resume", world.token("sprint-executor")).status == 403
    assert world.post("/api/providers/resume")["count"] == 1
    world.work(1)
    assert world.standing() == ("evaluating", 1)


def test_when_all_are_limited_the_first_reset_is_waited_for(world, project, model, other):
    model.steps, other.steps = [LIMIT], [Status(429, "Try again in 1 hour.")]
    other.steps += [writing(world, work()), "Done."]
    world.manage(project, {**model.agent, "fallback": [other.agent]}, max_attempts=1)
    world.submit()
    world.work()
    assert world.sprint()["waiting_on"] == "time"
    world.tick(HOUR + 1)
    world.work(1)
    assert (len(model.requests), world.standing()) == (1, ("evaluating", 1))


def test_when_all_are_down_each_attempt_tries_each_once(world, project, model, other):
    model.steps = other.steps = [OUTAGE]
    world.manage(project, {**model.agent, "fallback": [other.agent]}, max_attempts=2)
    world.submit()
    world.work()
    assert "after 2 attempts" in world.sprint()["reason"]
    assert (len(model.requests), len(other.requests)) == (2, 2)


def test_a_broken_fallback_does_not_end_the_night(world, project, model, other):
    model.steps, other.steps = [LIMIT], [401]
    missing = {"provider": "codex", "program": str(world.folder / "absent")}
    world.manage(project, {**model.agent, "fallback": [missing, other.agent]}, max_attempts=1)
    world.submit()
    world.work()
    waiting = world.sprint()["waiting_for"]
    assert "no attempt spent" in waiting
    assert "fallback 1 cannot be used" in waiting and "fallback 2 cannot be used" in waiting


def test_a_refused_key_is_no_cause_for_a_fallback(world, project, model, other):
    model.steps = [401]
    world.manage(project, {**model.agent, "fallback": [other.agent]})
    world.submit()
    world.work()
    assert (world.standing(), other.requests) == (("needs_human_review", 1), [])


def test_a_fallback_does_not_start_on_a_used_up_budget(world, project, model, other):
    model.steps = [shell("true"), LIMIT]
    executor = {**model.agent, "fallback": [other.agent]}
    world.manage(project, executor, budget={"sprint_tokens": 1})
    world.submit()
    world.work()
    assert "`sprint_tokens` is used up" in world.sprint()["reason"] and other.requests == []


@pytest.mark.slow
def test_only_the_last_round_has_the_stronger_model(world, project, model):
    model.steps = [writing(world, work(BAD), work()), "Done."] * 2
    world.manage(project, {**model.agent, "last_round": {"model": "strong"}}, max_rounds=2)
    world.submit()
    world.work()
    assert [request["model"] for request in model.requests] == ["local"] * 2 + ["strong"] * 2
    assert world.standing() == ("awaiting_approval", 2)
    assert [(e["round"], e["model"]) for e in events(world, "last_round")] == [(2, "strong")]


@pytest.mark.slow
def test_the_judge_falls_back(world, project, model, other):
    model.steps, other.steps = [LIMIT], [answer(criteria=RULINGS)]
    world.manage(project, world.replaying(work()), {**model.agent, "fallback": [other.agent]})
    world.submit()
    world.work()
    assert world.sprint()["scores"] == [100]
    assert "sprint-evaluator runs on" in events(world, "fallback")[0]["detail"]


@pytest.mark.slow
def test_an_evaluator_agent_falls_back(world, project, model, other):
    model.steps, other.steps = [OUTAGE], ["EVALUATION_RESULT: pass\nEVALUATION_SCORE: 88"]
    evaluator = {"invoke": {"type": "prompt", "template": "Grade it."}, "fallback": [other.agent]}
    world.manage(project, world.replaying(work()), {**model.agent, **evaluator})
    world.submit()
    world.work()
    assert world.sprint()["scores"] == [88]


@pytest.mark.slow
@pytest.mark.only_loopback
def test_the_real_claude_takes_over_from_the_real_codex(world, project, model, other, monkeypatch):
    need("bwrap")
    limit = {"type": "usage_limit_reached", "resets_at": int(time.time()) + 2 * HOUR}
    model.steps = [Status(429, "The usage limit has been reached", error=limit)]
    other.steps = [writing(world, work()), "Done.", opinion()]
    fallback = [scripted_agent("claude", other, monkeypatch)]
    agent = {**scripted_agent("codex", model, monkeypatch), "fallback": fallback}
    # The judge has another model, so it meets the limit itself.
    world.manage(project, agent, {**agent, "model": "judge"}, sandbox="required", max_attempts=1)
    world.submit()
    world.work()
    assert world.sprint()["scores"] == [99], world.runs()
    assert [event["provider"] for event in events(world, "fallback")] == ["claude", "claude"]


@pytest.mark.slow
@pytest.mark.only_loopback
def test_the_real_codex_takes_over_from_a_claude_subscription(
    world, project, model, other, monkeypatch
):
    need("bwrap")
    unified = {"status": "rejected", "reset": int(time.time()) + 2 * HOUR}
    unified["representative-claim"] = "five_hour"
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in unified.items()}
    model.steps, other.steps = [Status(429, headers=headers)], [writing(world, work()), "Done."]
    agent = scripted_agent("claude", model, monkeypatch)
    del agent["api_key_env"]
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "dummy-token")
    fallback = [scripted_agent("codex", other, monkeypatch)]
    world.manage(project, {**agent, "fallback": fallback}, sandbox="required", max_attempts=1)
    world.submit()
    world.work()
    assert world.standing() == ("awaiting_approval", 1), world.runs()
    (pause,) = world.get("/status")["paused"]
    assert pause["provider"].startswith("claude") and pause["cause"] == "limit"


@pytest.mark.slow
def test_doctor_tries_each_entry(world, project, model, other):
    model.steps, other.steps = ["ok"], [401]
    world.manage(project, {**model.agent, "fallback": [other.agent], "last_round": {"model": "x"}})
    done = world.cli("coordinator", "doctor")
    assert done.code != 0 and "sprint-executor, fallback 1: " in done.out
    assert [request["model"] for request in model.requests] == ["local", "x"]


def executor_with(tmp_path, **keys):
    file = tmp_path / "config.yaml"
    file.write_text(json.dumps([{"id": "sprint-executor", "workspace": ".", **keys}]))
    return load_settings(file).agents[0]


def test_what_an_entry_takes_from_its_agent(tmp_path):
    own = {"model": "m", "program": "p", "args": ["-a"], "base_url": "u", "api_key_env": "KEY"}
    entries = [{"provider": "codex"}, {"model": "n"}, {"base_url": "v"}, {"program": "bin/q"}]
    agent = executor_with(
        tmp_path, provider="claude", **own, env=["KEY", "CI"], readable=["r"], fallback=entries
    )
    _, codex, model, server, program = (each.agent for each in all_of(agent))
    assert not any(getattr(codex, key) for key in own)
    assert (codex.env, codex.readable) == (["CI"], [str(tmp_path / "r")])
    assert {key: getattr(model, key) for key in own} == own | {"model": "n"}
    assert (server.api_key_env, server.model) == (None, "m")
    assert program.program == str(tmp_path / "bin/q")
    assert len({each.account for each in in_order(agent)}) == 5


FORGE = {"type": "github", "repo": "a/b", "approvers": ["me"]}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"fallback": [{"provider": "codx"}]}, "fallback 1: unknown provider 'codx'"),
        ({"fallback": [{"provider": "model"}]}, "needs `model`"),
        ({"fallback": [{}]}, "give it a `provider` or a `model`"),
        ({"last_round": {"modle": "x"}}, "Did you mean 'model'"),
        ({**script("true"), "last_round": {"model": "x"}}, "not as a script"),
        ({"forge": FORGE, "fallback": [{"env": ["GITHUB_TOKEN"]}]}, "passes on GITHUB_TOKEN"),
    ],
)
def test_a_wrong_entry_is_refused(tmp_path, keys, message):
    with pytest.raises(UsageError, match=message):
        executor_with(tmp_path, provider="claude", **keys)
