"""Two repositories, one daemon."""

import json
import os
import subprocess

import pytest

from tests.support.daemon import AILANG, ailang, daemon, eventually
from tests.support.project import BRANCH, Project, sprint_file, work
from tests.support.world import EVALUATOR, EXECUTOR, script

CONFIG = ".ailang/config.yaml"


def plan(project, sprint_id):
    criteria = [{"criterion": "It is signed", "check": "test -s signed.txt"}]
    path = f".ailang/state/sprints/sprint_{sprint_id}.json"
    project.write({path: sprint_file(True, criteria, sprint_id, design_doc=None)})


def set_up(path, base="main", then="true", executor=None, **options):
    """A repository as `init` leaves it, whose executor signs with the folder's name."""
    project = Project.planned(path)
    project.git("branch", "-m", base)
    agent = executor or script(f"echo {path.name} $AILANG_SPRINT_ID > signed.txt; {then}")
    agents = [{"id": EXECUTOR, "workspace": ".", **agent}, {"id": EVALUATOR}]
    section = {"sandbox": "off", "merge_branch": base, **options, "agents": agents}
    project.write({CONFIG: json.dumps({"coordinator": section}), ".git/info/exclude": CONFIG})
    for sprint_id in ("S-1", "S-2"):
        plan(project, sprint_id)
    return project


@pytest.fixture
def a(tmp_path, monkeypatch):
    made = set_up(tmp_path / "a", auto_merge=True)
    monkeypatch.chdir(made.path)
    return made


@pytest.fixture
def b(tmp_path):
    handoff = json.dumps({"type": "implementation_complete", "sprint_id": "S-2"})
    send = f"{AILANG} messages send {EVALUATOR} '{handoff}' --from {EXECUTOR}"
    return set_up(tmp_path / "b", "trunk", f"[ $AILANG_SPRINT_ID != S-2 ] || {send}", max_rounds=5)


def worktree_of(project):
    linked = Project(project.path.with_name("linked"))
    project.git("worktree", "add", "-q", "-b", "mine", linked.path)
    return linked


@pytest.mark.slow
def test_a_repository_that_is_not_served_is_refused_with_the_way_to_add_it(world, a, b):
    linked = worktree_of(b)
    with daemon("--workers", "0") as running:
        assert world.cli("sprint", "submit", "S-1").code == 0
        handoff = json.dumps({"type": "plan_ready", "sprint_id": "S-2"})
        for folder, command in (
            (b.path, "sprint submit S-1"),
            (b.path, f"sprint submit S-2 --agent {EXECUTOR}"),
            (b.path / "design_docs", "sprint submit S-2"),
            (linked.path, "sprint submit S-2"),
            (b.path, "sprint run S-1"),
            (b.path, "sprint run S-2"),
            (linked.path, "sprint run S-1"),
            (b.path, f"messages send {EXECUTOR} {handoff}"),
            (b.path, "coordinator approve S-1"),
            (b.path, "coordinator retry S-1"),
            (b.path, "coordinator reject S-1 --feedback No"),
            (linked.path, "coordinator cancel S-1"),
        ):
            os.chdir(folder)
            refused = world.cli(*command.split())
            assert refused.code == 1 and "`ailang coordinator add`" in refused.err, command
        assert [s["state"] for s in running.get("/api/sprints")["sprints"]] == ["implementing"]


def test_with_no_daemon_an_id_of_the_other_repository_is_refused(world, a, b):
    world.cli("sprint", "submit", "S-1")
    os.chdir(b.path)
    for command in ("sprint submit S-1", "coordinator cancel S-1"):
        assert f"is taken by a sprint in {a.path}" in world.cli(*command.split()).err
    os.chdir(Project.planned(b.path.with_name("not set up")).path)
    cancelled = world.cli("coordinator", "cancel", "S-1")
    assert cancelled.code == 0 and f"is a sprint of {a.path}" in cancelled.err


@pytest.mark.slow
def test_an_added_repository_runs_with_its_own_settings_also_after_a_restart(a, b):
    with daemon() as running:
        added = ailang("coordinator", "add", b.path / "design_docs")
        assert added.code == 0 and f"{EXECUTOR}@b" in added.out, added.err
        assert ailang("sprint", "run", "S-2", cwd=b.path).code == 0
        sprint = running.sprint("S-2")
        assert (sprint["state"], sprint["max_rounds"]) == ("awaiting_approval", 5)
        assert "is taken by a sprint in" in ailang("coordinator", "approve", "S-2").err
        assert "has open sprints: S-2" in ailang("coordinator", "remove", b.path).err
    os.chdir(b.path)
    with daemon() as running:
        assert ailang("coordinator", "approve", "S-2").code == 0
        assert ailang("sprint", "submit", "S-1", cwd=a.path).code == 0
        for sprint_id in ("S-1", "S-2"):
            running.reaches("merged", sprint_id)
        assert (a.show("main", "signed.txt"), b.show("trunk", "signed.txt")) == ("a S-1", "b S-2")
        assert ailang("coordinator", "remove", a.path).code == 0
        assert "does not serve" in ailang("sprint", "submit", "M-1", cwd=a.path).err


