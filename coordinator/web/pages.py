"""The read-only pages: the list of sprints, a sprint, its diff and its logs."""

from collections.abc import Sequence

from starlette.responses import Response

from coordinator.domain.errors import Conflict, CoordinatorError, NotFound
from coordinator.domain.report import TestChange
from coordinator.service import run_logs, views
from coordinator.service.overview import overview
from coordinator.service.sprint_detail import MESSAGES, detail
from coordinator.web import diffs
from coordinator.web.page_request import PageRequest
from coordinator.web.rendering import render

_LOG_PAGE = 200_000


def front(page_request: PageRequest) -> Response:
    page = page_request.number("page", 0)
    found = overview(page_request.ctx, page_request.caller, page)
    return render(page_request.request, "front.html", overview=found, page=page)


def sprint(page_request: PageRequest, refusal: CoordinatorError | None = None) -> Response:
    sprint_detail = detail(page_request.ctx, page_request.caller, page_request.sprint_id)
    sprint_state = sprint_detail.summary.sprint
    changes, diff_problem = None, None
    # A page that is pinned to a commit keeps its diff, so its live updates do not run git.
    if (
        sprint_state.managed
        and sprint_state.commit
        and "ailang-pinned" not in page_request.request.headers
    ):
        try:
            changes = _diff(page_request, sprint_state.commit, sprint_state.test_changes)
        except CoordinatorError as error:
            diff_problem = str(error)
    return render(
        page_request.request,
        "sprint.html",
        refusal.status if refusal else 200,
        detail=sprint_detail,
        diff=changes,
        diff_problem=diff_problem,
        runs=run_logs.logs(page_request.ctx, page_request.caller, page_request.sprint_id)["runs"],
        max_messages=MESSAGES,
        refusal=refusal,
        submitted=page_request.form,
        decided="decided" in page_request.request.query_params,
    )


def diff(page_request: PageRequest) -> Response:
    """Show the part of a diff that the sprint's page has no room for: more files or more rows."""
    query = page_request.request.query_params
    test_changes = views.sprint(
        page_request.ctx, page_request.caller, page_request.sprint_id
    ).test_changes
    changes = _diff(page_request, query.get("commit"), test_changes)
    index, one_file = page_request.number("file", 0), "row" in query
    if index >= len(changes.files):
        raise NotFound("The diff has no such file.")
    portions = (
        [changes.portion(index, page_request.number("row"))] if one_file else changes.page(index)
    )
    return render(
        page_request.request,
        "diff.html",
        sprint_id=page_request.sprint_id,
        diff=changes,
        portions=portions,
    )


def log(page_request: PageRequest) -> Response:
    run_id = page_request.request.path_params["run_id"]
    runs = run_logs.logs(page_request.ctx, page_request.caller, page_request.sprint_id, run_id)[
        "runs"
    ]
    if not runs or runs[0]["id"] != run_id:
        raise NotFound(f"Sprint {page_request.sprint_id} has no such run.")
    text, page = runs[0]["log"], page_request.number("page", 0)
    return render(
        page_request.request,
        "log.html",
        sprint_id=page_request.sprint_id,
        run=runs[0],
        text=text[page * _LOG_PAGE : (page + 1) * _LOG_PAGE],
        page=page,
        pages=max(1, -(-len(text) // _LOG_PAGE)),
    )


def _diff(
    page_request: PageRequest, commit: str | None, test_changes: Sequence[TestChange]
) -> diffs.Diff:
    found = views.diff(page_request.ctx, page_request.caller, page_request.sprint_id)
    if commit and found["commit"] != commit:
        raise Conflict(
            f"The sprint has moved on from {commit[:12]} to {found['commit'][:12]}. "
            "Open its page again."
        )
    files = diffs.read_files(found["diff"], test_changes)
    return diffs.Diff(found["commit"], found["base_commit"], files)
