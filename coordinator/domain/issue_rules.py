"""What the labels on an issue mean: `next_action` gives the next thing that they call for.

What is always true:

1. Only a label that an approver added has an issue planned, planned again, or started.
2. An approval counts only for a revision of the plan that was shown before the label was added.
3. Each addition of a label decides at most once, however often it is read.
4. Once a plan has started, no label has the issue planned again.
5. If the actions are cut short anywhere, reading the issue again leads to the same decisions.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from coordinator.domain.issues import (
    APPROVED_LABEL,
    NEEDS_APPROVAL_LABEL,
    IgnoreReason,
    Issue,
    IssueEnding,
    IssueEvent,
    IssueRecord,
    TakenLabel,
)
from coordinator.domain.label_rules import MOST_READS, SLACK_SECONDS, ReadAgain, RemoveLabel, is_in
from coordinator.domain.plan import OPEN_PLANS, WAITING_PLANS, Plan, PlanState
from coordinator.domain.sprint import ESCALATION_LABEL, REVISION_LABEL, Sprint, State

# Who starts a plan under `auto_start`, in a sprint's history.
AUTO_START = "policy:auto_start"


@dataclass(frozen=True)
class IssuePolicy:
    """What the configuration says about a forge's issues."""

    # An approver's adding any of these has an issue planned.
    labels: tuple[str, ...]
    approvers: Sequence[str]
    auto_start: bool = False


@dataclass(frozen=True)
class IssueFacts:
    """Everything that the rules for an issue decide from."""

    policy: IssuePolicy
    record: IssueRecord
    issue: Issue
    events: Sequence[IssueEvent]
    # The issue's latest plan, and those of its sprints that have been submitted.
    plan: Plan | None = None
    sprints: Mapping[str, Sprint] = field(default_factory=dict)
    # The approvers' comments that the planner has not had yet, each under a key for `forwarded`.
    feedback: Mapping[str, str] = field(default_factory=dict)

    def plan_in(self, *states: PlanState) -> Plan | None:
        """Return the plan if it is in one of `states`."""
        return self.plan if self.plan and self.plan.state in states else None


@dataclass(frozen=True)
class TakeIssue:
    """Take the issue up for this label, with the text that it had then."""

    added: IssueEvent


@dataclass(frozen=True)
class DropIssue:
    """Discard what the label asked for. No label up to the event `spent_event` asks again."""

    ending: IssueEnding
    spent_event: int


@dataclass(frozen=True)
class RevisePlan:
    """Have the plan made again, with the approvers' new comments."""

    added: IssueEvent


@dataclass(frozen=True)
class StartPlan:
    """Submit the plan's sprints. `added` is the approval, unless none is needed now."""

    by: str
    added: IssueEvent | None = None


@dataclass(frozen=True)
class IgnoreLabel:
    """Count a label as decided, and say in the comment why it did nothing."""

    added: IssueEvent
    reason: IgnoreReason


IssueAction = TakeIssue | DropIssue | RevisePlan | StartPlan | IgnoreLabel | RemoveLabel | ReadAgain


def next_action(facts: IssueFacts) -> IssueAction | None:
    """Return the next action, or None if nothing is called for. Each one changes the facts."""
    if plan := facts.plan_in(PlanState.SUBMITTED):
        return _start_the_rest(facts, plan)
    if facts.record.taken is None:
        return _take(facts)
    return _drop(facts, facts.record.taken) or _revise(facts) or _start(facts)


def is_followed(facts: IssueFacts) -> bool:
    """Return whether the issue's labels can still start or stop something."""
    return facts.record.taken is not None and not facts.plan_in(PlanState.SUBMITTED)


def is_done(facts: IssueFacts) -> bool:
    """Return whether every sprint of the plan is merged."""
    plan = facts.plan_in(PlanState.SUBMITTED)
    merged = {name for name, sprint in facts.sprints.items() if sprint.state is State.MERGED}
    return plan is not None and merged >= set(plan.sprint_ids)


def should_close(facts: IssueFacts) -> bool:
    """Return whether to close the issue. One that was closed and then reopened is left alone."""
    progress = facts.record.progress
    was_closed = _last_closing(facts) > (progress.last_event_before or 0)
    return is_done(facts) and facts.issue.is_open and not (progress.finished or was_closed)


def status_labels(facts: IssueFacts) -> dict[str, bool]:
    """Return the coordinator's own labels, each with whether the issue should carry it."""
    followed = is_followed(facts)
    is_stuck = facts.plan_in(PlanState.NEEDS_ANSWER, PlanState.FAILED)
    return {
        NEEDS_APPROVAL_LABEL: followed and bool(facts.plan_in(PlanState.READY)),
        ESCALATION_LABEL: followed and bool(is_stuck),
    }


