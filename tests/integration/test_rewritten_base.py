"""A commit that the base has dropped never comes back with a sprint."""

import shlex
import subprocess

import pytest
from sqlalchemy import select

from coordinator.jobs.run import Run
from coordinator.store import sprints, tables
from tests.support import toolchains
from tests.support.project import (
    BRANCH,
    CALC,
    GOOD,
    MOVED_DOC,
    SPRINT,
    Project,
    sprint_file,
    unit_test,
    work,
)
from tests.support.world import EXECUTOR, script

SECRET = {"secret.txt": "hunter2\n"}


def drop(project, commits=1):
    project.git("reset", "-q", "--hard", f"HEAD~{commits}")


def forget_reflog(project):
    project.git("reflog", "expire", "--expire=now", "--all")


def assert_lands_without(world, project, dropped, rounds=1):
    world.tick()
    world.work()
    sprint = world.sprint()
    assert (world.standing(), sprint["max_rounds"]) == (("awaiting_approval", rounds), 3)
    assert len(sprint["scores"]) == rounds and not project.holds(dropped, BRANCH)
    assert world.report(rounds)["commit"] == sprint["judged_commit"]
    assert world.decide("approve")["merged_commit"] == sprint["commit"] == project.head()
    assert not project.holds(dropped) and "secret.txt" not in project.files("main")
    assert "def double" in project.show("main", "calc.py") and MOVED_DOC in project.files("main")


@pytest.fixture
def dropped(world, project):
    """The commit that M-1, which awaits approval, is built on."""
    commit = project.commit(SECRET)
    world.manage(project, world.replaying(work()))
    world.submit()
    world.work()
    assert world.standing() == ("awaiting_approval", 1)
    return commit


@pytest.mark.sample
@pytest.mark.parametrize("how", ["reset", "amend", "rebase", "pruned"])
def test_approving_after_a_rewrite_replays_the_work_and_asks_again(world, project, dropped, how):
    judged = world.sprint()["commit"]
    if how == "amend":
        project.git("mv", "secret.txt", "public.txt")
        project.git("commit", "-q", "--amend", "-m", "Amended")
    elif how == "rebase":
        project.commit({"later.txt": "x"})
        project.git("rebase", "-q", "--onto", f"{dropped}^", dropped)
    else:
        drop(project)
    if how == "pruned":
        forget_reflog(project)
        project.git("gc", "-q", "--prune=now")
    base = project.head()
    refused = world.cli("coordinator", "approve", "M-1")
    assert refused.code == 1 and f"drop {dropped[:12]}" in refused.err and project.head() == base
    world.work()
    assert world.decide("approve", commit=judged).status == 409
    assert dropped[:12] in world.payloads("user")[-1]["summary"]
    assert [run["kind"] for run in world.runs()].count("execute") == 1
    assert_lands_without(world, project, dropped)
    authored = ("log", "--format=%an %aI %s")
    assert project.git(*authored, f"{base}..main") == project.git(*authored, f"{dropped}..{judged}")
    assert project.git("for-each-ref", "--contains", judged, "refs/ailang/kept")


@pytest.mark.slow
def test_a_sprint_of_the_first_release_is_replayed_too(world, project, dropped):
    with world.ctx.db.write() as tx:
        data = tx.db.scalar(select(tables.sprints.c.data))
        sprints.update_columns(tx, "M-1", data={k: v for k, v in data.items() if k != "built_on"})
    drop(project)
    forget_reflog(project)
    assert_lands_without(world, project, dropped)


