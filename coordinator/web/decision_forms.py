"""Handles a person's decisions on sprints. Each names the step and the commit that was shown."""

import re
from functools import partial
from urllib.parse import urlencode

from starlette.responses import RedirectResponse, Response

from coordinator.domain.errors import BadInput, CoordinatorError
from coordinator.domain.instructions import Instructions
from coordinator.domain.names import literal_glob
from coordinator.planning.corrections import corrected
from coordinator.service import decisions
from coordinator.service.origins import ANYWHERE
from coordinator.web import filters, pages, typed_text
from coordinator.web.line_comments import read_comments
from coordinator.web.page_request import Form, PageRequest
from coordinator.web.rendering import render

_LONGEST_FEEDBACK = 100_000
_MAX_ROUNDS = 100
_CHOSEN = re.compile(r"(?P<id>\S+) (?P<step>[0-9]{1,8}) ?(?P<commit>\S+)?")


def decide(page_request: PageRequest) -> Response:
    try:
        _apply_decision(page_request)
    except CoordinatorError as error:
        return pages.sprint(page_request, error)
    following = page_request.form.get("next")
    query = "decided" + (f"&{urlencode({'next': following})}" if following else "")
    return RedirectResponse(f"{filters.sprint_url(page_request.sprint_id)}?{query}", 303)


def _apply_decision(page_request: PageRequest) -> None:
    form = page_request.form
    target = (page_request.ctx, page_request.caller, page_request.sprint_id)
    said, changes = _instructions(form), _contract_changes(form)
    if form.get("decision") == "stop":
        # A running sprint moves on by itself, and is meant at whichever step it has reached.
        return decisions.cancel(*target, by=None)
    seen = decisions.SprintAsSeen(page_request.number("step"), form.get("commit"))
    match form.get("decision"):
        case "approve" | "override" as decision:
            if str(said) or changes.correct or form.get("allow_typed", "").strip():
                raise BadInput(
                    "You have typed text, or a comment on a line, that an approval would not send."
                    " Send it back, or delete it and approve again."
                )
            if decision == "override" and "confirmed" not in form:
                raise BadInput("Tick the box to confirm that you approve work that has not passed.")
            decisions.approve(*target, seen.commit, by=None, seen=seen)
        case "reject" if changes == decisions.ContractChanges():
            rounds = _rounds(page_request)
            decisions.reject(*target, said.text, rounds, None, seen, comments=said.comments)
        case "reject" | "retry":
            decisions.retry(*target, _rounds(page_request), None, changes, seen, instructions=said)
        case "cancel":
            if changes.correct:
                raise BadInput("You have edited a test. Send it, or undo that and cancel again.")
            decisions.cancel(*target, by=None, seen=seen, reason=str(said) or None)
        case _:
            raise BadInput("The decision must be approve, reject, retry or cancel.")
    return None


def _instructions(form: Form) -> Instructions:
    text = typed_text.plain(form.get("feedback", "")).strip()
    if len(text) > _LONGEST_FEEDBACK:
        raise BadInput(f"Say what should change in at most {_LONGEST_FEEDBACK:,} characters.")
    return Instructions(text, read_comments(form))


def _contract_changes(form: Form) -> decisions.ContractChanges:
    tests = typed_text.edited(form, "test")
    if empty := [path for path, text in tests.items() if not text.strip()]:
        raise BadInput(f"The corrected {empty[0]} is empty. Only a variant can be dropped.")
    variants = {
        path: text if text.strip() else None
        for path, text in typed_text.edited(form, "variant").items()
    }
    ticked = [literal_glob(f"/{path}") for path in form.getlist("allow")]
    typed = [line.strip() for line in form.get("allow_typed", "").splitlines() if line.strip()]
    return decisions.ContractChanges(
        "reload" in form,
        (*ticked, *typed),
        "overrule" in form,
        partial(corrected, tests, variants) if tests or variants else None,
    )


def _rounds(page_request: PageRequest) -> int:
    rounds = page_request.number("rounds", 1)
    if not 1 <= rounds <= _MAX_ROUNDS:
        raise BadInput(f"Give between 1 and {_MAX_ROUNDS} more rounds.")
    return rounds


def approve_several(page_request: PageRequest) -> Response:
    """Approve each ticked sprint as it was shown, and say what became of each."""
    seen = {}
    for value in page_request.form.getlist("sprint"):
        if not (chosen := _CHOSEN.fullmatch(value)):
            raise BadInput("The form cannot be read. Open the list again.")
        seen[chosen["id"]] = decisions.SprintAsSeen(int(chosen["step"]), chosen["commit"])
    if not seen:
        raise BadInput("No sprint was ticked, so nothing was approved.")
    refusals = decisions.approve_several(
        page_request.ctx, page_request.caller, seen, None, ANYWHERE, seen
    )
    status = 409 if any(refusals.values()) else 200
    return render(page_request.request, "approved.html", status, refusals=refusals, seen=seen)
