"""Queries on the `runs` table, which has one row for each start of a job, with its log."""

from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, delete, exists, insert, select, update

from coordinator.store import tokens
from coordinator.store.database import Transaction
from coordinator.store.tables import runs, spending


@dataclass(frozen=True)
class RunRecord:
    """A row of `runs`."""

    id: str
    sprint_id: str
    kind: str
    step: int
    round: int
    attempt: int
    started_at: float
    ended_at: float | None = None
    outcome: str | None = None
    sent: dict[str, str] = field(default_factory=dict)
    log: str = ""


def _where(tx: Transaction, condition: ColumnElement[bool]) -> list[RunRecord]:
    query = select(runs).where(condition).order_by(runs.c.started_at, runs.c.step)
    return [RunRecord(**row) for row in tx.db.execute(query).mappings()]


def _change(tx: Transaction, run_id: str, **values: Any) -> None:
    tx.db.execute(update(runs).where(runs.c.id == run_id).values(values))


def add(tx: Transaction, run: RunRecord) -> None:
    tx.db.execute(insert(runs), asdict(run))


def get(tx: Transaction, run_id: str) -> RunRecord:
    return _where(tx, runs.c.id == run_id)[0]


def of_sprint(tx: Transaction, sprint_id: str) -> list[RunRecord]:
    return _where(tx, runs.c.sprint_id == sprint_id)


def unfinished(tx: Transaction) -> list[RunRecord]:
    return _where(tx, runs.c.ended_at.is_(None))


def record_sent(tx: Transaction, run: RunRecord, payload_type: str, message_id: str) -> None:
    """Record a message that the run sent. It takes effect when the run ends."""
    _change(tx, run.id, sent={**run.sent, payload_type: message_id})


def save_log(tx: Transaction, run_id: str, log: str) -> None:
    """Store the log so far of a run that has not ended."""
    tx.db.execute(
        update(runs).where(runs.c.id == run_id, runs.c.ended_at.is_(None)).values(log=log)
    )


def find(tx: Transaction, run_id: str) -> RunRecord | None:
    return next(iter(_where(tx, runs.c.id == run_id)), None)


def remove(tx: Transaction, run_id: str) -> None:
    """Delete the run of a job that only checked and will check again, unless an agent ran."""
    spent = exists().where(spending.c.run_id == run_id)
    tx.db.execute(delete(runs).where(runs.c.id == run_id, ~spent))


def finish(tx: Transaction, run_id: str, outcome: str, log: str) -> None:
    """End a run and revoke its tokens. A late worker cannot change a run that has ended."""
    query = update(runs).where(runs.c.id == run_id, runs.c.ended_at.is_(None))
    tx.db.execute(query.values(ended_at=tx.now, outcome=outcome, log=log))
    tokens.revoke_run(tx, run_id)
