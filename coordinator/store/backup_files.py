"""Writes and restores backups. A backup is a SQLite file, whichever database it came from."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import ColumnElement, Table, delete, func, insert, select, text, update

from coordinator.domain.errors import BadInput, Conflict, CouldNotRun
from coordinator.store import tables
from coordinator.store.database import Database, Transaction
from coordinator.store.sqlite import SQLite

Counts = dict[str, int]

_BATCH = 500
_COUNTED = (tables.messages, tables.sprints, tables.reports, tables.tokens)


def back_up(source: Database | Path, file: Path) -> Counts:
    """Write one consistent snapshot to `file` while others go on writing, and return row counts.

    The file is whole or absent. A SQLite file is copied in the format that it has, so a backup
    before an upgrade is a way back.
    """
    already_exists = Conflict(f"{file} exists, and a backup overwrites nothing. Name another file.")
    if os.path.lexists(file):
        raise already_exists
    if not file.parent.is_dir():
        raise BadInput(f"The folder {file.parent} does not exist.")
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".partial-") as folder:
        partial = Path(folder, "backup")
        if isinstance(source, Path):
            _copy_file(source, partial)
        else:
            with closing(Database(SQLite(partial))) as db, source.read() as tx, db.write() as copy:
                _copy_tables(tx, copy)
        with closing(sqlite3.connect(partial)) as plain:
            # One file, which can be read where it cannot be written.
            plain.execute("PRAGMA journal_mode=DELETE")
            counts = {
                t.name: plain.execute(f"SELECT count(*) FROM {t.name}").fetchone()[0]
                for t in _COUNTED
            }
        partial.chmod(0o600)
        if os.path.lexists(file):
            raise already_exists
        partial.rename(file)
    return counts


def restore(db: Database, file: Path, scratch: Path) -> Counts:
    """Copy a backup into an empty database, all or nothing. `file` is left as it is."""
    with tempfile.TemporaryDirectory(dir=scratch, prefix=".restoring-") as folder:
        # A backup of an earlier format is migrated, on a copy.
        duplicate = _copy_file(file, Path(folder, "backup"))
        with (
            closing(_open(duplicate, file)) as backup,
            backup.read() as source,
            db.write() as target,
        ):
            if any((found := _counts(target, tables.plans)).values()):
                contents = ", ".join(f"{number} {name}" for name, number in found.items() if number)
                raise Conflict(
                    f"The database {db.backend.name} holds {contents}, and a restore overwrites "
                    "nothing. Point AILANG_STATE_DIR or AILANG_DATABASE_URL at an empty one."
                )
            for table in reversed(tables.metadata.sorted_tables):
                target.db.execute(delete(table))
            _copy_tables(source, target)
            _reset_after_restore(target)
            return _counts(target)


def _copy_file(file: Path, destination: Path) -> Path:
    """Copy a SQLite database to `destination`, and check that the copy is whole."""
    if not file.is_file():
        raise BadInput(f"The backup {file} does not exist.")
    try:
        with (
            closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as source,
            closing(sqlite3.connect(destination)) as target,
        ):
            source.backup(target)
            target.execute("SELECT version_num FROM alembic_version")
            (check_result,) = target.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        check_result = str(error)
    if check_result != "ok":
        raise BadInput(f"{file} is not a whole backup of the coordinator: {check_result}.")
    return destination


def _open(duplicate: Path, file: Path) -> Database:
    try:
        return Database(SQLite(duplicate))
    except CouldNotRun as error:
        raise CouldNotRun(str(error).replace(str(duplicate), str(file))) from None


def _counts(tx: Transaction, *also: Table) -> Counts:
    rows = select(func.count())
    return {t.name: tx.db.execute(rows.select_from(t)).scalar_one() for t in (*_COUNTED, *also)}


def _copy_tables(source: Transaction, target: Transaction) -> None:
    for table in tables.metadata.sorted_tables:
        rows = source.db.execute(select(table).execution_options(yield_per=_BATCH))
        for batch in rows.mappings().partitions():
            target.db.execute(insert(table), [dict(row) for row in batch])
        if table.autoincrement_column is not None:
            # Rows may have been cleaned up, and a follower must not meet their numbers again.
            _set_last_id(target, table, _last_id(source, table))


def _sequence(table: Table) -> ColumnElement[str]:
    assert table.autoincrement_column is not None
    return func.pg_get_serial_sequence(table.name, table.autoincrement_column.name)


def _last_id(tx: Transaction, table: Table) -> int:
    if tx.shared:
        used = tx.db.scalar(select(func.pg_sequence_last_value(_sequence(table))))
    else:
        used = tx.db.scalar(
            text("SELECT seq FROM sqlite_sequence WHERE name = :t"), {"t": table.name}
        )
    return max(used or 0, tx.db.scalar(select(func.max(table.autoincrement_column))) or 0)


def _set_last_id(tx: Transaction, table: Table, last: int) -> None:
    if tx.shared:
        tx.db.execute(select(func.setval(_sequence(table), last + 1, text("false"))))
    else:
        row = {"t": table.name, "last": last}
        tx.db.execute(text("DELETE FROM sqlite_sequence WHERE name = :t"), row)
        tx.db.execute(text("INSERT INTO sqlite_sequence VALUES (:t, :last)"), row)


def _reset_after_restore(tx: Transaction) -> None:
    """Clear the claims of workers, which do not run here, and have report files written again."""
    for table in (tables.jobs, tables.publications, tables.plans, tables.issues):
        tx.db.execute(update(table).values(holder=None, leased_until=None))
    tx.db.execute(update(tables.reports).values(written=False))
