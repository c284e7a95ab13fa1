"""A force-push to the base of an open pull request."""

import pytest

from tests.forge.pulls import APPROVED


@pytest.mark.slow
def test_a_label_does_not_merge_a_commit_that_the_base_has_dropped(team, world, project):
    project.commit({"secret.txt": "hunter2\n"})
    number = team.run()
    judged = world.sprint()["commit"]
    project.git("reset", "-q", "--hard", "HEAD^")
    team.maintainer.push(project, "+main:main")
    team.maintainer.label(number, APPROVED)
    world.work()
    team.until("awaiting_approval")
    sprint = world.sprint()
    assert (sprint["round"], sprint["approval"]) == (1, None) and sprint["commit"] != judged
    assert team.status(sprint["commit"]) == "success" and "test_double.py" not in team.base_files()
    team.approve(number)
    team.until("merged")
    assert "test_double.py" in team.base_files() and "secret.txt" not in team.base_files()
