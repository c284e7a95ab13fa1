"""For each sprint and address, the step that it was last told of."""

from sqlalchemy import delete, insert, select

from coordinator.domain.sprint import Sprint
from coordinator.store.database import Transaction
from coordinator.store.tables import notifications


def is_due(tx: Transaction, sprint: Sprint, target: str) -> bool:
    query = select(notifications).filter_by(sprint_id=sprint.sprint_id, target=target)
    row = tx.db.execute(query).first()
    if row is None or row.step < sprint.step:
        return True
    return bool(row.step == sprint.step and row.again_at is not None and row.again_at <= tx.now)


def record(tx: Transaction, sprint: Sprint, target: str, *, again_at: float | None) -> None:
    """No `again_at` means that it has arrived."""
    key = {"sprint_id": sprint.sprint_id, "target": target}
    tx.db.execute(delete(notifications).filter_by(**key))
    tx.db.execute(insert(notifications), {**key, "step": sprint.step, "again_at": again_at})
