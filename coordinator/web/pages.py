"""The pages that only show."""

from collections.abc import Sequence

from starlette.responses import Response

from coordinator.domain.errors import Conflict, CoordinatorError, NotFound
from coordinator.domain.report import TestChange
from coordinator.service import run_logs, views
from coordinator.service.overview import overview
from coordinator.service.sprint_detail import MESSAGES, detail
from coordinator.web import diffs
from coordinator.web.rendering import render
from coordinator.web.visit import Visit

_LOG_PAGE = 200_000


def front(visit: Visit) -> Response:
    page = visit.number("page", 0)
    found = overview(visit.ctx, visit.caller, page)
    return render(visit.request, "front.html", overview=found, page=page)


def sprint(visit: Visit, refusal: CoordinatorError | None = None) -> Response:
    found = detail(visit.ctx, visit.caller, visit.sprint_id)
    shown = found.summary.sprint
    changes, diff_problem = None, None
    # A page that shows a commit never takes another diff, so its updates leave git alone.
    if shown.managed and shown.commit and "ailang-pinned" not in visit.request.headers:
        try:
            changes = _diff(visit, shown.commit, shown.test_changes)
        except CoordinatorError as error:
            diff_problem = str(error)
    return render(
        visit.request,
        "sprint.html",
        refusal.status if refusal else 200,
        detail=found,
        diff=changes,
        diff_problem=diff_problem,
        runs=run_logs.logs(visit.ctx, visit.caller, visit.sprint_id)["runs"],
        most_messages=MESSAGES,
        refusal=refusal,
        typed=visit.form,
        decided="decided" in visit.request.query_params,
    )


def diff(visit: Visit) -> Response:
    """What a sprint's page has no room for: more files, or more of one."""
    query = visit.request.query_params
    test_changes = views.sprint(visit.ctx, visit.caller, visit.sprint_id).test_changes
    changes = _diff(visit, query.get("commit"), test_changes)
    index, one_file = visit.number("file", 0), "row" in query
    if index >= len(changes.files):
        raise NotFound("The diff has no such file.")
    portions = [changes.portion(index, visit.number("row"))] if one_file else changes.page(index)
    return render(
        visit.request, "diff.html", sprint_id=visit.sprint_id, diff=changes, portions=portions
    )


def log(visit: Visit) -> Response:
    run_id = visit.request.path_params["run_id"]
    runs = run_logs.logs(visit.ctx, visit.caller, visit.sprint_id, run_id)["runs"]
    if not runs or runs[0]["id"] != run_id:
        raise NotFound(f"Sprint {visit.sprint_id} has no such run.")
    text, page = runs[0]["log"], visit.number("page", 0)
    return render(
        visit.request,
        "log.html",
        sprint_id=visit.sprint_id,
        run=runs[0],
        text=text[page * _LOG_PAGE : (page + 1) * _LOG_PAGE],
        page=page,
        pages=max(1, -(-len(text) // _LOG_PAGE)),
    )


def _diff(visit: Visit, commit: str | None, test_changes: Sequence[TestChange]) -> diffs.Diff:
    found = views.diff(visit.ctx, visit.caller, visit.sprint_id)
    if commit and found["commit"] != commit:
        raise Conflict(
            f"The sprint has moved on from {commit[:12]} to {found['commit'][:12]}. "
            "Open its page again."
        )
    files = diffs.read_files(found["diff"], test_changes)
    return diffs.Diff(found["commit"], found["base_commit"], files)
