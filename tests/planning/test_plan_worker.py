"""Planning in the daemon: attempts, lost workers, and a plan that is dropped meanwhile."""

import shlex
import sys

import pytest

from coordinator.jobs.plans.worker import PlanWorker
from coordinator.store import plans
from tests.support.planning import planner

MARKER = "echo SPRINT_JSON_PATH: sprint.json"


def ask(world):
    return world.post("/api/plans", request="Add double", plan_id="M-1")


def test_a_repeated_request_is_planned_once(world, project):
    world.manage(project, planner=planner(world))
    assert ask(world)["state"] == ask(world)["state"] == "planning"
    world.work()
    assert world.get("/api/plans/M-1")["spend"]["runs"] == 1 and ask(world).status == 409


def test_a_planner_that_could_not_run_is_tried_again_and_then_given_up(world, project):
    world.manage(project, planner=planner(world, then="exit 1"), retry_delay=60, max_attempts=2)
    ask(world)
    world.work()
    assert world.get("/api/plans/M-1")["state"] == "planning"
    world.skip(61)
    world.work()
    plan = world.get("/api/plans/M-1").json
    assert (plan["state"], plan["spend"]["runs"]) == ("failed", 2) and "with 1" in plan["reason"]


def test_the_plan_of_a_dead_worker_is_taken_over_and_its_clone_removed(world, project):
    world.manage(project, planner=planner(world))
    ask(world)
    with world.ctx.db.write() as tx:
        plans.change(tx, "M-1", holder="1:0:dead:elsewhere", leased_until=tx.now + 60)
    (world.state.runs / "plan-left/work").mkdir(parents=True)
    assert not PlanWorker(world.ctx).run_one()
    world.tick(61)
    world.work()
    assert world.get("/api/plans/M-1")["state"] == "ready" and not any(world.state.runs.iterdir())


@pytest.mark.sqlite
def test_discarding_stops_the_planner(world, project):
    state, python = shlex.quote(str(world.state.path.parent)), shlex.quote(sys.executable)
    discard = f"AILANG_STATE_DIR={state} {python} -m coordinator sprint discard M-1"
    world.manage(project, planner=planner(world, then=f"{discard}; sleep 600; {MARKER}"))
    ask(world)
    world.work()
    assert world.get("/api/plans/M-1")["state"] == "discarded"
    assert project.git("status", "--porcelain", "-uall") == ""