def _last_closing(facts: IssueFacts) -> int:
    return max((event.id for event in facts.events if event.kind == "closed"), default=0)


def _is_on(label: str, facts: IssueFacts) -> bool:
    return is_in(label, facts.issue.labels)


def _who_added(label: str, facts: IssueFacts) -> IssueEvent | ReadAgain:
    """Return the addition of a label that is on now. The events may lag behind the labels."""
    record = facts.record
    found = [event for event in facts.events if is_in(event.label, [label])]
    if found and found[-1].kind == "labeled" and found[-1].id > record.removed.get(label, 0):
        return replace(found[-1], label=label)
    if record.failures < MOST_READS:
        return ReadAgain(label)
    return IssueEvent(-record.failures, "labeled", "", 0, label)


def _is_an_approvers(added: IssueEvent, facts: IssueFacts) -> bool:
    return is_in(added.actor, facts.policy.approvers)


def _take(facts: IssueFacts) -> IssueAction | None:
    if facts.record.started or not facts.issue.is_open or facts.issue.is_pull:
        return None
    wanted = []
    for label in (label for label in facts.policy.labels if _is_on(label, facts)):
        if isinstance(added := _who_added(label, facts), ReadAgain):
            return added
        if _is_an_approvers(added, facts) and added.id > facts.record.spent_event:
            wanted.append(added)
    return TakeIssue(max(wanted, key=lambda added: added.id)) if wanted else None


def _drop(facts: IssueFacts, taken: TakenLabel) -> IssueAction | None:
    last_event = max((event.id for event in facts.events), default=taken.event)
    if not facts.issue.is_open:
        return DropIssue(IssueEnding.CLOSED, last_event)
    if (closing := _last_closing(facts)) > taken.event:
        return DropIssue(IssueEnding.CLOSED, closing)
    added = _who_added(taken.label, facts) if _is_on(taken.label, facts) else None
    if isinstance(added, ReadAgain):
        return added
    if added is None or added.id != taken.event:
        return DropIssue(IssueEnding.LABEL_REMOVED, taken.event)
    if facts.record.request is None and not facts.plan_in(*OPEN_PLANS):
        return DropIssue(IssueEnding.DISCARDED, last_event)
    return None


def _check_label(label: str, facts: IssueFacts) -> IssueEvent | IssueAction | None:
    """Return an approver's new addition of `label`, or what to do about any other."""
    if not _is_on(label, facts):
        return None
    if isinstance(added := _who_added(label, facts), ReadAgain):
        return added
    if facts.record.decided.get(label) == added.id:
        return RemoveLabel(label)
    if not _is_an_approvers(added, facts):
        return IgnoreLabel(added, IgnoreReason.NOT_AN_APPROVER)
    return added


def _revise(facts: IssueFacts) -> IssueAction | None:
    if not isinstance(added := _check_label(REVISION_LABEL, facts), IssueEvent):
        return added
    # Otherwise the label stays on, until the planner has finished and there is a comment.
    if facts.plan_in(*WAITING_PLANS) and (facts.feedback or facts.plan_in(PlanState.FAILED)):
        return RevisePlan(added)
    return None


def _start(facts: IssueFacts) -> IssueAction | None:
    plan, progress = facts.plan_in(PlanState.READY), facts.record.progress
    is_held = _is_on(REVISION_LABEL, facts)
    # A plan from a person's own command was not asked for by a label, so it needs an approval.
    is_automatic = plan and facts.policy.auto_start and plan.unattended and not is_held
    if plan and is_automatic and progress.unstartable_revision != plan.revision:
        return StartPlan(AUTO_START)
    if not isinstance(added := _check_label(APPROVED_LABEL, facts), IssueEvent):
        return added
    came_after_the_plan = (
        plan is not None
        and progress.shown_revision == plan.revision
        and added.id > progress.watermark
        and added.at >= progress.shown_at - SLACK_SECONDS
    )
    if not came_after_the_plan:
        return IgnoreLabel(added, IgnoreReason.BEFORE_THE_PLAN)
    if is_held:
        return IgnoreLabel(added, IgnoreReason.REVISION_ASKED)
    return StartPlan(added.actor, added)


def _start_the_rest(facts: IssueFacts, plan: Plan) -> StartPlan | None:
    """Return the action that submits the sprints which a crash or an outage left out."""
    by = facts.record.progress.started_by
    return StartPlan(by) if by and set(plan.sprint_ids) - facts.sprints.keys() else None
