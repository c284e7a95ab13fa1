"""Applies an event to a sprint: the new state and all its effects, in the caller's transaction."""

from dataclasses import dataclass, replace
from typing import Any

from coordinator.domain import effects, events, landing_moves, machine, names
from coordinator.domain.backoff import Backoff
from coordinator.domain.documents import dump_json
from coordinator.domain.landing import Parent
from coordinator.domain.messages import Draft, Message, read_fields
from coordinator.domain.sprint import OPEN, POLICY, Sprint, State
from coordinator.domain.times import timestamp
from coordinator.queue import job_queue
from coordinator.queue.job_table import Lane
from coordinator.queue.kinds import KINDS
from coordinator.service import dependencies
from coordinator.service.context import Context
from coordinator.store import history, inbox, issues, pull_records, reports, sprints
from coordinator.store.database import Transaction

# In a delivered payload these are the coordinator's own, whatever the sender wrote.
_COORDINATOR_FIELDS = (
    *("evaluation_round", "next_round", "max_rounds", "commit", "branch_name", "base_branch"),
    *("sprint_json_path", "design_doc_path"),
)
_LONGEST_BACKOFF = 3600
# The longest time for which feedback is delayed while the design doc is put back for the rework.
_ASSIGNMENT_DELAY = 30


@dataclass(frozen=True)
class SourceMessage:
    """The message that brought an event."""

    draft: Draft
    fields: dict[str, Any]
    # Set if a run sent it earlier, and its effect was delayed until now.
    stored: Message | None = None


@dataclass(frozen=True)
class Applied:
    """The result of applying an event."""

    sprint: Sprint
    # The source message as it was stored.
    message: Message | None


def apply(
    ctx: Context,
    tx: Transaction,
    before: Sprint,
    event: events.Event,
    by: str,
    source_message: SourceMessage | None = None,
) -> Applied:
    """Advance the sprint by `event`, and store its new state, history, messages and next job."""
    if before.state is State.NEW and isinstance(event, events.Submitted):
        event = dependencies.submission(tx, before)
    if isinstance(event, events.Conflicted):
        event = dependencies.in_queue_order(tx, before, event)
    sprint, new_effects = machine.advance(before, event, timestamp(tx.now))
    if sprint == before:
        return Applied(sprint, None)
    sprints.save(tx, before, sprint)
    # A merge that is tried again and again while it waits is in the history once.
    seen = [(each.step, each.reason, each.commit, each.parent) for each in (before, sprint)]
    if not (before.held and seen[0] == seen[1]):
        history.record_transition(tx, sprint.sprint_id, _history_entry(before, sprint, event, by))
        if sprint.route.forge:
            pull_records.mark(tx, sprint.sprint_id, sprint.route.forge)
            issues.mark_for_sprint(tx, sprint)
    if sprint.step != before.step:
        job_queue.drop_waiting(tx, sprint.sprint_id)
        if not (isinstance(event, events.AttemptFailed) and sprint.state is before.state):
            inbox.withdraw_work(tx, sprint.sprint_id)
    delivered = None
    for effect in new_effects:
        if isinstance(effect, effects.Assign):
            source = (
                source_message
                if source_message and source_message.fields["type"] == effect.payload["type"]
                else None
            )
            message = _assign(
                ctx,
                tx,
                sprint,
                effect if source else _with_submitted_fields(tx, sprint, effect),
                source,
            )
            delivered = message if source else None
        else:
            _perform(ctx, tx, sprint, effect)
    if source_message and not delivered:
        delivered = source_message.stored or _store_consumed(tx, sprint, source_message.draft)
    _tell_dependents(ctx, tx, before, sprint, landing_moves.receiving_parent(sprint, event))
    if (
        before.state in OPEN
        and sprint.state is not before.state
        and (before.state is State.MERGING or sprint.state is State.MERGED)
    ):
        _wake_queue(tx, sprint)
    if sprint.state is State.AWAITING_APPROVAL and sprint.merges_by_policy:
        sprint = apply(ctx, tx, sprint, events.Approved(POLICY, sprint.commit), POLICY).sprint
    return Applied(sprint, delivered)


