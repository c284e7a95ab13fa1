"""Queries on `ended_sessions`: the signed-out sessions whose cookies have not yet expired."""

from sqlalchemy import delete, insert, or_, select

from coordinator.store.database import Transaction
from coordinator.store.tables import ended_sessions

e = ended_sessions.c


def add(tx: Transaction, session_id: str, expires_at: float) -> None:
    """Record that a session has ended, and forget those that have expired anyway."""
    tx.db.execute(delete(ended_sessions).where(or_(e.id == session_id, e.expires_at < tx.now)))
    tx.db.execute(insert(ended_sessions), {"id": session_id, "expires_at": expires_at})


def has(tx: Transaction, session_id: str) -> bool:
    return tx.db.scalar(select(e.id).where(e.id == session_id)) is not None
