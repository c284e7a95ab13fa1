"""PostgreSQL, for many machines.

Writers take one lock, as on SQLite. So the use cases are the same on both, and sequence numbers
rise in the order of commits, which is what lets a follower resume.
"""

import json
import re
import string
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import Connection, create_engine
from sqlalchemy.exc import DBAPIError

from coordinator.domain.documents import dump_json
from coordinator.domain.errors import UsageError
from coordinator.store.database import connect_and_execute
from coordinator.store.signals import Signals

_CHANNEL = "ailang_coordinator"
WRITER_LOCK = 0x61696C616E67
# A restart of the server costs no run its result.
_RECONNECT_SECONDS = 20
# A process that freezes while it holds the lock is cut off, and the others go on.
_SESSION = "SET idle_in_transaction_session_timeout = '10s'; SET lock_timeout = '60s'"
_DEFAULTS = {
    "connect_timeout": "10",
    "application_name": "ailang-coordinator",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "client_encoding": "UTF8",
}
_CLOCK = "extract(epoch FROM clock_timestamp())::float8"


class Postgres:
    """The `Backend` for PostgreSQL."""

    shared = True

    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(re.sub(r"^postgres(ql)?\+\w+:", "postgresql:", url))
        except psycopg.ProgrammingError:
            given = {}
        if not (given and re.match(r"postgres(ql)?(\+\w+)?://", url)):
            # The value is not repeated, since it may hold a password.
            raise UsageError("AILANG_DATABASE_URL must look like postgresql://user@host/database.")
        ports = str(given.get("port", "")).replace(",", "")
        if "@" in f"{given.get('host')}{given.get('dbname')}" or ports.strip(string.digits):
            # A part of the password has been read as something that errors would name.
            raise UsageError(
                "AILANG_DATABASE_URL cannot be read. Percent-encode any @ or / in its password."
            )
        self.conninfo = make_conninfo("", **{**_DEFAULTS, **given})
        self.name = f"{given.get('dbname', '')} on {given.get('host', 'this machine')}".strip()
        self.engine = create_engine(
            "postgresql+psycopg://",
            creator=self._connect,
            json_serializer=dump_json,
            max_overflow=15,
        )
        self._has_connected = False

    def _connect(self) -> psycopg.Connection[Any]:
        connection = psycopg.connect(self.conninfo, autocommit=True)
        connection.execute(_SESSION)
        return connection

    def begin(self, *, write: bool) -> tuple[Connection, float]:
        """Begin a transaction. A server that was reached before is waited for while it restarts."""
        until = time.monotonic() + _RECONNECT_SECONDS * self._has_connected
        while True:
            try:
                return self._begin(write=write)
            except DBAPIError as error:
                if time.monotonic() > until:
                    raise
                time.sleep(0 if error.connection_invalidated else 0.2)

    def _begin(self, *, write: bool) -> tuple[Connection, float]:
        lock = f"BEGIN; SELECT pg_advisory_xact_lock({WRITER_LOCK})"
        connection = connect_and_execute(
            self.engine, lock if write else "BEGIN ISOLATION LEVEL REPEATABLE READ"
        )
        try:
            # Leases are compared on many machines, so they all go by the server's clock.
            server_time = connection.exec_driver_sql(f"SELECT {_CLOCK}").scalar_one()
        except BaseException:
            connection.close()
            raise
        self._has_connected = True
        return connection, server_time - time.time()

    def notify(self, connection: Connection, topics: Collection[str]) -> None:
        statement = f"SELECT pg_notify('{_CHANNEL}', topic) FROM unnest(%(topics)s::text[]) topic"
        connection.exec_driver_sql(statement, {"topics": [json.dumps(topic) for topic in topics]})

    @contextmanager
    def forwarding_notifications(self, signals: Signals) -> Iterator[None]:
        closing = threading.Event()

        def forward() -> None:
            while not closing.is_set():
                with suppress(psycopg.Error), self._connect() as connection:
                    connection.execute(f"LISTEN {_CHANNEL}")
                    # Whatever was announced while nobody listened is looked for now.
                    signals.publish_all()
                    while not closing.is_set():
                        for notification in connection.notifies(timeout=0.5):
                            signals.publish([json.loads(notification.payload)])
                closing.wait(0.5)

        thread = threading.Thread(target=forward, name="notifications", daemon=True)
        thread.start()
        try:
            yield
        finally:
            closing.set()
            thread.join()

    def schema_lock(self) -> AbstractContextManager[Callable[[], None]]:
        return nullcontext(lambda: None)
