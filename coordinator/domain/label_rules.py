"""What the labels on a pull request mean: `follow_labels` gives the actions that they call for.

An approver adds a label to approve a sprint or to ask for a revision. `REVISION_RULES` and
`APPROVAL_RULES` list every case, and the first row whose condition is true applies. The
coordinator's own labels only show the sprint's state, and come from `status_labels`.

What is always true:

1. Only a label that an approver added can approve or reject a sprint.
2. An approval counts only for a verdict that was shown before the label was added, and only while
   the head of the branch is the judged commit.
3. Each addition of a label decides at most once, however often it is read.
4. If the actions are cut short anywhere, reading the labels again leads to the same decisions.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from coordinator.domain import events, machine
from coordinator.domain.pull_record import PullRecord
from coordinator.domain.report import Finding
from coordinator.domain.sprint import ESCALATION_LABEL, NEEDS_PERSON, REVISION_LABEL, Sprint, State

# The name in a sprint's history for what happened on the forge, with no person known.
FORGE = "the forge"
# A forge's times are whole seconds, and a verdict or a plan is shown in several calls.
SLACK_SECONDS = 2
# How often to ask again who added a label, which GitHub reports a moment later than the label.
MOST_READS = 4


@dataclass(frozen=True)
class LabelEvent:
    """One addition of a label. A later one has a higher `id`."""

    id: int
    label: str
    # Empty if the forge does not say who it was.
    actor: str
    at: float
    # The forge also lists its removal. If the label is on all the same, that list is behind.
    taken_off: bool = False


@dataclass(frozen=True)
class LabelFacts:
    """Everything that the label rules decide from."""

    sprint: Sprint
    record: PullRecord
    approvers: Sequence[str]
    # The head of the sprint's branch in git. The pull request's own lags behind a push.
    head: str | None
    # The labels that are on the pull request now, and every addition of one, oldest first.
    labels: Collection[str]
    history: Sequence[LabelEvent] = ()
    # The approvers' comments that the executor has not had yet, each under a key for `forwarded`.
    feedback: Mapping[str, Finding] = field(default_factory=dict)


class RefusalReason(Enum):
    """Why a label is ignored. `pull_wording.label_refusal` has the text for each."""

    NOT_AN_APPROVER = auto()
    BEFORE_THE_VERDICT = auto()
    HEAD_NOT_JUDGED = auto()
    MERGE_FAILED = auto()


@dataclass(frozen=True)
class ApplyEvent:
    """Apply `event` to the sprint and store `record`, in one transaction."""

    event: events.Event
    by: str
    record: PullRecord


@dataclass(frozen=True)
class SaveRecord:
    """Store `record`."""

    record: PullRecord


@dataclass(frozen=True)
class ExplainRefusal:
    """Comment on why a label is ignored, unless that comment is there already."""

    added: LabelEvent
    reason: RefusalReason


@dataclass(frozen=True)
class RemoveLabel:
    """Take a label off the pull request or the issue."""

    label: str


@dataclass(frozen=True)
class ReadAgain:
    """Do nothing yet, because the forge has not said who added `label`."""

    label: str


LabelAction = ApplyEvent | SaveRecord | ExplainRefusal | RemoveLabel | ReadAgain


def follow_labels(facts: LabelFacts) -> list[LabelAction]:
    """Return the actions that the labels call for, in the order in which to carry them out."""
    added: dict[str, LabelEvent] = {}
    for label in command_labels(facts.sprint, facts.labels):
        if (event := _who_added(label, facts)) is None:
            return [ReadAgain(label)]
        added[label] = event
    approved_label = facts.sprint.route.approved_label
    approval, revision = added.get(approved_label), added.get(REVISION_LABEL)
    plan = _ActionPlan(facts)
    if facts.record.approving not in (None, approval.id if approval else None):
        # The verdict is still the one that is shown, so a label that is added anew counts for it.
        plan.withdraw(f"The label {approved_label} was taken off.", verdict_stays_shown=True)
    # A request for changes comes first: with both labels on, nothing merges.
    for rules, event in ((REVISION_RULES, revision), (APPROVAL_RULES, approval)):
        if event:
            next(rule for rule in rules if rule.applies(plan.facts, event)).act(plan, event)
    return plan.actions


def command_labels(sprint: Sprint, labels: Collection[str]) -> list[str]:
    """Return the labels among `labels` with which a person decides, spelt as configured."""
    return [name for name in (REVISION_LABEL, sprint.route.approved_label) if is_in(name, labels)]


def status_labels(sprint: Sprint) -> dict[str, bool]:
    """Return the coordinator's own labels, each with whether the pull request should carry it."""
    return {name: name in sprint.labels for name in (sprint.route.needs_label, ESCALATION_LABEL)}


