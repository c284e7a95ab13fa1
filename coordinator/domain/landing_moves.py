"""The state machine's steps for stacked sprints, carried approvals and conflicts."""

from coordinator.domain import events, moves, wording
from coordinator.domain.effects import Enqueue, StoreReport
from coordinator.domain.landing import Parent
from coordinator.domain.moves import Move
from coordinator.domain.report import Finding
from coordinator.domain.sprint import POLICY, Sprint, State, Work

# How often the executor is run for one conflict, before a person is asked.
MOST_CONFLICT_RUNS = 3


def stacked_on(sprint: Sprint, parent: Parent | None) -> Sprint:
    """Return the sprint on `parent`'s newest commit. It remembers those that it was on before."""
    if parent is None:
        return sprint
    if former := sprint.parent:
        commits = (*(c for c in former.commits if c != parent.commit), parent.commit)
        branches = tuple(sorted({*former.earlier_branches, former.branch} - {parent.branch}))
        parent = parent.model_copy(update={"commits": commits, "earlier_branches": branches})
    return sprint.but(parent=parent)


def parent_passed(sprint: Sprint, event: events.ParentPassed) -> Move:
    """Follow the parent. A sprint that waited for it starts, and so stops waiting for its stack."""
    sprint = stacked_on(sprint, event.parent)
    return _go_on(sprint.but(awaits=())) if sprint.state is State.WAITING else (sprint, [])


def dependency_ended(sprint: Sprint, event: events.DependencyEnded) -> Move:
    """Stop waiting for a sprint, or record how the parent ended."""
    parent, into = sprint.open_parent, event.merged_into
    # One that only waits for its turn to settle a conflict does not need the other's work.
    instead = into.sprint_id if into and not sprint.settling else None
    awaits = (instead if other == event.sprint_id else other for other in sprint.awaits)
    sprint = sprint.but(awaits=tuple(dict.fromkeys(filter(None, awaits))))
    is_parent = bool(parent and parent.sprint_id == event.sprint_id)
    if is_parent and into:
        sprint = stacked_on(sprint, into)
    elif is_parent:
        ending = {"state": "cancelled" if event.cancelled else "merged"}
        changes = {**ending, "merged_commit": event.merged_commit}
        sprint = sprint.but(parent=parent and parent.model_copy(update=changes))
    if event.cancelled and (is_parent or not sprint.settling):
        # Work that holds the cancelled sprint's lines must not be approved.
        sprint = sprint.but(approval=None, judged=False, rechecking=False, verdict=None)
        how = "is stacked on" if is_parent else "depends on"
        reason = f"It {how} {event.sprint_id}, which was cancelled. `retry` goes on without it."
        # Finished work only has to be replayed without those lines, and judged again.
        is_finished = sprint.state in (State.EVALUATING, State.AWAITING_APPROVAL, State.MERGING)
        resume = State.EVALUATING if is_finished else State.IMPLEMENTING
        return moves.escalate(sprint.but(settling=False), reason, resume)
    return _go_on(sprint) if sprint.state is State.WAITING else (sprint, [])


def receiving_parent(sprint: Sprint, event: events.Event) -> Parent | None:
    """Return the sprint's parent as it now is, if `event` has merged the sprint into that."""
    if isinstance(event, events.Merged) and event.into_parent and sprint.open_parent:
        return sprint.open_parent.model_copy(update={"commits": (event.commit,)})
    return None


def _go_on(sprint: Sprint) -> Move:
    return settle(sprint) if sprint.settling else moves.open_round(sprint, State.IMPLEMENTING)


def carry(sprint: Sprint, work: Work) -> Sprint:
    """Return the sprint with its verdict and any approval on `work`, whose own lines are alike."""
    return moves.pin(sprint, work).but(
        judged=True,
        untested=True,
        moved_from=(*sprint.moved_from, sprint.require_commit()),
        approval=sprint.approval and sprint.approval.carried_to(work.commit),
        merge_issued=False,
        held=None,
        reason=None,
    )


def conflicted(sprint: Sprint, event: events.Conflicted) -> Move:
    """Have the executor settle a conflict. Work that has not passed gets an ordinary round."""
    if not sprint.last_passed or sprint.round > sprint.spent:
        findings = (*wording.conflicts(sprint, event.files), *event.failures)
        sprint = sprint.but(guidance=findings, rechecking=False)
        return moves.open_round(sprint, State.IMPLEMENTING, event.reason)
    approval = sprint.approval if sprint.approval and sprint.approval.by != POLICY else None
    sprint = stacked_on(sprint, event.parent).but(
        settling=True,
        # A conflict that comes back with the base unmoved is still the same one.
        conflict_runs=sprint.conflict_runs if event.base == sprint.conflict_base else 0,
        conflict_base=event.base,
        conflict_files=event.files,
        guidance=event.failures,
        awaits=(event.behind,) if event.behind and not event.parent else (),
        paused_approval=approval,
        approved_before=approval.commit if approval else sprint.approved_before,
        approval=None,
        judged=False,
        rechecking=False,
    )
    return (moves.enter(sprint, State.WAITING), []) if sprint.awaits else settle(sprint)


def settle(sprint: Sprint, failures: tuple[Finding, ...] | None = None) -> Move:
    """Start one more run for the conflict, or escalate. `failures` are those of the last run."""
    if failures is None:
        failures = (*wording.conflicts(sprint, sprint.conflict_files), *sprint.guidance)
    sprint = sprint.but(guidance=tuple(dict.fromkeys(failures)), judged=False, verdict=None)
    if sprint.conflict_runs >= MOST_CONFLICT_RUNS:
        return moves.escalate(sprint, wording.unsettled(sprint), resume=State.IMPLEMENTING)
    return moves.start_work(sprint.but(conflict_runs=sprint.conflict_runs + 1), State.IMPLEMENTING)


def settled(sprint: Sprint, event: events.Evaluated) -> Move:
    """Take the evaluation of a settled conflict. Only a pass replaces the round's result."""
    if not event.report.passed:
        serious = [finding for finding in event.report.feedback if finding.severity == "high"]
        return settle(sprint, tuple(serious or event.report.feedback))
    approval = sprint.paused_approval if event.keeps_approval else None
    patch = "" if approval else event.changed_since_approval
    after, effects = moves.record_result(
        sprint.but(changed_since_approval=patch), event.report, event.head
    )
    if approval is None:
        return after, effects
    after = moves.enter(after, State.MERGING, approval=approval.carried_to(after.commit))
    stored = [effect for effect in effects if isinstance(effect, StoreReport)]
    return after.but(approved_before=None), [*stored, Enqueue("merge")]
