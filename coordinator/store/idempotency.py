"""Idempotency keys, each with the message that was sent under it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, insert, select

from coordinator.domain.messages import Message
from coordinator.store.database import Transaction
from coordinator.store.tables import idempotency_keys, messages

k = idempotency_keys.c

_INSERT = insert(idempotency_keys)
_FIND = (
    select(k.digest, messages)
    .join_from(idempotency_keys, messages)
    .where(k.sender == bindparam("sender"), k.key == bindparam("text"))
)
# Two lists, because SQLite uses no index for a list of pairs.
_USED = select(k.sender, k.key).where(
    k.sender.in_(bindparam("senders", expanding=True)),
    k.key.in_(bindparam("texts", expanding=True)),
)


class Key(NamedTuple):
    """An idempotency key. Each sender has its own."""

    sender: str
    text: str


def used(tx: Transaction, keys: Collection[Key]) -> set[Key]:
    """Return those of `keys` that are stored."""
    if not keys:
        return set()
    lists = {"senders": list({key.sender for key in keys}), "texts": [key.text for key in keys]}
    return {Key(*row) for row in tx.db.execute(_USED, lists)}.intersection(keys)


def find(tx: Transaction, key: Key) -> tuple[str, Message] | None:
    """Return the digest and message of an earlier send with this key."""
    row = tx.db.execute(_FIND, key._asdict()).mappings().first()
    return (row["digest"], Message.model_construct(**row)) if row else None


def add_all(tx: Transaction, sends: Sequence[tuple[Key, str, Message]]) -> None:
    rows = [
        {"sender": key.sender, "key": key.text, "digest": digest, "message_seq": message.seq}
        for key, digest, message in sends
    ]
    if rows:
        tx.db.execute(_INSERT, rows)
