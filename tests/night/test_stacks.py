"""Sprints that start on their parent's passed work, with no forge."""

import json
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


@pytest.mark.slow
def test_a_child_that_is_planned_after_its_parent_began_has_its_doc_moved(local, night):
    first, second = night.plan_chain(2)
    local.run(first)
    night.give_doc(second)
    local.run(second)
    local.approve(*local.waiting())
    docs = [path for path in local.project.files("main") if path.startswith("design_docs")]
    assert docs == ["design_docs/implemented/v1/link2.md"]


@pytest.mark.slow
def test_a_child_can_use_what_the_base_had_when_it_was_submitted(local, night):
    local.run(night.plan("a"))
    local.project.commit({"helper.py": "SEVEN = 7\n"})
    code = "import helper\n\n\ndef value():\n    return helper.SEVEN\n"
    local.run(night.plan("b", after=["a"], code=code))
    local.approve("a")
    assert local.waiting() == ["b"]


@pytest.mark.slow
def test_an_external_child_that_merges_the_base_is_not_told_of_a_rewrite(world, local, night):
    first, second = night.plan_chain(2)
    local.run(first)
    world.manage(local.project, stack=True)
    local.run(second)
    assert world.sprint(second)["stacked_on"] == first
    local.project.commit({"other.txt": "x"})
    local.project.git("branch", "-f", "coordinator/link2", "coordinator/link1")
    with local.project.on("coordinator/link2") as branch:
        branch.git("merge", "-q", "main")
        handed_in = branch.commit(json.loads((night.home / "link2.json").read_text())["files"])
    assert world.complete(second).status < 300
    local.go_on()
    assert local.project.holds(handed_in, "coordinator/link2")


@pytest.mark.slow
def test_a_sprint_that_deletes_a_line_of_its_parent_is_not_taken_for_merged(local, night):
    local.project.commit({"flags.py": "ONE = 1\n\n\n\n\nTWO = 2\n"})
    night.plan("a", edits={"flags.py": ["ONE", "TRIAL = True\nONE"]})
    night.plan("b", after=["a"])
    task = json.loads((night.home / "b.json").read_text())
    task |= {"files": {}, "edits": {"flags.py": ["TRIAL = True\n", ""]}}
    (night.home / "b.json").write_text(json.dumps(task))
    path = local.project.path / ".ailang/state/sprints/sprint_b.json"
    path.write_text(path.read_text().replace("test_b passes", "test_shop passes"))
    local.run("a", "b")
    before = local.states()
    night.change("flags.py", "TWO = 2", "TWO = 22")
    local.go_on()
    assert local.states() == before
