"""Queries on the `messages` table."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Select,
    and_,
    bindparam,
    delete,
    func,
    insert,
    or_,
    select,
    text,
    true,
    update,
)

from coordinator.domain.errors import BadInput, NotFound
from coordinator.domain.messages import Draft, Message, Status
from coordinator.domain.sprint import OPEN
from coordinator.store import history, signals
from coordinator.store.database import Transaction
from coordinator.store.tables import messages, sprints

m = messages.c
_DRAFT_FIELDS = tuple(Draft.model_fields)
# A literal, because a partial index is not used for a bound parameter.
_UNREAD = m.status == text("'unread'")
# Building a statement costs more than running it, so the frequent ones are built once.
_ADD = insert(messages).returning(m.id, m.seq)
_CHANGE = update(messages).where(m.seq == bindparam("which"))
_LEASE_EXPIRED = select(messages).where(m.leased_until <= bindparam("now"))
_CLAIMABLE = (
    select(messages)
    .where(m.to_inbox == bindparam("inbox"), _UNREAD)
    .where(or_(m.leased_until.is_(None), m.leased_until <= bindparam("now")))
    .order_by(m.seq)
    .limit(1)
)


@dataclass(frozen=True)
class MessageFilter:
    """The conditions of a search. `before` and `after` are sequence numbers."""

    inbox: str | None = None
    status: Status | None = None
    sender: str | None = None
    sprint_id: str | None = None
    words: str | None = None
    before: int | None = None
    after: int | None = None
    # Leaves out every message that is not about this sprint.
    within: str | None = None
    with_work: bool = True


def _all(tx: Transaction, query: Select[Any], **values: object) -> list[Message]:
    return [Message.model_construct(**row) for row in tx.db.execute(query, values).mappings()]


def _one(tx: Transaction, query: Select[Any]) -> Message | None:
    return next(iter(_all(tx, query.limit(1))), None)


def add(
    tx: Transaction,
    draft: Draft,
    status: Status = "unread",
    sprint_id: str | None = None,
    step: int | None = None,
) -> Message:
    return add_all(tx, [draft], status, sprint_id, step)[0]


def add_all(
    tx: Transaction,
    drafts: Sequence[Draft],
    status: Status = "unread",
    sprint_id: str | None = None,
    step: int | None = None,
) -> list[Message]:
    if not drafts:
        return []
    stamp = datetime.fromtimestamp(tx.now, UTC).strftime("%Y%m%d_%H%M%S")
    shared = {
        "status": status,
        "created_at": tx.now,
        "read_at": tx.now if status == "read" else None,
        "leased_until": None,
        "deliveries": 0,
        "sprint_id": sprint_id,
        "step": step,
    }
    rows = []
    for draft in drafts:
        identity = str(uuid.uuid4())
        ids = {"id": identity, "message_id": f"msg_{stamp}_{identity[:8]}"}
        rows.append({name: getattr(draft, name) for name in _DRAFT_FIELDS} | shared | ids)
    # RETURNING promises no order.
    seqs = {row.id: row.seq for row in tx.db.execute(_ADD, rows)}
    added = [Message(seq=seqs[row["id"]], **row) for row in rows]
    history.record_messages(tx, added)
    tx.topics.update(signals.inbox(draft.to_inbox) for draft in drafts)
    return added


def change(tx: Transaction, message: Message, **values: Any) -> Message:
    """Update a message, and return it as it is now."""
    tx.db.execute(_CHANGE, {"which": message.seq, **values})
    changed = message.model_copy(update=values)
    if changed.status == "unread" and changed.leased_until is None:
        tx.topics.add(signals.inbox(changed.to_inbox))
    return changed


def find(tx: Transaction, reference: str, inbox: str | None = None) -> Message:
    """Return the message with this id, `msg_` id or unique prefix of either."""
    column = m.message_id if reference.startswith("msg_") else m.id
    prefix = reference.lower()
    query = select(messages).where(column >= prefix, column < prefix + "~")
    matches = _all(tx, query.limit(2)) if prefix else []
    if len(matches) > 1 and inbox:
        matches = _all(tx, query.where(m.to_inbox == inbox).limit(2))
    if not matches:
        raise NotFound(f"No message has the id {reference!r}. `ailang messages list` shows them.")
    if len(matches) > 1:
        raise BadInput(f"More than one message starts with {reference!r}. Give more of the id.")
    return matches[0]


def _within(sprint_id: str | None) -> ColumnElement[bool]:
    return m.sprint_id == sprint_id if sprint_id else true()


def search(tx: Transaction, wanted: MessageFilter, limit: int) -> list[Message]:
    """Return the matching messages, newest first, or oldest first with `after`."""
    conditions: list[ColumnElement[bool]] = [
        column == value
        for column, value in (
            (m.to_inbox, wanted.inbox),
            (m.from_agent, wanted.sender),
            (m.sprint_id, wanted.sprint_id),
        )
        if value is not None
    ]
    conditions.append(_within(wanted.within))
    if not wanted.with_work:
        conditions.append(m.step.is_(None))
    if wanted.status:
        conditions.append(_UNREAD if wanted.status == "unread" else m.status == wanted.status)
    if wanted.before is not None:
        conditions.append(m.seq < wanted.before)
    if wanted.after is not None:
        conditions.append(m.seq > wanted.after)
    conditions += [
        or_(m.title.icontains(word, autoescape=True), m.payload.icontains(word, autoescape=True))
        for word in (wanted.words or "").split()
    ]
    order = m.seq.desc() if wanted.after is None else m.seq.asc()
    return _all(tx, select(messages).where(*conditions).order_by(order).limit(limit))


def next_to_claim(tx: Transaction, inbox: str, within: str | None) -> Message | None:
    """Return the oldest unread message of an inbox that is not leased."""
    query = _CLAIMABLE.where(_within(within)) if within else _CLAIMABLE
    return next(iter(_all(tx, query, inbox=inbox, now=tx.now)), None)


def postpone(tx: Transaction, seconds: float) -> None:
    """Extend every message lease by `seconds`."""
    query = update(messages).where(m.leased_until.is_not(None))
    tx.db.execute(query.values(leased_until=m.leased_until + seconds))


def with_expired_lease(tx: Transaction) -> list[Message]:
    """Return the messages whose lease has ended without an acknowledgement."""
    return _all(tx, _LEASE_EXPIRED, now=tx.now)


def assignment(tx: Transaction, sprint_id: str) -> Message | None:
    """Return the last message that assigned work for a sprint."""
    query = select(messages).where(m.sprint_id == sprint_id, m.step.is_not(None))
    return _one(tx, query.order_by(m.step.desc()))


def withdraw_work(tx: Transaction, sprint_id: str) -> None:
    """Close the sprint's unread work: read if it was claimed, archived if nobody did."""
    query = update(messages).where(m.sprint_id == sprint_id, m.step.is_not(None), _UNREAD)
    tx.db.execute(
        query.where(m.deliveries > 0).values(status="read", read_at=tx.now, leased_until=None)
    )
    tx.db.execute(query.values(status="archived", leased_until=None))


