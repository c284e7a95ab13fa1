"""What a person needs in order to decide on one sprint, all read at one moment."""

from dataclasses import dataclass
from typing import Any, Literal

from coordinator.domain import events, machine
from coordinator.domain.access import Caller
from coordinator.domain.errors import Conflict
from coordinator.domain.messages import Message
from coordinator.domain.report import Finding, Report
from coordinator.domain.sprint import NEEDS_PERSON, Sprint
from coordinator.service import overview, views
from coordinator.service.context import Context
from coordinator.store import history, inbox, recent, reports, sprints

MESSAGES = 50

Approving = Literal["plain", "override", "refused"]


@dataclass(frozen=True)
class FixedFinding:
    """A finding of an earlier round that a later round no longer had."""

    finding: Finding
    # The first round that no longer had it.
    round: int


@dataclass(frozen=True)
class SprintDetail:
    """All that a sprint's page shows."""

    summary: overview.Summary
    report: Report | None
    fixed: list[FixedFinding]
    # What an approval would be. None while the sprint waits for no person.
    approving: Approving | None
    history: list[dict[str, Any]]
    # The latest, newest first.
    messages: list[Message]
    # The other sprint that has waited longest for a person, and how many such there are.
    next_id: str | None
    others_waiting: int


def detail(ctx: Context, caller: Caller, sprint_id: str) -> SprintDetail:
    """Return a sprint with its last report, history and messages."""
    caller.require_person("review a sprint")
    view = views.sprint(ctx, caller, sprint_id)
    with ctx.db.read() as tx:
        summary = overview.summary(tx, view)
        sprint, counts = summary.sprint, sprints.counts(tx)
        report = reports.get(tx, sprint_id, sprint.rounds[-1].number) if sprint.rounds else None
        waiting = sum(counts.get(state, 0) for state in NEEDS_PERSON)
        longest = recent.last_changed(tx, NEEDS_PERSON, max(waiting - 2, 0), 2)
        return SprintDetail(
            summary=summary,
            report=Report.model_validate(report) if report else None,
            fixed=_fixed(sprint),
            approving=_approving(sprint) if sprint.state in NEEDS_PERSON else None,
            history=history.since(tx, 0, sprint_id),
            messages=inbox.search(tx, inbox.MessageFilter(sprint_id=sprint_id), MESSAGES),
            next_id=next((other for other in reversed(longest) if other != sprint_id), None),
            others_waiting=waiting - (sprint.state in NEEDS_PERSON),
        )


def _fixed(sprint: Sprint) -> list[FixedFinding]:
    last_seen = {
        finding.identity: FixedFinding(finding, outcome.number + 1)
        for outcome in sprint.rounds
        for finding in outcome.findings
    }
    return [each for each in last_seen.values() if each.round <= sprint.spent]


def _approving(sprint: Sprint) -> Approving:
    """Return what an approval of the sprint would be.

    The state machine is asked, so that a page cannot offer what it would refuse.
    """
    try:
        after, _ = machine.advance(sprint, events.Approved("", sprint.commit), "")
    except Conflict:
        return "refused"
    return "override" if after.approval and after.approval.override else "plain"
