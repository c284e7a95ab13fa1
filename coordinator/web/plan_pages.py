"""The pages on which a person asks for a plan, reviews it, and starts it."""

from starlette.responses import RedirectResponse, Response

from coordinator.domain.errors import BadInput, Conflict, CoordinatorError
from coordinator.domain.plan import OPEN_PLANS
from coordinator.service import plan_requests, plan_views, plans
from coordinator.service.origins import ANYWHERE
from coordinator.web import filters, typed_text
from coordinator.web.page_request import PageRequest
from coordinator.web.rendering import render


def listing(page_request: PageRequest, refusal: CoordinatorError | None = None) -> Response:
    return render(
        page_request.request,
        "plans.html",
        refusal.status if refusal else 200,
        plans=plan_views.listing(page_request.ctx, page_request.caller, OPEN_PLANS),
        pairs=page_request.ctx.settings.pairs,
        refusal=refusal,
        nothing_works=page_request.nothing_works,
    )


def ask(page_request: PageRequest) -> Response:
    form = page_request.form
    request = typed_text.plain(form.get("request", ""))
    try:
        asked = plan_requests.ask(
            page_request.ctx, page_request.caller, request, None, form.get("agent"), ANYWHERE, None
        )
    except CoordinatorError as error:
        return listing(page_request, error)
    return RedirectResponse(f"{filters.plan_url(asked.plan_id)}?decided", 303)


def plan(
    page_request: PageRequest,
    refusal: CoordinatorError | None = None,
    warnings: list[str] | None = None,
) -> Response:
    target = (page_request.ctx, page_request.caller, page_request.request.path_params["plan_id"])
    view = plan_views.plan(*target)
    return render(
        page_request.request,
        "plan.html",
        refusal.status if refusal else 200,
        plan=view,
        files=plan_views.files(*target) if view.sprints else [],
        log=plan_views.log(*target),
        refusal=refusal,
        warnings=warnings or [],
        decided="decided" in page_request.request.query_params,
        nothing_works=not view.activity and page_request.nothing_works,
    )


def decide(page_request: PageRequest) -> Response:
    plan_id = page_request.request.path_params["plan_id"]
    try:
        warnings = _apply_decision(page_request, plan_id)
    except CoordinatorError as error:
        return plan(page_request, error)
    if warnings:
        # They are not stored, so a redirect would lose them. Starting again changes nothing.
        return plan(page_request, warnings=warnings)
    return RedirectResponse(f"{filters.plan_url(plan_id)}?decided", 303)


def _apply_decision(page_request: PageRequest, plan_id: str) -> list[str]:
    """Act on the revision of the plan that was shown, and return any warnings."""
    ctx, caller, form = page_request.ctx, page_request.caller, page_request.form
    revision, text = page_request.number("revision"), typed_text.plain(form.get("feedback", ""))
    # A later plan can take the id of a discarded one, and begins at revision 1 again.
    if plan_views.plan(ctx, caller, plan_id).created_at != form.get("created_at"):
        raise Conflict(f"The id {plan_id} now belongs to another plan than the one you looked at.")
    decision = form.get("decision")
    if decision in ("start", "discard") and text.strip():
        raise BadInput(
            "You have typed text that the planner has not seen. Send it, or delete it and"
            f" {decision} again."
        )
    match decision:
        case "start":
            return plans.submit(ctx, caller, plan_id, caller.name, revision)
        case "revise":
            with ctx.db.write() as tx:
                plans.revise(tx, plan_id, text, caller.name, revision)
        case "discard":
            with ctx.db.write() as tx:
                plans.discard(tx, plan_id, revision)
        case _:
            raise BadInput("The decision must be start, revise or discard.")
    return []
