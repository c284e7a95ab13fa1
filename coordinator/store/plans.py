"""Queries on `plans`, each of which is also the job of planning it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Text, cast, delete, func, insert, select, update

from coordinator.domain.errors import NotFound
from coordinator.domain.plan import Plan, PlanState
from coordinator.store import issues, signals
from coordinator.store.database import Transaction
from coordinator.store.tables import plans

p = plans.c


@dataclass(frozen=True)
class PlanRecord:
    """A plan, with the schedule and the lease of its planning."""

    plan: Plan
    created_at: float
    updated_at: float
    due_at: float
    # The worker that is planning it. Stored as `holder`.
    worker_id: str | None
    leased_until: float | None
    activity: str


def _records(
    tx: Transaction, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[PlanRecord]:
    columns = (p.created_at, p.updated_at, p.due_at, p.holder, p.leased_until, p.activity)
    query = (
        select(p.data, *columns).where(*conditions).order_by(p.created_at, p.plan_id).limit(limit)
    )
    return [PlanRecord(Plan.model_validate(data), *rest) for data, *rest in tx.db.execute(query)]


def find(tx: Transaction, plan_id: str) -> PlanRecord | None:
    return next(iter(_records(tx, p.plan_id == plan_id)), None)


def get(tx: Transaction, plan_id: str) -> PlanRecord:
    if record := find(tx, plan_id):
        return record
    raise NotFound(f"There is no plan {plan_id!r}. `ailang sprint plans` lists them.")


def listing(
    tx: Transaction, states: Iterable[PlanState], limit: int | None = None
) -> list[PlanRecord]:
    """Return the plans in these states, oldest first."""
    return _records(tx, p.state.in_(states), limit=limit)


def count(tx: Transaction, states: Iterable[PlanState]) -> int:
    query = select(func.count()).select_from(plans).where(p.state.in_(states))
    return tx.db.execute(query).scalar_one()


def having(tx: Transaction, name: str) -> Plan | None:
    """Return the plan that has this id, or a sprint of this id, unless it was discarded."""
    mentions = cast(p.data, Text).contains(json.dumps(name), autoescape=True)
    found = (record.plan for record in _records(tx, p.state != PlanState.DISCARDED, mentions))
    return next((plan for plan in found if name in (plan.plan_id, *plan.sprint_ids)), None)


def log(tx: Transaction, plan_id: str) -> str:
    """Return what the planner and the checks of its drafts have printed."""
    return tx.db.scalar(select(p.log).where(p.plan_id == plan_id)) or ""


def add(tx: Transaction, plan: Plan) -> None:
    """Store a new plan, in place of a discarded one of the same id."""
    tx.db.execute(delete(plans).where(p.plan_id == plan.plan_id, p.state == PlanState.DISCARDED))
    row = {"plan_id": plan.plan_id, "created_at": tx.now, "due_at": tx.now}
    tx.db.execute(insert(plans), {**row, "activity": "", "log": "", **_columns(tx, plan)})
    if plan.issue:
        issues.set_plan(tx, plan.issue.forge, plan.issue.number, plan.plan_id)
    tx.topics.add(signals.PLANS)


def save(tx: Transaction, plan: Plan, **columns: Any) -> None:
    """Store a plan's new state, and set further columns of its row."""
    change(tx, plan.plan_id, **_columns(tx, plan), **columns)
    if plan.issue:
        issues.mark(tx, plan.issue.forge, plan.issue.number)
    tx.topics.add(signals.PLANS)


def change(tx: Transaction, plan_id: str, **columns: Any) -> None:
    tx.db.execute(update(plans).where(p.plan_id == plan_id).values(columns))


def _columns(tx: Transaction, plan: Plan) -> dict[str, Any]:
    return {"state": plan.state, "updated_at": tx.now, "data": plan.model_dump(mode="json")}
