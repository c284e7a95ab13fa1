"""The state of one sync of an issue, and the writes that it makes under its lease."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from coordinator.domain.errors import Interrupted
from coordinator.domain.issue_rules import IssuePolicy
from coordinator.domain.issues import IssueRecord, PlanProgress
from coordinator.domain.plan import Plan, PlanState
from coordinator.domain.sprint import ForgeAddress, Sprint
from coordinator.forge.interface import Forge
from coordinator.jobs.forge_sync import LEASE
from coordinator.service import issue_plans
from coordinator.service.context import Context
from coordinator.store import issues, pull_records
from coordinator.store.database import Transaction


class PlanChanged(Exception):
    """The issue's plan is no longer as it was read, so the sync starts again."""


@dataclass
class IssueSync:
    """One worker's sync of one issue: the stored record, and the plan as it was read.

    Every write renews the lease, and raises `Interrupted` if another worker has taken it over.
    """

    ctx: Context
    worker_id: str
    address: ForgeAddress
    forge: Forge
    policy: IssuePolicy
    number: int
    record: IssueRecord
    generation: int = 0
    plan: Plan | None = None
    planned_at: float = 0
    sprints: dict[str, Sprint] = field(default_factory=dict)
    # The number of each sprint's pull request.
    pulls: dict[str, int] = field(default_factory=dict)

    def reload(self) -> None:
        """Read the plan and its sprints, and bring the record in line with them."""
        with self.ctx.db.read() as tx:
            row = self._own_row(tx)
            stored = issue_plans.plan_of(tx, self.address, row)
            self.generation = row.generation
            self.plan, self.planned_at = (stored.plan, stored.created_at) if stored else (None, 0)
            self.sprints = issue_plans.submitted_sprints(tx, self.plan) if self.plan else {}
            rows = {name: pull_records.find(tx, name) for name in self.sprints}
        self.pulls = {name: r.data.number for name, r in rows.items() if r and r.data.number}
        record = self.record
        if record.progress.generation != self.generation:
            progress = PlanProgress(generation=self.generation)
            record = record.but(progress=progress, request=None, blockers=())
        if self.plan and self.plan.state is PlanState.SUBMITTED:
            record = record.but(started=True)
        self.save(record)

    def save(self, record: IssueRecord) -> None:
        """Store `record`, unless it is unchanged."""
        if record != self.record:
            with self.ctx.db.write() as tx:
                self._store(tx, record)
            self.record = record

    def renew(self) -> None:
        """Renew the lease before a write to the forge that must not be made twice."""
        with self.ctx.db.write() as tx:
            self._store(tx, self.record)

    @contextmanager
    def changing_plan(self, record: IssueRecord) -> Iterator[Transaction]:
        """Store `record` with what the block does to the plan as it was read: both or neither."""
        with self.ctx.db.write() as tx:
            row = self._own_row(tx)
            stored = issue_plans.plan_of(tx, self.address, row)
            now = (row.generation, _standing(stored.plan if stored else None))
            if now != (self.generation, _standing(self.plan)):
                raise PlanChanged
            yield tx
            self._store(tx, record)
        self.record = record
        self.reload()

    def _own_row(self, tx: Transaction) -> issues.IssueRow:
        row = issues.find(tx, self.address, self.number)
        if row is None or row.worker_id != self.worker_id:
            raise Interrupted
        return row

    def _store(self, tx: Transaction, record: IssueRecord) -> None:
        self._own_row(tx)
        issues.change(tx, self.address, self.number, data=record, leased_until=tx.now + LEASE)


def _standing(plan: Plan | None) -> tuple[PlanState, int] | None:
    return (plan.state, plan.revision) if plan else None
