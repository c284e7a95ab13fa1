"""Takes a person's request for a plan, which is a text or names an issue."""

from coordinator.config.settings import require_planner
from coordinator.domain.access import Caller
from coordinator.domain.issue_references import names_an_issue
from coordinator.domain.plan import Plan, PlanState
from coordinator.service import plans, routing
from coordinator.service.context import Context
from coordinator.service.issue_requests import issue_request
from coordinator.service.origins import Origin
from coordinator.store import plans as stored_plans


def ask(
    ctx: Context,
    caller: Caller,
    request: str,
    plan_id: str | None,
    agent: str | None,
    origin: Origin,
    by: str | None,
) -> Plan:
    """Store a request and return its plan. The same request, while it is planned, is a repeat."""
    caller.require_person("ask for a plan")
    pair = routing.pair_for_submission(ctx, agent, origin)
    by = caller.acting_as(by, caller.name)
    require_planner(pair)
    issue = None
    if names_an_issue(request):
        request, issue = issue_request(ctx, pair, request)
    with ctx.db.write() as tx:
        for record in stored_plans.listing(tx, [PlanState.PLANNING]):
            known = record.plan
            same = (known.request, known.route.workspace) == (request.strip(), pair.workspace)
            if same and plan_id in (None, known.plan_id):
                return known
        return plans.add(ctx, tx, pair, request, by, plan_id=plan_id, issue=issue)
