"""Transactions, durable when they return. On either database there is one writer at a time."""

import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Protocol

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError, IntegrityError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from coordinator.domain.errors import CouldNotRun
from coordinator.store import migrate
from coordinator.store.signals import Signals

Clock = Callable[[], float]


@dataclass
class Transaction:
    """An open transaction, and the time at which it began."""

    db: Connection
    now: float
    # Whether other machines use this database too.
    shared: bool = False
    # Published once the transaction has committed.
    topics: set[str] = field(default_factory=set)


class Backend(Protocol):
    """What differs between SQLite and PostgreSQL."""

    engine: Engine
    name: str
    shared: bool

    def begin(self, *, write: bool) -> tuple[Connection, float]:
        """Return a connection in a transaction, and how far the database's clock is ahead."""

    def notify(self, connection: Connection, topics: Collection[str]) -> None:
        """Send the topics to other processes, if and when the transaction commits."""

    def forwarding_notifications(self, signals: Signals) -> AbstractContextManager[None]:
        """Publish the topics of other processes to `signals`, for the length of the block."""

    def schema_lock(self) -> AbstractContextManager[Callable[[], None]]:
        """Lock the schema while it is checked. Yield the function to call before a migration."""


class Database:
    """An open database, migrated to the newest revision."""

    def __init__(self, backend: Backend, clock: Clock = time.time) -> None:
        self.backend = backend
        self.shared = backend.shared
        self.clock = clock
        self.signals = Signals()
        self._writer = threading.Lock()
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        with self.backend.schema_lock() as before_migration:
            with self.read() as tx:
                if migrate.is_current(tx.db, self.backend.name):
                    return
            before_migration()
            with self.write() as tx:
                if not migrate.is_current(tx.db, self.backend.name):
                    migrate.upgrade(tx.db)

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """Open a transaction that reads one snapshot."""
        with self._transaction(write=False) as tx:
            yield tx

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Open a transaction under the writers' lock. Its topics are published after the commit."""
        with self._writer, self._transaction(write=True) as tx:
            yield tx
            if tx.topics:
                self.backend.notify(tx.db, tx.topics)
        self.signals.publish(tx.topics)

    @contextmanager
    def write_unlocked(self) -> Iterator[Transaction]:
        """Open a transaction without the writers' lock, for a heartbeat on PostgreSQL."""
        with self._transaction(write=False) as tx:
            yield tx

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[Transaction]:
        try:
            connection, clock_offset = self.backend.begin(write=write)
            with connection:
                yield Transaction(connection, self.clock() + clock_offset, self.shared)
                connection.commit()
        except IntegrityError:
            raise
        except PoolTimeout:
            raise CouldNotRun(f"No connection to {self.backend.name} came free in time.") from None
        except DBAPIError as error:
            cause = " ".join(str(error.orig).split()).rstrip(".")
            raise CouldNotRun(
                f"The database {self.backend.name} cannot be used: {cause}."
            ) from error

    def close(self) -> None:
        self.backend.engine.dispose()


def connect_and_execute(engine: Engine, statement: str) -> Connection:
    """Return a connection on which `statement` has run. It is closed if the statement fails."""
    connection = engine.connect()
    try:
        connection.exec_driver_sql(statement)
    except BaseException:
        connection.close()
        raise
    return connection
