"""The SQLite database, for one machine."""

import fcntl
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from coordinator.domain.documents import dump_json
from coordinator.domain.errors import CouldNotRun
from coordinator.store.database import connect_and_execute
from coordinator.store.signals import Signals


class SQLite:
    """The `Backend` for SQLite."""

    shared = False

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": 60, "isolation_level": None},
            json_serializer=dump_json,
            max_overflow=-1,
        )
        event.listen(self.engine, "connect", _configure)

    def begin(self, *, write: bool) -> tuple[Connection, float]:
        # IMMEDIATE takes the write lock first; a read that later upgrades would fail, not wait.
        return connect_and_execute(self.engine, "BEGIN IMMEDIATE" if write else "BEGIN"), 0

    def notify(self, connection: Connection, topics: Collection[str]) -> None:
        """Do nothing: while a daemon runs, commands go through it, so no other process waits."""

    def forwarding_notifications(self, signals: Signals) -> AbstractContextManager[None]:
        return nullcontext()

    @contextmanager
    def schema_lock(self) -> Iterator[Callable[[], None]]:
        # Switching to WAL does not wait for other processes as a write does, hence the file lock.
        with self._path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield self._use_wal

    def _use_wal(self) -> None:
        try:
            connect_and_execute(self.engine, "PRAGMA journal_mode=WAL").close()
        except DBAPIError as error:
            raise CouldNotRun(f"The database {self.name} cannot be used: {error.orig}.") from None


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA foreign_keys=ON")
    # SQLite's own lower() knows only ASCII.
    connection.create_function("lower", 1, str.lower, deterministic=True)
