"""Finds the sprints that a sprint waits for, and those that wait for it or are stacked on it."""

from dataclasses import replace

from coordinator.domain import events
from coordinator.domain.errors import BadInput
from coordinator.domain.landing import Parent
from coordinator.domain.sprint import OPEN, Sprint, State
from coordinator.store import sprints
from coordinator.store.database import Transaction


def unmet(tx: Transaction, sprint: Sprint) -> tuple[str, ...]:
    """Return the ids of the sprint's dependencies that are still open.

    Raises for one that is cancelled or unknown. Since each must have been submitted before, no two
    sprints can wait for each other.
    """
    waiting = []
    for other in sprint.depends_on:
        record = sprints.find(tx, other)
        if record is None or record.sprint.state is State.CANCELLED:
            why = "is cancelled" if record else "has not been submitted"
            fix = "Take" if record else "Submit that first, or take"
            raise BadInput(
                f"{sprint.sprint_id} depends on {other}, which {why}. {fix} it out of `depends_on`."
            )
        waiting += [other] if record.sprint.state in OPEN else []
    return tuple(waiting)


def dependents(tx: Transaction, sprint_id: str) -> list[Sprint]:
    """Return the sprints that wait for `sprint_id` or are stacked on it, oldest first."""
    return [each for each in sprints.mentioning(tx, OPEN, sprint_id) if sprint_id in _above(each)]


def _above(sprint: Sprint) -> tuple[str, ...]:
    """Return the open sprints that must merge directly before this one."""
    return (*sprint.awaits, *([sprint.open_parent.sprint_id] if sprint.open_parent else ()))


def as_parent(sprint: Sprint) -> Parent | None:
    """Return the sprint as a parent, if it has passed work that another can be stacked on."""
    if sprint.state not in (State.AWAITING_APPROVAL, State.MERGING) or not sprint.pass_stands:
        return None
    commits = (sprint.require_commit(),)
    return Parent(sprint_id=sprint.sprint_id, branch=sprint.require_branch(), commits=commits)


def can_stack(tx: Transaction, sprint: Sprint, parent: Sprint) -> bool:
    """Return whether `parent`'s work holds that of everything else that `sprint` depends on."""
    if not (sprint.managed and same_queue(sprint, parent)):
        return False
    if sprint.settling:
        return True
    held, pending = {parent.sprint_id}, list(parent.depends_on)
    while pending:
        if (name := pending.pop()) not in held and (record := sprints.find(tx, name)):
            held.add(name)
            pending += record.sprint.depends_on
    return sprint.route.stack and held.issuperset(sprint.depends_on)


def same_queue(sprint: Sprint, other: Sprint) -> bool:
    """Return whether two sprints merge into one branch of one repository."""
    first, second = (
        (s.route.forge, s.route.workspace, s.route.base_branch) for s in (sprint, other)
    )
    return first == second


def submission(tx: Transaction, sprint: Sprint) -> events.Submitted:
    """Return the event that starts a sprint on a passed dependency, or has it wait."""
    awaits = unmet(tx, sprint)
    for other in (sprints.get(tx, name).sprint for name in awaits):
        if can_stack(tx, sprint, other) and (parent := as_parent(other)):
            return events.Submitted(parent=parent)
    return events.Submitted(awaits)


def in_queue_order(tx: Transaction, sprint: Sprint, event: events.Conflicted) -> events.Conflicted:
    """Put a conflict behind the last sprint that settles one in the same files.

    Each is then settled once, on the result of the one before, and not again after every merge.
    Approved work does not come to depend on work that nobody has approved.
    """
    if sprint.open_parent or sprint.route.executor.kind != "launched" or not event.files:
        return event
    found = {r.sprint.sprint_id: r.sprint for r in sprints.listing(tx, OPEN)}

    def ancestors(other: Sprint) -> set[str]:
        above = [found[name] for name in _above(other) if name in found]
        return {other.sprint_id}.union(*map(ancestors, above))

    ahead = [
        other
        for other in found.values()
        if same_queue(sprint, other) and set(other.conflict_files) & set(event.files)
        if other.state is not State.NEEDS_HUMAN_REVIEW and sprint.sprint_id not in ancestors(other)
        if _was_approved(other) or not _was_approved(sprint)
    ]
    last = max(ahead, key=lambda other: len(ancestors(other)), default=None)
    return replace(event, behind=last.sprint_id, parent=as_parent(last)) if last else event


def _was_approved(sprint: Sprint) -> bool:
    return bool(sprint.approval or sprint.approved_before)
