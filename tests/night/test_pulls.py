"""The merge queue and stacks on a forge, where a label approves and the forge merges."""

import itertools
from collections import Counter

import pytest

from tests.forge.pulls import APPROVED, NEEDS
from tests.support.night import HEADING

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_pull_requests_that_all_add_to_the_changelog_land_on_one_label_each(hosted, night, method):
    hosted.configure(merge_method=method)
    hosted.run(*(night.plan(f"s{number}") for number in range(3)))
    hosted.approve(*hosted.names)
    assert hosted.all_are("merged")
    assert hosted.logged() == night.agent_runs == Counter(hosted.names)


def test_a_branch_that_must_be_up_to_date_is_updated_and_its_approval_stands(hosted, night):
    hosted.configure()
    hosted.run(night.plan("a"))
    seen, base = hosted.world.sprint("a")["commit"], hosted.team.push({"other.txt": "x"}, "main")
    hosted.forge.protect("main", ["ci"], strict=True)
    hosted.team.maintainer.report_check(seen, "ci", "success")
    hosted.queue("a")
    hosted.until(lambda: hosted.forge.head("coordinator/a") != seen)
    updated = hosted.forge.head("coordinator/a")
    hosted.go_on()
    assert hosted.states() == {"a": "merging"} and hosted.forge.head("main") == base
    assert hosted.forge.labels(hosted.team.number("a")) == {APPROVED}
    hosted.team.maintainer.report_check(updated, "ci", "success")
    hosted.until(lambda: hosted.all_are("merged"))
    assert hosted.world.sprint("a")["approval"]["carried_from"] == seen


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_stacked_pull_requests_target_their_parent_and_merge_in_order(hosted, night, method):
    hosted.configure(merge_method=method)
    hosted.run(*night.plan_chain(3))
    bases = [hosted.pull(name).base for name in hosted.names]
    assert bases == ["main", "coordinator/link1", "coordinator/link2"]
    hosted.approve(*reversed(hosted.names))
    assert hosted.all_are("merged") and {hosted.pull(n).base for n in hosted.names} == {"main"}
    assert hosted.logged() == night.agent_runs == Counter(hosted.names)


def test_a_child_follows_a_parent_that_is_squashed_and_deleted_on_the_forge(hosted, night):
    hosted.configure()
    hosted.run(*night.plan_chain(2))
    hosted.forge.settle(hosted.team.number("link1"))
    hosted.team.maintainer.merge(hosted.team.number("link1"), "squash")
    hosted.team.maintainer.push(hosted.project, ":coordinator/link1")
    hosted.world.skip(60)
    hosted.until(lambda: hosted.pull("link2").base == "main")
    assert hosted.states() == {"link1": "merged", "link2": "awaiting_approval"}
    hosted.approve("link2")
    assert hosted.logged() == night.agent_runs == Counter(hosted.names)


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_a_stack_goes_on_when_its_middle_is_merged_into_its_parent(hosted, night, method):
    hosted.configure()
    hosted.run(*night.plan_chain(3))
    hosted.forge.settle(hosted.team.number("link2"))
    hosted.team.maintainer.merge(hosted.team.number("link2"), method)
    hosted.world.skip(60)
    hosted.until(lambda: hosted.world.standing("link1") == ("awaiting_approval", 2))
    assert hosted.logged() == {} and hosted.pull("link3").base == "coordinator/link1"
    hosted.approve("link1", "link3")
    assert hosted.logged() == night.agent_runs == Counter(hosted.names)


@pytest.mark.parametrize(
    ("forge", "method"), [("github", "merge"), ("gitea", "rebase")], indirect=["forge"]
)
def test_a_conflict_is_settled_and_its_new_lines_need_a_second_label(hosted, night, method):
    hosted.configure(merge_method=method)
    hosted.run(*(night.plan_conflicting(name) for name in "abc"))
    hosted.approve(*hosted.names)
    hosted.until(lambda: hosted.waiting() == ["b", "c"])
    assert all(hosted.forge.labels(hosted.team.number(name)) == {NEEDS} for name in "bc")
    hosted.approve("b", "c")
    assert hosted.all_are("merged") and hosted.logged() == Counter("abc")
    assert night.agent_runs == Counter("abcbc")


@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_a_push_while_an_approval_is_carried_and_merged_never_lands(hosted, night):
    team, forge = hosted.team, hosted.forge
    team.configure(night.executor, {"max_rounds": 100})
    hosted.run(night.plan("a"))
    log, number = night.project.show("main", "CHANGELOG.md") + "\n", team.number("a")
    for step in itertools.count(0, 3):
        # The branch must now be updated, and its approval carried, before it can merge.
        log = log.replace(HEADING, f"{HEADING}- Step {step}.\n")
        main, pushed, calls = team.push({"CHANGELOG.md": log}, "main"), [], itertools.count()

        def inject(method, path, step=step, main=main, pushed=pushed, calls=calls):
            if forge.head("main") == main and next(calls) == step:
                pushed.append(team.push({f"late_{step}.txt": "x"}, "coordinator/a"))

        hosted.queue("a")
        forge.before = inject
        hosted.until(lambda: hosted.states()["a"] != "merging")
        forge.before = None
        if not pushed:
            break
        hosted.until(lambda: forge.labels(number) == {NEEDS})
        sprint = hosted.world.sprint("a")
        assert forge.head("main") == main, f"merged with a push at request {step}"
        assert (sprint["approval"], sprint["judged_commit"]) == (None, pushed[0])
    assert step > 15 and hosted.world.sprint("a")["approval"]["carried_from"]
    assert hosted.logged() == {"a": 1}


def test_a_push_to_a_parent_does_not_land_with_its_approved_child(hosted, night):
    hosted.configure()
    hosted.run(*night.plan_chain(2))

    def push_before_the_merge(method, path):
        if path.endswith("/merge") and method != "GET":
            hosted.forge.before = None
            hosted.team.push({"late.txt": "x"}, "coordinator/link1")

    hosted.forge.before = push_before_the_merge
    hosted.queue("link2", "link1")
    hosted.until(lambda: hosted.world.standing("link1") == ("awaiting_approval", 2))
    assert hosted.logged() == {} and hosted.states()["link2"] == "merging"
    hosted.approve("link1")
    assert hosted.logged() == Counter(hosted.names) and hosted.approvals["link2"] == 1
