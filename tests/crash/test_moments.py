"""Single crashes, each at the one moment that matters."""

import os
import tempfile
import threading
from contextlib import closing, suppress
from pathlib import Path

import pytest

from coordinator.cli.client import Unreachable
from coordinator.domain.access import ADMIN
from coordinator.forge.github import GitHub
from coordinator.jobs.worker import Worker
from coordinator.queue.job_table import JobFilter
from coordinator.repo.scratch_clones import scratch_clone_path
from coordinator.repo.workspace import Workspace
from coordinator.runners.worker_id import new_worker_id
from coordinator.service import decisions
from coordinator.store import pull_records
from tests.cluster.cluster import Gate, events
from tests.crash import plans
from tests.forge.pulls import Team
from tests.support.daemon import ailang, daemon, eventually
from tests.support.forges.github_rig import GitHubRig
from tests.support.project import BRANCH, work
from tests.support.world import EXECUTOR, script


@pytest.fixture
def team(world, project, tmp_path, monkeypatch):
    with closing(GitHubRig(tmp_path / "github")) as forge:
        yield Team(world, project, forge, monkeypatch)


def test_killed_after_the_forge_merged_and_before_the_database_knew(team, world):
    forge, number = team.forge, team.run()
    with daemon() as first:
        forge.before = lambda method, path: path.endswith("/merge") and first.kill()
        forge.settle(number)
        with suppress(Unreachable):
            first.decide("approve")
        eventually(lambda: forge.pull(number).state == "merged")
    assert world.standing() == ("merging", 1)
    team.go_on()
    assert world.sprint()["merged_commit"] == forge.pull(number).merge_commit
    assert len(forge.pulls()) == len(forge.comments(number)) == 1
    assert sum(seen.path.endswith("/merge") for seen in forge.requests) == 1
    assert [run["kind"] for run in world.runs()].count("execute") == 1


@pytest.mark.slow
def test_a_merge_that_waits_for_a_frozen_publisher_can_be_stopped(team, world):
    team.run()
    with new_worker_id() as frozen:
        with world.ctx.db.write() as tx:
            pull_records.change(tx, "M-1", worker_id=frozen, leased_until=tx.now + 300)
        decisions.approve(world.ctx, ADMIN, "M-1", None, None)
        worker = Worker(world.ctx, JobFilter())
        thread = threading.Thread(target=worker.run_one, daemon=True)
        thread.start()
        eventually(lambda: world.sprint()["waiting_for"] == "the merge to finish")
        worker.close()
        eventually(lambda: not thread.is_alive())
    assert world.standing() == ("merging", 1)


@pytest.mark.slow
def test_a_moved_base_is_reported_also_if_the_publisher_sees_the_merge_first(
    team, world, monkeypatch
):
    forge, number, merge = team.forge, team.run(), GitHub.merge

    def merge_between_a_push_and_a_poll(*arguments):
        team.push({"other.py": "X = 1\n"}, "main")
        forge.settle(number)
        outcome = merge(*arguments)
        world.publish()
        assert world.standing() == ("merged", 1)
        return outcome

    monkeypatch.setattr(GitHub, "merge", merge_between_a_push_and_a_poll)
    team.approve(number)
    assert "moved during the merge" in world.inbox("user")[-1]["payload"]
    assert world.runs()[-1]["outcome"] == "done"


@pytest.mark.slow
def test_an_agent_cut_off_in_a_commit_leaves_locks_that_cost_no_work(world, project):
    locks = f"touch .git/index.lock .git/HEAD.lock .git/refs/heads/{BRANCH}.lock"
    world.manage(project, world.replaying(work(), then=locks))
    world.submit()
    world.work()
    assert world.standing() == ("awaiting_approval", 1)


@pytest.mark.slow
def test_a_dead_runs_folder_that_cannot_be_cleared_holds_up_no_sprint(world, tmp_path):
    gate, project = Gate(tmp_path / "gate"), plans.create_project(tmp_path / "project")
    world.manage(project, script(f"{gate.script}; {plans.WORK}"))
    with daemon() as first:
        first.submit(**plans.submission("S1-P"))
        gate.reached()
        first.kill()
    (marker,) = world.state.runs.glob("*/ready")
    marker.unlink()
    marker.mkdir()
    world.tick()
    world.work()
    assert events(world, "S1-P") == ["submit", "implementation_complete", "evaluated"]


@pytest.mark.slow
@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        ("state", "Cannot create the state folder"),
        ("database", "cannot be used: file is not a database"),
        ("remote", "cannot work"),
        ("git", "git is not on PATH"),
    ],
)
def test_a_daemon_that_starts_where_it_cannot_work_says_so_and_exits(world, project, trouble, said):
    nowhere = world.folder / "nowhere"
    workspace = nowhere.as_uri() if trouble == "remote" else str(project.path)
    world.configure({"id": EXECUTOR, "workspace": workspace})
    if trouble == "state":
        world.state.path.parent.touch()
    if trouble == "database":
        world.state.create()
        world.state.database.write_text("Not a database. " * 100)
    env = os.environ | ({"PATH": str(nowhere)} if trouble == "git" else {})
    refused = ailang("coordinator", "start", "--port", "0", env=env)
    assert (refused.code, refused.out) == (3, "") and said in refused.err
    assert "Traceback" not in refused.err and not world.state.daemon_running()


def test_a_request_that_meets_a_full_disk_could_not_run(world, project, monkeypatch):
    world.manage(project)
    monkeypatch.setattr(Workspace, "refresh", lambda *_, **__: Path("/dev/full").write_text("x"))
    refused = world.submit()
    assert refused.status == 503 and "No space left" in refused.error


def test_a_trial_merges_clone_is_removed_once_its_process_is_dead(world, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    left = tmp_path / "ailang-clone-dead"
    (left / "clone").mkdir(parents=True)
    with scratch_clone_path() as in_use:
        in_use.mkdir()
        world.tick()
        assert in_use.exists() and not left.exists()