@pytest.mark.slow
def test_adding_with_no_daemon_also_takes_in_what_was_submitted_before(a, b):
    assert ailang("sprint", "submit", "S-1", cwd=b.path).code == 0
    assert ailang("coordinator", "add", cwd=b.path).code == 0
    linked = worktree_of(b)
    plan(linked, "S-3")
    with daemon() as running:
        assert ailang("sprint", "submit", "S-3", cwd=linked.path).code == 0
        for sprint_id in ("S-1", "S-3"):
            assert running.reaches("awaiting_approval", sprint_id)["workspace"] == str(b.path)
        assert b.show("coordinator/S-3", "signed.txt") == "b S-3"


@pytest.mark.slow
def test_an_added_repository_that_breaks_holds_up_no_other(world, a, b):
    world.cli("coordinator", "add", b.path)
    b.write({CONFIG: "coordinator: {max_round: 2}"})
    with daemon("--workers", "0"):
        assert world.cli("sprint", "submit", "S-1").code == 0
        os.chdir(b.path)
        assert "max_rounds" in world.cli("sprint", "submit", "S-2").err
        assert "cannot be added" in world.cli("coordinator", "add").err


def test_an_external_agent_of_an_added_repository_gets_only_its_own_work(world, a, tmp_path):
    c = set_up(tmp_path / "c", executor={"invoke": {"type": "external"}})
    world.cli("coordinator", "add", c.path)
    world.config = a.path / CONFIG
    token = world.token(f"{EXECUTOR}@c")
    world.submit("S-1", folder=str(a.path))
    world.submit("M-1", folder=str(c.path))
    assert world.claim(EXECUTOR, token)["sprint_id"] == "M-1"
    c.push(work())
    assert world.complete(token=token).status == 201
    assert world.sprint()["commit"] == c.head(BRANCH)


@pytest.mark.slow
def test_a_url_workspace_takes_sprints_only_from_its_own_clones(world, a, b, tmp_path, monkeypatch):
    remote = tmp_path / "remote.git"
    a.git("clone", "-q", "--bare", ".", remote)
    a.git("clone", "-q", remote, tmp_path / "clone")
    b.git("remote", "add", "origin", "git@example.invalid:acme/b.git")
    world.configure({"id": EXECUTOR, "workspace": remote.as_uri()})
    with daemon("--workers", "0") as running:
        for elsewhere in (False, True):
            if elsewhere:
                monkeypatch.setenv("AILANG_COORDINATOR_URL", running.url)
                monkeypatch.setenv("AILANG_TOKEN", running.state.admin_token())
            os.chdir(b.path)
            assert "does not serve" in world.cli("sprint", "submit", "M-1").err
            os.chdir(tmp_path / "clone")
            plan(Project(tmp_path / "clone"), name := f"C-{elsewhere}")
            assert (
                world.cli("sprint", "submit", f".ailang/state/sprints/sprint_{name}.json").code == 0
            )


def test_sprint_run_runs_only_its_own_sprint(world, a):
    world.cli("sprint", "submit", "S-2")
    assert ailang("sprint", "run", "S-1").code == 0
    assert (world.standing("S-1")[0], world.runs("S-2")) == ("merged", [])


@pytest.mark.slow
def test_a_second_sprint_run_joins_the_first(world, tmp_path):
    gate = tmp_path / "gate"
    waits = f"[ $AILANG_SPRINT_ID != S-1 ] || until [ -e {gate} ]; do sleep 0.05; done"
    os.chdir(set_up(tmp_path / "c", then=waits).path)
    with subprocess.Popen([AILANG, "sprint", "run", "S-1"]) as first:
        try:
            eventually(lambda: world.sprint("S-1").get("state") and world.runs("S-1"))
            assert ailang("sprint", "run", "S-2").code == 0
            assert ailang("coordinator", "approve", "S-2", "--json").json["state"] == "merged"
        finally:
            gate.touch()
    assert first.returncode == 0