def is_in(name: str, names: Collection[str]) -> bool:
    """Return whether `name` is among `names`. Forges ignore the case of labels and logins."""
    return name.casefold() in (each.casefold() for each in names)


def _who_added(label: str, facts: LabelFacts) -> LabelEvent | None:
    """Return the addition of a label that is on now, or None while the history lags behind."""
    record = facts.record
    found = [event for event in facts.history if is_in(event.label, [label])]
    if found and found[-1].id > record.removed.get(label, 0) and not found[-1].taken_off:
        return replace(found[-1], label=label)
    return LabelEvent(-record.failures, label, "", 0) if record.failures >= MOST_READS else None


class _ActionPlan:
    """The actions so far, and the facts as they will be once those are carried out."""

    def __init__(self, facts: LabelFacts) -> None:
        self.facts = facts
        self.actions: list[LabelAction] = []

    def save(self, **changes: Any) -> None:
        record = self.facts.record.but(**changes)
        if record != self.facts.record:
            self.facts = replace(self.facts, record=record)
            self.actions.append(SaveRecord(record))

    def apply(self, event: events.Event, by: str, **changes: Any) -> None:
        # The time only dates an approval, and no rule reads it.
        sprint, _ = machine.advance(self.facts.sprint, event, now="")
        self.facts = replace(self.facts, sprint=sprint, record=self.facts.record.but(**changes))
        self.actions.append(ApplyEvent(event, by, self.facts.record))

    def withdraw(self, reason: str, *, verdict_stays_shown: bool = False) -> None:
        sprint = self.facts.sprint
        if not (sprint.approval or sprint.paused_approval):
            return self.save(approving=None)
        shown = {"shown_step": sprint.step + 1} if verdict_stays_shown and sprint.approval else {}
        return self.apply(events.Withdrawn(reason), FORGE, approving=None, **shown)

    def decided_with(self, added: LabelEvent) -> dict[str, int]:
        return {**self.facts.record.decided, added.label: added.id}


_Condition = Callable[[LabelFacts, LabelEvent], bool]
_Consequence = Callable[[_ActionPlan, LabelEvent], None]


def _always(facts: LabelFacts, added: LabelEvent) -> bool:
    return True


def _was_decided(facts: LabelFacts, added: LabelEvent) -> bool:
    return facts.record.decided.get(added.label) == added.id


def _is_the_approval(facts: LabelFacts, added: LabelEvent) -> bool:
    return _was_decided(facts, added) and facts.record.approving == added.id


def _approved_the_running_merge(facts: LabelFacts, added: LabelEvent) -> bool:
    goes_on = _is_merging(facts, added) or facts.sprint.paused_approval is not None
    return _is_the_approval(facts, added) and goes_on


def _was_outdated_by_a_conflict(facts: LabelFacts, added: LabelEvent) -> bool:
    return _is_the_approval(facts, added) and facts.sprint.approved_before is not None


def _is_not_an_approvers(facts: LabelFacts, added: LabelEvent) -> bool:
    return not is_in(added.actor, facts.approvers)


def _is_merging(facts: LabelFacts, added: LabelEvent) -> bool:
    return facts.sprint.state is State.MERGING


