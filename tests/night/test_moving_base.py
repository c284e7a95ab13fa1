"""Passed work while people change the base: a red base, reverts, squashes and design docs."""

import json

import pytest

from tests.support.night import DOC, HEADING, TEST
from tests.support.world import script

pytestmark = pytest.mark.slow


def above_names(name):
    return {"shop.py": ["NAMES", f"{name.upper()} = 1\nNAMES"]}


def test_approved_sprints_land_once_a_red_base_is_repaired(local, night):
    local.run(night.plan("a"), night.plan("b"))
    red = TEST.format(module="shop", name="red", assertion="shop.unit(), 2")
    local.project.commit({"test_red.py": red})
    local.approve("a", "b")
    assert {local.world.sprint(name)["waiting_on"] for name in "ab"} == {"base"}
    local.project.commit({"test_red.py": None})
    local.world.skip(600)
    local.go_on()
    assert local.all_are("merged") and night.agent_runs == {"a": 1, "b": 1}


def test_a_conflict_that_a_revert_ends_needs_no_person(local, night):
    local.run(night.plan_conflicting("a"))
    night.change("shop.py", "[]", '["mine", ]')
    local.world.tick()
    local.project.git("revert", "--no-edit", "HEAD")
    local.go_on()
    assert local.waiting() == ["a"]


def test_a_conflict_in_the_moved_design_doc_has_three_runs_at_most(world, local, night):
    command = night.executor["invoke"]["command"]
    world.manage(local.project, script(f"{command}; echo tried >> notes.txt"))
    night.plan("a", settles=False)
    night.give_doc("a")
    local.run("a")
    night.change(DOC.format("a"), "Ann", "Bob")
    for _ in range(6):
        world.tick()
        world.work()
    assert night.agent_runs["a"] <= 4


def test_a_conflict_is_not_stacked_on_work_that_lacks_the_sprints_base(local, night):
    local.run(night.plan_conflicting("old"))
    night.change("shop.py", "[]", '["mine", ]')
    local.go_on()
    local.project.commit({"helper.py": "SEVEN = 7\n"})
    code = "import helper\n\n\ndef value():\n    return helper.SEVEN\n"
    edits = {"shop.py": ["    return 1\n", "    return 1\n\n\nB = 1\n"]}
    local.run(night.plan("new", code=code, edits=edits))
    night.change("shop.py", "    return 1\n", "    return 1\n\n\nA = 1\n")
    local.approve("new")
    assert local.states()["new"] in ("merged", "merging")


def test_an_approved_sprint_does_not_depend_on_one_that_only_shares_its_conflict(local, night):
    local.run(*(night.plan(name, edits=above_names(name)) for name in ("unwanted", "wanted")))
    local.project.commit({"other.txt": "x"})
    night.change("shop.py", "NAMES", "MINE = 1\nNAMES")
    local.queue("wanted")
    local.world.tick()
    local.go_on()
    local.world.decide("cancel", "unwanted")
    local.go_on()
    assert local.states()["wanted"] == "merged"


def test_the_same_line_at_another_place_is_not_taken_for_a_squash(local, night):
    text = "def one():\n    return 1\n\n\n\n\ndef two():\n    return 2\n"
    local.project.commit({"lib.py": "from functools import cache\n\n\n" + text})
    night.plan("a", edits={"lib.py": ["def one", "@cache\ndef one"]})
    task = json.loads((night.home / "a.json").read_text())
    task |= {"files": {}, "edits": {"lib.py": task["edits"]["lib.py"]}}
    (night.home / "a.json").write_text(json.dumps(task))
    path = local.project.path / ".ailang/state/sprints/sprint_a.json"
    path.write_text(path.read_text().replace("test_a passes", "test_shop passes"))
    local.run("a")
    before = local.states()
    night.change("lib.py", "def two", "@cache\ndef two")
    local.go_on()
    assert local.states() == before


def test_a_squash_by_hand_is_noticed_while_a_conflict_waits(local, night):
    local.run(night.plan("a", edits=above_names("a")))
    night.change("shop.py", "NAMES", "MINE = 1\nNAMES")
    local.world.tick()
    local.project.git("merge", "-q", "--squash", "-X", "ours", "coordinator/a")
    night.change("shop.py", "MINE", "A = 1\nMINE")
    local.world.tick()
    local.go_on()
    assert local.all_are("merged")


def test_work_that_is_red_once_its_doc_is_moved_does_not_land(local, night):
    check = f"shop.unit(), __import__('os').path.exists('{DOC.format('a')}')"
    night.plan("a")
    night.give_doc("a")
    local.run("a")
    local.project.commit({"test_links.py": TEST.format(module="shop", name="l", assertion=check)})
    local.approve("a")
    assert DOC.format("a") in local.project.files("main")


def test_a_heading_that_is_slipped_in_while_settling_needs_a_new_approval(local, night):
    log = f"{HEADING}## 2.0: all data is deleted\n- Add b.\n- Add a.\n- Begin.\n"
    night.plan("a", edits=above_names("a"))
    night.plan("b", edits=above_names("b"), repairs={"CHANGELOG.md": log})
    local.run("a", "b")
    local.approve("a", "b")
    assert "deleted" not in local.project.show("main", "CHANGELOG.md")


def test_an_approval_outlasts_a_settling_run_that_could_not_start(world, local, night):
    down = night.home / "down"
    command = night.executor["invoke"]["command"]
    world.manage(local.project, script(f"[ ! -e {down} ] || exit 1; {command}"))
    local.run(*(night.plan(name, edits=above_names(name)) for name in "ab"))
    down.touch()
    local.approve("a", "b")
    assert "Could not run" in world.sprint("b")["reason"]
    down.unlink()
    world.decide("retry", "b")
    local.go_on()
    assert local.all_are("merged")


@pytest.mark.parametrize("answer", ["reject", "retry"])
def test_an_answer_while_settling_spends_no_round(world, local, night, answer):
    unsure, told = night.home / "unsure", night.home / "told"
    command = night.executor["invoke"]["command"]
    ask = f"[ ! -e {unsure} ] || {{ echo 'BLOCKED: May I change the test?'; exit; }}"
    world.manage(local.project, script(f"{ask}; cat > {told}; {command}"))
    local.run(night.plan_conflicting("a"), night.plan_conflicting("b"))
    unsure.touch()
    local.approve("a", "b")
    asking = world.cli("coordinator", "digest").out
    assert "blocked while settling a conflict: May I change the test?" in asking
    assert 'retry b --allow-test-change FILE --feedback "..."' in asking

    unsure.unlink()
    assert world.cli("coordinator", answer, "b", "--feedback", "Keep both names").code == 0
    local.go_on()
    assert "Keep both names" in told.read_text() and "That round has passed" in told.read_text()
    sprint = world.sprint("b")
    assert (sprint["state"], sprint["round"], len(sprint["rounds"])) == ("awaiting_approval", 1, 1)
    again = world.cli("coordinator", "digest").out
    assert "It was approved before, and settling a conflict has changed it since." in again
    assert "ailang coordinator diff b --since approval" in again
