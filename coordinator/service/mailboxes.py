"""Lists, claims, acknowledges, forwards and deletes messages, and ends expired leases."""

from dataclasses import replace

from coordinator.domain import events, names
from coordinator.domain.access import Caller
from coordinator.domain.documents import shorten
from coordinator.domain.errors import BadInput, Conflict, Forbidden
from coordinator.domain.messages import TYPES, Draft, Message
from coordinator.domain.times import format_duration
from coordinator.service.context import Context
from coordinator.service.transitions import apply
from coordinator.store import inbox, sprints
from coordinator.store.database import Transaction

_SET_ASIDE = "set_aside"


def _readable_message(tx: Transaction, caller: Caller, reference: str) -> Message:
    message = inbox.find(tx, reference, caller.inbox)
    caller.readable(message.to_inbox)
    if caller.sprint_id and message.sprint_id != caller.sprint_id:
        raise Forbidden(f"This token works on sprint {caller.sprint_id} alone.")
    return message


def get(ctx: Context, caller: Caller, reference: str) -> Message:
    """Return the message with this id or id prefix, if the caller may read it."""
    with ctx.db.read() as tx:
        return _readable_message(tx, caller, reference)


def search(ctx: Context, caller: Caller, wanted: inbox.MessageFilter, limit: int) -> list[Message]:
    """Return up to `limit` matching messages, of those that the caller may read."""
    with ctx.db.read() as tx:
        return inbox.search(
            tx, replace(wanted, inbox=caller.readable(wanted.inbox), within=caller.sprint_id), limit
        )


def claim(ctx: Context, caller: Caller, name: str, lease: float | None) -> Message | None:
    """Lease the oldest unread message in an inbox to the caller, and return it."""
    name = caller.readable(name) or name
    with ctx.db.write() as tx:
        while message := inbox.next_to_claim(tx, name, caller.sprint_id):
            if message.deliveries >= ctx.settings.options.max_attempts:
                _set_aside(ctx, tx, message)
                continue
            _start_deadline(tx, message, again=True)
            until = tx.now + (lease or ctx.settings.options.lease)
            return inbox.change(tx, message, leased_until=until, deliveries=message.deliveries + 1)
    return None


def undo_claim(ctx: Context, claimed: Message) -> None:
    """Undo a claim whose reply reached nobody, so that it does not count as a delivery."""
    with ctx.db.write() as tx:
        message = inbox.find(tx, claimed.id)
        if (message.status, message.leased_until) == ("unread", claimed.leased_until):
            inbox.change(tx, message, leased_until=None, deliveries=message.deliveries - 1)
            if (record := _waiting_sprint(tx, message)) and message.deliveries == 1:
                deadline = tx.now + ctx.settings.options.claim_timeout
                sprints.update_columns(
                    tx, record.sprint.sprint_id, claimed=False, deadline=deadline
                )


def _check_claim(message: Message, delivery: int | None) -> None:
    if delivery not in (None, message.deliveries):
        raise Conflict(f"{message.message_id} has been claimed again since that delivery.")


def _waiting_sprint(tx: Transaction, message: Message) -> sprints.SprintRecord | None:
    """Return the sprint that waits for an external agent's answer to this message."""
    record = sprints.find(tx, message.sprint_id) if message.sprint_id else None
    current = record and record.deadline is not None and record.sprint.step == message.step
    return record if current else None


def _start_deadline(tx: Transaction, message: Message, *, again: bool) -> None:
    record = _waiting_sprint(tx, message)
    if record and (again or not record.claimed):
        deadline = tx.now + record.sprint.acting.timeout
        sprints.update_columns(tx, record.sprint.sprint_id, claimed=True, deadline=deadline)


def _acknowledge(tx: Transaction, message: Message) -> Message:
    if message.status != "unread":
        return message
    _start_deadline(tx, message, again=False)
    return inbox.change(tx, message, status="read", read_at=tx.now, leased_until=None)


def ack(ctx: Context, caller: Caller, reference: str) -> Message:
    """Mark a message as read, and end its lease."""
    with ctx.db.write() as tx:
        return _acknowledge(tx, _readable_message(tx, caller, reference))


def ack_all(ctx: Context, caller: Caller, name: str | None) -> int:
    """Mark unread messages as read, and return how many there were.

    Unless an inbox is named, work that is assigned to an agent stays unread.
    """
    name, count = caller.readable(name), 0
    wanted = inbox.MessageFilter(
        name, "unread", within=caller.sprint_id, with_work=name is not None
    )
    with ctx.db.write() as tx:
        while batch := inbox.search(tx, wanted, 500):
            count += len([_acknowledge(tx, message) for message in batch])
    return count


