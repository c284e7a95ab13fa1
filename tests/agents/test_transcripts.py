"""Logs: masked, kept for each attempt, and followed as they grow."""

import json
import subprocess

import pytest

from coordinator.runners.output import KEPT, LineBuffer, Log, read_live_log, rest_of_log
from tests.support.daemon import AILANG, daemon
from tests.support.project import work
from tests.support.world import script

KEY = "plain-words-of-a-secret"


def test_secrets_are_masked_wherever_output_is_kept(world, project, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", KEY)
    shaped = "ghp_" + "a1" * 18
    (world.folder / "leak").write_text(f"{shaped} https://me:hunter22@git.example/x\n")
    leak = f'echo "$MY_API_KEY $AILANG_TOKEN"; cat {world.folder}/leak; exit 1'
    world.manage(project, {**script(leak), "env": ["MY_API_KEY"]}, max_attempts=2)
    world.submit()
    world.work()
    runs = world.runs()
    assert [run["attempt"] for run in runs] == [1, 2]
    assert all("[masked] [masked]\n[masked] https://[masked]@git" in run["log"] for run in runs)
    world.close()
    stored = b"".join(file.read_bytes() for file in world.state.path.glob("coordinator.sqlite3*"))
    assert not any(secret.encode() in stored for secret in (KEY, shaped, "hunter22", "alc_"))


def test_a_failing_test_cannot_carry_a_secret_into_the_report(world, project, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", KEY)
    leaking = work()["test_double.py"].replace("8", "__import__('os').environ['DB_PASSWORD']")
    executor = world.replaying(work() | {"test_double.py": leaking})
    world.manage(project, executor, {"env": ["DB_PASSWORD"]})
    world.submit()
    world.work(2)
    report = json.dumps(world.report(1))
    assert "[masked]" in report and KEY not in report


def test_a_secret_that_arrives_in_two_pieces_is_masked(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", KEY)
    log = Log(tmp_path)
    lines = LineBuffer(log.add_output)
    for piece in (f"a\nb {KEY[:7]}", f"{KEY[7:]} c\nd"):
        lines.add(piece.encode())
    lines.close()
    assert log.text() == read_live_log(tmp_path)[0] == "a\nb [masked] c\nd"


@pytest.mark.parametrize("size", [100, 3 * KEPT])
def test_a_follower_gets_the_end_of_a_log_once(tmp_path, size):
    log = Log(tmp_path)
    log.line("é" * size)
    _, offset = read_live_log(tmp_path)
    log.line("the end")
    assert (
        rest_of_log(log.text(), offset)
        == read_live_log(tmp_path, offset)
        == ("the end\n", log.size)
    )


@pytest.mark.slow
def test_logs_follow_a_run_to_the_verdict(world, project):
    gate = world.folder / "gate"
    wait = f"echo first words; until [ -e {gate} ]; do sleep 0.05; done; echo last words"
    world.manage(project, world.replaying(work(), then=wait))
    with daemon() as running:
        running.submit()
        command = [AILANG, "coordinator", "logs", "-f", "M-1"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as follower:
            assert "first words\n" in iter(follower.stdout.readline, "")
            gate.touch()
            rest = follower.stdout.read()
        assert follower.returncode == 0 and running.standing() == ("awaiting_approval", 1)
    assert rest.startswith("last words\n== done (cost unknown; tokens unknown)")
    assert "Round 1, evaluate" in rest and "first words" not in rest


def test_masking_changes_no_verdict(world, project, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "test_double")
    world.manage(project, world.replaying(work()))
    world.submit()
    world.work()
    assert world.report(1)["acceptance_criteria"][0]["basis"] == "verified"


def test_an_evaluators_own_report_is_masked(world, project, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", KEY)
    command = (
        """echo '{"feedback": [{"issue": "'$MY_TOKEN'"}]}' > r.json; """
        "echo EVALUATION_VERDICT: FAIL 10; echo EVALUATION_REPORT_PATH: r.json"
    )
    world.manage(project, world.replaying(work()), {**script(command), "env": ["MY_TOKEN"]})
    world.submit()
    world.work(3)
    assert "[masked]" in (report := json.dumps(world.report(1))) and KEY not in report
