"""Sending a message: ordinary mail is stored, and a typed message moves its sprint."""

from dataclasses import dataclass, replace
from typing import Any

from coordinator.domain import events, machine, names
from coordinator.domain.access import Caller
from coordinator.domain.documents import check_size
from coordinator.domain.errors import BadInput, Forbidden
from coordinator.domain.messages import Draft, Payload, read_fields, read_payload
from coordinator.domain.sprint import Sprint, State
from coordinator.service import intake, mail, plan_intake, report_files, routing
from coordinator.service.context import Context
from coordinator.service.incoming_message import IncomingMessage, Sent, digest_of
from coordinator.service.origins import ANYWHERE, Origin
from coordinator.service.transitions import SourceMessage, apply
from coordinator.store import inbox, runs, sprints
from coordinator.store.database import Transaction


@dataclass(frozen=True)
class SendRequest:
    """A typed message that was accepted, with its payload parsed."""

    incoming: IncomingMessage
    payload: Payload
    fields: dict[str, Any]


def accept(
    ctx: Context, caller: Caller, draft: Draft, key: str | None = None, *, force: bool = False
) -> mail.Mail | SendRequest:
    """Make the checks that need no I/O, and return the message as ordinary mail or as typed."""
    check_size(len(draft.payload.encode()), "The message body")
    if not draft.payload.strip():
        raise BadInput("The message has no body. Give its text or JSON.")
    fields = read_fields(draft.payload)
    payload = read_payload(fields)
    if fields is None or payload is None:
        return mail.accept(ctx, IncomingMessage.of(caller, draft, key), fields or {}, force=force)
    correlation = fields.get("correlation_id")
    update = {
        "message_type": payload.type,
        "correlation_id": (
            draft.correlation_id or (correlation if isinstance(correlation, str) else None)
        ),
    }
    return SendRequest(
        IncomingMessage.of(caller, draft.model_copy(update=update), key), payload, fields
    )


def send_work(ctx: Context, work: SendRequest, origin: Origin = ANYWHERE) -> Sent:
    """Apply a typed message to its sprint, and write any report that results."""
    # An agent's token already says whose sprints it may speak of.
    origin = origin if work.incoming.caller.is_person else ANYWHERE
    sent = _move_sprint(ctx, work.incoming, work.payload, work.fields, origin)
    report_files.write_pending(ctx)
    return sent


def _move_sprint(
    ctx: Context,
    incoming: IncomingMessage,
    payload: Payload,
    fields: dict[str, Any],
    origin: Origin,
) -> Sent:
    caller, draft = incoming.caller, incoming.draft
    if caller.sprint_id not in (None, payload.sprint_id):
        raise Forbidden(f"This token works on sprint {caller.sprint_id} alone.")
    while True:
        with ctx.db.read() as tx:
            record, repeat = sprints.find(tx, payload.sprint_id), incoming.earlier(tx)
        if repeat:
            return repeat
        if record:
            sprint = record.sprint
            origin.require_own(ctx.settings, sprint, clones=True)
        else:
            pair = routing.pair_for_message(ctx, payload, draft.to_inbox, draft.from_agent, origin)
            sprint = routing.new_sprint(ctx, pair, payload.sprint_id)
        caller.require_can_send(payload, sprint)
        routing.check_inbox(payload, draft.to_inbox, sprint.route)
        prepared = None if caller.run_id else intake.prepare(ctx, sprint, payload)
        with ctx.db.write() as tx:
            if repeat := incoming.earlier(tx):
                return repeat
            record = sprints.find(tx, payload.sprint_id)
            # If the sprint moved while git was being read, what was prepared is out of date.
            if record is not None and record.sprint != sprint:
                continue
            if prepared is None:
                return incoming.remember(tx, _store_until_run_ends(tx, incoming, sprint, payload))
            return incoming.remember(
                tx, _deliver(ctx, tx, record, prepared, SourceMessage(draft, fields))
            )


def _deliver(
    ctx: Context,
    tx: Transaction,
    record: sprints.SprintRecord | None,
    prepared: intake.Intake,
    source_message: SourceMessage,
) -> Sent:
    sprint_id, event = prepared.sprint.sprint_id, prepared.event
    work = event.work if isinstance(event, events.HandedOff) else None
    digest = digest_of(
        source_message.fields, work.fingerprint if work else None, work.commit if work else None
    )
    if record and record.cause_digest == digest and record.cause_message:
        return Sent(inbox.find(tx, record.cause_message), False, prepared.warnings)
    if record and work and record.sprint.state is State.EVALUATING:
        same = work.commit is None or names.same_commit(work.commit, record.sprint.commit or "-")
        if same and (handoff := inbox.assignment(tx, sprint_id)):
            return Sent(handoff, created=False)
    if prepared.contract and isinstance(event, events.Submitted):
        fields = {**source_message.fields, **prepared.contract.loose_documents()}
        if instructions := prepared.contract.progress_instructions:
            fields["progress_instructions"] = instructions
        source_message = replace(source_message, fields=fields)
    if prepared.plan:
        plan_intake.record_submission(tx, prepared.plan)
    message = apply(
        ctx, tx, prepared.sprint, event, source_message.draft.from_agent, source_message
    ).message
    assert message
    sprints.update_columns(tx, sprint_id, cause_digest=digest, cause_message=message.id)
    if prepared.contract:
        sprints.save_contract(tx, sprint_id, prepared.contract, prepared.progress or {})
    elif prepared.progress is not None:
        sprints.save_progress(tx, sprint_id, prepared.progress)
    return Sent(message, True, prepared.warnings)


def _store_until_run_ends(
    tx: Transaction, incoming: IncomingMessage, sprint: Sprint, payload: Payload
) -> Sent:
    """Store a run's typed message, to take effect once the run ends and its work is fetched."""
    run = runs.get(tx, incoming.caller.run_id or "")
    if run.step != sprint.step:
        raise machine.refusal(sprint, "It no longer waits for this run.")
    if payload.type != "implementation_complete":
        machine.advance(sprint, intake.event_of(payload), "")
    if earlier := run.sent.get(payload.type):
        sent = Sent(inbox.find(tx, earlier), created=False)
        if (
            payload.type != "implementation_complete"
            and sent.message.payload != incoming.draft.payload
        ):
            raise machine.refusal(sprint, f"This run has already sent its {payload.type}.")
        return sent
    # Until then no agent must see it; only a handoff goes on as the very same message.
    to = incoming.draft.to_inbox if payload.recipient == "evaluator" else names.COORDINATOR
    message = inbox.add(
        tx, incoming.draft.model_copy(update={"to_inbox": to}), "archived", sprint.sprint_id
    )
    runs.record_sent(tx, run, payload.type, message.id)
    return Sent(message)
