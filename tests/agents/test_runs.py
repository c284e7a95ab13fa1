"""How runs are classed, counted and limited. The built-in agent stands for any provider."""

import json
import threading

import pytest

from coordinator.domain.machine import MOST_WAITS
from coordinator.jobs.upkeep import Upkeep
from tests.support.daemon import eventually
from tests.support.model import Status, answer
from tests.support.project import BAD, BRANCH, GOOD, SPRINT, Project, sprint_file, work
from tests.support.world import EXECUTOR, script

# Each scripted reply reads 1000 tokens, 400 of them cached, and writes 50.
PRICES = {"input": 1000, "cached": 250, "output": 6000}
NO_RETRY = {"x-should-retry": "false"}


def writes(files):
    return [("write_file", {"path": path, "content": text}) for path, text in files.items()]


@pytest.mark.sample
@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_the_built_in_agent_takes_a_sprint_through_a_fail_and_a_pass(world, project, model, api):
    agent = {**model.agent, "model": f"{api}:scripted", "base_url": model.url}
    model.steps = [
        *writes(work(BAD)),
        "First try.",
        ("search", {"text": "3 * x"}),
        ("edit_file", {"path": "calc.py", "old": "3 * x", "new": "2 * x"}),
        ("shell", {"command": "make test"}),
        "Fixed. The logs said: 429 rate limit, try again in 5 hours.",
    ]
    world.manage(project, {**agent, "session_continuity": True}, sandbox="auto")
    world.submit()
    world.work()
    assert world.standing() == ("awaiting_approval", 2)
    assert project.show(BRANCH, "calc.py") == GOOD.strip()
    last = json.dumps(model.requests[-1])
    assert all(part in last for part in ("calc.py:6:", "Ran 2 tests", "Exit code 0"))
    own = [m for m in model.requests[-1]["messages"] if m["role"] == "assistant"]
    assert "First try." in json.dumps(own)
    assert '> shell {"command": "make test"}' in world.runs()[2]["log"]
    world.decide("approve")
    world.tick()
    assert list(world.state.memories.iterdir()) == []


def test_without_continuity_each_round_starts_afresh(world, project, model):
    model.steps = [*writes(work(BAD)), "First try.", "BLOCKED: no idea"]
    world.manage(project, model.agent)
    world.submit()
    world.work()
    (asked,) = [m for m in model.requests[-1]["messages"] if m["role"] != "system"]
    assert asked["role"] == "user" and "> First try." in json.dumps(asked)
    assert [run["outcome"] for run in world.runs()] == ["done", "done", "blocked"]


