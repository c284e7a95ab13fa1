import sqlite3
from contextlib import closing

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from coordinator.store import reports
from coordinator.store.tables import metadata
from tests.support.world import EXECUTOR


def test_the_migrations_build_the_schema_that_the_code_uses(world):
    with world.ctx.db.read() as tx:
        assert compare_metadata(MigrationContext.configure(tx.db), metadata) == []
        assert tx.db.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert tx.db.exec_driver_sql("PRAGMA synchronous").scalar() == 2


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
