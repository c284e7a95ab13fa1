import pytest

from tests.forge.conftest import forge, gitea, gitea_server, github  # noqa: F401
from tests.forge.pulls import Team
from tests.night.morning import ForgeMorning, Morning
from tests.support.night import Night


@pytest.fixture
def night(tmp_path, monkeypatch):
    made = Night(tmp_path)
    monkeypatch.chdir(made.project.path)
    return made


@pytest.fixture
def local(world, night):
    world.manage(night.project, night.executor, stack=True)
    return Morning(world, night)


@pytest.fixture
def hosted(world, night, forge, monkeypatch):  # noqa: F811
    return ForgeMorning(world, night, Team(world, night.project, forge, monkeypatch))
