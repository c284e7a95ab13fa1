"""What a forge refuses for good is not taken for an outage."""

import pytest

from tests.support.project import BRANCH, work

pytestmark = pytest.mark.slow

RULESET = "error: GH013: Repository rule violations found.\n\n- Commits must be signed."


def test_a_rejected_push_is_reported_in_the_forges_words(team, world, forge):
    team.configure(world.replaying(work()))
    if forge.type == "github":
        forge.repository.bare.decline_pushes(RULESET)
    else:
        forge.protect("coordinator/*")
    words = {"github": "found. - Commits must be signed.", "gitea": "push to protected branch"}
    world.submit()
    world.work()
    team.go_on(600)
    assert words[forge.type] in world.sprint()["waiting_for"] and forge.head(BRANCH) is None
    assert [words[forge.type] in str(message) for message in world.inbox("user")].count(True) == 1
    world.decide("approve")
    world.work()
    sprint = world.sprint()
    assert sprint["state"] == "needs_human_review" and words[forge.type] in sprint["reason"]


@pytest.mark.parametrize("words", [RULESET, "Internal Server Error"])
def test_the_work_is_pushed_once_the_forge_takes_it(github_team, world, github, words):
    github_team.configure(world.replaying(work()))
    github.repository.bare.decline_pushes(words)
    world.submit()
    world.work()
    assert ("rejects the push" in world.sprint()["publishing_problem"]) is (words == RULESET)
    github.repository.bare.decline_pushes(None)
    github_team.go_on(600)
    assert github.head(BRANCH) == world.sprint()["commit"] and len(github.pulls()) == 1


def test_a_branch_that_cannot_be_rebased_goes_to_a_person(github_team, world, github):
    """A file that the branch adds and removes again conflicts only commit by commit."""
    team = github_team
    team.configure(merge_method="rebase")
    team.project.push({"other.py": "X = 2\n"})
    team.project.push(work() | {"other.py": None})
    world.complete()
    world.work()
    team.push({"other.py": "X = 1\n"}, "main")
    team.approve(team.number())
    sprint = world.sprint()
    assert sprint["state"] == "needs_human_review"
    assert "This branch can't be rebased" in sprint["reason"]


def test_linear_history_refuses_a_merge_commit_for_good(github_team, world, github):
    number = github_team.run()
    github.protect("main", ruleset=True, rules=["required_linear_history"])
    github_team.approve(number)
    sprint = world.sprint()
    assert sprint["state"] == "needs_human_review" and "merge commits" in sprint["reason"]
