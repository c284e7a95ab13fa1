"""The merge queue with no forge: batches, carried approvals and conflicts."""

import json
import shlex
from collections import Counter

import pytest

from tests.support.daemon import AILANG
from tests.support.night import HEADING, entry
from tests.support.world import script


def plan(night, count):
    return [night.plan(f"s{number}") for number in range(count)]


def test_one_approval_lands_passed_work(local, night):
    local.run(*plan(night, 4))
    runs, tested = night.agent_runs, night.suite_runs
    done = local.world.cli("coordinator", "approve", *local.names)
    assert done.code == 0 and local.all_are("merged"), done.err
    assert (night.agent_runs, night.suite_runs - tested) == (runs, 1)
    assert night.logged() == Counter(local.names)
    assert local.project.git("status", "--porcelain") == ""
    assert local.diff_files("s2") == {"CHANGELOG.md", "s2.py", "test_s2.py"}
    assert local.project.git("for-each-ref", "refs/ailang/kept") == ""


@pytest.mark.slow
def test_proven_sprints_are_approved_together_and_others_are_left(local, night):
    names = plan(night, 3)
    path = local.project.path / ".ailang/state/sprints/sprint_s1.json"
    path.write_text(path.read_text().replace('"test_s1 passes"', '"test_s1 passes", "It is neat"'))
    local.run(*names)
    done = local.world.cli("coordinator", "approve", "--proven", "--json")
    assert [each["sprint_id"] for each in done.json["sprints"]] == ["s0", "s2"]
    assert local.states() == {"s0": "merged", "s1": "awaiting_approval", "s2": "merged"}


@pytest.mark.slow
def test_approving_several_overrides_no_verdict_and_goes_on_after_a_refusal(local, night):
    local.run(night.plan("good"), night.plan("bad", code="def value():\n    return 0\n"))
    done = local.world.cli("coordinator", "approve", "bad", "unknown", "good")
    assert done.code == 1 and "name it alone" in done.err and "no sprint 'unknown'" in done.err
    assert local.states() == {"good": "merged", "bad": "needs_human_review"}


@pytest.mark.slow
def test_a_red_batch_is_split_and_nothing_red_lands(local, night):
    victim, breaker = night.plan_breaking("breaker", "victim")
    local.run(victim, night.plan("s0"), breaker, night.plan("s1"))
    before = local.project.head()
    local.approve(*local.names)
    assert local.waiting() == [breaker] and Counter(local.states().values())["merged"] == 3
    landed = local.project.git("rev-list", "--first-parent", f"{before}..main").split()
    assert not any("FACTOR" in local.project.show(commit, "shop.py") for commit in landed)
    sprint = local.world.sprint(breaker)
    assert (sprint["round"], sprint["scores"][1:], sprint["approval"]) == (1, [], None)
    assert "b/victim.py" in sprint["changed_since_approval"]
    assert "b/breaker.py" not in sprint["changed_since_approval"]
    since = local.world.get(f"/api/sprints/{breaker}/diff", since="approval")
    assert since["since_commit"] == sprint["approved_before"]
    assert [file["path"] for file in since["files"]] == ["victim.py"]
    local.approve(breaker)
    assert local.all_are("merged")


@pytest.mark.slow
def test_sprints_in_conflict_are_settled_once_each_and_need_two_approvals_at_most(local, night):
    local.run(*(night.plan_conflicting(f"c{number}") for number in range(4)), night.plan("other"))
    local.approve(*local.names)
    assert local.waiting() == ["c1", "c2", "c3"]
    assert [local.world.sprint(n)["stacked_on"] for n in local.waiting()] == [None, "c1", "c2"]
    assert local.diff_files("c3") == {"CHANGELOG.md", "shop.py", "c3.py", "test_c3.py"}
    assert "Changed since your approval" in local.world.cli("coordinator", "show", "c2").out
    local.approve("c3", "c2", "c1")
    assert local.all_are("merged") and night.logged() == Counter(local.names)
    assert night.agent_runs == Counter([*local.names, "c1", "c2", "c3"])
    assert {local.world.sprint(name)["round"] for name in local.names} == {1}
    assert all(f'"c{number}"' in local.project.show("main", "shop.py") for number in range(4))


def test_a_conflict_is_settled_as_soon_as_it_arises_and_spends_no_round(world, local, night):
    world.manage(local.project, night.executor, max_rounds=1)
    local.run(night.plan_conflicting("a"))
    shop = local.project.show("main", "shop.py").replace("[]", '["mine", ]')
    base = local.project.commit({"shop.py": f"{shop}\n"})
    local.go_on()
    sprint = world.sprint("a")
    assert (sprint["state"], sprint["round"], night.agent_runs["a"]) == ("awaiting_approval", 1, 2)
    assert world.report(1, "a")["base_commit"] == base
    assert world.decide("approve", "a")["state"] == "merged"


@pytest.mark.slow
def test_an_approval_holds_if_settling_leaves_the_own_lines_as_they_were(local, night):
    for name in "ab":
        night.plan(name, edits={"shop.py": ["NAMES", f"{name.upper()} = 1\nNAMES"]})
    local.run("a", "b")
    approved = local.world.sprint("b")["commit"]
    local.approve("a", "b")
    assert local.all_are("merged") and night.agent_runs == {"a": 1, "b": 2}
    assert local.world.sprint("b")["approval"]["carried_from"] == approved


