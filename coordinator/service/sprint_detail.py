"""What a person needs in order to decide on one sprint, all read at one moment."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

from coordinator.domain import events, finding_history, machine
from coordinator.domain.acceptance import AcceptanceFile
from coordinator.domain.access import Caller
from coordinator.domain.errors import Conflict
from coordinator.domain.messages import Message
from coordinator.domain.report import Report
from coordinator.domain.sprint import NEEDS_PERSON, Sprint, State, WaitingGroup
from coordinator.service import overview, report_files
from coordinator.service.context import Context
from coordinator.store import history, inbox, recent, reports, sprints
from coordinator.store.database import Transaction

MESSAGES = 50

Approving = Literal["plain", "override", "refused"]

_DECISIONS = ("approve", "reject", "answer", "retry", "cancel")


@dataclass(frozen=True)
class SprintDetail:
    """All that a sprint's page shows."""

    summary: overview.Summary
    report: Report | None
    earlier_findings: list[finding_history.EarlierFinding]
    # What an approval would be. None while the sprint waits for no person.
    approving: Approving | None
    # The files whose change failed a round and is still not allowed, each with that round.
    allowable: dict[str, int]
    acceptance: tuple[AcceptanceFile, ...]
    history: list[dict[str, Any]]
    # The entry of the history for the last thing that a person decided.
    last_decision: dict[str, Any] | None
    # Why the last approval has not led to a merge, if the sprint has left the queue since.
    merge_problem: str | None
    # The latest, newest first.
    messages: list[Message]
    # The sprint that follows it among those that wait for a person, and how many others do.
    next_id: str | None
    others_waiting: int


def detail(
    ctx: Context, caller: Caller, sprint_id: str, followed_by: str | None = None
) -> SprintDetail:
    """Return a sprint with its last report, history and messages.

    A decided sprint has lost its place among those that wait. `followed_by` was next until then.
    """
    caller.require_person("review a sprint")
    with ctx.db.read() as tx:
        record = sprints.get(tx, sprint_id)
        sprint, contract = record.sprint, sprints.find_contract(tx, sprint_id)
        report = reports.get(tx, sprint_id, sprint.rounds[-1].number) if sprint.rounds else None
        entries = _with_answers(history.since(tx, 0, sprint_id))
        decisions = [entry for entry in entries if entry["event"] in _DECISIONS]
        refused = finding_history.refused_files(sprint.rounds)
        waits = sprint.state in NEEDS_PERSON
        found = SprintDetail(
            summary=overview.summary(ctx, tx, record),
            report=Report.model_validate(report) if report else None,
            earlier_findings=finding_history.earlier_findings(sprint.rounds),
            approving=_approving(sprint) if waits else None,
            allowable={f: n for f, n in refused.items() if contract and not contract.releases(f)},
            acceptance=contract.acceptance if contract else (),
            history=entries,
            last_decision=decisions[-1] if decisions else None,
            merge_problem=_merge_problem(sprint, entries, decisions[-1]) if decisions else None,
            messages=inbox.search(tx, inbox.MessageFilter(sprint_id=sprint_id), MESSAGES),
            next_id=_next_id(tx, record, followed_by),
            others_waiting=sum(sprints.waiting_counts(tx).values()) - waits,
        )
    report_files.write_pending(ctx)
    return found


def _with_answers(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the history, in which a rejection that follows a question is called an answer."""
    return entries[:1] + [
        entry | {"event": "answer"}
        if (before["event"], entry["event"]) == (events.Blocked.name, events.Rejected.name)
        else entry
        for before, entry in pairwise(entries)
    ]


def _merge_problem(
    sprint: Sprint, entries: list[dict[str, Any]], decision: dict[str, Any]
) -> str | None:
    if decision["state"] != State.MERGING or sprint.state in (State.MERGING, *overview.FINAL):
        return None
    later = (entry for entry in entries if entry["id"] > decision["id"])
    left = [e for e in later if e["from"] == State.MERGING and e["state"] != State.MERGING]
    return (left[-1]["detail"] or "Its branch or its base has changed since.") if left else None


def _next_id(tx: Transaction, record: sprints.SprintRecord, followed_by: str | None) -> str | None:
    """Return the next sprint in the front page's order, which begins again after the last."""
    sprint, groups = record.sprint, list(WaitingGroup)
    if own := sprint.waiting_group:
        if following := recent.first_waiting(tx, own, (record.updated_at, sprint.sprint_id)):
            return following
        place = groups.index(own) + 1
        groups = groups[place:] + groups[:place]
    elif followed_by and (other := sprints.find(tx, followed_by)) and other.sprint.waiting_group:
        return followed_by
    firsts = (recent.first_waiting(tx, group) for group in groups)
    return next((first for first in firsts if first not in (None, sprint.sprint_id)), None)


def _approving(sprint: Sprint) -> Approving:
    """Return what an approval of the sprint would be.

    The state machine is asked, so that a page cannot offer what it would refuse.
    """
    try:
        after, _ = machine.advance(sprint, events.Approved("", sprint.commit), "")
    except Conflict:
        return "refused"
    return "override" if after.approval and after.approval.override else "plain"
