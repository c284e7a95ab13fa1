"""A queue in a table. Jobs are added in the transaction that needs them and run at least once."""

from collections import Counter
from collections.abc import Callable, Collection, Container
from dataclasses import dataclass, replace

from sqlalchemy import delete, insert, select, update

from coordinator.domain.effects import JobKind
from coordinator.domain.sprint import Sprint
from coordinator.store import signals
from coordinator.store.database import Transaction
from coordinator.store.tables import jobs

j = jobs.c

# What a person's decision sets off. These never queue behind an agent's long run.
PRIORITY_JOBS: tuple[JobKind, ...] = ("merge", "restore_doc")
# Finish what is nearest to done before starting more.
_PRIORITY: tuple[JobKind, ...] = (
    "restore_doc",
    "merge",
    "recheck",
    "evaluate",
    "ask_evaluator",
    "execute",
)


@dataclass(frozen=True)
class Job:
    id: int
    kind: JobKind
    sprint_id: str
    step: int
    workspace: str
    lane: str | None
    lane_width: int
    run_at: float
    starts: int
    holder: str | None
    leased_until: float | None

    @property
    def prompt(self) -> bool:
        return self.kind in PRIORITY_JOBS


@dataclass(frozen=True)
class JobFilter:
    """The jobs that a worker takes. None is any."""

    workspaces: Container[str] | None = None
    kinds: Collection[JobKind] | None = None
    sprint_id: str | None = None
    among: Container[str] | None = None

    def covers(self, job: Job) -> bool:
        return (
            (self.workspaces is None or job.workspace in self.workspaces)
            and (self.kinds is None or job.kind in self.kinds)
            and self.sprint_id in (None, job.sprint_id)
            and (self.among is None or job.sprint_id in self.among)
        )


def listing(tx: Transaction, sprint_id: str | None = None) -> list[Job]:
    query = select(jobs).order_by(j.id)
    rows = tx.db.execute(query.where(j.sprint_id == sprint_id) if sprint_id else query)
    return [Job(**row) for row in rows.mappings()]


def enqueue(
    tx: Transaction, kind: JobKind, sprint: Sprint, delay: float, lane: tuple[str | None, int]
) -> None:
    row = {
        "kind": kind,
        "sprint_id": sprint.sprint_id,
        "step": sprint.step,
        "workspace": sprint.route.workspace,
        "lane": lane[0],
        "lane_width": lane[1],
        "run_at": tx.now + delay,
        "starts": 0,
    }
    tx.db.execute(insert(jobs), row)
    _announce(tx, lambda job: job.sprint_id == sprint.sprint_id)


def _announce(tx: Transaction, concerned: Callable[[Job], bool]) -> None:
    """Tell workers of the jobs that a change has let start, now or at their time."""
    tx.topics.add(signals.JOBS)
    if tx.shared:
        from coordinator.queue import deliveries

        found = sorted(filter(concerned, startable(tx, JobFilter())), key=lambda job: job.run_at)
        # One change frees at most the next job of a sprint, and the next of a lane.
        for job in found[:2]:
            deliveries.send(tx, job.workspace, job.run_at, prompt=job.prompt)


def _follows(ended: Job) -> Callable[[Job], bool]:
    return lambda job: job.sprint_id == ended.sprint_id or bool(job.lane and job.lane == ended.lane)


def drop_waiting(tx: Transaction, sprint_id: str) -> None:
    """A running job keeps its row until it has stopped, and holds back the sprint's next one."""
    tx.db.execute(delete(jobs).where(j.sprint_id == sprint_id, j.holder.is_(None)))


def startable(tx: Transaction, reach: JobFilter) -> list[Job]:
    """The waiting jobs that nothing running holds back, whether or not they are due yet."""
    everything = listing(tx)
    running = [job for job in everything if job.holder]
    busy, lanes = {job.sprint_id for job in running}, Counter(job.lane for job in running)
    free = [
        job
        for job in everything
        if reach.covers(job)
        and job.sprint_id not in busy
        and (job.lane is None or lanes[job.lane] < job.lane_width)
    ]
    return sorted(free, key=lambda job: _PRIORITY.index(job.kind))


def claim(tx: Transaction, reach: JobFilter, holder: str, lease: float) -> Job | None:
    job = next((job for job in startable(tx, reach) if job.run_at <= tx.now), None)
    if job is None:
        return None
    taken = replace(job, holder=holder, leased_until=tx.now + lease, starts=job.starts + 1)
    values = {"holder": holder, "leased_until": taken.leased_until, "starts": taken.starts}
    tx.db.execute(update(jobs).where(j.id == job.id).values(values))
    return taken


def holds(tx: Transaction, job: Job) -> bool:
    return bool(tx.db.scalar(select(j.holder).where(j.id == job.id)) == job.holder)


def renew(tx: Transaction, job: Job, lease: float) -> None:
    query = update(jobs).where(j.id == job.id, j.holder == job.holder)
    tx.db.execute(query.values(leased_until=tx.now + lease))


def release(tx: Transaction, job: Job, *, counted: bool, run_at: float | None = None) -> None:
    """Let the job run again. An orderly stop is not `counted` among its starts."""
    starts = job.starts if counted else job.starts - 1
    query = update(jobs).where(j.id == job.id, j.holder == job.holder)
    tx.db.execute(
        query.values(holder=None, leased_until=None, starts=starts, run_at=run_at or job.run_at)
    )
    _announce(tx, _follows(job))


def move(tx: Transaction, job: Job, workspace: str, lane: tuple[str | None, int]) -> None:
    values = {"workspace": workspace, "lane": lane[0], "lane_width": lane[1]}
    tx.db.execute(update(jobs).where(j.id == job.id).values(values))
    _announce(tx, lambda moved: moved.id == job.id)


def hasten(tx: Transaction, sprint_id: str) -> None:
    tx.db.execute(update(jobs).where(j.sprint_id == sprint_id).values(run_at=tx.now))
    _announce(tx, lambda job: job.sprint_id == sprint_id)


def finish(tx: Transaction, job: Job) -> None:
    tx.db.execute(delete(jobs).where(j.id == job.id, j.holder == job.holder))
    _announce(tx, _follows(job))
