"""Backups, retention and the daemon's own log."""

import json
import sqlite3
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import pytest

from coordinator.jobs.upkeep import Upkeep
from coordinator.store import migrate
from tests.support.daemon import AILANG, Daemon, eventually
from tests.support.project import BAD, work

ODD = "NUL \0, \uffff0 and é"


def move_to(world, monkeypatch, url=None):
    """Another, empty database."""
    world.close()
    monkeypatch.setenv("AILANG_STATE_DIR", str(world.folder / "other"))
    monkeypatch.setenv("AILANG_DATABASE_URL", url or "")
    world.state = type(world.state).from_environment()


def everything(world):
    return (
        world.get("/api/messages", limit=0).json,
        world.sprint(),
        world.report(1),
        world.runs(),
        world.get("/api/sprints/M-1/history").json,
    )


@pytest.mark.slow
@pytest.mark.parametrize("target", ["sqlite", "postgres"])
def test_a_sprint_goes_on_in_a_restored_database(world, project, monkeypatch, request, target):
    world.manage(project, world.replaying(work(BAD), work()))
    world.submit()
    world.work(2)
    sent, token = world.send("user", ODD, key="k")["id"], world.token("sprint-executor")
    before = everything(world)
    assert world.cli("coordinator", "backup", "../my backup.db", "--json").json["reports"] == 1
    url = request.getfixturevalue("postgres_server").create() if target == "postgres" else None
    move_to(world, monkeypatch, url)
    assert world.cli("coordinator", "restore", "../my backup.db").code == 0
    assert everything(world) == before and world.get(f"/api/messages/{sent[:9]}")["payload"] == ODD
    assert world.send("user", ODD, key="k").status == world.get("/api/me", token).status == 200
    assert world.send("user", "New")["seq"] > before[0]["messages"][0]["seq"]
    world.work()
    assert world.decide("approve")["state"] == "merged"


def test_a_backup_taken_during_sends_is_one_moment(world, monkeypatch):
    world.send("user", "first")
    done = threading.Event()

    def keep_sending():
        while not done.is_set():
            world.send("user", "more")

    sender = threading.Thread(target=keep_sending)
    sender.start()
    try:
        eventually(lambda: len(world.inbox("user")) > 20)
        assert world.cli("coordinator", "backup", "b.db").code == 0
    finally:
        done.set()
        sender.join()
    with closing(sqlite3.connect("b.db")) as db:
        counts = db.execute(
            "SELECT count(*), (SELECT count(*) FROM events) FROM messages"
        ).fetchone()
    assert counts[0] == counts[1] > 20 and Path("b.db").stat().st_mode & 0o077 == 0