@pytest.mark.slow
def test_a_crash_after_the_branch_has_moved_spends_no_round(world, project, dropped, monkeypatch):
    drop(project)
    world.tick()
    report = Run.report

    def fail_once(*_):
        monkeypatch.setattr(Run, "report", report)
        project.commit({})
        raise OSError("The disk is full")

    monkeypatch.setattr(Run, "report", fail_once)
    world.work()
    assert world.standing() == ("awaiting_approval", 1)
    assert world.decide("approve")["state"] == "merged" and not project.holds(dropped)


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
def test_auto_merge_lands_only_the_replayed_work(world, project, jobs):
    shown = ["test_double passes"]
    project.commit({SPRINT: sprint_file(False, shown)})
    dropped = project.commit(SECRET)
    world.manage(
        project, world.replaying(work() | {SPRINT: sprint_file(True, shown)}), auto_merge=True
    )
    world.submit()
    world.work(jobs)
    drop(project)
    world.work()
    assert world.standing() == ("merged", 1) and "secret.txt" not in project.files("main")
    assert not project.holds(dropped)


@pytest.mark.slow
def test_a_rewrite_during_the_executors_run(world, project):
    project.git("config", "core.logAllRefUpdates", "false")
    reset = shlex.join(["git", "-C", str(project.path), "reset", "-q", "--hard", "HEAD^"])
    world.manage(project, world.replaying(work(), then=reset))
    world.submit()
    dropped = project.commit(SECRET)
    forget_reflog(project)
    world.work(1)
    forget_reflog(project)
    assert_lands_without(world, project, dropped)


@pytest.mark.slow
def test_the_next_round_starts_without_the_dropped_commit(world, project):
    dropped = project.commit(SECRET)
    check = '[ "$AILANG_ROUND" = 1 ] || test ! -e secret.txt'
    world.manage(project, world.replaying(work(CALC), work(), then=check))
    world.submit()
    world.work(2)
    drop(project)
    assert_lands_without(world, project, dropped, rounds=2)


@pytest.mark.slow
@pytest.mark.parametrize("merges_again", [False, True])
def test_a_commit_that_the_branch_merged_in_and_that_we_never_saw(world, project, merges_again):
    world.manage(project)
    world.submit()
    project.push(work())
    dropped = project.commit(SECRET)
    with project.on(BRANCH) as branch:
        branch.git("merge", "-q", "--no-commit", "main")
        branch.commit({"in_the_merge.txt": "x"})
        drop(project)
        project.commit({"later.txt": "x"})
        if merges_again:
            branch.git("merge", "-q", "main")
    world.complete()
    assert_lands_without(world, project, dropped)
    assert {"in_the_merge.txt", "later.txt"} <= set(project.files("main"))


@pytest.mark.slow
def test_work_that_was_committed_on_the_base_by_mistake_is_still_work(world, project):
    world.manage(project)
    project.commit({"first.txt": "x"})
    mine = project.commit(work())
    project.git("branch", BRANCH)
    drop(project, 2)
    world.submit()
    project.push({"more.txt": "x"})
    world.complete()
    world.work()
    assert world.decide("approve")["state"] == "merged" and project.holds(mine)


@pytest.mark.slow
def test_the_sprints_papers_stay_if_the_dropped_commit_brought_them(world, project):
    project.git("rm", "-qr", "--cached", ".ailang", "design_docs")
    project.git("commit", "-qm", "No papers")
    dropped = project.commit(SECRET)
    world.manage(project, world.replaying(work()))
    world.submit()
    world.work()
    drop(project)
    assert_lands_without(world, project, dropped)


@pytest.mark.slow
def test_work_that_needs_the_dropped_commit_fails_its_round(world, project):
    project.commit({"two.py": "TWO = 2\n"})
    world.manage(project, world.replaying(work("from two import TWO\n" + GOOD)), max_rounds=1)
    world.submit()
    world.work()
    drop(project)
    world.tick()
    world.work()
    assert world.standing() == ("needs_human_review", 1)
    assert [outcome["result"] for outcome in world.sprint()["rounds"]] == ["fail"]


