"""Open sprints go on after their workspace has moved, or their agents were renamed."""

import shutil

import pytest
from sqlalchemy import select

from coordinator.store import sprints, tables
from tests.support.project import BAD, Project, sprint_file, work
from tests.support.world import EXECUTOR

# The work of each round, and the number of jobs after which the sprint is in that state.
STATES = {
    "implementing": ([work()], 0),
    "evaluating": ([work()], 1),
    "awaiting_approval": ([work()], 2),
    "needs_human_review": ([work(BAD), work()], 2),
}


def as_the_first_release_stored_it(world):
    with world.ctx.db.write() as tx:
        data = tx.db.scalar(select(tables.sprints.c.data))
        del data["built_on"], data["route"]["marker"], data["route"]["config"]
        sprints.update_columns(tx, "M-1", data=data)


def moved(project, monkeypatch):
    monkeypatch.chdir(project.path.parent)
    return Project(project.path.rename(project.path.with_name("moved")))


@pytest.mark.slow
@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("change", ["move", "rename", "both, from the first release"])
def test_it_goes_on_to_the_merge(world, project, monkeypatch, state, change):
    rounds, jobs = STATES[state]
    agent = world.replaying(*rounds)
    world.manage(project, agent, max_rounds=1)
    world.submit()
    world.work(jobs)
    assert world.sprint()["state"] == state
    if "release" in change:
        as_the_first_release_stored_it(world)
    if change != "rename":
        project = moved(project, monkeypatch)
    name = EXECUTOR if change == "move" else "builder"
    world.manage(project, {**agent, "id": name, "role": "executor"})
    assert (world.sprint()["workspace"], world.sprint()["executor"]) == (str(project.path), name)
    if state == "needs_human_review":
        world.decide("retry")
    world.work()
    assert world.decide("approve")["state"] == "merged"
    assert "2 * x" in project.show("main", "calc.py")


@pytest.mark.slow
def test_a_waiting_sprint_and_a_queued_merge_follow_too(world, project, monkeypatch):
    shown = ["test_double passes"]
    project.commit({".ailang/state/sprints/sprint_M-1.json": sprint_file(True, shown)})
    agent = world.replaying({k: v for k, v in work().items() if k.endswith(".py")})
    world.manage(project, agent, auto_merge=True)
    world.submit()
    world.submit("M-2", sprint=sprint_file(False, sprint_id="M-2", depends_on=["M-1"]))
    world.work(2)
    assert (world.standing()[0], world.standing("M-2")[0]) == ("merging", "waiting")
    world.manage(moved(project, monkeypatch), agent)
    world.work(2)
    assert world.standing()[0] == "merged" and world.runs("M-2")[0]["outcome"] == "done"


def test_a_renamed_external_executor_finds_its_work_in_its_new_inbox(world, project):
    world.manage(project)
    world.submit()
    world.manage(project, {"id": "builder", "role": "executor"})
    token = world.token("builder")
    assert world.claim("builder", token)["sprint_id"] == "M-1"
    project.push(work())
    assert world.complete(token=token).status == 201


@pytest.mark.parametrize("other", ["a clone", "unrelated, from the first release"])
def test_it_never_goes_on_in_another_repository(world, project, tmp_path, monkeypatch, other):
    agent = world.replaying(work())
    world.manage(project, agent)
    world.submit()
    if other == "a clone":
        project.git("clone", "-q", ".", tmp_path / "other")
    else:
        Project.create(tmp_path / "other", {"README": "Something else"})
        as_the_first_release_stored_it(world)
    moved(project, monkeypatch)
    world.manage(Project(tmp_path / "other"), agent)
    world.work()
    assert world.sprint()["workspace"] == str(project.path)
    assert "coordinator/" not in Project(tmp_path / "other").git("branch")


def test_another_repository_in_the_old_place_is_not_worked_in(world, project, monkeypatch):
    world.manage(project, world.replaying(work()))
    world.submit()
    moved(project, monkeypatch)
    other = Project.create(project.path, {"README": "Something else"})
    world.work()
    assert "holds another repository" in world.sprint()["reason"]
    assert "coordinator/" not in other.git("branch")


def test_a_command_in_a_copy_takes_no_sprint_from_the_original(world, project, tmp_path):
    world.manage(project, world.replaying(work()))
    world.submit()
    copy = Project(shutil.copytree(project.path, tmp_path / "copy"))
    copy.write({".ailang/config.yaml": "- {id: sprint-executor, workspace: ., provider: claude}"})
    shown = world.cli(
        "coordinator", "show", "M-1", "--json", "--config", copy.path / ".ailang/config.yaml"
    )
    assert shown.json["workspace"] == str(project.path)


@pytest.mark.slow
def test_a_url_workspace_follows_its_new_address(world, project, tmp_path):
    agent, old, new = world.replaying(work()), tmp_path / "old.git", tmp_path / "new.git"
    project.git("clone", "-q", "--bare", ".", old)
    world.configure({"id": EXECUTOR, "workspace": old.as_uri(), **agent})
    world.submit()
    world.work(1)
    world.configure({"id": EXECUTOR, "workspace": old.rename(new).as_uri(), **agent})
    world.work()
    assert world.decide("approve")["merged_commit"] == Project(new).head()