def _tell_dependents(
    ctx: Context, tx: Transaction, before: Sprint, sprint: Sprint, merged_into: Parent | None
) -> None:
    """Tell the sprints that wait for this one, or are stacked on it, what has become of it."""
    name, parent = sprint.sprint_id, dependencies.as_parent(sprint) if sprint.managed else None
    has_ended, is_stuck = sprint.state not in OPEN, sprint.state is State.NEEDS_HUMAN_REVIEW
    # What the merge does to a branch is about to be in the base, and moves nothing stacked on it.
    is_new = before.state is State.EVALUATING or (
        sprint.state is State.AWAITING_APPROVAL and before.commit != sprint.commit
    )
    if not (has_ended or is_stuck or (parent and is_new)):
        return
    for found in dependencies.dependents(tx, name):
        # Telling one may have changed another.
        other = sprints.get(tx, found.sprint_id).sprint
        is_waiting, event = other.state is State.WAITING and name in other.awaits, None
        is_stacked = other.open_parent is not None and other.open_parent.sprint_id == name
        if has_ended and (is_stacked or name in other.awaits):
            event = events.DependencyEnded(
                name, sprint.state is State.CANCELLED, sprint.merged_commit, merged_into
            )
        elif is_stuck and is_waiting and other.settling:
            # It only waited for its turn to settle a conflict.
            event = events.DependencyEnded(name, cancelled=False)
        elif parent and (is_stacked or (is_waiting and dependencies.can_stack(tx, other, sprint))):
            apply(ctx, tx, other, events.ParentPassed(parent), names.COORDINATOR)
        if event:
            apply(ctx, tx, other, event, names.COORDINATOR)


def _wake_queue(tx: Transaction, left: Sprint) -> None:
    """Let the approved sprints that waited for their turn or their parent look again."""
    for other in (record.sprint for record in sprints.listing(tx, [State.MERGING])):
        is_behind = other.held and other.held.kind in ("turn", "parent", "red_base")
        if is_behind and dependencies.same_queue(left, other):
            job_queue.make_due(tx, other.sprint_id)


def _history_entry(before: Sprint, sprint: Sprint, event: events.Event, by: str) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "event": event.name,
        "by": by,
        "from": before.state,
        "state": sprint.state,
        "round": sprint.round,
        "commit": sprint.commit,
        "detail": sprint.reason or getattr(event, "reason", getattr(event, "feedback", None)),
    }
    if isinstance(event, events.Retried) and event.permissions:
        entry["detail"] = " ".join(filter(None, (*event.permissions, entry["detail"])))
    if sprint.rounds != before.rounds:
        outcome = sprint.rounds[-1]
        entry["outcome"] = outcome.model_dump(include={"number", "result", "score", "hard_fails"})
    if isinstance(event, events.Approved) and sprint.approval:
        entry["override"] = sprint.approval.override
    return entry


def _perform(ctx: Context, tx: Transaction, sprint: Sprint, effect: effects.Effect) -> None:
    match effect:
        case effects.StoreReport(report):
            reports.add(tx, report)
        case effects.Notify(title, payload):
            draft = _draft(names.COORDINATOR, names.USER, title, payload)
            inbox.add(tx, draft, sprint_id=sprint.sprint_id)
        case effects.Enqueue(kind):
            _enqueue(ctx, tx, sprint, kind)
        case effects.Redeliver():
            message = inbox.assignment(tx, sprint.sprint_id)
            assert message, "an open sprint keeps its messages"
            inbox.change(
                tx,
                message,
                status="unread",
                read_at=None,
                leased_until=None,
                deliveries=0,
                step=sprint.step,
            )
            _set_claim_deadline(ctx, tx, sprint)


def _draft(sender: str, to: str, title: str, payload: dict[str, Any]) -> Draft:
    return Draft(
        from_agent=sender,
        to_inbox=to,
        message_type=payload["type"],
        title=title,
        payload=dump_json(payload),
        correlation_id=payload.get("correlation_id"),
    )


