import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from coordinator.domain.sprint import ForgeAddress
from coordinator.store import issues, migrate, reports
from coordinator.store.tables import metadata
from tests.support.world import EXECUTOR


def test_the_migrations_build_the_schema_that_the_code_uses(world):
    def ours(name, kind, _parents):
        return kind != "table" or not name.startswith("procrastinate_")

    with world.ctx.db.read() as tx:
        stored = MigrationContext.configure(tx.db, opts={"include_name": ours})
        assert compare_metadata(stored, metadata) == []


@pytest.mark.sqlite
def test_a_commit_is_on_the_disk_before_it_returns(world):
    with world.ctx.db.read() as tx:
        assert tx.db.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert tx.db.exec_driver_sql("PRAGMA synchronous").scalar() == 2


@pytest.mark.sqlite
def test_a_newer_database_is_refused_untouched(world):
    world.send("user", "hi")
    world.close()
    with closing(sqlite3.connect(world.state.database)) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    before = world.state.database.read_bytes()
    refused = world.cli("messages", "list")
    assert refused.code == 3 and "newer version" in refused.err
    assert world.state.database.read_bytes() == before


def test_a_verdict_that_cannot_be_stored_whole_changes_nothing(world, monkeypatch):
    world.complete()
    with monkeypatch.context() as broken:
        broken.setattr(reports, "add", lambda *_: 1 / 0)
        assert world.feedback(1).status == 500
    assert world.standing() == ("evaluating", 1) and world.inbox(EXECUTOR) == []
    assert world.feedback(1).status == 201


def test_a_report_file_that_could_not_be_written_is_written_later(world):
    world.complete()
    world.state.reports.write_text("in the way")
    assert world.feedback(1).status == 201
    world.state.reports.unlink()
    world.tick()
    assert (world.state.reports / "eval_M-1_round_1.json").exists()


def test_a_file_that_is_already_there_is_kept_beside_the_report(world):
    world.state.reports.mkdir(parents=True)
    (world.state.reports / "eval_M-1_round_1.json").write_text("theirs")
    world.complete()
    world.feedback(1)
    assert sorted(file.read_text() == "theirs" for file in world.state.reports.iterdir()) == [
        False,
        True,
    ]


def with_fields_of(then, now):
    """Return `now` without the fields that were added since `then`, at any depth."""
    if isinstance(then, list) and isinstance(now, list):
        return [with_fields_of(*pair) for pair in zip(then, now, strict=True)]
    if not (isinstance(then, dict) and isinstance(now, dict)):
        return now
    return {name: with_fields_of(then[name], value) for name, value in now.items() if name in then}


@pytest.mark.sqlite
@pytest.mark.parametrize("revision", migrate.revisions())
def test_what_each_format_stored_opens_whole(world, revision):
    """The dump is a database as that revision wrote it, and the JSON is what it showed then."""
    formats = Path(__file__).parents[1] / "formats"
    shown = json.loads((formats / f"{revision}.json").read_text())
    world.state.create()
    with closing(sqlite3.connect(world.state.database)) as db:
        db.executescript((formats / f"{revision}.sql").read_text())
    messages = world.get("/api/messages", limit=0)["messages"]
    for then, now in zip(shown["messages"], messages, strict=True):
        assert then.items() <= now.items()
    for sprint_id, then in shown["sprints"].items():
        assert with_fields_of(then, world.sprint(sprint_id)) == then
    for then in shown["reports"]:
        assert world.report(then["evaluation_round"], then["sprint_id"]) == then
    for plan_id, then in shown.get("plans", {}).items():
        assert with_fields_of(then, world.get(f"/api/plans/{plan_id}").json) == then
    for then in shown.get("issues", []):
        with world.ctx.db.read() as tx:
            row = issues.find(tx, ForgeAddress(**then["forge"]), then["number"])
        assert (row.plan_id, row.data.taken.by) == (then["plan_id"], then["labelled_by"])
    assert world.send("user", "A note", key="k").status == 200
    assert world.get("/api/sprints/R-1", shown["token"]).status == 200
    assert world.decide("retry", "R-1")["round"] == 4
    assert world.get("/status")["jobs"]["waiting"] == 1
