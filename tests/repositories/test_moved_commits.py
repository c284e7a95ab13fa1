"""Commits that were made on the base by mistake, and moved to a sprint's branch."""

import pytest

from tests.support.project import BRANCH, work


@pytest.mark.parametrize("submitted_first", [True, False])
def test_they_are_work_if_the_user_took_them_up_after_the_reset(world, project, submitted_first):
    world.manage(project)
    if submitted_first:
        world.submit()
    mistake = project.commit({"first.txt": "x"})
    project.git("branch", BRANCH)
    project.git("reset", "-q", "--hard", "HEAD~")
    project.git("switch", "-q", BRANCH)
    project.commit(work())
    project.git("switch", "-q", "main")
    world.complete()
    world.work()
    assert world.decide("approve")["state"] == "merged" and project.holds(mistake)


@pytest.mark.slow
def test_a_commit_that_the_branch_only_started_from_is_still_dropped(world, project):
    world.manage(project)
    world.submit()
    project.commit({"secret.txt": "hunter2"})
    project.git("switch", "-qc", BRANCH)
    project.commit(work())
    project.git("switch", "-q", "main")
    project.git("reset", "-q", "--hard", "HEAD~")
    project.git("switch", "-q", BRANCH)
    project.git("switch", "-q", "main")
    world.complete()
    world.work()
    assert world.decide("approve")["state"] == "merged"
    assert "secret.txt" not in project.files("main")
