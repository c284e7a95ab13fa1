"""A message that is being sent, and the lookup of its idempotency key."""

import hashlib
import json
from dataclasses import dataclass, field

from coordinator.domain.access import Caller
from coordinator.domain.errors import Conflict
from coordinator.domain.messages import Draft, Message
from coordinator.store import idempotency
from coordinator.store.database import Transaction

_CANONICAL = json.JSONEncoder(sort_keys=True)


@dataclass(frozen=True)
class Sent:
    """The stored message that a send resulted in."""

    message: Message
    # False for a repeat, which changed nothing.
    created: bool = True
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class IncomingMessage:
    """A message that is not stored yet, with its caller and its idempotency key."""

    caller: Caller
    draft: Draft
    key: idempotency.Key | None

    @classmethod
    def of(cls, caller: Caller, draft: Draft, key: str | None) -> "IncomingMessage":
        sender = caller.run_id or draft.from_agent
        return cls(caller, draft, idempotency.Key(sender, key) if key else None)

    @property
    def digest(self) -> str:
        return digest_of(self.draft.to_inbox, self.draft.payload)

    def earlier(self, tx: Transaction) -> Sent | None:
        """Return the earlier send with the same key, if any. Raises if its content differs."""
        if self.key is None or (known := idempotency.find(tx, self.key)) is None:
            return None
        if known[0] != self.digest:
            raise Conflict(
                f"The idempotency key {self.key.text!r} was used for another message. Use a new"
                " key."
            )
        return Sent(known[1], created=False)

    def remember(self, tx: Transaction, sent: Sent) -> Sent:
        """Store the key for this send, and return `sent`."""
        if self.key:
            idempotency.add_all(tx, [(self.key, self.digest, sent.message)])
        return sent


def digest_of(*parts: object) -> str:
    """Return a SHA-256 digest of JSON values, whatever the order of their keys."""
    return hashlib.sha256(_CANONICAL.encode(parts).encode()).hexdigest()