def _needs_a_person(facts: LabelFacts, added: LabelEvent) -> bool:
    return facts.sprint.state in NEEDS_PERSON


def _came_before_the_verdict(facts: LabelFacts, added: LabelEvent) -> bool:
    record = facts.record
    return not (
        _needs_a_person(facts, added)
        and record.shown_step == facts.sprint.step
        and added.id > record.watermark
        and added.at >= record.shown_at - SLACK_SECONDS
    )


def _head_is_not_judged(facts: LabelFacts, added: LabelEvent) -> bool:
    return not facts.sprint.judged or facts.head != facts.sprint.commit


def _leave_on(plan: _ActionPlan, added: LabelEvent) -> None:
    """Do nothing, so that the label is read again with the next change."""


def _remove(plan: _ActionPlan, added: LabelEvent) -> None:
    removed = plan.facts.record.removed
    plan.actions.append(RemoveLabel(added.label))
    plan.save(removed={**removed, added.label: max(added.id, removed.get(added.label, 0))})


def _forget_and_remove(plan: _ActionPlan, added: LabelEvent) -> None:
    plan.save(approving=None)
    _remove(plan, added)


def _refuse(reason: RefusalReason) -> _Consequence:
    def refuse(plan: _ActionPlan, added: LabelEvent) -> None:
        approving = plan.facts.record.approving
        plan.actions.append(ExplainRefusal(added, reason))
        plan.save(
            decided=plan.decided_with(added), approving=None if approving == added.id else approving
        )
        _remove(plan, added)

    return refuse


def _reject(plan: _ActionPlan, added: LabelEvent) -> None:
    feedback, summary = plan.facts.feedback, "A revision is asked for on the pull request."
    plan.apply(
        events.Rejected(added.actor, summary, findings=tuple(feedback.values())),
        added.actor,
        decided=plan.decided_with(added),
        forwarded=(*plan.facts.record.forwarded, *feedback),
    )
    _remove(plan, added)


def _withdraw_and_reject(plan: _ActionPlan, added: LabelEvent) -> None:
    plan.withdraw(f"{added.actor} asks for a revision.")
    if _needs_a_person(plan.facts, added):
        _reject(plan, added)


def _approve(plan: _ActionPlan, added: LabelEvent) -> None:
    event = events.Approved(added.actor, plan.facts.sprint.commit)
    plan.apply(event, added.actor, decided=plan.decided_with(added), approving=added.id)


def _adopt_as_the_approval(plan: _ActionPlan, added: LabelEvent) -> None:
    """Tie an approval that was given elsewhere to this label, so that removing it withdraws it."""
    plan.save(decided=plan.decided_with(added), approving=added.id)


@dataclass(frozen=True)
class LabelRule:
    """One row of a table: when it applies to an added label, and what is done then."""

    applies: _Condition
    act: _Consequence


REVISION_RULES = (
    LabelRule(_was_decided, _remove),
    LabelRule(_is_not_an_approvers, _refuse(RefusalReason.NOT_AN_APPROVER)),
    LabelRule(_is_merging, _withdraw_and_reject),
    LabelRule(_needs_a_person, _reject),
    # An agent is working. The label takes effect when this round has its result.
    LabelRule(_always, _leave_on),
)

APPROVAL_RULES = (
    LabelRule(_approved_the_running_merge, _leave_on),
    # The verdict's comment shows what has changed since.
    LabelRule(_was_outdated_by_a_conflict, _forget_and_remove),
    LabelRule(_is_the_approval, _refuse(RefusalReason.MERGE_FAILED)),
    LabelRule(_was_decided, _remove),
    LabelRule(_is_not_an_approvers, _refuse(RefusalReason.NOT_AN_APPROVER)),
    LabelRule(_is_merging, _adopt_as_the_approval),
    LabelRule(_came_before_the_verdict, _refuse(RefusalReason.BEFORE_THE_VERDICT)),
    LabelRule(_head_is_not_judged, _refuse(RefusalReason.HEAD_NOT_JUDGED)),
    LabelRule(_always, _approve),
)
