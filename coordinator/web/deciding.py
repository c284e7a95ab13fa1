"""The forms that approve, reject and retry. Each names the step and commit that its page showed."""

from starlette.responses import RedirectResponse, Response

from coordinator.domain.errors import BadInput, CoordinatorError
from coordinator.service import decisions
from coordinator.web import pages, phrases
from coordinator.web.visit import Visit

_LONGEST_FEEDBACK = 100_000
_MOST_ROUNDS = 100


def decide(visit: Visit) -> Response:
    try:
        _act(visit)
    except CoordinatorError as error:
        return pages.sprint(visit, error)
    return RedirectResponse(f"{phrases.sprint_url(visit.sprint_id)}?decided", 303)


def _act(visit: Visit) -> None:
    form, whom = visit.form, (visit.ctx, visit.caller, visit.sprint_id)
    seen = decisions.Seen(visit.number("step"), form.get("commit"))
    match form.get("decision"):
        case "approve":
            decisions.approve(*whom, seen.commit, by=None, seen=seen)
        case "reject":
            decisions.reject(*whom, _feedback(visit), _rounds(visit), by=None, seen=seen)
        case "retry":
            terms = decisions.NewTerms("reload" in form, tuple(form.getlist("allow")))
            decisions.retry(*whom, _rounds(visit), by=None, new=terms, seen=seen)
        case _:
            raise BadInput("The decision must be approve, reject or retry.")


def _feedback(visit: Visit) -> str:
    text = visit.form.get("feedback", "").replace("\r\n", "\n").strip()
    if not 0 < len(text) <= _LONGEST_FEEDBACK:
        raise BadInput(f"Say what should change, in at most {_LONGEST_FEEDBACK:,} characters.")
    return text


def _rounds(visit: Visit) -> int:
    rounds = visit.number("rounds", 1)
    if not 1 <= rounds <= _MOST_ROUNDS:
        raise BadInput(f"Give between 1 and {_MOST_ROUNDS} more rounds.")
    return rounds
