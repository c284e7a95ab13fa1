"""Finds the sprints that a sprint waits for, and those that wait for it."""

from coordinator.domain.errors import BadInput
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
    """Return the sprints that wait for `sprint_id`, oldest first."""
    records = sprints.listing(tx, (State.WAITING, State.NEEDS_HUMAN_REVIEW))
    return [record.sprint for record in reversed(records) if sprint_id in record.sprint.awaits]
