"""Queries on the `reports` table. A report file is derived from its row."""

from typing import Any

from sqlalchemy import delete, false, insert, select, update

from coordinator.domain.errors import NotFound
from coordinator.domain.report import Report
from coordinator.store.database import Transaction
from coordinator.store.tables import reports

r = reports.c


def add(tx: Transaction, report: Report) -> None:
    """Store a report. A round that is judged again on a rewritten base keeps only the new one."""
    key = {"sprint_id": report.sprint_id, "round": report.evaluation_round}
    tx.db.execute(delete(reports).filter_by(**key))
    tx.db.execute(
        insert(reports), {**key, "written": False, "report": report.model_dump(mode="json")}
    )


def get(tx: Transaction, sprint_id: str, round_number: int) -> dict[str, Any]:
    found: dict[str, Any] | None = tx.db.scalar(
        select(r.report).where(r.sprint_id == sprint_id, r.round == round_number)
    )
    if found is None:
        raise NotFound(f"Sprint {sprint_id} has no report for round {round_number}.")
    return found


def unwritten(tx: Transaction) -> list[dict[str, Any]]:
    """Return the reports that have no file yet."""
    return list(tx.db.scalars(select(r.report).where(r.written == false())))


def mark_written(tx: Transaction, sprint_id: str, round_number: int) -> None:
    query = update(reports).where(r.sprint_id == sprint_id, r.round == round_number)
    tx.db.execute(query.values(written=True))
