"""Transactions on SQLite, durable when they return."""

import fcntl
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DatabaseError, IntegrityError

from coordinator.domain.documents import dump_json
from coordinator.domain.errors import CouldNotRun
from coordinator.store import migrate
from coordinator.store.signals import Signals

Clock = Callable[[], float]


@dataclass
class Transaction:
    db: Connection
    now: float
    # Published once the transaction has committed.
    topics: set[str] = field(default_factory=set)


class Database:
    def __init__(self, path: Path, clock: Clock = time.time) -> None:
        self.path = path
        self.clock = clock
        self.signals = Signals()
        self._writer = threading.Lock()
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": 60, "isolation_level": None},
            json_serializer=dump_json,
            max_overflow=-1,
        )
        event.listen(self._engine, "connect", _configure)
        self._prepare()

    def _prepare(self) -> None:
        # Switching to WAL does not wait for other processes as a write does, hence the file lock.
        with self.path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with self.read() as tx:
                if migrate.is_current(tx.db, self.path):
                    return
            with self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            with self.write() as tx:
                migrate.upgrade(tx.db)

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self._transaction("BEGIN") as tx:
            yield tx

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        # IMMEDIATE takes the write lock first; a read that later upgrades would fail, not wait.
        with self._writer, self._transaction("BEGIN IMMEDIATE") as tx:
            yield tx
        self.signals.publish(tx.topics)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Transaction]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield Transaction(connection, self.clock())
        except IntegrityError:
            raise
        except DatabaseError as error:
            raise CouldNotRun(f"The database {self.path} cannot be used: {error.orig}.") from error

    def close(self) -> None:
        self._engine.dispose()


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA foreign_keys=ON")
    # SQLite's own lower() knows only ASCII.
    connection.create_function("lower", 1, str.lower, deterministic=True)
