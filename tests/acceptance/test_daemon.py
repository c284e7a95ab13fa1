"""The installed command and a real daemon, over HTTP on loopback."""

import json
import os
import shlex
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import httpx
import pytest

from tests.support.daemon import AILANG, ailang, daemon, eventually, is_running, pid_in
from tests.support.project import BAD, BRANCH, work
from tests.support.world import EVALUATOR, EXECUTOR, script


def handoff(sprint_id):
    body = json.dumps({"type": "implementation_complete", "sprint_id": sprint_id})
    return shlex.join(["ailang", "messages", "send", EVALUATOR, body])


def send_from_32_processes():
    commands = [[AILANG, "messages", "send", "user", f"n{number}"] for number in range(32)]
    processes = [
        subprocess.Popen(c, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) for c in commands
    ]
    assert [(p.communicate(timeout=240)[1], p.returncode) for p in processes] == [(b"", 0)] * 32


@pytest.mark.slow
def test_32_processes_send_at_once_with_and_without_a_daemon():
    send_from_32_processes()
    with daemon() as running:
        send_from_32_processes()
        assert sorted(m["payload"] for m in running.inbox("user")) == sorted(
            [f"n{n}" for n in range(32)] * 2
        )


def test_waiting_claimants_get_each_message_once():
    with daemon() as running, ThreadPoolExecutor(8) as pool:
        claims = [pool.submit(running.claim, "worker", wait=60) for _ in range(8)]
        sent = [running.send("worker", str(number))["id"] for number in range(8)]
        assert sorted(claim.result()["id"] for claim in claims) == sorted(sent)
        assert running.claim("worker", wait=0.05).status == 204


def test_acknowledged_means_stored():
    with daemon() as first:
        acknowledged = [first.send("user", str(number))["id"] for number in range(20)]
        first.complete()
        first.kill()
    with daemon() as second:
        assert [message["id"] for message in second.inbox("user")] == acknowledged
        assert second.claim(EVALUATOR).status == 200