def unack(ctx: Context, caller: Caller, reference: str, delivery: int | None = None) -> Message:
    """Mark a message as unread, so that it is delivered again."""
    with ctx.db.write() as tx:
        _check_claim(message := _readable_message(tx, caller, reference), delivery)
        record = sprints.find(tx, message.sprint_id) if message.sprint_id else None
        if record and message.message_type in TYPES and message.step != record.sprint.step:
            raise Conflict(
                f"This work is withdrawn: sprint {message.sprint_id} is {record.sprint.state}.",
                state=record.sprint.state,
            )
        # Handing back a claim counts as a delivery. A closed message starts again from zero.
        tries = message.deliveries if message.status == "unread" else 0
        return inbox.change(
            tx, message, status="unread", read_at=None, leased_until=None, deliveries=tries
        )


def extend(
    ctx: Context, caller: Caller, reference: str, lease: float | None, delivery: int | None = None
) -> Message:
    """Renew the lease on a claimed message."""
    with ctx.db.write() as tx:
        _check_claim(message := _readable_message(tx, caller, reference), delivery)
        if message.leased_until is None or message.leased_until <= tx.now:
            raise Conflict(f"{message.message_id} is not under a lease. Claim it again.")
        return inbox.change(
            tx, message, leased_until=tx.now + (lease or ctx.settings.options.lease)
        )


def check_address(ctx: Context, name: str, *, force: bool) -> None:
    """Raise if an unknown inbox looks like a misspelling of a known one, unless forced."""
    known = ctx.settings.inboxes
    if not force and name not in known and (suggestion := names.nearest(name, known)):
        raise BadInput(
            f"There is no inbox '{name}'. Did you mean '{suggestion}'? Nothing was sent; --force "
            "sends it as addressed."
        )


def forward(ctx: Context, caller: Caller, reference: str, to: str, *, force: bool) -> Message:
    """Move ordinary mail to another inbox, unread."""
    check_address(ctx, to, force=force)
    with ctx.db.write() as tx:
        message = _readable_message(tx, caller, reference)
        if message.message_type in TYPES:
            raise Conflict(
                f"{message.message_id} is work for sprint {message.sprint_id}, which only the "
                "coordinator routes. Send a note about it instead."
            )
        fresh = {"status": "unread", "read_at": None, "leased_until": None, "deliveries": 0}
        return inbox.change(tx, message, to_inbox=to, **fresh)


def cleanup(ctx: Context, caller: Caller, age: float, name: str | None, *, dry_run: bool) -> int:
    """Delete the messages that are older than `age` seconds and done with. Returns how many."""
    caller.require_admin("delete messages")
    with ctx.db.write() as tx:
        return inbox.remove_old(tx, age, name, dry_run=dry_run)


def _set_aside(ctx: Context, tx: Transaction, message: Message) -> None:
    """Archive a message that was claimed too often without an acknowledgement, and report it."""
    problem = (
        f"{message.message_id} in the inbox {message.to_inbox} was claimed {message.deliveries} "
        "times and never acknowledged, so it was set aside."
    )
    inbox.change(tx, message, status="archived", leased_until=None)
    if record := _waiting_sprint(tx, message):
        apply(
            ctx, tx, record.sprint, events.AttemptFailed(problem, permanent=True), names.COORDINATOR
        )
    elif message.message_type == _SET_ASIDE:
        # A notice about a notice would never end. This one stays, for a person to list.
        inbox.change(tx, message, status="read", read_at=tx.now)
    else:
        notice = Draft(
            from_agent=names.COORDINATOR,
            to_inbox=names.USER,
            message_type=_SET_ASIDE,
            title=f"Set aside: {shorten(message.title, 80)}",
            payload=f"{problem} To deliver it again: ailang messages unack {message.message_id}",
        )
        inbox.add(tx, notice)


def postpone(ctx: Context, seconds: float) -> None:
    """Extend all leases and deadlines by the time for which no agent could reach us."""
    with ctx.db.write() as tx:
        sprints.postpone(tx, seconds)
        inbox.postpone(tx, seconds)


def expire(ctx: Context) -> None:
    """End the leases and the waits on external agents whose time is up."""
    with ctx.db.read() as tx:
        if not (inbox.with_expired_lease(tx) or sprints.overdue(tx)):
            return
    options = ctx.settings.options
    with ctx.db.write() as tx:
        for message in inbox.with_expired_lease(tx):
            if message.deliveries >= options.max_attempts:
                _set_aside(ctx, tx, message)
            else:
                inbox.change(tx, message, leased_until=None)
        for record in sprints.overdue(tx):
            agent, timeout = record.sprint.acting.id, record.sprint.acting.timeout
            if record.claimed:
                event = events.AttemptFailed(
                    f"{agent} did not answer within {format_duration(timeout)}."
                )
            else:
                limit = format_duration(options.claim_timeout)
                reason = f"{agent} did not claim its work within {limit}."
                event = events.AttemptFailed(reason, permanent=True)
            apply(ctx, tx, record.sprint, event, names.COORDINATOR)
