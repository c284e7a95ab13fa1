"""Which repository a command is taken to be about."""

import json

import pytest

from coordinator.service.origins import Origin
from tests.support.project import SPRINT, Project
from tests.support.world import script


@pytest.mark.parametrize(
    ("remote", "same"),
    [
        ("git@work:Red/services/api.git", True),
        ("ssh://git@example.com:2222/red/services/api/", True),
        ("https://example.com/git/red/services/api", True),
        ("https://example.com/blue/services/api.git", False),
        ("git@example.com:api.git", False),
        ("/red/services/api", False),
    ],
)
def test_a_clone_is_known_by_the_whole_path_of_its_remote(remote, same):
    workspace = "https://example.com/red/services/api.git"
    assert Origin(remotes=(remote,)).is_clone_of(workspace, None) is same


def test_a_sprint_can_be_decided_where_the_file_that_lists_its_repository_is(
    world, project, tmp_path, monkeypatch
):
    other = Project.planned(tmp_path / "other")
    agents = []
    for name, workspace in (("here", "."), ("there", str(other.path))):
        executor = {"id": name, "role": "executor", "workspace": workspace, **script("true")}
        agents += [
            {**executor, "trigger_on_complete": [f"{name}-judge"]},
            {"id": f"{name}-judge", "role": "evaluator"},
        ]
    project.write({".ailang/config.yaml": json.dumps({"coordinator": {"agents": agents}})})
    monkeypatch.chdir(project.path)
    submitted = world.cli("sprint", "submit", "M-1", "--agent", "there")
    assert submitted.code == 0, submitted.err
    assert "is taken by a sprint in" in world.cli("coordinator", "cancel", "M-1").err
    project.write({SPRINT: None})
    cancelled = world.cli("coordinator", "cancel", "M-1")
    assert cancelled.code == 0, cancelled.err
