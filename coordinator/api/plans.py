"""Routes for plans. Only a person's token reaches them, since they lead to held-out tests."""

from typing import Annotated

from fastapi import APIRouter, Query

from coordinator.api import schemas
from coordinator.api.host import CurrentCaller, CurrentHost
from coordinator.domain.plan import OPEN_PLANS, PlanState
from coordinator.service import plan_requests, plan_views, plans
from coordinator.service.plan_views import PlanView

router = APIRouter(tags=["plans"])


@router.post("/api/plans", status_code=201)
def request(host: CurrentHost, caller: CurrentCaller, body: schemas.PlanRequest) -> PlanView:
    """Ask for a plan. A daemon's planner drafts it, and nothing starts until it is submitted."""
    plan = plan_requests.ask(
        host.ctx, caller, body.request, body.plan_id, body.agent, body.origin, body.by
    )
    return plan_views.plan(host.ctx, caller, plan.plan_id)


@router.get("/api/plans")
def listing(
    host: CurrentHost,
    caller: CurrentCaller,
    state: Annotated[list[PlanState] | None, Query()] = None,
) -> schemas.PlanList:
    """List the plans, newest first. Without `state`, those that are not submitted or discarded."""
    return schemas.PlanList(plans=plan_views.listing(host.ctx, caller, state or OPEN_PLANS))


@router.get("/api/plans/{id}")
def get(host: CurrentHost, caller: CurrentCaller, id: str) -> PlanView:
    """Return a plan."""
    return plan_views.plan(host.ctx, caller, id)


@router.get("/api/plans/{id}/tests")
def tests(host: CurrentHost, caller: CurrentCaller, id: str) -> schemas.PlanFiles:
    """Return the acceptance files of a plan or of one of its sprints, with the held-out ones."""
    return schemas.PlanFiles(files=plan_views.files(host.ctx, caller, id))


@router.get("/api/plans/{id}/log")
def log(host: CurrentHost, caller: CurrentCaller, id: str) -> schemas.PlanLog:
    """Return what the planner and the checks of its drafts have printed."""
    return schemas.PlanLog(log=plan_views.log(host.ctx, caller, id))


@router.post("/api/plans/{id}/revise")
def revise(host: CurrentHost, caller: CurrentCaller, id: str, body: schemas.Revision) -> PlanView:
    """Have the plan made again, with feedback or with the answer to the planner's question."""
    caller.require_person("revise a plan")
    with host.ctx.db.write() as tx:
        plans.revise(tx, id, body.feedback, caller.acting_as(body.by, caller.name))
    return plan_views.plan(host.ctx, caller, id)


@router.post("/api/plans/{id}/discard")
def discard(host: CurrentHost, caller: CurrentCaller, id: str) -> PlanView:
    """Drop a plan that has not started, and stop its planner."""
    caller.require_person("discard a plan")
    with host.ctx.db.write() as tx:
        plans.discard(tx, id)
    return plan_views.plan(host.ctx, caller, id)


@router.post("/api/plans/{id}/submit")
def submit(
    host: CurrentHost, caller: CurrentCaller, id: str, body: schemas.PlanSubmission
) -> schemas.SubmittedPlan:
    """Start every sprint of the plan."""
    warnings = plans.submit(host.ctx, caller, id, body.by, body.revision)
    return schemas.SubmittedPlan(**dict(plan_views.plan(host.ctx, caller, id)), warnings=warnings)
