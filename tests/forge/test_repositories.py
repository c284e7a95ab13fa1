"""A repository with a forge, added to a running daemon, and moved."""

import json

import pytest

from tests.support.daemon import ailang, daemon, eventually
from tests.support.project import Project, work
from tests.support.world import EXECUTOR

CONFIG = ".ailang/config.yaml"


def configure(team, project):
    team.forge.seed(project)
    agents = [{"id": EXECUTOR, "workspace": ".", **team.world.replaying(work())}]
    project.write(
        {CONFIG: json.dumps({"sandbox": "off", "forge": team.options(), "agents": agents})}
    )


@pytest.mark.slow
def test_an_added_repository_gets_its_pull_request(team, project, tmp_path):
    configure(team, project)
    first = Project.planned(tmp_path / "first")
    first.write({CONFIG: json.dumps([{"id": EXECUTOR, "workspace": "."}])})
    with daemon("--config", first.path / CONFIG) as running:
        assert "does not serve" in ailang("sprint", "submit", "M-1").err
        assert ailang("coordinator", "add").code == 0
        assert ailang("sprint", "submit", "M-1").code == 0
        running.reaches("awaiting_approval")
        assert eventually(lambda: running.sprint()["pull_request"])["number"]


@pytest.mark.slow
def test_a_sprint_on_a_forge_follows_its_checkout(team, world, project, tmp_path, monkeypatch):
    number = team.run()
    monkeypatch.chdir(tmp_path)
    team.project = Project(project.path.rename(tmp_path / "moved"))
    world.manage(team.project, world.replaying(work()), forge=team.options())
    team.approve(number)
    team.until("merged")
    assert "test_double.py" in team.base_files()
