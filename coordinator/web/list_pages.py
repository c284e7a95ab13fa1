"""The pages that list sprints: the front page, a waiting group, the merge queue and the search."""

from datetime import UTC, date, datetime, time
from urllib.parse import urlencode

from starlette.datastructures import QueryParams
from starlette.responses import RedirectResponse, Response

from coordinator.domain.errors import BadInput, NotFound
from coordinator.domain.search_text import folded
from coordinator.domain.sprint import NEEDS_PERSON, State, WaitingGroup
from coordinator.service import overview
from coordinator.service import search as searching
from coordinator.service.merge_queues import queues_and_stacks
from coordinator.store.search_index import SprintFilter
from coordinator.store.spending import DAY
from coordinator.web.page_request import PageRequest
from coordinator.web.rendering import render

# The choices of the search's `state`, each with the states that it stands for.
_STATES: dict[str, tuple[State, ...]] = {
    "needs_you": NEEDS_PERSON,
    "running": overview.RUNNING,
    "finished": overview.FINAL,
    **{state: (state,) for state in State if state is not State.NEW},
}
_SEARCH_FIELDS = ("words", "state", "repository", "from", "to")
_MOST_WORDS = 20


def front(page_request: PageRequest) -> Response:
    if page_request.number("page", 0):
        # Earlier releases paged through the finished sprints here.
        return RedirectResponse("/search?state=finished", 303)
    return render(
        page_request.request,
        "front.html",
        overview=overview.overview(page_request.ctx, page_request.caller),
        pairs=page_request.ctx.settings.pairs,
        nothing_works=page_request.nothing_works,
    )


def waiting(page_request: PageRequest) -> Response:
    try:
        group = WaitingGroup(page_request.request.path_params["group"])
    except ValueError:
        raise NotFound("There is no such page.") from None
    page = page_request.number("page", 0)
    return render(
        page_request.request,
        "waiting.html",
        group=group,
        found=overview.waiting_page(page_request.ctx, page_request.caller, group, page),
        page=page,
        per_page=overview.WAITING_PER_PAGE,
    )


def queue(page_request: PageRequest) -> Response:
    return render(
        page_request.request,
        "queue.html",
        found=queues_and_stacks(page_request.ctx, page_request.caller),
        nothing_works=page_request.nothing_works,
    )


def search(page_request: PageRequest) -> Response:
    query, page = page_request.request.query_params, page_request.number("page", 0)
    asked = {name: query.get(name, "") for name in _SEARCH_FIELDS}
    try:
        wanted, problem = _sprint_filter(query), None
    except BadInput as error:
        wanted, problem = SprintFilter(), str(error)
    return render(
        page_request.request,
        "search.html",
        400 if problem else 200,
        found=searching.search(page_request.ctx, page_request.caller, wanted, page),
        problem=problem,
        asked=asked,
        states=_STATES,
        address=f"/search?{urlencode(asked)}&",
        page=page,
        per_page=searching.RESULTS_PER_PAGE,
    )


def _sprint_filter(query: QueryParams) -> SprintFilter:
    words, state = folded(query.get("words", "")).split(), query.get("state")
    if len(words) > _MOST_WORDS:
        raise BadInput(f"Search for at most {_MOST_WORDS} words.")
    if state and state not in _STATES:
        raise BadInput(f"`state` must be one of {', '.join(_STATES)}.")
    start, last_day = _day(query, "from"), _day(query, "to")
    if start is not None and last_day is not None and start > last_day:
        raise BadInput("The first day is after the last day.")
    end = None if last_day is None else last_day + DAY
    return SprintFilter(words, _STATES[state] if state else (), query.get("repository"), start, end)


def _day(query: QueryParams, name: str) -> float | None:
    """Return the start of the UTC day in a field, or None if the field is empty."""
    if not (text := query.get(name)):
        return None
    try:
        return datetime.combine(date.fromisoformat(text), time(), UTC).timestamp()
    except ValueError:
        raise BadInput(f"`{name}` must be a date such as 2026-03-26.") from None
