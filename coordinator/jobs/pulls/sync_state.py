"""The state of one sync of a pull request, and the writes that it makes under its lease."""

from dataclasses import dataclass
from typing import Any

from coordinator.config import schema
from coordinator.domain import events
from coordinator.domain.errors import Interrupted
from coordinator.domain.pull_record import PullRecord
from coordinator.domain.sprint import Sprint
from coordinator.forge.interface import Comment, Forge
from coordinator.jobs.forge_sync import LEASE
from coordinator.runners.worker_id import is_leased
from coordinator.service.context import Context
from coordinator.service.transitions import apply
from coordinator.store import issues, pull_records, sprints
from coordinator.store.database import Transaction


class SprintChanged(Exception):
    """The sprint is no longer as it was read, so the sync starts again."""


def try_update_record(ctx: Context, sprint_id: str, **changes: Any) -> bool:
    """Change a record from outside a sync. Return False during one, which would overwrite it."""
    with ctx.db.write() as tx:
        row = pull_records.find(tx, sprint_id)
        assert row, "a sprint with a forge is marked when it begins"
        if is_leased(row.worker_id, row.leased_until, tx.now):
            return False
        data = row.data.but(**changes).model_dump(mode="json")
        pull_records.change(tx, sprint_id, data=data, worker_id=None, leased_until=None)
    return True


@dataclass
class PullRequestSync:
    """One worker's sync of one pull request: the sprint as it was read, and the stored record.

    Every write renews the lease, and raises `Interrupted` if another worker has taken it over.
    """

    ctx: Context
    worker_id: str
    forge: Forge
    options: schema.ForgeConfig
    sprint: Sprint
    record: PullRecord

    def update(self, **changes: Any) -> None:
        """Store the record with `changes`."""
        self.save(self.record.but(**changes))

    def save(self, record: PullRecord) -> None:
        """Store `record`, unless it is unchanged."""
        if record != self.record:
            with self.ctx.db.write() as tx:
                self._store(tx, record)

    def apply_event(self, event: events.Event, by: str, record: PullRecord) -> None:
        """Apply `event` to the sprint as it was read, and store `record`: both or neither."""
        with self.ctx.db.write() as tx:
            if sprints.get(tx, self.sprint.sprint_id).sprint != self.sprint:
                raise SprintChanged
            sprint = apply(self.ctx, tx, self.sprint, event, by).sprint
            self._store(tx, record)
        self.sprint = sprint

    def reload(self) -> None:
        """Read the sprint again."""
        with self.ctx.db.read() as tx:
            self.sprint = sprints.get(tx, self.sprint.sprint_id).sprint

    def _store(self, tx: Transaction, record: PullRecord) -> None:
        row = pull_records.find(tx, self.sprint.sprint_id)
        if row is None or row.worker_id != self.worker_id:
            raise Interrupted
        if record.number != self.record.number:
            issues.mark_for_sprint(tx, self.sprint)
        self.record = record
        data = self.record.model_dump(mode="json")
        pull_records.change(tx, row.sprint_id, data=data, leased_until=tx.now + LEASE)

    def own_comment(self, number: int, mark: str) -> Comment | None:
        """Return the coordinator's comment that starts with `mark`, if there is one.

        Anyone can copy a mark, so the author is checked too.
        """
        return next(
            (
                comment
                for comment in self.forge.comments(number)
                if comment.body.startswith(mark) and self.forge.is_own(comment.author)
            ),
            None,
        )
