"""The event log, written in the same transaction as what it records."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, insert, select

from coordinator.domain.messages import Message
from coordinator.domain.times import timestamp
from coordinator.store import signals
from coordinator.store.database import Transaction
from coordinator.store.tables import events

_INSERT = insert(events)
_MESSAGE_FIELDS = ("from_agent", "to_inbox", "message_type", "message_id", "sprint_id")


def _record(tx: Transaction, kind: str, sprint_id: str | None, *entries: dict[str, Any]) -> None:
    shared = {"at": tx.now, "type": kind, "sprint_id": sprint_id}
    tx.db.execute(_INSERT, [{**shared, "data": data} for data in entries])
    tx.topics.add(signals.EVENTS)


def record_messages(tx: Transaction, messages: Sequence[Message]) -> None:
    entries = [{name: getattr(each, name) for name in _MESSAGE_FIELDS} for each in messages]
    _record(tx, "message", None, *entries)


def record_transition(tx: Transaction, sprint_id: str, data: dict[str, Any]) -> None:
    _record(tx, "sprint", sprint_id, {"sprint_id": sprint_id, **data})


def since(tx: Transaction, after: int, sprint_id: str | None = None) -> list[dict[str, Any]]:
    """Return the events after the id `after`: all of one sprint's, or the next 500 of any."""
    query = select(events).where(events.c.seq > after).order_by(events.c.seq)
    query = query.where(events.c.sprint_id == sprint_id) if sprint_id else query.limit(500)
    return [
        {"id": row.seq, "type": row.type, "at": timestamp(row.at), **row.data}
        for row in tx.db.execute(query)
    ]


def latest(tx: Transaction) -> int:
    """Return the id of the newest event, or 0."""
    return tx.db.scalar(select(func.max(events.c.seq))) or 0
