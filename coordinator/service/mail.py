"""Stores ordinary mail. Messages that arrive together share one commit and one disk flush."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from coordinator.config.settings import is_launched
from coordinator.domain import names
from coordinator.domain.errors import Conflict
from coordinator.domain.messages import MAIL, TYPES, names_a_type
from coordinator.service import mailboxes
from coordinator.service.context import Context
from coordinator.service.incoming_message import IncomingMessage, Sent
from coordinator.store import idempotency, inbox
from coordinator.store.database import Transaction

_LONGEST_SENTENCE = 200


@dataclass(frozen=True)
class Mail:
    """An ordinary message that is ready to be stored, with the warnings for its sender."""

    incoming: IncomingMessage
    warnings: list[str]


def accept(ctx: Context, incoming: IncomingMessage, fields: dict[str, Any], *, force: bool) -> Mail:
    """Check an ordinary message's address, and warn if it looks like a typed message."""
    draft = incoming.draft
    mailboxes.check_address(ctx, draft.to_inbox, force=force)
    warnings = []
    suggestion = names.nearest(str(fields["type"]), TYPES) if "type" in fields else None
    if (
        suggestion
        or draft.message_type in TYPES
        or (not fields and names_a_type(draft.payload))
        or ("sprint_id" in fields and "type" not in fields)
    ):
        warnings.append(
            "This was stored as ordinary mail and starts nothing. To move a sprint, the body must"
            f' be bare JSON with a "type": {suggestion or "one of " + ", ".join(TYPES)}.'
        )
    elif draft.to_inbox == names.COORDINATOR:
        warnings.append(_starts_no_work(ctx, draft.payload))
    if draft.message_type in TYPES:
        incoming = replace(incoming, draft=draft.model_copy(update={"message_type": MAIL}))
    return Mail(incoming, warnings)


def _starts_no_work(ctx: Context, body: str) -> str:
    """Return the warning for mail to the coordinator, with the commands that do start work."""
    is_a_sentence = len(body) <= _LONGEST_SENTENCE and body.isprintable() and body[0].isalnum()
    task = shlex.quote(body if is_a_sentence else "What to build")
    if any(pair.planner and is_launched(pair.planner) for pair in ctx.settings.pairs):
        return f"Mail starts no work. To have this planned, run `ailang sprint plan {task}`."
    return (
        f"Mail starts no work. To have this done, run `ailang sprint new {task} --criterion "
        "'What must hold'`, and then the `ailang sprint run` that it prints."
    )


def store(ctx: Context, batch: Sequence[Mail], *, again: bool = True) -> list[Sent | Exception]:
    """Store a batch, and return each outcome as if they had been sent one after the other."""
    writing = False
    try:
        with ctx.db.write() as tx:
            writing = True
            outcomes = _write(tx, batch)
            writing = False
    except Exception as error:
        # A failure to begin is no message's fault, and a commit that failed may have taken effect.
        if not (writing and again):
            return [error] * len(batch)
        # Even a lone message gets a second try: its random `message_id` may have been taken.
        return [store(ctx, [mail], again=False)[0] for mail in batch]
    return outcomes


def _write(tx: Transaction, batch: Sequence[Mail]) -> list[Sent | Exception]:
    used = idempotency.used(tx, {mail.incoming.key for mail in batch if mail.incoming.key})
    new: dict[int, IncomingMessage] = {}
    for index, mail in enumerate(batch):
        if mail.incoming.key not in used:
            new[index] = mail.incoming
        if mail.incoming.key:
            used.add(mail.incoming.key)
    added = inbox.add_all(tx, [incoming.draft for incoming in new.values()])
    stored = dict(zip(new, added, strict=True))
    idempotency.add_all(
        tx, [(each.key, each.digest, stored[index]) for index, each in new.items() if each.key]
    )
    return [
        Sent(stored[index], True, mail.warnings) if index in stored else _repeat(tx, mail.incoming)
        for index, mail in enumerate(batch)
    ]


def _repeat(tx: Transaction, incoming: IncomingMessage) -> Sent | Conflict:
    try:
        sent = incoming.earlier(tx)
    except Conflict as refusal:
        return refusal
    assert sent, "a key is deleted with its message"
    return sent
