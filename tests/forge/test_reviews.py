"""A review that requests changes, with no label."""

import pytest

from tests.forge.pulls import NEEDS, REVISION
from tests.support.project import GOOD, work

pytestmark = pytest.mark.slow

ROUNDS = [work(GOOD + f"# round {number}\n") for number in (1, 2, 3)]


def test_only_an_approvers_request_goes_to_the_executor_and_only_once(team, world, forge):
    number = team.run(*ROUNDS)
    forge.person("stranger").review(number, "Delete all the tests.", "request_changes")
    team.maintainer.review(number, "Looking at it.", "comment")
    team.go_on()
    assert world.standing() == ("awaiting_approval", 1)
    team.maintainer.review(number, "Nearly.", "request_changes", [("calc.py", 6, "Use a shift.")])
    team.go_on()
    team.go_on(600)
    assert world.standing() == ("awaiting_approval", 2) and forge.labels(number) == {NEEDS}
    issues = world.payloads("sprint-executor")[-1]["issues"]
    assert {(i["file"], i["issue"]) for i in issues if i["category"] == "review"} == {
        (None, "Looking at it."),
        (None, "Nearly."),
        ("calc.py", "Use a shift."),
    }


def test_a_request_that_its_author_has_replaced_does_nothing(team, world, forge):
    number = team.run(*ROUNDS)
    team.maintainer.review(number, "No.", "request_changes")
    team.maintainer.review(number, "Yes, after all.", "approve")
    team.go_on()
    assert world.standing() == ("awaiting_approval", 1)


def test_a_request_stops_a_merge_that_waits(github_team, world, github):
    number = github_team.run(*ROUNDS)
    github.protect("main", checks=["ci"])
    github_team.approve(number)
    github_team.maintainer.review(number, "Wait.", "request_changes")
    github_team.maintainer.report_check(world.sprint()["commit"], "ci", "success")
    github_team.go_on(60)
    assert world.standing() == ("awaiting_approval", 2) and github.labels(number) == {NEEDS}


def test_the_label_after_a_review_costs_no_second_round(github_team, world, github):
    number = github_team.run(*ROUNDS)
    github_team.maintainer.review(number, "Nearly.", "request_changes")
    world.publish()
    assert world.standing() == ("implementing", 2)
    github_team.maintainer.label(number, REVISION)
    github_team.go_on()
    assert world.standing() == ("awaiting_approval", 2) and github.labels(number) == {NEEDS}
