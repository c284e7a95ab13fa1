"""The queue back end for PostgreSQL, where Procrastinate claims, locks and finds stalled jobs.

Each row of `jobs` has one Procrastinate job, called its entry here. Procrastinate picks the next
entry by priority and time, its lock keeps a sprint to one running job, and its worker heartbeats
show which jobs have stalled.

Its job manager runs inside our transactions, and its own worker loop is not used. That loop
finishes a job by id alone, so a frozen worker that resumed would finish its successor's job.

Lanes are not Procrastinate locks. An entry has only one lock, a lock admits only one job, and an
entry that is not yet due blocks the later ones of its lock, so a merge that waits for a forge's
checks would stop all merges into its base. Instead each group of jobs has its own queue, and a
worker fetches from the queues whose lanes have room.
"""

import hashlib
from collections.abc import Coroutine
from datetime import datetime, timedelta
from typing import Any, LiteralString, TypeVar

from procrastinate import SyncPsycopgConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job as Entry
from procrastinate.jobs import Status
from procrastinate.manager import JobManager
from procrastinate.schema import SchemaManager
from sqlalchemy import Text, cast, column, exists, func, inspect, select, table

from coordinator.domain.errors import CouldNotRun
from coordinator.queue import job_table
from coordinator.queue.job_table import Job, JobFilter, JobGroup, j
from coordinator.queue.kinds import KINDS
from coordinator.store import signals
from coordinator.store.database import Database, Transaction

_T = TypeVar("_T")

_TASK = "run_job"
# An entry is in this queue only within the transaction that fetches that very entry.
_CHOSEN_QUEUE = "chosen"

_entries = table("procrastinate_jobs", column("id"), column("queueing_lock"), column("status"))
# An entry's queueing lock is the id of its job, so no job can wait twice.
_IS_ENTRY_OF_JOB = _entries.c.queueing_lock == cast(j.id, Text)
_HAS_STATUS_OF_JOB = (cast(_entries.c.status, Text) == Status.DOING.value) == j.holder.is_not(None)


class ProcrastinateBackend:
    """The `QueueBackend` for PostgreSQL."""

    def prepare(self, db: Database) -> None:
        with db.read() as tx:
            if _has_schema(tx) and not _jobs_to_adopt(tx) and not _entries_without_job(tx):
                return
        with db.write() as tx:
            if not _has_schema(tx):
                tx.db.exec_driver_sql(SchemaManager.get_schema().replace("%", "%%"))
            for entry_id in _entries_without_job(tx):
                for entry in _run(_manager(tx).list_jobs_async(id=entry_id)):
                    _delete(tx, entry)
            to_adopt = _jobs_to_adopt(tx)
            # Any entry that is left of a sprint could keep its running job from the lock.
            for job in to_adopt:
                self.remove(tx, job)
            for job in to_adopt:
                self._adopt(tx, job)
            tx.topics.add(signals.JOBS)

    def _adopt(self, tx: Transaction, job: Job) -> None:
        """Make the entry of a job that a backup or an earlier version brought."""
        if job.worker_id:
            # It takes its sprint's lock, and stalls like any other if its worker is gone.
            self._fetch_chosen(tx, job)
        elif job_table.of_sprint(tx, job.sprint_id)[-1].id != job.id:
            job_table.remove(tx, job)
        else:
            self.schedule(tx, job)

    def schedule(self, tx: Transaction, job: Job) -> None:
        entry, queue = _entry(tx, job), _queue_name(job.group)
        if entry and entry.status == Status.DOING.value:
            _run(_manager(tx).retry_job(entry, _server_time(tx, job.run_at), queue=queue))
            _unregister_worker(tx, entry)
            return
        if entry:
            _delete(tx, entry)
        _defer(tx, job, queue, _server_time(tx, job.run_at) if job.run_at > tx.now else None)

    def remove(self, tx: Transaction, job: Job) -> None:
        if entry := _entry(tx, job):
            _delete(tx, entry)

    def claim(self, tx: Transaction, job_filter: JobFilter) -> Job | None:
        if job_filter.sprint_ids is not None:
            # Procrastinate filters by queue alone, and a queue has the jobs of many sprints.
            job = job_table.next_due(tx, job_filter)
            return job if job and self._fetch_chosen(tx, job) else None
        queues = [_queue_name(group) for group in job_table.groups_with_room(tx, job_filter)]
        while queues and (entry := _fetch(tx, queues)):
            if found := job_table.matching(tx, j.id == _job_id(entry), j.holder.is_(None)):
                return found[0]
            # A process of an earlier version has taken the job without its entry.
            _delete(tx, entry)
        return None

    def _fetch_chosen(self, tx: Transaction, job: Job) -> bool:
        """Fetch the entry of this very job. Return False if its sprint's lock is taken."""
        self.remove(tx, job)
        _defer(tx, job, _CHOSEN_QUEUE, None)
        if _fetch(tx, [_CHOSEN_QUEUE]):
            return True
        self.schedule(tx, job)
        return False

    def heartbeat(self, db: Database, job: Job, lease: float) -> None:
        # A process that froze with the writers' lock must not make the others look stalled.
        with db.write_unlocked() as tx:
            entry = _entry(tx, job) if job_table.is_claimed(tx, job) else None
            if entry and entry.worker_id:
                _run(_manager(tx).update_heartbeat(entry.worker_id))

    def stalled(self, tx: Transaction, lease: float) -> set[int]:
        entries = _run(
            _manager(tx).get_stalled_jobs(task_name=_TASK, seconds_since_heartbeat=lease)
        )
        # Every job keeps its first lease. Procrastinate dates the first heartbeat from the start
        # of the claiming transaction, which may then have waited long for the writers' lock.
        past_first_lease = j.id.in_([_job_id(entry) for entry in entries]), j.leased_until < tx.now
        return {job.id for job in job_table.matching(tx, *past_first_lease)}


