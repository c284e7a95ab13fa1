"""Joins a sprint that is being submitted to the plan that drafted it."""

from coordinator.domain.acceptance import names_of_tests
from coordinator.domain.errors import Conflict
from coordinator.domain.plan import Plan, PlanState
from coordinator.domain.sprint import Sprint
from coordinator.service.context import Context
from coordinator.store import plans
from coordinator.store.database import Transaction


def not_ready(plan: Plan) -> Conflict:
    """Return the error for submitting a plan that has nothing to submit."""
    name = plan.plan_id
    why = {
        PlanState.PLANNING: "is still being made. Wait for it",
        PlanState.NEEDS_ANSWER: f"needs an answer. `ailang sprint plans {name}` shows the question",
        PlanState.FAILED: f"failed. `ailang sprint plans {name}` says why",
    }.get(plan.state)
    if why is None:
        return Conflict(f"The plan {name} was discarded.")
    return Conflict(f"The plan {name} {why}, and `ailang sprint discard {name}` frees its id.")


def plan_for(ctx: Context, sprint: Sprint, revision: int | None) -> Plan | None:
    """Return the plan that has drafted a new sprint. Raises if that cannot be submitted now."""
    with ctx.db.read() as tx:
        plan = plans.having(tx, sprint.sprint_id)
    if plan is None:
        return None
    if plan.route.workspace != sprint.route.workspace:
        raise Conflict(
            f"The id {sprint.sprint_id} is taken by a plan for another repository. Choose another."
        )
    if plan.state not in (PlanState.READY, PlanState.SUBMITTED):
        raise not_ready(plan)
    require_revision(plan, revision)
    if plan.sprint(sprint.sprint_id) is None:
        raise Conflict(
            f"The plan {plan.plan_id} has the sprints {', '.join(plan.sprint_ids)}."
            f" `ailang sprint submit {plan.plan_id}` starts them all, and `ailang sprint run` runs"
            " one of them."
        )
    return plan


def refuse_handoff(ctx: Context, sprint: Sprint) -> None:
    """Raise if work is handed in for a plan, which would start it without its tests."""
    with ctx.db.read() as tx:
        if plan := plans.having(tx, sprint.sprint_id):
            raise Conflict(
                f"{sprint.sprint_id} belongs to the plan {plan.plan_id}, and a person has not"
                " submitted it yet."
            )


def require_revision(plan: Plan, revision: int | None) -> None:
    """Raise if a person who saw `revision` has not seen the plan as it is now."""
    if revision not in (None, plan.revision):
        raise _revised(plan)


def _revised(plan: Plan) -> Conflict:
    return Conflict(f"The plan {plan.plan_id} has changed since you looked at it.")


def with_plan(sprint: Sprint, plan: Plan) -> Sprint:
    """Return the sprint with what it must remember of its plan."""
    planned = plan.sprint(sprint.sprint_id)
    assert planned
    number = plan.issue.number if plan.issue else None
    return sprint.but(
        plan_id=plan.plan_id,
        acceptance_tests=names_of_tests(planned.contract.acceptance),
        refers_to_issue=number,
        closes_issue=number if plan.is_finished_by(sprint.sprint_id) else None,
    )


def record_submission(tx: Transaction, plan: Plan) -> None:
    """Mark the plan as submitted. Raises if it was revised or discarded since it was read."""
    submitted = plan.but(state=PlanState.SUBMITTED)
    if plans.get(tx, plan.plan_id).plan not in (plan, submitted):
        raise _revised(plan)
    plans.save(tx, submitted)
