"""The table `issues`: each labelled or planned issue, and whether it needs a sync."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, and_, insert, or_, select, update

from coordinator.domain.issues import IssueRecord
from coordinator.domain.sprint import ForgeAddress, Sprint
from coordinator.store import signals
from coordinator.store.database import Transaction
from coordinator.store.tables import issues

i = issues.c


@dataclass(frozen=True)
class IssueRow:
    """An issue's record and latest plan, with the schedule and the lease of its next sync."""

    number: int
    plan_id: str | None
    # Rises with each new plan.
    generation: int
    # Its labels can still start or stop something, so a poll must notice when it is not listed.
    followed: bool
    # Rises with each mark, so that one made during a sync is not lost.
    marks: int
    # None while it is up to date.
    due_at: float | None
    # The worker that is syncing it. Stored as `holder`.
    worker_id: str | None
    leased_until: float | None
    data: IssueRecord


def _rows(tx: Transaction, forge: ForgeAddress, condition: ColumnElement[bool]) -> list[IssueRow]:
    columns = (i.plan_id, i.generation, i.followed, i.marks, i.due_at, i.holder, i.leased_until)
    query = select(i.number, *columns, i.data).where(i.forge == forge.key, condition)
    return [
        IssueRow(
            worker_id=row.pop("holder"), data=IssueRecord.model_validate(row.pop("data")), **row
        )
        for row in map(dict, tx.db.execute(query.order_by(i.number)).mappings())
    ]


def find(tx: Transaction, forge: ForgeAddress, number: int) -> IssueRow | None:
    return next(iter(_rows(tx, forge, i.number == number)), None)


def followed_or_among(
    tx: Transaction, forge: ForgeAddress, numbers: Collection[int] = ()
) -> list[IssueRow]:
    """Return the rows that are followed, and those with one of these numbers."""
    return _rows(tx, forge, or_(i.followed, i.number.in_(numbers)))


def out_of_date(tx: Transaction, forge: ForgeAddress) -> list[IssueRow]:
    """Return the rows that need a sync, now or later."""
    return _rows(tx, forge, i.due_at.is_not(None))


def mark(tx: Transaction, forge: ForgeAddress, number: int) -> None:
    """Mark an issue as needing a sync now. Each change of its plan or of a sprint does so."""
    marked = update(issues).where(_is(forge, number)).values(marks=i.marks + 1, due_at=tx.now)
    if not tx.db.execute(marked).rowcount:
        fresh = {"generation": 0, "followed": False, "marks": 1, "due_at": tx.now, "data": {}}
        tx.db.execute(insert(issues), {"forge": forge.key, "number": number, **fresh})
    tx.topics.add(signals.ISSUES)


def mark_for_sprint(tx: Transaction, sprint: Sprint) -> None:
    """Mark the issue that a sprint was planned for, if there is one."""
    if sprint.refers_to_issue and sprint.route.forge:
        mark(tx, sprint.route.forge, sprint.refers_to_issue)


def set_plan(tx: Transaction, forge: ForgeAddress, number: int, plan_id: str) -> None:
    """Record a new plan as the issue's latest."""
    mark(tx, forge, number)
    change(tx, forge, number, plan_id=plan_id, generation=i.generation + 1)


def change(tx: Transaction, forge: ForgeAddress, number: int, **values: Any) -> None:
    """Set fields of an issue's row, which are named as in `IssueRow`."""
    if "worker_id" in values:
        values["holder"] = values.pop("worker_id")
    if "data" in values:
        values["data"] = values["data"].model_dump(mode="json")
    tx.db.execute(update(issues).where(_is(forge, number)).values(values))


def _is(forge: ForgeAddress, number: int) -> ColumnElement[bool]:
    return and_(i.forge == forge.key, i.number == number)