def test_neither_command_overwrites_and_a_bad_file_is_named(world, monkeypatch):
    world.send("user", "Keep me")
    world.cli("coordinator", "backup", "b.db")
    whole = Path("b.db").read_bytes()
    assert "overwrites nothing" in world.cli("coordinator", "backup", "b.db").err
    assert "holds 1 messages" in world.cli("coordinator", "restore", "b.db").err
    move_to(world, monkeypatch)
    for name, data in {
        "text": b"hello" * 100,
        "cut": whole[: len(whole) // 2],
        "empty": b"",
    }.items():
        Path(name).write_bytes(data)
        refused = world.cli("coordinator", "restore", name)
        assert refused.code == 1 and f"{name} is not a whole backup" in refused.err
    with closing(sqlite3.connect("b.db")) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "b.db is from a newer version" in world.cli("coordinator", "restore", "b.db").err
    assert world.inbox("user") == []


@pytest.mark.slow
@pytest.mark.postgres
@pytest.mark.parametrize("revision", migrate.revisions())
def test_each_format_moves_to_postgresql(world, revision):
    formats = Path(__file__).parents[1] / "formats"
    with closing(sqlite3.connect("old.db")) as db:
        db.executescript((formats / f"{revision}.sql").read_text())
    assert world.cli("coordinator", "restore", "old.db").code == 0
    shown = json.loads((formats / f"{revision}.json").read_text())
    for then, now in zip(
        shown["messages"], world.get("/api/messages", limit=0)["messages"], strict=True
    ):
        assert then.items() <= now.items()
    for then in shown["reports"]:
        assert world.report(then["evaluation_round"], then["sprint_id"]) == then


@pytest.mark.postgres
def test_a_newer_postgresql_database_is_refused_untouched(world):
    with world.ctx.db.write() as tx:
        tx.db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    refused = world.cli("messages", "send", "user", "hi")
    assert refused.code == 3 and "newer version" in refused.err
    with world.ctx.db.read() as tx:
        assert tx.db.exec_driver_sql("SELECT count(*) FROM messages").scalar() == 0


@pytest.mark.slow
def test_retention_keeps_reports_unread_mail_and_open_sprints(world, project):
    world.manage(project, world.replaying(work()), retention="30d")
    world.submit()
    world.work()
    world.post(f"/api/messages/{world.send('user', 'Read')['id']}/ack")
    world.send("user", "Unread")

    def after(days):
        world.skip(days * 86400)
        Upkeep(world.ctx).retention()
        return [m["message_type"] for m in world.get("/api/messages")["messages"]]

    assert len(after(29)) == 5 and len(after(2)) == 4 and "Ran 2 tests" in world.runs()[1]["log"]
    world.decide("approve")
    assert after(31) == ["notification", "approval_request"]
    assert "retention" in world.runs()[1]["log"] and world.report(1)["result"] == "pass"
    assert world.get("/api/sprints/M-1/history")["events"][0]["event"] == "submit"


@pytest.mark.slow
def test_the_log_can_be_json(world, project):
    world.manage(project, {**world.replaying(work()), "effort": "high"})
    command = [AILANG, "coordinator", "start", "--port", "0", "--json", "--log-format", "json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            running = Daemon(process)
            running.submit()
            running.reaches("awaiting_approval")
        finally:
            process.terminate()
        entries = [json.loads(line) for line in process.stderr]
    assert entries[0]["level"] == "warning" and "effort" in entries[0]["message"]
    assert {"sprint_id": "M-1", "job": "execute", "outcome": "done"}.items() <= entries[1].items()


@pytest.mark.sqlite
def test_a_backup_leaves_an_earlier_format_as_it_is(world):
    world.state.create()
    with closing(sqlite3.connect(world.state.database)) as db:
        db.executescript((Path(__file__).parents[1] / "formats/0001.sql").read_text())
    assert world.cli("coordinator", "backup", "b.db").code == 0
    for file in (world.state.database, "b.db"):
        with closing(sqlite3.connect(file)) as db:
            assert db.execute("SELECT * FROM alembic_version").fetchall() == [("0001",)]


@pytest.mark.slow
@pytest.mark.parametrize("target", ["sqlite", "postgres"])
def test_numbers_go_on_after_a_restore(world, monkeypatch, request, target):
    sent = world.send("user", "Read and gone")
    world.post(f"/api/messages/{sent['id']}/ack")
    world.skip(1)
    assert world.post("/api/messages/cleanup", older_than=0)["count"] == 1
    world.cli("coordinator", "backup", "b.db")
    url = request.getfixturevalue("postgres_server").create() if target == "postgres" else None
    move_to(world, monkeypatch, url)
    assert world.cli("coordinator", "restore", "b.db").code == 0
    assert world.send("user", "New")["seq"] > sent["seq"]


def test_mail_that_was_set_aside_outlives_retention(world):
    world.configure(retention="1d", max_attempts=1)
    sent = world.send("other", "Nobody has read this")
    world.claim("other")
    world.tick(3 * 86400)
    Upkeep(world.ctx).retention()
    assert world.get(f"/api/messages/{sent['id']}")["status"] == "archived"
