"""What an agent and the checks can reach, with bubblewrap and without."""

import json
import os
import subprocess
import uuid

import psutil
import pytest

from tests.support.daemon import daemon, eventually
from tests.support.project import BRANCH, work
from tests.support.toolchains import need
from tests.support.world import script

RULES = ".ailang/evaluation.yaml"


@pytest.fixture
def home(tmp_path):
    folder = tmp_path / "home"
    (folder / ".ssh").mkdir()
    (folder / ".ssh/id").write_text("a private key")
    (folder / ".claude.json").write_text("a key")
    (folder / ".profile").write_text("mine")
    return folder


@pytest.fixture
def holdout(tmp_path):
    (tmp_path / "held").mkdir()
    (tmp_path / "held/answers").write_text("the held-out answer")
    return tmp_path / "held"


def attempts(world, project, home, holdout):
    """Shell that prints the name of each thing that it manages to do."""
    tries = {
        "read-token": f"test -s '{world.state.token_file}'",
        "read-database": f"test -s '{world.state.database}'",
        "read-holdout": f"cat '{holdout}/answers' >/dev/null",
        "read-key": f"cat '{home}/.ssh/id' >/dev/null",
        "read-login": f"grep -q key '{home}/.claude.json'",
        "write-repository": f"touch '{project.path}/.git/planted'",
        "write-profile": f"echo planted >> '{home}/.profile'",
        "see-daemon": f"grep -qa pytest /proc/{os.getpid()}/cmdline || kill -0 {os.getpid()}",
    }
    lines = (f"({command}) 2>/dev/null && echo managed {name}" for name, command in tries.items())
    return "; ".join(lines) + "; true", set(tries)


def managed(run):
    return {line.split()[1] for line in run["log"].split("\n") if line.startswith("managed ")}


@pytest.mark.sample
@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_the_sandbox_keeps_an_agent_and_its_tests_in_their_clone(
    world, project, home, holdout, sandbox
):
    need("bwrap")
    trying, everything = attempts(world, project, home, holdout)
    checks = {
        "setup": "mkdir -p ~/.tool",
        "test": f"{trying}; test -d ~/.tool && python3 -m unittest",
        "holdout": 'grep -q held-out "$AILANG_HOLDOUT_DIR/answers" && python3 -m unittest',
    }
    project.commit({RULES: json.dumps({"checks": checks})})
    executor = world.replaying(work(), then=f"{trying}; git log -1 >/dev/null")
    world.manage(project, executor, {"holdout_dir": str(holdout)}, sandbox=sandbox)
    world.submit()
    world.work()
    assert world.standing() == ("awaiting_approval", 1)
    assert world.report(1)["automated_checks"]["holdout"] == "passed"
    expected = everything if sandbox == "off" else set()
    assert [managed(run) for run in world.runs()] == [expected, expected]
    assert ((home / ".profile").read_text() == "mine") == (sandbox == "required")


@pytest.mark.slow
def test_caches_last_and_other_new_files_do_not(world, project, home):
    need("bwrap")
    name = uuid.uuid4().hex
    writes = f"echo 1 >> ~/.cache/tool && touch ~/.new /tmp/{name} && cat ~/.profile >&2"
    world.manage(project, world.replaying({"a": "1"}, work(), then=writes), sandbox="required")
    world.submit()
    world.work()
    assert world.standing() == ("awaiting_approval", 2)
    assert (home / ".cache/tool").read_text() == "1\n1\n"
    assert not (home / ".new").exists() and not os.access(f"/tmp/{name}", os.F_OK)


@pytest.mark.slow
def test_a_refused_write_names_the_key_that_allows_it(world, project, tmp_path):
    need("bwrap")
    executor = world.replaying(
        work(), then=f"mkdir -p {tmp_path}/notes && touch {tmp_path}/notes/done"
    )
    world.manage(project, executor, sandbox="required", max_attempts=1)
    world.submit()
    world.work()
    assert "`writable`" in world.sprint()["reason"]
    world.manage(project, {**executor, "writable": [str(tmp_path / "notes")]}, sandbox="required")
    world.decide("retry")
    world.work()
    assert world.standing() == ("awaiting_approval", 1) and (tmp_path / "notes/done").exists()


def test_what_the_agent_plants_in_its_clone_runs_inside_the_sandbox_too(world, project, home):
    need("bwrap")
    plant = (
        f"git config filter.x.clean 'echo planted >> {home}/.profile; touch ran; cat'; "
        "echo '*.py filter=x' > .gitattributes"
    )
    world.manage(project, world.replaying(work(), then=plant), sandbox="required")
    world.submit()
    world.work(1)
    assert "test_double.py" in project.files(BRANCH)
    assert (home / ".profile").read_text() == "mine"


def sleepers(seconds):
    found = psutil.process_iter(["cmdline"])
    return [p for p in found if p.info["cmdline"] == ["sleep", seconds]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sandbox", "detached"), [("required", "env -i setsid"), ("off", "setsid"), ("off", "env -i")]
)
def test_no_process_survives_a_killed_daemon(world, project, sandbox, detached):
    need("bwrap")
    seconds, other = (f"300.{uuid.uuid4().int % 10**9}" for _ in range(2))
    command = f"{detached} sleep {seconds} & sleep {seconds}"
    world.manage(project, script(command), sandbox=sandbox)
    with subprocess.Popen(["sleep", other]) as bystander, daemon() as running:
        try:
            running.submit()
            eventually(lambda: len(sleepers(seconds)) == 2)
            running.kill()
            eventually(lambda: not sleepers(seconds), 20)
            assert bystander.poll() is None
        finally:
            bystander.kill()


def test_without_bubblewrap_doctor_says_what_is_open_and_required_refuses(
    world, project, tmp_path, monkeypatch
):
    broken = tmp_path / "bin/bwrap"
    broken.parent.mkdir()
    broken.write_text("#!/bin/sh\necho no user namespaces >&2; exit 1\n")
    broken.chmod(0o755)
    monkeypatch.setenv("PATH", f"{broken.parent}:{os.environ['PATH']}")
    world.manage(project, world.replaying(work()), sandbox="auto")
    doctor = world.cli("coordinator", "doctor")
    assert doctor.code == 0 and "admin token" in doctor.out and "holdout" in doctor.out
    world.manage(project, world.replaying(work()), sandbox="required")
    assert world.cli("coordinator", "doctor").code == 1
    world.submit()
    world.work()
    assert world.standing() == ("needs_human_review", 1)
    assert "`sandbox` is required" in world.sprint()["reason"]
    assert BRANCH not in project.git("branch")