@pytest.mark.slow
def test_events_stream_and_resume():
    def events(stream):
        return (json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data: "))

    with daemon() as running:
        url, auth = (
            f"{running.url}/api/events",
            {"Authorization": f"Bearer {running.state.admin_token()}"},
        )
        with httpx.stream("GET", url, headers=auth, timeout=60) as stream:
            running.complete()
            moved, mail = islice(events(stream), 2)
        assert (moved["type"], moved["state"], mail["to_inbox"]) == (
            "sprint",
            "evaluating",
            EVALUATOR,
        )
        running.feedback(1)
        with httpx.stream(
            "GET", url, headers={**auth, "Last-Event-ID": str(mail["id"])}, timeout=60
        ) as stream:
            assert next(events(stream))["outcome"]["score"] == 50


@pytest.mark.slow
def test_watch_prints_mail_as_it_arrives():
    command = [AILANG, "messages", "watch", "--inbox", "user", "--json"]
    with daemon() as running, subprocess.Popen(command, stdout=subprocess.PIPE) as watch:
        try:
            for body in ("one", "two"):
                running.send("other", "not this")
                running.send("user", body)
                assert json.loads(watch.stdout.readline())["payload"] == body
        finally:
            watch.terminate()


@pytest.mark.slow
@pytest.mark.sqlite
def test_a_second_daemon_refuses_and_names_the_first():
    with daemon() as first:
        second = ailang("coordinator", "start", "--port", "0")
        assert second.code == 1 and f"process {first.process.pid}" in second.err
        assert ailang("coordinator", "status", "--json").json["running"] is True
        assert ailang("coordinator", "stop").code == 0
        assert first.process.wait(30) == 0
    assert ailang("coordinator", "status", "--json").json["running"] is False


@pytest.mark.slow
def test_a_daemon_that_cannot_work_says_so_and_exits(world, project, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = ailang("coordinator", "start", "--port", taken.getsockname()[1])
    assert refused.code == 3 and "Cannot listen" in refused.err
    world.manage(project, merge_branch="release")
    assert "release does not exist" in ailang("coordinator", "start", "--port", "0").err
    world.configure({"id": EXECUTOR, "workspace": str(tmp_path)})
    assert "not the root of a git repository" in ailang("coordinator", "start", "--port", "0").err


@pytest.mark.slow
def test_a_remote_client_needs_only_a_url_and_a_token(tmp_path):
    with daemon() as running:
        env = {
            **os.environ,
            "AILANG_STATE_DIR": str(tmp_path / "none"),
            "AILANG_COORDINATOR_URL": running.url,
        }
        env["AILANG_TOKEN"] = running.token(EXECUTOR)
        assert (
            ailang("messages", "send", "user", "hi", "--json", env=env).json["from_agent"]
            == EXECUTOR
        )
    gone = ailang("messages", "list", env=env)
    assert gone.code == 3 and "Cannot reach" in gone.err and not (tmp_path / "none").exists()


@pytest.mark.slow
def test_a_handoff_sent_as_message_and_marker_is_one_evaluation_of_the_final_work(world, project):
    others = handoff("M-2")
    then = (
        f"{handoff('M-1')} && ! {others} && echo late > late.txt && echo IMPLEMENTATION_COMPLETE:"
        " true"
    )
    world.manage(project, world.replaying(work(), then=then))
    with daemon() as running:
        running.submit()
        judged = running.reaches("awaiting_approval")["judged_commit"]
        assert [payload["commit"] for payload in running.payloads(EVALUATOR)] == [judged]
        assert "late.txt" in project.files(judged)
        assert ailang("coordinator", "approve", "M-1").code == 0
        assert running.reaches("merged")["commit"] == project.head()


@pytest.mark.slow
def test_a_launched_evaluator_may_answer_by_message(world, project):
    body = '{"type": "evaluation_feedback", "sprint_id": "M-1", "evaluation_round": 1, "score": 30}'
    world.manage(project, evaluator=script(f"ailang messages send sprint-executor '{body}'"))
    project.push(work())
    with daemon() as running:
        running.complete()
        assert running.reaches("implementing")["scores"] == [30]
        assert len(running.inbox(EXECUTOR)) == 1


@pytest.fixture
def stalling(world, project):
    """An executor that does half of the work and hangs, and the rest if it is started again."""
    file = shlex.quote(str(world.folder / "pid"))
    then = f"if [ ! -f {file} ]; then echo half > half.txt; echo $$ > {file}; exec sleep 600; fi"
    world.manage(project, world.replaying(work(), then=then))
    return world.folder / "pid"


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_run_cut_short_by_the_daemons_end_goes_on_with_its_work(project, stalling, ending):
    with daemon() as first:
        first.submit()
        pid = pid_in(stalling)
        assert "sleep 600" in first.runs()[0]["log"]
        if ending == "kill":
            first.kill()
    with daemon() as second:
        sprint = second.reaches("awaiting_approval")
        assert (sprint["scores"], is_running(pid)) == ([90], False)
        assert "half.txt" in project.files(BRANCH)
        eventually(lambda: not list(second.state.runs.iterdir()))


@pytest.mark.slow
def test_cancelling_stops_the_run_and_keeps_its_work(project, stalling):
    with daemon() as running:
        running.submit()
        pid = pid_in(stalling)
        running.decide("cancel")
        eventually(lambda: running.runs()[0]["outcome"] == "interrupted")
        assert not is_running(pid) and "half.txt" in project.files(BRANCH)


@pytest.mark.slow
def test_local_mode_needs_no_daemon_and_follows_one_that_runs(world, project):
    world.manage(project, world.replaying(work(BAD), work(BAD), work()), max_rounds=2)
    escalated = ailang("sprint", "run", "M-1")
    assert escalated.code == 1 and "Round 2: fail" in escalated.out
    assert ailang("coordinator", "retry", "M-1").code == 0
    with daemon():
        passed = ailang("sprint", "run", "M-1", "--json")
    assert (passed.code, passed.json["state"]) == (0, "awaiting_approval")


@pytest.mark.slow
def test_the_demo(tmp_path):
    shown = ailang("coordinator", "demo", "--json")
    assert [(s["state"], len(s["scores"])) for s in shown.json] == [
        ("merged", 1),
        ("merged", 1),
        ("needs_human_review", 3),
        ("merged", 2),
    ]
    assert [r["hard_fails"] for r in shown.json[2]["rounds"][:2]] == [
        ["work_unproven"],
        ["source_fitted"],
    ]
    assert "holdout_failed" in shown.json[3]["rounds"][0]["hard_fails"]
    assert "the executor are scripted" in shown.err and "Proven (3):" in shown.err
    assert not list((tmp_path / "tmp").iterdir()) and not (tmp_path / "state").exists()


def test_other_commands_go_to_the_compiler(tmp_path):
    for folder, body in (
        ("shim", f'exec {shlex.quote(AILANG)} "$@"'),
        ("compiler", 'echo "got $*"; exit 7'),
    ):
        program = tmp_path / folder / "ailang"
        program.parent.mkdir()
        program.write_text(f"#!/bin/sh\n{body}\n")
        program.chmod(0o755)
    own = Path(AILANG).parent
    passed = ailang("run", "a b.ail", env={"PATH": f"{own}:{tmp_path}/shim:{tmp_path}/compiler"})
    assert (passed.code, passed.out) == (7, "got run a b.ail\n")
    assert ailang("run", env={"PATH": f"{own}:{tmp_path}/shim"}).code == 2


@pytest.mark.slow
def test_a_dead_runs_work_is_saved_while_its_remote_is_out_of_reach(
    world, project, stalling, tmp_path
):
    origin = tmp_path / "origin.git"
    project.git("clone", "-q", "--bare", ".", origin)
    agent = json.loads(world.config.read_text())["coordinator"]["agents"][0]
    world.configure({**agent, "workspace": origin.as_uri()})
    with daemon() as first:
        first.submit()
        pid_in(stalling)
        first.kill()
    origin.rename(tmp_path / "away")
    world.tick()
    world.work()
    (mirror,) = world.state.mirrors.glob("*.git")
    assert "half.txt" in project.git("-C", mirror, "log", "--stat", "--glob=refs/ailang")
