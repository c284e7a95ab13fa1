"""`forge` is a fresh, empty repository on each forge in turn; `github` and `gitea` are on one."""

from contextlib import ExitStack, closing

import pytest

from coordinator.forge.registry import FORGES
from tests.forge.issues import IssueTeam
from tests.forge.pulls import Team
from tests.support.forges.gitea_rig import GiteaRig
from tests.support.forges.gitea_server import GiteaServer
from tests.support.forges.github_rig import GitHubRig


@pytest.fixture(scope="session")
def gitea_server():
    server = GiteaServer()
    yield server
    server.stop()


@pytest.fixture
def gitea(gitea_server):
    with closing(GiteaRig(gitea_server)) as rig:
        yield rig


@pytest.fixture
def github(tmp_path):
    with closing(GitHubRig(tmp_path / "github")) as rig:
        yield rig


@pytest.fixture(params=["github", pytest.param("gitea", marks=pytest.mark.slow)])
def forge(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def adapter_for():
    """Connects to a rig, with any of `connect`'s arguments replaced."""
    with ExitStack() as stack:

        def make(rig, **changes):
            usual = {"type": rig.type, "url": rig.url, "repo": rig.repo, "token": rig.token}
            arguments = usual | changes
            adapter = FORGES[arguments.pop("type")].connect(**arguments)
            return stack.enter_context(closing(adapter))

        yield make


@pytest.fixture
def team(world, project, forge, monkeypatch):
    return Team(world, project, forge, monkeypatch)


@pytest.fixture
def github_team(world, project, github, monkeypatch):
    return Team(world, project, github, monkeypatch)


@pytest.fixture
def issues(team):
    return IssueTeam(team)


@pytest.fixture
def github_issues(github_team):
    return IssueTeam(github_team)


@pytest.fixture
def gitea_issues(world, project, gitea, monkeypatch):
    return IssueTeam(Team(world, project, gitea, monkeypatch))