@pytest.mark.slow
@pytest.mark.parametrize("judged_first", [False, True])
def test_a_conflict_goes_to_the_executor_with_the_command(world, project, judged_first):
    dropped = project.commit({"calc.py": CALC + "PASSWORD = 'hunter2'\n"} | SECRET)
    world.manage(project)
    project.push(work(GOOD.replace(CALC, CALC + "PASSWORD = 'hunter2'\n")))
    world.complete()
    world.work(int(judged_first))
    drop(project)
    world.tick()
    world.work()
    assert world.standing() == ("implementing", 2)
    (issue,) = (i for i in world.payloads(EXECUTOR)[-1]["issues"] if i["category"] == "merge")
    assert issue["file"] == "calc.py"
    with project.on(BRANCH) as branch:
        branch.git(*issue["suggestion"].split("`")[1].split()[1:], "-Xtheirs")
        branch.commit({"calc.py": GOOD})
    world.complete()
    assert_lands_without(world, project, dropped, rounds=2)


@pytest.mark.slow
def test_a_conflict_that_stays_ends_with_a_person_and_cannot_be_overridden(world, project):
    dropped = project.commit({"calc.py": CALC + "X = 1\n"})
    world.manage(project, script("echo 'Y = 2' >> calc.py"), max_rounds=2)
    world.submit()
    world.work(1)
    drop(project)
    world.work()
    assert world.standing() == ("needs_human_review", 2)
    assert dropped[:12] in world.sprint()["open_findings"][0]["issue"]
    assert world.decide("approve").status == 409


@pytest.mark.slow
def test_an_override_does_not_bring_the_commit_back(world, project):
    dropped = project.commit(SECRET)
    failing = work() | {"test_no.py": unit_test("no", "1, 2")}
    world.manage(project, world.replaying(failing), max_rounds=1)
    world.submit()
    world.work()
    drop(project)
    assert world.decide("approve")["state"] == "evaluating"
    world.work()
    assert world.standing() == ("needs_human_review", 1)
    assert world.decide("approve")["state"] == "merged" and not project.holds(dropped)


@pytest.mark.slow
def test_an_evaluator_agent_is_asked_about_the_replayed_commit(world, project):
    dropped = project.commit(SECRET)
    world.manage(project, world.replaying(work()), {"invoke": {"type": "external"}})
    world.submit()
    world.work()
    drop(project)
    world.verdict(1, "pass", 80)
    world.work()
    asked = world.payloads("sprint-evaluator", status="unread")[-1]
    assert asked["commit"] == project.head(BRANCH) and asked["evaluation_round"] == 1
    world.verdict(1, "pass", 80)
    assert_lands_without(world, project, dropped)


@pytest.mark.slow
def test_a_force_push_to_a_url_workspace(world, project, tmp_path):
    remote = Project(tmp_path / "remote.git")
    project.git("clone", "-q", "--bare", ".", remote.path)
    world.configure({"id": EXECUTOR, "workspace": remote.path.as_uri()})
    world.submit()
    project.push(work())
    dropped = project.commit(SECRET)
    project.git("push", "-q", remote.path, "main")
    world.tick()
    with project.on(BRANCH) as branch:
        branch.git("merge", "-q", "main")
    drop(project)
    project.git("push", "-qf", remote.path, "main", BRANCH)
    world.complete()
    assert_lands_without(world, remote, dropped)


@pytest.mark.slow
def test_replayed_commits_are_signed_if_the_user_signs(world, project, dropped, tmp_path):
    toolchains.need("ssh-keygen")
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True
    )
    settings = {"user.name": "Me", "user.email": "me@example.com", "commit.gpgsign": "true"}
    for key, value in (
        settings | {"gpg.format": "ssh", "user.signingkey": tmp_path / "key"}
    ).items():
        project.git("config", key, value)
    drop(project)
    base = project.head()
    assert_lands_without(world, project, dropped)
    made = [
        project.git("cat-file", "commit", c)
        for c in project.git("rev-list", f"{base}..main").split()
    ]
    assert len(made) == 2 and all("gpgsig" in c and "committer Me <me@" in c for c in made)
