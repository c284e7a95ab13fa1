"""Queries for the pages, which load only the sprints that they show."""

from collections.abc import Collection

from sqlalchemy import Text, cast, select, tuple_

from coordinator.domain.sprint import OPEN, Sprint, State, WaitingGroup
from coordinator.store.database import Transaction
from coordinator.store.tables import sprints

s = sprints.c


def last_changed(tx: Transaction, states: Collection[State], limit: int) -> list[str]:
    """Return the ids of the sprints in these states that changed last, the latest first."""
    query = select(s.sprint_id).where(s.state.in_(states))
    return list(tx.db.scalars(query.order_by(s.updated_at.desc(), s.sprint_id).limit(limit)))


def first_waiting(
    tx: Transaction, group: WaitingGroup, after: tuple[float, str] | None = None
) -> str | None:
    """Return the id of a group's first sprint, or of the one that follows a time and an id."""
    query = select(s.sprint_id).where(s.waiting_group == group)
    if after:
        query = query.where(tuple_(s.updated_at, s.sprint_id) > after)
    found: str | None = tx.db.scalar(query.order_by(s.updated_at, s.sprint_id).limit(1))
    return found


def possibly_stacked(tx: Transaction) -> list[Sprint]:
    """Return the open sprints that wait for another or may have an open parent, oldest first."""
    has_parent = cast(s.data, Text).contains('"state": "open"')
    query = select(s.data).where(s.state.in_(OPEN), has_parent | (s.state == State.WAITING))
    found = tx.db.scalars(query.order_by(s.created_at, s.sprint_id))
    return [Sprint.model_validate(data) for data in found]