def test_its_file_tools_stay_in_the_clone(world, project, model, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("not for agents")
    model.steps = [
        ("shell", {"command": f"ln -s {secret} link; mkfifo pipe"}),
        *(("read_file", {"path": path}) for path in (str(secret), "link", "pipe", "a\0b", "none")),
        ("write_file", {"path": "link", "content": "x"}),
        ("write_file", {"path": "../out", "content": "x"}),
        ("edit_file", {"path": "calc.py", "old": "a", "new": "b"}),
        ("search", {"text": "not for"}),
        "BLOCKED: seen",
    ]
    world.manage(project, model.agent)
    world.submit()
    world.work()
    assert world.runs()[0]["log"].count("! Error: ") == 8
    assert "not for agents" == secret.read_text() not in json.dumps(model.requests)


@pytest.mark.slow
def test_a_stated_reset_is_waited_for_and_spends_no_attempt(world, project, model):
    limit = Status(429, headers={"retry-after": "7200", **NO_RETRY})
    model.steps = [limit, *writes(work()), "Done."]
    world.manage(project, model.agent, max_attempts=1)
    world.submit()
    world.work()
    assert "no attempt spent" in world.sprint()["waiting_for"]
    world.close()
    world.tick(7000)
    world.work()
    assert (world.sprint()["attempt"], len(model.requests)) == (1, 1)
    world.tick(400)
    world.work()
    assert world.standing() == ("awaiting_approval", 1)


@pytest.mark.slow
def test_a_limit_that_never_lifts_ends_in_an_escalation(world, project, model):
    model.steps = [Status(429, headers={"retry-after": "120", **NO_RETRY})]
    world.manage(project, model.agent, max_attempts=2)
    world.submit()
    world.tick(86400)
    world.work()
    assert world.standing() == ("needs_human_review", 1) and len(model.requests) == MOST_WAITS + 2


@pytest.mark.slow
@pytest.mark.parametrize(("status", "runs"), [(429, 3), (503, 3), (401, 1)])
def test_a_judge_that_dies_gives_no_pass_and_no_feedback(world, project, model, status, runs):
    model.steps = [status]
    world.manage(project, world.replaying(work()), model.agent)
    world.submit()
    world.work()
    assert (world.sprint()["state"], world.sprint()["rounds"]) == ("needs_human_review", [])
    assert len(model.requests) == runs and len(world.inbox(EXECUTOR)) == 1


def test_a_missing_program_goes_to_a_person_at_once(world, project):
    world.manage(project, {"provider": "claude", "program": str(world.folder / "no/claude")})
    assert world.cli("coordinator", "doctor").code == 1
    world.submit()
    world.work()
    assert "was not found" in world.sprint()["reason"] and len(world.runs()) == 1


@pytest.mark.slow
def test_a_silent_run_is_not_idle_and_a_machine_that_slept_spends_no_attempt(world, project):
    started, woken = world.folder / "started", world.folder / "woken"
    first = f"touch {started}; until [ -e {woken} ]; do sleep 0.05; done; exit 1"
    executor = world.replaying(work(), then=f"[ -e {woken} ] || {{ {first}; }}")
    world.manage(project, {**executor, "idle_timeout": "1ms", "timeout": "1m"}, max_attempts=1)
    world.submit()
    worker = threading.Thread(target=world.work)
    worker.start()
    eventually(started.exists)
    world.tick(8 * 3600)
    woken.touch()
    worker.join()
    assert world.standing() == ("awaiting_approval", 1)
    assert "The machine slept" in world.runs()[0]["outcome"]


def test_an_external_agent_is_not_late_because_we_slept(world):
    world.submit()
    world.claim(EXECUTOR)
    upkeep = Upkeep(world.ctx)
    world.skip(8 * 3600)
    upkeep.deadlines()
    assert world.sprint()["attempt"] == 1
    world.tick(3601)
    assert world.sprint()["attempt"] == 2


@pytest.mark.slow
def test_cost_is_kept_for_each_run_sprint_and_day(world, project, model):
    rulings = [{"number": n, "met": n == 1, "reason": "So."} for n in (1, 2)]
    model.steps = [*writes(work()), "Done.", answer(criteria=rulings)]
    priced = {**model.agent, "prices": PRICES}
    world.manage(project, priced, priced)
    world.submit()
    world.work()
    world.close()
    assert [run["spend"]["cost_usd"] for run in world.runs()] == [4.0, 1.0]
    sprint = world.sprint()
    assert (sprint["cost_usd"], sprint["spend"]["input_tokens"]) == (5.0, 5000)
    assert "$5.00; 5,000 tokens in, 250 out" in world.cli("coordinator", "show", "M-1").out
    world.tick(86400)
    assert [day["cost_usd"] for day in world.get("/api/spend", days=2)["days"]] == [0, 5.0]


@pytest.mark.parametrize("scripted", [True, False])
def test_an_unknown_cost_is_never_zero(world, project, model, scripted):
    model.steps = ["BLOCKED: seen"]
    world.manage(project, script("echo BLOCKED: seen") if scripted else model.agent)
    world.submit()
    world.work()
    assert world.sprint()["cost_usd"] is world.get("/status")["spend_today"]["cost_usd"] is None
    shown = world.cli("coordinator", "show", "M-1").out + world.cli("coordinator", "spend").out
    assert shown.count("cost unknown") == 2 and "$" not in shown


@pytest.mark.sample
@pytest.mark.parametrize("budget", [{"sprint_usd": 2}, {"sprint_tokens": 2100}, {"day_usd": 2}])
def test_a_budget_stops_a_run_and_refuses_the_next(world, project, model, budget):
    project.commit({SPRINT.replace("M-1", "M-2"): sprint_file(False, sprint_id="M-2")})
    model.steps = [*writes(work()), "Done."]
    world.manage(project, {**model.agent, "prices": PRICES}, budget=budget)
    world.submit()
    world.work()
    assert f"`{next(iter(budget))}` is used up" in world.sprint()["reason"]
    assert len(model.requests) == 2 and "test_double.py" in project.files(BRANCH)
    world.close()
    world.decide("retry")
    world.work()
    assert world.standing() == ("needs_human_review", 1) and len(model.requests) == 2
    world.submit("M-2")
    world.work(1)
    assert (len(model.requests) == 2) == ("day_usd" in budget)


def test_work_is_kept_when_the_coordinator_itself_fails_during_a_run(world, project, monkeypatch):
    world.manage(project, world.replaying(work()), max_attempts=1)
    world.submit()
    monkeypatch.setattr("coordinator.jobs.agents.read_markers", lambda _: 1 / 0)
    world.work()
    assert "ZeroDivisionError" in world.sprint()["reason"] and "test_double.py" in project.files(
        BRANCH
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("inside", "state"),
    [
        ("touch litter", "awaiting_approval"),
        ("echo more >> lib.py", "needs_human_review"),
        ("git -c user.name=a -c user.email=a@b commit -qm x --allow-empty", "needs_human_review"),
    ],
)
def test_work_inside_a_submodule_is_never_lost_silently(world, project, inside, state):
    library = Project.create(world.folder / "library", {"lib.py": "X = 1\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "vendor")
    project.commit({})
    world.manage(project, world.replaying(work(), then=f"cd vendor && {inside}"), sandbox="auto")
    world.submit()
    world.work()
    assert world.sprint()["state"] == state
    kept = list(world.state.runs.glob("unsaved-*/vendor/lib.py"))
    assert (
        bool(kept)
        == ("submodule vendor" in (world.sprint()["reason"] or ""))
        == (state != "awaiting_approval")
    )
