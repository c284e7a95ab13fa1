"""A moved branch is noticed by one long-lived `Upkeep`, whichever git call fails meanwhile."""

import pytest

from coordinator.jobs.upkeep import Upkeep
from coordinator.repo.repository import Repository
from tests.support.project import BRANCH, work


@pytest.fixture
def upkeep(world, project):
    """It has seen all there is to see of M-1, which awaits approval."""
    world.manage(project)
    project.push(work())
    world.complete()
    world.work()
    assert world.standing() == ("awaiting_approval", 1)
    made = Upkeep(world.ctx)
    for _ in range(2):
        made.follow_branches(remote=False)
    return made


def follow_with_a_failure(upkeep, monkeypatch, fails):
    """Follow the branches once, while the git calls for which `fails(arguments)` is true fail."""
    attempt = Repository.attempt

    def failing(self, *arguments, **options):
        return attempt(self, *(["no-such-command"] if fails(arguments) else arguments), **options)

    with monkeypatch.context() as patch:
        patch.setattr(Repository, "attempt", failing)
        upkeep.follow_branches(remote=False)


def test_a_push_is_seen_on_the_next_tick(world, project, upkeep, monkeypatch, caplog):
    head = project.push({"later.py": "X = 1\n"})
    for _ in range(3):
        follow_with_a_failure(upkeep, monkeypatch, lambda call: call[0] == "update-ref")
    assert world.standing() == ("awaiting_approval", 1)
    assert caplog.text.count("Cannot follow the branch of M-1") == 1
    upkeep.follow_branches(remote=False)
    assert (world.standing(), world.sprint()["commit"]) == (("evaluating", 2), head)


def test_a_merge_is_seen_although_the_failure_looked_like_a_no(world, project, upkeep, monkeypatch):
    project.git("merge", "-q", "--no-ff", "-m", "By hand", BRANCH)
    follow_with_a_failure(upkeep, monkeypatch, lambda call: "--is-ancestor" in call)
    assert world.standing() == ("awaiting_approval", 1)
    upkeep.follow_branches(remote=False)
    assert world.standing() == ("merged", 1)


def test_branches_that_have_not_moved_are_only_listed(upkeep, monkeypatch):
    calls = []
    follow_with_a_failure(upkeep, monkeypatch, lambda call: calls.append(call[0]))
    assert "for-each-ref" in calls and "merge-base" not in calls
