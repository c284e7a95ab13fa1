"""Backups. One is a SQLite database, whichever kind it was made from."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import Table, delete, func, insert, select, text, update

from coordinator.domain.errors import BadInput, Conflict, CouldNotRun
from coordinator.store import tables
from coordinator.store.database import Database, Transaction
from coordinator.store.sqlite import SQLite

Counts = dict[str, int]

_BATCH = 500
_COUNTED = (tables.messages, tables.sprints, tables.reports)


def back_up(db: Database, file: Path) -> Counts:
    """One consistent moment of `db`, while others go on writing. The file is whole or absent."""
    taken = Conflict(f"{file} exists, and a backup overwrites nothing. Name another file.")
    if os.path.lexists(file):
        raise taken
    if not file.parent.is_dir():
        raise BadInput(f"The folder {file.parent} does not exist.")
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".partial-") as folder:
        partial = Path(folder, "backup")
        with (
            closing(Database(SQLite(partial))) as copy,
            db.read() as source,
            copy.write() as target,
        ):
            _copy(source, target)
            counts = _counts(target)
        with closing(sqlite3.connect(partial)) as plain:
            # One file, which can be read where it cannot be written.
            plain.execute("PRAGMA journal_mode=DELETE")
        partial.chmod(0o600)
        if os.path.lexists(file):
            raise taken
        partial.rename(file)
    return counts


def restore(db: Database, file: Path, scratch: Path) -> Counts:
    """Into a database that holds nothing yet, all or none. `file` is left as it is."""
    with tempfile.TemporaryDirectory(dir=scratch, prefix=".restoring-") as folder:
        # A backup of an earlier format is migrated, on a copy.
        duplicate = _duplicate(file, Path(folder, "backup"))
        with (
            closing(_open(duplicate, file)) as backup,
            backup.read() as source,
            db.write() as target,
        ):
            if any((found := _counts(target)).values()):
                raise Conflict(
                    f"The database {db.backend.name} holds {found['messages']} messages and "
                    f"{found['sprints']} sprints, and a restore overwrites nothing. Point "
                    "AILANG_STATE_DIR or AILANG_DATABASE_URL at an empty one."
                )
            for table in reversed(tables.metadata.sorted_tables):
                target.db.execute(delete(table))
            _copy(source, target)
            _start_afresh(target)
            return _counts(target)


def _duplicate(file: Path, place: Path) -> Path:
    if not file.is_file():
        raise BadInput(f"The backup {file} does not exist.")
    try:
        with (
            closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as source,
            closing(sqlite3.connect(place)) as target,
        ):
            source.backup(target)
            target.execute("SELECT version_num FROM alembic_version")
            (verdict,) = target.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict != "ok":
        raise BadInput(f"{file} is not a whole backup of the coordinator: {verdict}.")
    return place


def _open(duplicate: Path, file: Path) -> Database:
    try:
        return Database(SQLite(duplicate))
    except CouldNotRun as error:
        raise CouldNotRun(str(error).replace(str(duplicate), str(file))) from None


def _counts(tx: Transaction) -> Counts:
    return {
        t.name: tx.db.execute(select(func.count()).select_from(t)).scalar_one() for t in _COUNTED
    }


def _copy(source: Transaction, target: Transaction) -> None:
    for table in tables.metadata.sorted_tables:
        rows = source.db.execute(select(table).execution_options(yield_per=_BATCH))
        for batch in rows.mappings().partitions():
            target.db.execute(insert(table), [dict(row) for row in batch])
        if target.shared:
            _continue_numbering(target, table)


def _continue_numbering(tx: Transaction, table: Table) -> None:
    if (column := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, column.name)
        tx.db.execute(
            select(func.setval(sequence, func.coalesce(func.max(column), 0) + 1, text("false")))
        )


def _start_afresh(tx: Transaction) -> None:
    """Whoever was at work is not here, and the report files may not be."""
    for table in (tables.jobs, tables.publications):
        tx.db.execute(update(table).values(holder=None, leased_until=None))
    tx.db.execute(update(tables.reports).values(written=False))
