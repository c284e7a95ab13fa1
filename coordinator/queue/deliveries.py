"""On PostgreSQL, Procrastinate delivers jobs to whichever worker has a free slot.

A delivery says only that a job of its queue can start. The `jobs` table then grants the lease,
as it does on SQLite, so a delivery that comes twice or too late does nothing.
"""

import hashlib
from datetime import UTC, datetime
from functools import cache

from procrastinate import App, SyncPsycopgConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.schema import SchemaManager
from sqlalchemy import inspect

from coordinator.domain.errors import CouldNotRun
from coordinator.store.database import Database, Transaction

TASK = "start_job"


def queue_of(workspace: str, *, prompt: bool) -> str:
    digest = hashlib.sha256(workspace.encode()).hexdigest()[:16]
    return f"{'prompt' if prompt else 'work'}-{digest}"


def prepare(db: Database) -> None:
    for transaction in (db.read, db.write):
        with transaction() as tx:
            if inspect(tx.db).has_table("procrastinate_jobs"):
                return
            if transaction == db.write:
                tx.db.exec_driver_sql(SchemaManager.get_schema().replace("%", "%%"))


@cache
def _sender() -> App:
    """It has no connection of its own, and only ever uses the transaction's."""
    return App(connector=SyncPsycopgConnector())


def send(tx: Transaction, workspace: str, run_at: float, *, prompt: bool) -> None:
    """In `tx`, so that the delivery and the change of state commit together."""
    deferrer = _sender().configure_task(
        TASK,
        queue=queue_of(workspace, prompt=prompt),
        priority=int(prompt),
        schedule_at=datetime.fromtimestamp(run_at, UTC) if run_at > tx.now else None,
        connection=tx.db.connection.driver_connection,
    )
    try:
        deferrer.defer(workspace=workspace, prompt=prompt)
    except ConnectorException as error:
        raise CouldNotRun(f"The database cannot take a job: {error.__cause__ or error}.") from None
