"""Which commits are the base and the work, in a clone of another repository."""

import pytest

from coordinator.service import routing
from coordinator.setup import workspace_checks
from tests.support.daemon import daemon
from tests.support.project import BRANCH, Project, work


def clone_of(project, path, *options):
    project.git("clone", "-q", *options, project.path.as_uri(), path)
    return Project(path)


@pytest.fixture
def clone(project, tmp_path, monkeypatch):
    made = clone_of(project, tmp_path / "clone")
    monkeypatch.chdir(made.path)
    return made


def doctor_says(world):
    route = routing.new_sprint(world.ctx, world.ctx.settings.pairs[0], "").route
    return [d.detail for d in workspace_checks.diagnoses(world.ctx, route, *world.ctx.base(route))]


@pytest.mark.parametrize(
    ("command", "fix"),
    [
        (["status"], "`git merge --ff-only origin/main`"),
        (["branch", "--unset-upstream"], "`git merge --ff-only origin/main`"),
        (["checkout", "-qb", "mine"], "`git fetch . origin/main:main`"),
        (["commit", "--allow-empty", "-m", "Mine"], "have diverged"),
    ],
)
def test_a_base_behind_its_fetched_upstream_is_a_warning(world, project, clone, command, fix):
    world.manage(clone)
    project.commit({"one.txt": "1"})
    project.commit({"two.txt": "2"})
    clone.git(*command)
    assert doctor_says(world) == []
    clone.git("fetch", "-q")
    (said,) = doctor_says(world)
    assert "2 commits behind origin/main" in said and fix in said
    assert said in world.cli("sprint", "submit", "M-1").err


def test_doctor_names_a_daemon_that_serves_another_repository(world, project, clone):
    world.manage(project)
    with daemon():
        assert doctor_says(world) == []
        world.manage(clone)
        assert "`ailang coordinator add`" in doctor_says(world)[0]


def test_a_detached_head_is_what_is_judged(world, project, clone):
    clone.git("checkout", "-q", "--detach")
    head = clone.commit(work())
    assert clone.head("origin/HEAD") != head
    judged = world.cli("sprint", "evaluate", "M-1", "--json")
    assert (judged.code, judged.json["commit"]) == (0, head)


@pytest.mark.parametrize("detached", [False, True])
@pytest.mark.parametrize("named", [(), ("--base", "main")])
def test_a_missing_base_could_not_run(world, project, tmp_path, monkeypatch, detached, named):
    project.push(work())
    only = clone_of(project, tmp_path / "ci", "--depth=1", "--branch", BRANCH)
    if detached:
        only.git("checkout", "-q", "--detach")
    monkeypatch.chdir(only.path)
    missing = world.cli("sprint", "evaluate", "M-1", *named)
    assert missing.code == 3 and "git fetch origin" in missing.err
    only.git("fetch", "-q", "--depth=1", "origin", "main:refs/remotes/origin/main")
    shallow = world.cli("sprint", "evaluate", "M-1", *named)
    assert shallow.code == 3 and "--unshallow" in shallow.err