class _TransactionConnector(SyncPsycopgConnector):
    """Runs Procrastinate's queries in one of our transactions. Its coroutines never suspend."""

    def __init__(self, tx: Transaction) -> None:
        super().__init__()
        self._connection: Any = tx.db.connection.driver_connection

    async def execute_query_async(self, query: LiteralString, **arguments: Any) -> None:
        self.execute_query_all_with_connection(self._connection, query, **arguments)

    async def execute_query_one_async(
        self, query: LiteralString, **arguments: Any
    ) -> dict[str, Any]:
        return self.execute_query_one_with_connection(self._connection, query, **arguments)

    async def execute_query_all_async(
        self, query: LiteralString, **arguments: Any
    ) -> list[dict[str, Any]]:
        return self.execute_query_all_with_connection(self._connection, query, **arguments)


def _manager(tx: Transaction) -> JobManager:
    return JobManager(_TransactionConnector(tx))


def _run(call: Coroutine[Any, Any, _T]) -> _T:
    """Return the result of a call to the job manager, most of whose methods are coroutines."""
    try:
        call.send(None)
    except StopIteration as returned:
        result: _T = returned.value
        return result
    except ConnectorException as error:
        cause = " ".join(str(error.__cause__ or error).split()).rstrip(".")
        raise CouldNotRun(f"The job queue cannot be used: {cause}.") from None
    raise AssertionError("the job manager waited for something other than a query")


def _queue_name(group: JobGroup) -> str:
    """Return a name that is short enough for the notification channel that is named after it."""
    return f"{group.kind[:20]}-{hashlib.sha256(repr(tuple(group)).encode()).hexdigest()[:16]}"


def _server_time(tx: Transaction, moment: float) -> datetime:
    """Return a time of our clock as a time of the server's, by which Procrastinate goes."""
    now: datetime = tx.db.execute(select(func.clock_timestamp())).scalar_one()
    return now + timedelta(seconds=moment - tx.now)


def _job_id(entry: Entry) -> int:
    assert entry.queueing_lock
    return int(entry.queueing_lock)


def _entry(tx: Transaction, job: Job) -> Entry | None:
    return next(iter(_run(_manager(tx).list_jobs_async(queueing_lock=str(job.id)))), None)


def _defer(tx: Transaction, job: Job, queue: str, start_time: datetime | None) -> None:
    entry = Entry(
        task_name=_TASK,
        task_kwargs={"kind": job.kind, "step": job.step},
        queue=queue,
        priority=KINDS[job.kind].priority,
        lock=job.sprint_id,
        queueing_lock=str(job.id),
        scheduled_at=start_time,
    )
    _run(_manager(tx).defer_job_async(entry))


def _fetch(tx: Transaction, queues: list[str]) -> Entry | None:
    """Claim the next entry of these queues. Each run is a Procrastinate worker of its own."""
    manager = _manager(tx)
    worker = _run(manager.register_worker())
    entry = _run(manager.fetch_job(queues, worker))
    if entry is None:
        _run(manager.unregister_worker(worker))
    return entry


def _delete(tx: Transaction, entry: Entry) -> None:
    _run(_manager(tx).finish_job(entry, Status.SUCCEEDED, delete_job=True))
    _unregister_worker(tx, entry)


def _unregister_worker(tx: Transaction, entry: Entry) -> None:
    if entry.worker_id:
        _run(_manager(tx).unregister_worker(entry.worker_id))


def _has_schema(tx: Transaction) -> bool:
    return inspect(tx.db).has_table(_entries.name)


def _jobs_to_adopt(tx: Transaction) -> list[Job]:
    """Return all jobs of the sprints that have a job whose entry is missing or has another status.

    A worker of an earlier version claims and releases a job without changing its entry.
    """
    differing = job_table.matching(tx, ~exists().where(_IS_ENTRY_OF_JOB, _HAS_STATUS_OF_JOB))
    sprint_ids = dict.fromkeys(job.sprint_id for job in differing)
    return [job for sprint_id in sprint_ids for job in job_table.of_sprint(tx, sprint_id)]


def _entries_without_job(tx: Transaction) -> list[int]:
    """Return the ids of our entries that have no job, such as an earlier version's wake-ups."""
    ours = column("task_name").in_([_TASK, "start_job"])
    return list(tx.db.scalars(select(_entries.c.id).where(ours, ~exists().where(_IS_ENTRY_OF_JOB))))
