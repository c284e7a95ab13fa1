"""The operations on the queue, the same on both databases.

A job is added in the transaction that needs it, and runs at least once. A sprint runs one job at a
time. A worker that has lost its job can neither finish nor release it.
"""

from dataclasses import replace

from coordinator.domain.effects import JobKind
from coordinator.domain.sprint import Sprint
from coordinator.queue import job_table
from coordinator.queue.backend import QueueBackend, TableBackend
from coordinator.queue.job_table import Job, JobFilter, Lane
from coordinator.runners.worker_id import is_lost
from coordinator.store import signals
from coordinator.store.database import Database, Transaction


def _backend(source: Database | Transaction) -> QueueBackend:
    if not source.shared:
        return TableBackend()
    # Procrastinate is part of the extra `postgres`.
    from coordinator.queue.procrastinate_backend import ProcrastinateBackend

    return ProcrastinateBackend()


def prepare(db: Database) -> None:
    """Make the queue ready, also for jobs from a backup or from an earlier version."""
    _backend(db).prepare(db)


def enqueue(tx: Transaction, kind: JobKind, sprint: Sprint, delay: float, lane: Lane) -> None:
    """Add the job of the sprint's current step, to start after `delay` seconds."""
    _backend(tx).schedule(tx, job_table.add(tx, kind, sprint, tx.now + delay, lane))
    tx.topics.add(signals.JOBS)


def drop_waiting(tx: Transaction, sprint_id: str) -> None:
    """Remove a sprint's waiting jobs. A running one stays, and blocks the next, until it stops."""
    for job in job_table.of_sprint(tx, sprint_id):
        if job.worker_id is None:
            _remove(tx, job)


def move(tx: Transaction, job: Job, workspace: str, lane: Lane) -> None:
    """Give a job another workspace and lane."""
    _update(tx, replace(job, workspace=workspace, lane=lane.name, lane_width=lane.width))


def make_due(tx: Transaction, sprint_id: str) -> None:
    """End the delay of a sprint's job."""
    for job in job_table.of_sprint(tx, sprint_id):
        if job.run_at > tx.now:
            _update(tx, replace(job, run_at=tx.now))


def claim(tx: Transaction, job_filter: JobFilter, worker_id: str, lease: float) -> Job | None:
    """Give the next job to a worker, and return it. Return None if no job can start."""
    job = _backend(tx).claim(tx, job_filter)
    if job:
        job = replace(job, worker_id=worker_id, leased_until=tx.now + lease, starts=job.starts + 1)
        job_table.save(tx, job)
    return job


def heartbeat(db: Database, job: Job, lease: float) -> None:
    """Keep a running job from counting as stalled for another `lease` seconds."""
    _backend(db).heartbeat(db, job, lease)


def finish(tx: Transaction, job: Job) -> None:
    """Remove a job that has run, unless its worker has lost it."""
    if job_table.is_claimed(tx, job):
        _remove(tx, job)


def release(tx: Transaction, job: Job, *, counted: bool, run_at: float | None = None) -> None:
    """Let a running job wait again. An orderly stop is not `counted` among its starts."""
    if not job_table.is_claimed(tx, job):
        return
    # The stored row is used, since the job may have been moved while it ran.
    stored = job_table.of_sprint(tx, job.sprint_id)[-1]
    if stored.id != job.id:
        # The sprint has a later job, and only that one's result would count.
        _remove(tx, job)
        return
    starts = job.starts if counted else job.starts - 1
    waiting = replace(stored, worker_id=None, leased_until=None, starts=starts)
    _update(tx, replace(waiting, run_at=run_at or job.run_at))


def release_lost(db: Database, lease: float) -> None:
    """Release the jobs whose workers are dead, or have sent no heartbeat for `lease` seconds."""
    with db.read() as tx:
        if not _lost(tx, lease):
            return
    with db.write() as tx:
        for job in _lost(tx, lease):
            release(tx, job, counted=True)


def _lost(tx: Transaction, lease: float) -> list[Job]:
    running = job_table.running(tx)
    stalled = _backend(tx).stalled(tx, lease) if running else set()
    return [job for job in running if is_lost(job.worker_id or "", silent=job.id in stalled)]


def _update(tx: Transaction, job: Job) -> None:
    job_table.save(tx, job)
    if job.worker_id is None:
        _backend(tx).schedule(tx, job)
    tx.topics.add(signals.JOBS)


def _remove(tx: Transaction, job: Job) -> None:
    job_table.remove(tx, job)
    _backend(tx).remove(tx, job)
    tx.topics.add(signals.JOBS)
