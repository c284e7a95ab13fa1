"""The table `publications`: each sprint's pull request, and whether it needs a sync."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, insert, select, update

from coordinator.domain.pull_record import PullRecord
from coordinator.domain.sprint import OPEN, ForgeAddress
from coordinator.store import signals
from coordinator.store.database import Transaction
from coordinator.store.tables import publications, sprints

p = publications.c


@dataclass(frozen=True)
class PullRecordRow:
    """A sprint's `PullRecord`, with the schedule and the lease of its next sync."""

    sprint_id: str
    forge: str
    # Rises with each mark, so that one made during a sync is not lost.
    marks: int
    # None while it is up to date.
    due_at: float | None
    # The worker that is syncing it. Stored as `holder`.
    worker_id: str | None
    leased_until: float | None
    data: PullRecord


def _rows(tx: Transaction, *conditions: ColumnElement[bool]) -> list[PullRecordRow]:
    found = tx.db.execute(select(publications).where(*conditions).order_by(p.due_at)).mappings()
    return [
        PullRecordRow(
            worker_id=row.pop("holder"), data=PullRecord.model_validate(row.pop("data")), **row
        )
        for row in map(dict, found)
    ]


def find(tx: Transaction, sprint_id: str) -> PullRecordRow | None:
    return next(iter(_rows(tx, p.sprint_id == sprint_id)), None)


def out_of_date(tx: Transaction, forges: Iterable[ForgeAddress]) -> list[PullRecordRow]:
    """Return the rows of these forges that need a sync, the earliest first."""
    return _rows(tx, p.due_at.is_not(None), p.forge.in_([forge.key for forge in forges]))


def of_open_sprints(tx: Transaction, forge: ForgeAddress) -> list[PullRecordRow]:
    still_open = select(sprints.c.sprint_id).where(sprints.c.state.in_(OPEN))
    return _rows(tx, p.forge == forge.key, p.sprint_id.in_(still_open))


def mark(tx: Transaction, sprint_id: str, forge: ForgeAddress) -> None:
    """Mark a sprint's pull request as needing a sync now. Each transition does so."""
    if row := find(tx, sprint_id):
        change(tx, sprint_id, marks=row.marks + 1, due_at=tx.now)
    else:
        fresh = {"forge": forge.key, "marks": 1, "due_at": tx.now, "data": {}}
        tx.db.execute(insert(publications), {"sprint_id": sprint_id, **fresh})
    tx.topics.add(signals.PULLS)


def change(tx: Transaction, sprint_id: str, **values: Any) -> None:
    """Set fields of a sprint's row, which are named as in `PullRecordRow`."""
    if "worker_id" in values:
        values["holder"] = values.pop("worker_id")
    tx.db.execute(update(publications).where(p.sprint_id == sprint_id).values(values))
