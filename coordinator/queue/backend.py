"""The interface of a queue back end, and the back end for SQLite."""

from typing import Protocol

from coordinator.queue import job_table
from coordinator.queue.job_table import Job, JobFilter
from coordinator.store.database import Database, Transaction


class QueueBackend(Protocol):
    """Decides which job starts next, and which running jobs have stalled.

    `job_queue` keeps the `jobs` table, and calls these in the transaction that changes a row.
    """

    def prepare(self, db: Database) -> None:
        """Create what the back end stores, and make it agree with the `jobs` table."""

    def schedule(self, tx: Transaction, job: Job) -> None:
        """Let a job wait for a worker. It is new, has changed, or was running until now."""

    def remove(self, tx: Transaction, job: Job) -> None:
        """Forget a job, whether it waits or runs."""

    def claim(self, tx: Transaction, job_filter: JobFilter) -> Job | None:
        """Return the waiting job that the caller is to start, if there is one."""

    def heartbeat(self, db: Database, job: Job, lease: float) -> None:
        """Record that the worker of a running job is alive."""

    def stalled(self, tx: Transaction, lease: float) -> set[int]:
        """Return the ids of the running jobs that have had no heartbeat for `lease` seconds."""


class TableBackend:
    """The back end for SQLite, where the `jobs` table is the whole queue."""

    def prepare(self, db: Database) -> None:
        """Do nothing, since the migrations create the `jobs` table."""

    def schedule(self, tx: Transaction, job: Job) -> None:
        """Do nothing, since a job waits as soon as its row has no worker."""

    def remove(self, tx: Transaction, job: Job) -> None:
        """Do nothing, since this back end stores only the job's row."""

    def claim(self, tx: Transaction, job_filter: JobFilter) -> Job | None:
        return job_table.next_due(tx, job_filter)

    def heartbeat(self, db: Database, job: Job, lease: float) -> None:
        with db.write() as tx:
            job_table.extend_lease(tx, job, tx.now + lease)

    def stalled(self, tx: Transaction, lease: float) -> set[int]:
        return {job.id for job in job_table.running(tx) if (job.leased_until or 0) < tx.now}
