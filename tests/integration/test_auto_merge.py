"""What `auto_merge` approves, and what it leaves to a person."""

import json

import pytest
from sqlalchemy import select, update

from coordinator.domain import events
from coordinator.domain.sprint import POLICY
from coordinator.service.transitions import apply
from coordinator.store import sprints, tables
from tests.support.project import BRANCH, SPRINT, sprint_file, work

SHOWN = "test_double passes"


def two_features(done, second):
    features = json.loads(sprint_file(done, [SHOWN]))["features"]
    return sprint_file(done, features=[*features, {"id": "F2", **second}])


def run(world, project, planned, finished, evaluator=None, jobs=50):
    before = project.commit({SPRINT: planned})
    world.manage(project, world.replaying(work() | {SPRINT: finished}), evaluator, auto_merge=True)
    world.submit()
    world.work(jobs)
    return before


def assert_waits_for_a_person(world, project, before):
    assert (world.sprint()["state"], project.head()) == ("awaiting_approval", before)
    return world.payloads("user")[-1]["summary"]


def test_a_pass_with_every_criterion_verified_merges(world, project):
    done = {"passes": True, "completed": "2026-03-26", "notes": "Done."}
    run(world, project, two_features(False, {}), two_features(True, done))
    assert (world.sprint()["state"], world.sprint()["approval"]["by"]) == ("merged", POLICY)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("second", "said"),
    [
        ({"acceptance_criteria": ["Halving works"]}, "1 criterion is not met"),
        ({}, "not marked as done: F2"),
    ],
)
def test_one_of_two_features_is_not_enough(world, project, second, said):
    before = run(world, project, two_features(False, second), two_features(True, second))
    assert said in assert_waits_for_a_person(world, project, before)


@pytest.mark.sample
@pytest.mark.parametrize(
    ("rules", "why"),
    [("pass_score: 70", "rests on the executor's word"), ("require_evidence: true", "is not met")],
)
def test_a_claim_is_not_enough(world, project, rules, why):
    project.write({".ailang/evaluation.yaml": rules})
    before = run(world, project, sprint_file(False), sprint_file(True))
    assert f"1 criterion {why}" in assert_waits_for_a_person(world, project, before)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("second", "met", "state"),
    [
        ("test_add passes", True, "merged"),
        ("test_add passes", False, "awaiting_approval"),
        ("Halving works", True, "awaiting_approval"),
    ],
)
def test_an_evaluator_agents_pass_is_not_enough(world, project, second, met, state):
    feature = {"acceptance_criteria": [second], "passes": second.endswith("passes")}
    files = [two_features(done, feature) for done in (False, True)]
    run(world, project, *files, evaluator={"invoke": {"type": "external"}})
    report = {"acceptance_criteria": [{"criterion": second, "met": met}]}
    assert world.verdict(1, "pass", 100, report=report).status == 201
    world.work()
    assert (world.sprint()["state"], world.sprint()["scores"]) == (state, [100])


def as_the_first_release_stored_it(world):
    with world.ctx.db.write() as tx:
        data = tx.db.scalar(select(tables.sprints.c.data))
        del data["rounds"][0]["all_shown"]
        sprints.update_columns(tx, "M-1", data=data)


@pytest.mark.slow
@pytest.mark.parametrize("then", ["recheck", "merge"])
def test_a_round_of_the_first_release_does_not_merge_with_an_unmet_criterion(world, project, then):
    second = {"acceptance_criteria": ["Halving works"]}
    before = run(world, project, two_features(False, second), two_features(True, second))
    as_the_first_release_stored_it(world)
    if then == "merge":
        with world.ctx.db.write() as tx:
            apply(
                world.ctx, tx, sprints.get(tx, "M-1").sprint, events.Approved(POLICY, None), POLICY
            )
    else:
        before = project.commit({"other.txt": "x"})
        with project.on(BRANCH) as branch:
            branch.git("merge", "-q", "main")
    world.tick()
    world.work()
    assert_waits_for_a_person(world, project, before)


@pytest.mark.slow
def test_an_earlier_releases_approval_by_policy_goes_to_a_person(world, project):
    before = run(world, project, sprint_file(False, [SHOWN]), sprint_file(True, [SHOWN]), jobs=2)
    assert world.sprint()["state"] == "merging"
    with world.ctx.db.write() as tx:
        data = tx.db.scalar(select(tables.sprints.c.data))
        report = tx.db.scalar(select(tables.reports.c.report))
        del data["rounds"][0]["proven"], report["proven"]
        sprints.update_columns(tx, "M-1", data=data)
        tx.db.execute(update(tables.reports).values(report=report))
    world.work()
    assert "judged by an earlier release" in assert_waits_for_a_person(world, project, before)
    world.decide("approve")
    world.work()
    assert world.sprint()["state"] == "merged"


@pytest.mark.slow
def test_criteria_that_held_before_the_work_are_not_enough(world, project):
    old = ["test_add passes"]
    before = run(world, project, sprint_file(False, old), sprint_file(True, old))
    assert "it is not proven" in assert_waits_for_a_person(world, project, before)


def test_the_report_and_not_the_stored_round_decides_an_approval_by_policy(world, project):
    run(world, project, sprint_file(False, [SHOWN]), sprint_file(True, [SHOWN]), jobs=2)
    assert world.sprint()["state"] == "merging"
    as_the_first_release_stored_it(world)
    world.work()
    assert world.sprint()["state"] == "merged"
