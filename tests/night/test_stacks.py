"""Sprints that start on their parent's passed work, with no forge."""

from collections import Counter
from itertools import pairwise

import pytest


def own_files(name):
    return {"CHANGELOG.md", f"{name}.py", f"test_{name}.py"}


def test_a_chain_is_finished_by_morning_and_merges_in_order(local, night):
    local.run(*night.plan_chain(3))
    assert local.all_are("awaiting_approval") and local.diff_files("link3") == own_files("link3")
    before, world = local.project.head(), local.world
    for name in ("link3", "link2"):
        assert world.cli("coordinator", "approve", name).code == 0
    assert "the merge of link2, on which it is stacked" in world.sprint("link3")["waiting_for"]
    assert local.project.head() == before
    assert world.cli("coordinator", "approve", "link1").code == 0
    assert local.all_are("merged") and night.logged() == night.agent_runs == Counter(local.names)
    last = {n: world.get(f"/api/sprints/{n}/history")["events"][-1]["id"] for n in local.names}
    assert sorted(last, key=last.get) == local.names
    assert local.diff_files("link2") == own_files("link2")


@pytest.mark.slow
def test_a_sprint_that_is_submitted_after_its_parent_passed_starts_at_once(local, night):
    first, second = night.plan_chain(2)
    local.run(first)
    local.run(second)
    assert local.all_are("awaiting_approval") and local.world.sprint(second)["stacked_on"] == first


@pytest.mark.slow
def test_a_sprint_with_two_unrelated_dependencies_waits_for_their_merges(local, night):
    local.run(night.plan("a"), night.plan("b"), night.plan("c", after=["a", "b"]))
    assert local.world.sprint("c")["waiting_for"] == "the merge of a, b"
    local.approve("a", "b")
    assert local.waiting() == ["c"]


@pytest.mark.slow
def test_children_follow_a_parent_that_is_reworked(local, night):
    local.run(*night.plan_chain(3))
    local.world.decide("reject", "link1", feedback="Say why.")
    local.go_on()
    assert local.all_are("awaiting_approval") and night.agent_runs["link3"] == 1
    assert "link1.txt" in local.project.files("coordinator/link3")
    assert local.diff_files("link3") == own_files("link3")
    local.approve(*local.names)
    assert local.all_are("merged")


@pytest.mark.slow
def test_an_approved_child_lands_after_its_parents_rework(local, night):
    local.run(*night.plan_chain(2))
    local.approve("link2")
    local.world.decide("reject", "link1", feedback="Say why.")
    local.go_on()
    local.approve("link1")
    assert local.all_are("merged") and local.approvals["link2"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("approved", [False, True])
def test_a_child_follows_a_parent_that_is_squashed(local, night, approved):
    local.run(*night.plan_chain(3))
    seen = local.world.sprint("link2")["commit"]
    if approved:
        local.approve("link2")
    local.project.git("merge", "-q", "--squash", "coordinator/link1")
    local.project.commit({})
    local.go_on()
    if not approved:
        assert local.diff_files("link2") == own_files("link2")
        assert local.world.decide("approve", "link2", commit=seen)["state"] == "merged"
    assert local.diff_files("link3") == own_files("link3")
    local.approve("link3")
    assert local.all_are("merged") and night.logged() == night.agent_runs == Counter(local.names)
    assert local.project.head("coordinator/link1") not in local.project.git("rev-list", "main")


@pytest.mark.slow
def test_a_cancelled_parents_work_never_merges_with_its_child(local, night):
    local.run(night.plan("a"), night.plan("b", after=["a"]))
    local.approve("b")
    local.world.decide("cancel", "a")
    sprint = local.world.sprint("b")
    assert (sprint["state"], sprint["approval"]) == ("needs_human_review", None)
    assert "is stacked on a, which was cancelled" in sprint["reason"]
    assert local.world.decide("approve", "b").status == 409
    local.world.decide("retry", "b")
    local.go_on()
    local.approve(*local.waiting())
    assert night.logged() == {"b": 1} and "a.py" not in local.project.files("main")


@pytest.mark.parametrize("cycle", ["aa", "aba", "abca"])
def test_a_dependency_cycle_is_refused(local, night, cycle):
    for name, after in pairwise(cycle):
        night.plan(name, after=[after])
    assert f"in a cycle: {' -> '.join(cycle)}." in local.world.submit("a").error
