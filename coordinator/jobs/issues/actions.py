"""Carries out what the rules for an issue call for."""

from dataclasses import replace
from typing import assert_never

from coordinator.domain import issue_rules, label_rules
from coordinator.domain.access import ADMIN
from coordinator.domain.errors import CoordinatorError, CouldNotRun
from coordinator.domain.issue_rules import IssueFacts
from coordinator.domain.issue_text import Sighting, TextEvidence, request_at
from coordinator.domain.issues import IgnoredLabel, IssueEnding, IssueEvent, IssueRecord, TakenLabel
from coordinator.domain.plan import OPEN_PLANS, IssueLink, PlanState
from coordinator.forge.interface import Unavailable
from coordinator.jobs.issues.sync_state import IssueSync, PlanChanged
from coordinator.service import issue_plans, notices, plans

# GitHub's own limit on a description. Gitea has none.
_LONGEST_TEXT = 65_536


def carry_out(
    sync: IssueSync, facts: IssueFacts, action: issue_rules.IssueAction, sighting: Sighting | None
) -> IssueFacts:
    """Carry out an action, and return the facts with what it has changed on the forge."""
    match action:
        case issue_rules.TakeIssue(added):
            return _take(sync, facts, added, sighting)
        case issue_rules.DropIssue(ending, spent_event):
            drop(sync, ending, spent_event)
        case issue_rules.RevisePlan(added):
            _revise(sync, facts, added)
        case issue_rules.StartPlan(by, added):
            _start(sync, by, added)
        case issue_rules.IgnoreLabel(added, reason):
            ignored = IgnoredLabel(label=added.label, by=added.actor, reason=reason)
            sync.save(_decided(sync.record, added).but(ignored=ignored))
        case label_rules.RemoveLabel(label):
            sync.forge.remove_label(sync.number, label)
            record = sync.record
            last = max(record.decided[label], record.removed.get(label, 0))
            sync.save(record.but(removed={**record.removed, label: last}))
            left = frozenset(
                name for name in facts.issue.labels if not label_rules.is_in(name, [label])
            )
            return replace(facts, issue=replace(facts.issue, labels=left))
        case label_rules.ReadAgain(label):
            raise Unavailable(f"The forge has not yet said who added the label {label}.")
        case _:
            assert_never(action)
    return facts


def _decided(record: IssueRecord, added: IssueEvent) -> IssueRecord:
    return record.but(decided={**record.decided, added.label: added.id})


def _bounded(text: str) -> str:
    if len(text) <= _LONGEST_TEXT:
        return text
    return f"{text[:_LONGEST_TEXT]}\n\n[{len(text) - _LONGEST_TEXT} more characters are left out.]"


def _take(
    sync: IssueSync, facts: IssueFacts, added: IssueEvent, sighting: Sighting | None
) -> IssueFacts:
    """Store the label with the issue's text, unless a person's command has had it planned."""
    record = sync.record.but(spent_event=added.id, ending=None, ignored=None)
    taken = TakenLabel(label=added.label, event=added.id, by=added.actor, at=added.at)
    if facts.plan_in(*OPEN_PLANS):
        sync.save(record.but(taken=taken))
        return facts
    # The issue that was read first may be older than the label.
    forge, number = sync.forge, sync.number
    if (issue := forge.issue(number)) is None:
        raise Unavailable(f"Issue #{number} was there a moment ago, and now is not.")
    known = TextEvidence(issue, forge.issue_events(number), forge.body_versions(number), sighting)
    if request := request_at(added, known, sync.policy.approvers):
        sync.save(record.but(taken=taken, request=_bounded(request)))
    else:
        ending = IssueEnding.TEXT_UNKNOWN if request is None else IssueEnding.NO_TEXT
        sync.save(record.but(ending=ending))
    return replace(facts, issue=issue, events=known.events)


def plan_request(sync: IssueSync, facts: IssueFacts) -> None:
    """Hand a stored request to the planner, unless the issue is blocked or there is no planner."""
    request, taken = sync.record.request, sync.record.taken
    if request is None or taken is None:
        return
    sync.save(sync.record.but(blockers=tuple(sync.forge.blockers(sync.number))))
    pair = issue_plans.planning_pair(sync.ctx.settings, sync.address)
    if pair and not sync.record.blockers:
        link = IssueLink(forge=sync.address, number=sync.number, url=facts.issue.url)
        with sync.changing_plan(sync.record.but(request=None)) as tx:
            plans.add(sync.ctx, tx, pair, request, taken.by, issue=link, unattended=True)


def drop(sync: IssueSync, ending: IssueEnding, spent_event: int) -> None:
    """Stop following the issue, and discard its plan if a label asked for that."""
    spent = max(spent_event, sync.record.spent_event)
    cleared = {"taken": None, "request": None, "blockers": (), "ignored": None}
    record = sync.record.but(ending=ending, spent_event=spent, **cleared)
    plan = sync.plan
    with sync.changing_plan(record.with_progress(shown_revision=None, showing_revision=None)) as tx:
        if plan and plan.unattended and plan.state in OPEN_PLANS:
            plans.discard(tx, plan.plan_id)


def _revise(sync: IssueSync, facts: IssueFacts, added: IssueEvent) -> None:
    assert sync.plan
    forwarded = (*sync.record.progress.forwarded, *facts.feedback)
    record = _decided(sync.record, added).but(ignored=None).with_progress(forwarded=forwarded)
    feedback = _bounded("\n\n".join(facts.feedback.values()))
    with sync.changing_plan(record) as tx:
        plans.revise(tx, sync.plan.plan_id, feedback, added.actor)


def _start(sync: IssueSync, by: str, added: IssueEvent | None) -> None:
    """Submit the plan. After an outage it is tried again, and after a refusal a person is told."""
    plan = sync.plan
    assert plan
    sync.save(sync.record.with_progress(started_by=by))
    refusal = "A sprint that is not this plan's has one of its ids."
    try:
        plans.submit(sync.ctx, ADMIN, plan.plan_id, by, plan.revision)
    except CoordinatorError as error:
        if isinstance(error, CouldNotRun) and not error.permanent:
            raise
        refusal = str(error)
    sync.reload()
    if sync.sprints.keys() >= set(plan.sprint_ids):
        return
    if sync.plan not in (plan, plan.but(state=PlanState.SUBMITTED)):
        raise PlanChanged
    record = sync.record.with_progress(started_by=None, unstartable_revision=plan.revision)
    with sync.changing_plan(_decided(record, added) if added else record) as tx:
        title = f"The plan {plan.plan_id} for issue #{sync.number} could not be started"
        notices.notify_user(tx, None, title, refusal)
