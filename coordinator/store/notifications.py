"""For each sprint and notification address, the last step that was sent there."""

from sqlalchemy import delete, insert, select

from coordinator.domain.sprint import Sprint
from coordinator.store.database import Transaction
from coordinator.store.tables import notifications


def is_due(tx: Transaction, sprint: Sprint, target: str) -> bool:
    """Return whether the sprint's current step is to be sent to `target` now."""
    query = select(notifications).filter_by(sprint_id=sprint.sprint_id, target=target)
    row = tx.db.execute(query).first()
    if row is None or row.step < sprint.step:
        return True
    return bool(row.step == sprint.step and row.again_at is not None and row.again_at <= tx.now)


def record(tx: Transaction, sprint: Sprint, target: str, *, again_at: float | None) -> None:
    """Record a send, and when to repeat it. `again_at` is None once it has arrived."""
    key = {"sprint_id": sprint.sprint_id, "target": target}
    tx.db.execute(delete(notifications).filter_by(**key))
    tx.db.execute(insert(notifications), {**key, "step": sprint.step, "again_at": again_at})
