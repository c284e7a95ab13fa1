"""Queries on `spending`, which has a row for each start of an agent. Null usage is unknown."""

from dataclasses import asdict

from sqlalchemy import ColumnElement, func, insert, select, update

from coordinator.domain.spending import Spend, Usage
from coordinator.store.database import Transaction
from coordinator.store.tables import spending

s = spending.c

DAY = 86400


def open_row(tx: Transaction, sprint_id: str, run_id: str, agent: str) -> int:
    """Add the row of an agent that is starting, and return its id."""
    row = {"sprint_id": sprint_id, "run_id": run_id, "agent": agent, "started_at": tx.now}
    return int(tx.db.execute(insert(spending).returning(s.id), row).scalar_one())


def record(tx: Transaction, row: int, usage: Usage) -> None:
    tx.db.execute(update(spending).where(s.id == row).values(asdict(usage)))


def _sum(tx: Transaction, *conditions: ColumnElement[bool]) -> Spend:
    query = select(
        func.count(),
        func.count(s.cost_usd),
        func.sum(s.cost_usd),
        func.count(s.input_tokens),
        func.sum(s.input_tokens),
        func.sum(s.output_tokens),
    )
    runs, costed, cost, counted, read, written = tx.db.execute(query.where(*conditions)).one()
    return Spend(
        runs=runs,
        runs_of_unknown_cost=runs - costed,
        known_cost_usd=round(cost or 0, 6),
        runs_of_unknown_tokens=runs - counted,
        input_tokens=int(read or 0),
        output_tokens=int(written or 0),
    )


def of_run(tx: Transaction, sprint_id: str, run_id: str) -> Spend:
    return _sum(tx, s.sprint_id == sprint_id, s.run_id == run_id)


def of_sprint(tx: Transaction, sprint_id: str) -> Spend:
    return _sum(tx, s.sprint_id == sprint_id)


def of_day(tx: Transaction, moment: float) -> Spend:
    """Return the spend of the runs that began on the UTC day of `moment`."""
    start = moment // DAY * DAY
    return _sum(tx, s.started_at >= start, s.started_at < start + DAY)


def since(tx: Transaction, moment: float) -> Spend:
    """Return the spend of the runs that began at or after `moment`."""
    return _sum(tx, s.started_at >= moment)