def unread_counts(tx: Transaction, within: str | None = None) -> dict[str, int]:
    query = select(m.to_inbox, func.count()).where(_UNREAD, _within(within)).group_by(m.to_inbox)
    return dict(tx.db.execute(query).all())


def is_removable(tx: Transaction, age: float) -> ColumnElement[bool]:
    """Return the condition for messages that are older than `age` and may be deleted.

    It excludes unread mail, mail that was set aside, and the messages of open sprints.
    """
    open_sprints = select(sprints.c.sprint_id).where(sprints.c.state.in_(OPEN))
    return and_(
        m.created_at <= tx.now - age,
        m.status != "unread",
        or_(m.sprint_id.is_not(None), m.deliveries == 0, m.read_at.is_not(None)),
        or_(m.sprint_id.is_(None), m.sprint_id.not_in(open_sprints)),
    )


def remove_old(tx: Transaction, age: float, inbox: str | None, *, dry_run: bool) -> int:
    """Delete the removable messages, or with `dry_run` only count them. Return their number."""
    old = and_(is_removable(tx, age), *([m.to_inbox == inbox] if inbox else []))
    if dry_run:
        return tx.db.execute(select(func.count()).select_from(messages).where(old)).scalar_one()
    return tx.db.execute(delete(messages).where(old)).rowcount