@pytest.mark.slow
def test_a_line_that_is_slipped_in_while_settling_needs_a_new_approval(local, night):
    for name in "ab":
        edits = {"shop.py": ["NAMES", f"{name.upper()} = 1\nNAMES"]}
        night.plan(name, edits=edits, repairs={"extra.txt": "slipped in\n"})
    local.run("a", "b")
    local.approve("a", "b")
    assert local.waiting() == ["b"] and "extra.txt" not in local.project.files("main")
    assert "| +slipped in" in local.world.payloads("user")[-1]["summary"]


@pytest.mark.slow
def test_a_conflict_that_is_not_settled_is_named_and_offers_only_what_can_work(local, night):
    local.run(night.plan_conflicting("a"), night.plan_conflicting("b", settles=False))
    local.approve("a", "b")
    sprint = local.world.sprint("b")
    assert (sprint["state"], sprint["scores"][1:], night.agent_runs["b"]) == (
        "needs_human_review",
        [],
        4,
    )
    assert "conflicts with main in shop.py" in sprint["reason"]
    assert not any("approve" in command for command in sprint["next_commands"])
    assert "conflict is not settled" in local.world.decide("approve", "b").error
    night.plan_conflicting("b")
    local.world.decide("retry", "b")
    local.go_on()
    assert local.world.standing("b") == ("awaiting_approval", 1)


@pytest.mark.slow
def test_a_conflict_that_the_executor_caused_costs_a_round(world, local, night):
    shop = local.project.show("main", "shop.py")
    local.project.commit({"shop.py": shop.replace("[]", '["mine", ]') + "\n"})
    command = night.executor["invoke"]["command"]
    world.manage(
        local.project, script(f"[ $AILANG_ROUND != 1 ] || git reset -q --hard HEAD^; {command}")
    )
    local.run(night.plan_conflicting("a"))
    assert world.standing("a") == ("awaiting_approval", 2)


@pytest.mark.slow
def test_update_branch_after_the_approval_keeps_it_and_is_tested(local, night):
    local.run(night.plan("a"))
    local.project.commit({"other.txt": "x"})
    local.queue("a")
    with local.project.on("coordinator/a") as branch:
        branch.git("merge", "-q", "main")
    tested = night.suite_runs
    local.go_on()
    assert local.project.head() == local.project.head("coordinator/a")
    assert local.all_are("merged") and night.suite_runs == tested + 1


@pytest.mark.slow
@pytest.mark.parametrize("happening", ["push", "cancel"])
def test_a_sprint_that_moves_while_its_batch_is_tested_is_left_out(local, night, happening):
    local.run(*plan(night, 3))
    git, branch = ["git", "-C", str(local.project.path)], "coordinator/s1"
    late = local.project.push({"late.txt": "x"}, branch)
    local.project.git("branch", "-f", branch, f"{late}^")
    state = f"AILANG_STATE_DIR={shlex.quote(str(local.world.state.path.parent))}"
    during = {
        "push": shlex.join([*git, "update-ref", f"refs/heads/{branch}", late]),
        "cancel": f"(cd / && {state} {shlex.quote(AILANG)} coordinator cancel s1)",
    }[happening]
    rules = {"checks": {"test": f"{during}; python3 -m unittest"}, "proof": False}
    passed_on = {"env": ["AILANG_DATABASE_URL"]}
    local.world.manage(local.project, night.executor, passed_on)
    local.project.commit({".ailang/evaluation.yaml": json.dumps(rules)})
    local.approve(*local.names)
    assert night.logged() == Counter(["s0", "s2"]) and "late.txt" not in local.project.files("main")


@pytest.mark.slow
def test_a_batch_that_cannot_land_leaves_its_sprints_free_to_be_cancelled(local, night):
    local.run(*plan(night, 2))
    local.project.write({"CHANGELOG.md": "mine"})
    local.queue("s0", "s1")
    local.world.work(1)
    assert local.world.decide("cancel", "s1")["state"] == "cancelled"


@pytest.mark.slow
@pytest.mark.parametrize("later", [{}, {"CHANGELOG.md": HEADING + "- Later.\n" + entry("a")}])
def test_a_squash_by_hand_is_noticed_and_its_dependent_starts(world, local, night, later):
    world.manage(local.project, night.executor)
    local.run(night.plan("a"), night.plan("b", after=["a"]))
    local.project.git("merge", "-q", "--squash", "coordinator/a")
    squashed = local.project.commit({})
    local.project.commit(later)
    local.go_on()
    assert local.states() == {"a": "merged", "b": "awaiting_approval"}
    assert world.sprint("a")["merged_commit"] == squashed


@pytest.mark.parametrize(
    "said", ["Should it be `a` or `b`?", "Which one?\n1. a\n2. b\nTell me, and I will go on."]
)
def test_a_question_with_no_work_reaches_a_person_and_wastes_no_round(world, night, said):
    world.manage(night.project, script(f"echo {shlex.quote(said)}"))
    world.submit(night.plan("a"))
    world.work()
    sprint = world.sprint("a")
    assert (sprint["state"], sprint["scores"]) == ("needs_human_review", [])
    assert said.partition("\n")[0] in world.payloads("user")[-1]["reason"]
