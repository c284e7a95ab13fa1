"""Sprints that wait for the merge of others."""

from coordinator.domain.errors import BadInput
from coordinator.domain.sprint import OPEN, Sprint, State
from coordinator.store import sprints
from coordinator.store.database import Transaction


def unmet(tx: Transaction, sprint: Sprint) -> tuple[str, ...]:
    """Each must have been submitted before, so no two sprints can wait for each other."""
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
    records = sprints.listing(tx, (State.WAITING, State.NEEDS_HUMAN_REVIEW))
    return [record.sprint for record in reversed(records) if sprint_id in record.sprint.awaits]
