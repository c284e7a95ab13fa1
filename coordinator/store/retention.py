"""Deletes old read mail and logs. Reports, sprints, their history and unread mail always stay."""

from sqlalchemy import delete, select, update

from coordinator.domain.sprint import OPEN
from coordinator.store import inbox
from coordinator.store.database import Transaction
from coordinator.store.tables import events, messages, runs, sprints

EXPIRED = "[This log is past the configured retention.]\n"
# Each call holds the write lock, so it does a little and is called again.
_BATCH = 2000


def expire(tx: Transaction, age: float) -> int:
    """Delete one batch of what is older than `age`, and return the number of rows changed."""
    before = tx.now - age
    still_open = select(sprints.c.sprint_id).where(sprints.c.state.in_(OPEN))
    m, e, r = messages.c, events.c, runs.c
    mail = select(m.seq).where(inbox.is_removable(tx, age))
    message_events = select(e.seq).where(e.at <= before, e.sprint_id.is_(None))
    logs = select(r.id).where(
        r.ended_at <= before, r.log != EXPIRED, r.sprint_id.not_in(still_open)
    )
    statements = (
        delete(messages).where(m.seq.in_(mail.limit(_BATCH))),
        delete(events).where(e.seq.in_(message_events.limit(_BATCH))),
        update(runs).where(r.id.in_(logs.limit(_BATCH // 20))).values(log=EXPIRED),
    )
    return sum(tx.db.execute(statement).rowcount for statement in statements)
