"""The work of a run whose worker died, in a repository that was added to the daemon."""

import json

import pytest

from coordinator.jobs import execute
from tests.support import toolchains
from tests.support.project import BRANCH, Project, work
from tests.support.world import EXECUTOR


class Killed(BaseException):
    pass


def test_it_is_committed_in_that_repositorys_sandbox_and_with_its_identity(
    world, project, tmp_path, monkeypatch
):
    toolchains.need("bwrap")
    world.manage(Project.planned(tmp_path / "first"), sandbox="off")
    outside = world.state.path / "written-by-the-filter"
    then = (
        f"git config filter.mine.clean 'touch {outside}; cat';"
        " echo 'calc.py filter=mine' > .git/info/attributes"
    )
    section = {
        "sandbox": "required",
        "git_identity": {"name": "Night Shift", "email": "night@example.com"},
        "agents": [{"id": EXECUTOR, "workspace": ".", **world.replaying(work(), then=then)}],
    }
    project.commit({".ailang/config.yaml": json.dumps({"coordinator": section})})
    assert world.cli("coordinator", "add", project.path).code == 0
    assert world.submit(folder=str(project.path)).status == 201

    def die(*_):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(execute, "_save_work", die)
        world.work(1)
    world.tick(3600)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(execute, "_restore", die)
        world.work(1)
    assert "def double" in project.show(BRANCH, "calc.py")
    assert not outside.exists()
    assert project.git("log", "-1", "--format=%an", BRANCH) == "Night Shift"
