"""Sending a message: ordinary mail is stored, and a typed message moves its sprint."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from typing import Any

from coordinator.domain import events, machine, names
from coordinator.domain.access import Caller
from coordinator.domain.documents import check_size
from coordinator.domain.errors import BadInput, Conflict, Forbidden
from coordinator.domain.messages import (
    MAIL,
    TYPES,
    Draft,
    Message,
    Payload,
    names_a_type,
    read_fields,
    read_payload,
)
from coordinator.domain.sprint import Sprint, State
from coordinator.service import intake, mailboxes, report_files, routing
from coordinator.service.context import Context
from coordinator.service.transitions import Carrier, apply
from coordinator.store import inbox, runs, sprints
from coordinator.store.database import Transaction


@dataclass(frozen=True)
class Sent:
    message: Message
    # False for a repeat, which changed nothing.
    created: bool = True
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Letter:
    caller: Caller
    draft: Draft
    key: str | None

    def earlier(self, tx: Transaction) -> Sent | None:
        known = inbox.recall_key(tx, self._sender, self.key) if self.key else None
        if known and known[0] != self._digest:
            raise Conflict(
                f"The idempotency key {self.key!r} was used for another message. Use a new key."
            )
        return Sent(known[1], created=False) if known else None

    def remember(self, tx: Transaction, sent: Sent) -> Sent:
        if self.key:
            inbox.remember_key(tx, self._sender, self.key, self._digest, sent.message)
        return sent

    @property
    def _sender(self) -> str:
        return self.caller.run_id or self.draft.from_agent

    @property
    def _digest(self) -> str:
        return _digest(self.draft.to_inbox, self.draft.payload)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def send(
    ctx: Context, caller: Caller, draft: Draft, key: str | None = None, *, force: bool = False
) -> Sent:
    check_size(len(draft.payload.encode()), "The message body")
    if not draft.payload.strip():
        raise BadInput("The message has no body. Give its text or JSON.")
    fields = read_fields(draft.payload)
    payload = read_payload(fields)
    if fields is None or payload is None:
        return _send_mail(ctx, _Letter(caller, draft, key), fields or {}, force=force)
    correlation = fields.get("correlation_id")
    update = {
        "message_type": payload.type,
        "correlation_id": (
            draft.correlation_id or (correlation if isinstance(correlation, str) else None)
        ),
    }
    sent = _send_work(ctx, _Letter(caller, draft.model_copy(update=update), key), payload, fields)
    report_files.write_pending(ctx)
    return sent


def _send_mail(ctx: Context, letter: _Letter, fields: dict[str, Any], *, force: bool) -> Sent:
    draft = letter.draft
    mailboxes.check_address(ctx, draft.to_inbox, force=force)
    warnings = []
    meant = names.nearest(str(fields.get("type", "")), TYPES)
    if (
        meant
        or draft.message_type in TYPES
        or (not fields and names_a_type(draft.payload))
        or ("sprint_id" in fields and "type" not in fields)
    ):
        warnings.append(
            "This was stored as ordinary mail and starts nothing. To move a sprint, the body"
            " must be "
            f'bare JSON with a "type": {meant or "one of " + ", ".join(TYPES)}.'
        )
    if draft.message_type in TYPES:
        draft = draft.model_copy(update={"message_type": MAIL})
    with ctx.db.write() as tx:
        return letter.earlier(tx) or letter.remember(tx, Sent(inbox.add(tx, draft), True, warnings))


def _send_work(ctx: Context, letter: _Letter, payload: Payload, fields: dict[str, Any]) -> Sent:
    caller, draft = letter.caller, letter.draft
    if caller.sprint_id not in (None, payload.sprint_id):
        raise Forbidden(f"This token works on sprint {caller.sprint_id} alone.")
    while True:
        with ctx.db.read() as tx:
            record, repeat = sprints.find(tx, payload.sprint_id), letter.earlier(tx)
        if repeat:
            return repeat
        if record:
            sprint = record.sprint
        else:
            pair = routing.pair_for_message(ctx, payload, draft.to_inbox, draft.from_agent)
            sprint = routing.new_sprint(ctx, pair, payload.sprint_id)
        caller.require_voice(payload, sprint)
        routing.check_inbox(payload, draft.to_inbox, sprint.route)
        taken = None if caller.run_id else intake.prepare(ctx, sprint, payload)
        with ctx.db.write() as tx:
            if repeat := letter.earlier(tx):
                return repeat
            record = sprints.find(tx, payload.sprint_id)
            # If the sprint moved while git was being read, what was prepared is out of date.
            if record is not None and record.sprint != sprint:
                continue
            if taken is None:
                return letter.remember(tx, _hold(tx, letter, sprint, payload))
            return letter.remember(tx, _deliver(ctx, tx, record, taken, Carrier(draft, fields)))


def _deliver(
    ctx: Context,
    tx: Transaction,
    record: sprints.Record | None,
    taken: intake.Intake,
    carrier: Carrier,
) -> Sent:
    sprint_id, event = taken.sprint.sprint_id, taken.event
    work = event.work if isinstance(event, events.HandedOff) else None
    digest = _digest(
        carrier.fields, work.fingerprint if work else None, work.commit if work else None
    )
    if record and record.cause_digest == digest and record.cause_message:
        return Sent(inbox.find(tx, record.cause_message), False, taken.warnings)
    if record and work and record.sprint.state is State.EVALUATING:
        same = work.commit is None or names.same_commit(work.commit, record.sprint.commit or "-")
        if same and (handoff := inbox.assignment(tx, sprint_id)):
            return Sent(handoff, created=False)
    if taken.contract and isinstance(event, events.Submitted):
        carrier = replace(carrier, fields={**carrier.fields, **taken.contract.loose_papers()})
    message = apply(ctx, tx, taken.sprint, event, carrier.draft.from_agent, carrier).message
    assert message
    sprints.annotate(tx, sprint_id, cause_digest=digest, cause_message=message.id)
    if taken.contract:
        sprints.save_contract(tx, sprint_id, taken.contract, taken.progress or {})
    elif taken.progress is not None:
        sprints.save_progress(tx, sprint_id, taken.progress)
    return Sent(message, True, taken.warnings)


def _hold(tx: Transaction, letter: _Letter, sprint: Sprint, payload: Payload) -> Sent:
    """What a run sends takes effect when the run has ended and its work is fetched."""
    run = runs.get(tx, letter.caller.run_id or "")
    if run.step != sprint.step:
        raise machine.refusal(sprint, "It no longer waits for this run.")
    if payload.type != "implementation_complete":
        machine.advance(sprint, intake.event_of(payload), "")
    if earlier := run.sent.get(payload.type):
        sent = Sent(inbox.find(tx, earlier), created=False)
        if (
            payload.type != "implementation_complete"
            and sent.message.payload != letter.draft.payload
        ):
            raise machine.refusal(sprint, f"This run has already sent its {payload.type}.")
        return sent
    # Until then no agent must see it; only a handoff goes on as the very same message.
    to = letter.draft.to_inbox if payload.recipient == "evaluator" else names.COORDINATOR
    message = inbox.add(
        tx, letter.draft.model_copy(update={"to_inbox": to}), "archived", sprint.sprint_id
    )
    runs.note_sent(tx, run, payload.type, message.id)
    return Sent(message)
