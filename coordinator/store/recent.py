"""Queries for the pages, which load one page of sprints however many there are."""

from collections.abc import Collection

from sqlalchemy import select

from coordinator.domain.contract import Contract
from coordinator.domain.sprint import State
from coordinator.store.database import Transaction
from coordinator.store.tables import contracts, sprints

s = sprints.c


def last_changed(tx: Transaction, states: Collection[State], skip: int, limit: int) -> list[str]:
    """Return one page of the ids of sprints in these states, the last changed first."""
    query = select(s.sprint_id).where(s.state.in_(states))
    ordered = query.order_by(s.updated_at.desc(), s.sprint_id)
    return list(tx.db.scalars(ordered.offset(skip).limit(limit)))


def contract(tx: Transaction, sprint_id: str) -> Contract | None:
    found = tx.db.scalar(select(contracts.c.contract).where(contracts.c.sprint_id == sprint_id))
    return Contract.model_validate(found) if found else None
