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


def fingerprint(token: str) -> str:
    """Return a digest that identifies a token and cannot be presented in its place."""
    return hashlib.sha256(token.encode()).hexdigest()


def issue(tx: Transaction, caller: Caller) -> str:
    """Create a token for `caller`, and return it."""
    token = f"alc_{secrets.token_urlsafe(32)}"
    tx.db.execute(
        insert(tokens), {"digest": fingerprint(token), "created_at": tx.now, **asdict(caller)}
    )
    return token


def callers(tx: Transaction, presented: Sequence[str]) -> list[Caller | None]:
    """Return the caller of each presented token, or None for an unknown one."""
    digests = [fingerprint(token) for token in presented]
    known = _by_fingerprint(tx, digests)
    return [known.get(digest) for digest in digests]


def revoke(tx: Transaction, kind: TokenKind, name: str) -> int:
    """Delete the tokens with this kind and name, and return their number."""
    return tx.db.execute(delete(tokens).where(t.kind == kind, t.name == name)).rowcount


def revoke_run(tx: Transaction, run_id: str) -> None:
    tx.db.execute(delete(tokens).where(t.run_id == run_id))


def caller_of_fingerprint(tx: Transaction, wanted: str) -> Caller | None:
    return _by_fingerprint(tx, [wanted]).get(wanted)


def _by_fingerprint(tx: Transaction, digests: Sequence[str]) -> dict[str, Caller]:
    rows = tx.db.execute(_CALLERS, {"digests": list(set(digests))})
    return {digest: Caller(*values) for digest, *values in rows}
