"""The `jobs` table, which records every job on both databases.

Views and backups read it. Apart from `matching`, no query here returns more rows than one sprint,
the running jobs or the configuration account for, however long the queue is.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, case, delete, func, insert, or_, select, update

from coordinator.domain.effects import JobKind
from coordinator.domain.sprint import Sprint
from coordinator.queue.kinds import KINDS
from coordinator.store.database import Transaction
from coordinator.store.tables import jobs

j = jobs.c

_running = jobs.alias("running")
_IS_RUNNING = _running.c.holder.is_not(None)
_BUSY_SPRINTS = select(_running.c.sprint_id).where(_IS_RUNNING)
_LANE_USE = (
    select(_running.c.lane, func.count().label("jobs"))
    .where(_IS_RUNNING)
    .group_by(_running.c.lane)
    .subquery()
)
_WITH_ROOM_IN_LANE = (
    select(jobs)
    .outerjoin(_LANE_USE, _LANE_USE.c.lane == j.lane)
    .where(j.holder.is_(None), or_(_LANE_USE.c.jobs.is_(None), _LANE_USE.c.jobs < j.lane_width))
)
_STARTABLE = _WITH_ROOM_IN_LANE.where(j.sprint_id.not_in(_BUSY_SPRINTS))
# Built once, since an idle daemon runs it every second.
_RUNNING_JOBS = select(jobs).where(j.holder.is_not(None)).order_by(j.id)
_PRIORITY = case({kind: spec.priority for kind, spec in KINDS.items()}, value=j.kind)


class Lane(NamedTuple):
    """A group of jobs of which at most `width` run at a time. With no name there is no limit."""

    name: str | None = None
    width: int = 1


class JobGroup(NamedTuple):
    """The jobs that any worker either may or may not take, all alike."""

    kind: JobKind
    workspace: str
    lane: str | None
    lane_width: int


@dataclass(frozen=True)
class Job:
    """The work that one step of a sprint waits for."""

    id: int
    kind: JobKind
    sprint_id: str
    step: int
    workspace: str
    lane: str | None
    lane_width: int
    run_at: float
    # How often it was claimed, apart from the runs that were stopped in good order.
    starts: int
    # Stored as `holder`. None while the job waits.
    worker_id: str | None
    leased_until: float | None

    @property
    def group(self) -> JobGroup:
        return JobGroup(self.kind, self.workspace, self.lane, self.lane_width)


@dataclass(frozen=True)
class JobFilter:
    """The jobs that a worker takes. None allows any. The values are read anew for each claim."""

    workspaces: Iterable[str] | None = None
    kinds: Iterable[JobKind] | None = None
    sprint_ids: Iterable[str] | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        allowed = (
            (j.workspace, self.workspaces),
            (j.kind, self.kinds),
            (j.sprint_id, self.sprint_ids),
        )
        return [column.in_(list(values)) for column, values in allowed if values is not None]


@dataclass(frozen=True)
class JobCounts:
    """The size of the queue, and for how long its oldest waiting job has been due."""

    running: int
    waiting: int
    oldest_due_seconds: float


def _load(tx: Transaction, query: Select[Any]) -> list[Job]:
    rows = map(dict, tx.db.execute(query).mappings())
    return [Job(worker_id=row.pop("holder"), **row) for row in rows]


def matching(tx: Transaction, *conditions: ColumnElement[bool]) -> list[Job]:
    """Return the jobs that meet the conditions, oldest first."""
    return _load(tx, select(jobs).where(*conditions).order_by(j.id))


def of_sprint(tx: Transaction, sprint_id: str) -> list[Job]:
    return matching(tx, j.sprint_id == sprint_id)


def running(tx: Transaction) -> list[Job]:
    return _load(tx, _RUNNING_JOBS)


def counts(tx: Transaction) -> JobCounts:
    earliest_waiting = func.min(case((j.holder.is_(None), j.run_at)))
    query = select(func.count(), func.count(j.holder), earliest_waiting)
    total, claimed, earliest = tx.db.execute(query).one()
    return JobCounts(claimed, total - claimed, max(0, tx.now - (earliest or tx.now)))


def is_claimed(tx: Transaction, job: Job) -> bool:
    """Return whether the worker that claimed `job` still has it."""
    found = tx.db.scalar(select(j.holder).where(j.id == job.id))
    return found is not None and found == job.worker_id


def any_due(tx: Transaction, job_filter: JobFilter) -> bool:
    """Return whether any job is due, also one that is running or blocked."""
    query = select(j.id).where(j.run_at <= tx.now, *job_filter.conditions())
    return tx.db.scalar(query.limit(1)) is not None


def next_due(tx: Transaction, job_filter: JobFilter) -> Job | None:
    """Return the job to start now: one that is due, with room in its lane and an idle sprint."""
    query = _STARTABLE.where(j.run_at <= tx.now, *job_filter.conditions())
    return next(iter(_load(tx, query.order_by(_PRIORITY.desc(), j.id).limit(1))), None)


def next_start_time(tx: Transaction, job_filter: JobFilter) -> float | None:
    """Return when the first job is due that no running job blocks, or None if there is none."""
    query = _STARTABLE.with_only_columns(func.min(j.run_at)).where(*job_filter.conditions())
    found: float | None = tx.db.scalar(query)
    return found


def groups_with_room(tx: Transaction, job_filter: JobFilter) -> list[JobGroup]:
    """Return the groups that have a waiting job and whose lane is not full."""
    query = _WITH_ROOM_IN_LANE.with_only_columns(*(j[name] for name in JobGroup._fields))
    rows = tx.db.execute(query.where(*job_filter.conditions()).distinct())
    return [JobGroup(*row) for row in rows]


def add(tx: Transaction, kind: JobKind, sprint: Sprint, run_at: float, lane: Lane) -> Job:
    row: dict[str, Any] = {
        "kind": kind,
        "sprint_id": sprint.sprint_id,
        "step": sprint.step,
        "workspace": sprint.route.workspace,
        "lane": lane.name,
        "lane_width": lane.width,
        "run_at": run_at,
        "starts": 0,
    }
    job_id = tx.db.execute(insert(jobs).returning(j.id), row).scalar_one()
    return Job(id=job_id, worker_id=None, leased_until=None, **row)


def save(tx: Transaction, job: Job) -> None:
    """Store the fields of `job` that can change."""
    names = ("workspace", "lane", "lane_width", "run_at", "starts", "leased_until")
    values = {name: getattr(job, name) for name in names}
    tx.db.execute(update(jobs).where(j.id == job.id).values(holder=job.worker_id, **values))


def extend_lease(tx: Transaction, job: Job, until: float) -> None:
    query = update(jobs).where(j.id == job.id, j.holder == job.worker_id)
    tx.db.execute(query.values(leased_until=until))


def remove(tx: Transaction, job: Job) -> None:
    tx.db.execute(delete(jobs).where(j.id == job.id))