def _with_submitted_fields(tx: Transaction, sprint: Sprint, work: effects.Assign) -> effects.Assign:
    """Add the submission's fields to the assignment of a plan that waited for other sprints."""
    if work.payload["type"] != "plan_ready" or not sprint.depends_on:
        return work
    first = inbox.search(tx, inbox.MessageFilter(sprint_id=sprint.sprint_id, after=0), 1)
    submitted = (read_fields(first[0].payload) if first else None) or {}
    documents = (
        sprints.contract(tx, sprint.sprint_id)[0].loose_documents() if sprint.managed else {}
    )
    return replace(work, payload={**submitted, **documents, **work.payload})


def _assign(
    ctx: Context,
    tx: Transaction,
    sprint: Sprint,
    work: effects.Assign,
    source_message: SourceMessage | None,
) -> Message:
    """Put an assignment in its agent's inbox, made from `source_message` if there is one."""
    route = sprint.route
    party = route.party(work.role)
    if party.kind == "external":
        _set_claim_deadline(ctx, tx, sprint)
    if source_message is None:
        sender = {
            "implementation_complete": route.executor.id,
            "evaluation_feedback": route.evaluator.id,
        }.get(work.payload["type"], names.COORDINATOR)
        draft = _draft(sender, party.inbox, work.title, work.payload)
    else:
        own_fields = {key: work.payload[key] for key in _COORDINATOR_FIELDS if key in work.payload}
        payload = dump_json({**work.payload, **source_message.fields, **own_fields})
        draft = source_message.draft.model_copy(
            update={"payload": payload, "to_inbox": party.inbox}
        )
        if source_message.stored:
            values = {"payload": payload, "status": "unread", "step": sprint.step}
            return inbox.change(tx, source_message.stored, to_inbox=party.inbox, **values)
    return inbox.add(tx, draft, sprint_id=sprint.sprint_id, step=sprint.step)


def _store_consumed(tx: Transaction, sprint: Sprint, draft: Draft) -> Message:
    """Record a message that the coordinator consumed, where no agent will take it for work."""
    kept = draft.model_copy(update={"to_inbox": names.COORDINATOR})
    return inbox.add(tx, kept, "read", sprint.sprint_id)


def _set_claim_deadline(ctx: Context, tx: Transaction, sprint: Sprint) -> None:
    sprints.update_columns(
        tx, sprint.sprint_id, deadline=tx.now + ctx.settings.options.claim_timeout
    )


def lane_of(ctx: Context, sprint: Sprint, kind: effects.JobKind) -> Lane:
    """Return the lane of the sprint's job of this kind."""
    route, scope = sprint.route, KINDS[kind].lane
    if scope == "base":
        repository = route.forge.key if route.forge else route.workspace
        return Lane(f"merge {repository} {route.base_branch}")
    agent = ctx.settings.agent(sprint.acting.id)
    if scope == "agent" and agent and agent.max_concurrent_tasks:
        return Lane(f"agent {agent.id}", agent.max_concurrent_tasks)
    return Lane()


def _enqueue(ctx: Context, tx: Transaction, sprint: Sprint, kind: effects.JobKind) -> None:
    if KINDS[kind].precedes_assignment and (message := inbox.assignment(tx, sprint.sprint_id)):
        inbox.change(tx, message, leased_until=tx.now + _ASSIGNMENT_DELAY)
    job_queue.enqueue(tx, kind, sprint, _delay(ctx, sprint, tx.now), lane_of(ctx, sprint, kind))


def _delay(ctx: Context, sprint: Sprint, now: float) -> float:
    """Return the seconds before the sprint's next job may start."""
    first = ctx.within(sprint.route).settings.options.retry_delay
    if sprint.not_before is not None:
        return max(sprint.not_before - now, first)
    return Backoff(first, _LONGEST_BACKOFF).after_failures(sprint.attempt - 1)
