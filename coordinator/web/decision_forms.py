"""Handles the approve, reject and retry forms. Each names the step and commit that was shown."""

from starlette.responses import RedirectResponse, Response

from coordinator.domain.errors import BadInput, CoordinatorError
from coordinator.domain.names import literal_glob
from coordinator.service import decisions
from coordinator.web import filters, pages
from coordinator.web.page_request import PageRequest

_LONGEST_FEEDBACK = 100_000
_MAX_ROUNDS = 100


def decide(page_request: PageRequest) -> Response:
    try:
        _apply_decision(page_request)
    except CoordinatorError as error:
        return pages.sprint(page_request, error)
    return RedirectResponse(f"{filters.sprint_url(page_request.sprint_id)}?decided", 303)


def _apply_decision(page_request: PageRequest) -> None:
    form, context = (
        page_request.form,
        (page_request.ctx, page_request.caller, page_request.sprint_id),
    )
    seen = decisions.SprintAsSeen(page_request.number("step"), form.get("commit"))
    match form.get("decision"):
        case "approve":
            decisions.approve(*context, seen.commit, by=None, seen=seen)
        case "reject":
            decisions.reject(
                *context, _feedback(page_request), _rounds(page_request), by=None, seen=seen
            )
        case "retry":
            allowed = tuple(literal_glob(f"/{path}") for path in form.getlist("allow"))
            changes = decisions.ContractChanges("reload" in form, allowed, "overrule" in form)
            decisions.retry(*context, _rounds(page_request), by=None, changes=changes, seen=seen)
        case _:
            raise BadInput("The decision must be approve, reject or retry.")


def _feedback(page_request: PageRequest) -> str:
    text = page_request.form.get("feedback", "").replace("\r\n", "\n").strip()
    if not 0 < len(text) <= _LONGEST_FEEDBACK:
        raise BadInput(f"Say what should change, in at most {_LONGEST_FEEDBACK:,} characters.")
    return text


def _rounds(page_request: PageRequest) -> int:
    rounds = page_request.number("rounds", 1)
    if not 1 <= rounds <= _MAX_ROUNDS:
        raise BadInput(f"Give between 1 and {_MAX_ROUNDS} more rounds.")
    return rounds
