"""Queries on the `tokens` table. Only the digests of tokens are stored."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import asdict, fields

from sqlalchemy import bindparam, delete, insert, select

from coordinator.domain.access import Caller, TokenKind
from coordinator.store.database import Transaction
from coordinator.store.tables import tokens

t = tokens.c

_CALLERS = select(t.digest, *(t[field.name] for field in fields(Caller))).where(
    t.digest.in_(bindparam("digests", expanding=True))
)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def issue(tx: Transaction, caller: Caller) -> str:
    """Create a token for `caller`, and return it."""
    token = f"alc_{secrets.token_urlsafe(32)}"
    tx.db.execute(
        insert(tokens), {"digest": _digest(token), "created_at": tx.now, **asdict(caller)}
    )
    return token


def callers(tx: Transaction, presented: Sequence[str]) -> list[Caller | None]:
    """Return the caller of each presented token, or None for an unknown one."""
    digests = [_digest(token) for token in presented]
    rows = tx.db.execute(_CALLERS, {"digests": list(set(digests))})
    known = {digest: Caller(*values) for digest, *values in rows}
    return [known.get(digest) for digest in digests]


def revoke(tx: Transaction, kind: TokenKind, name: str) -> int:
    """Delete the tokens with this kind and name, and return their number."""
    return tx.db.execute(delete(tokens).where(t.kind == kind, t.name == name)).rowcount


def revoke_run(tx: Transaction, run_id: str) -> None:
    tx.db.execute(delete(tokens).where(t.run_id == run_id))


def fingerprint(token: str) -> str:
    """Return a digest that identifies a token and cannot be presented in its place."""
    return _digest(token)


def caller_of_fingerprint(tx: Transaction, wanted: str) -> Caller | None:
    query = select(t.kind, t.name, t.inbox, t.run_id, t.sprint_id).where(t.digest == wanted)
    row = tx.db.execute(query).first()
    return Caller(*row) if row else None
