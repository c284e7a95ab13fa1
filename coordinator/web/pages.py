"""The read-only pages: a sprint and its logs."""

from starlette.responses import Response

from coordinator.domain.acceptance import AcceptanceFile
from coordinator.domain.errors import CoordinatorError, NotFound
from coordinator.domain.sprint import State
from coordinator.service import run_logs
from coordinator.service.sprint_detail import MESSAGES, SprintDetail, detail
from coordinator.web import diff_pages, typed_text
from coordinator.web.page_request import PageRequest
from coordinator.web.rendering import render

_LOG_PAGE = 200_000
# A form holds a megabyte, and its encoding can triple a text.
_CORRECTABLE_BYTES = 150_000


def sprint(page_request: PageRequest, refusal: CoordinatorError | None = None) -> Response:
    query = page_request.request.query_params
    sprint_detail = detail(
        page_request.ctx, page_request.caller, page_request.sprint_id, query.get("next")
    )
    correctable = _correctable(sprint_detail)
    return render(
        page_request.request,
        "sprint.html",
        refusal.status if refusal else 200,
        detail=sprint_detail,
        changes=diff_pages.current_changes(page_request, sprint_detail.summary.sprint),
        runs=run_logs.logs(page_request.ctx, page_request.caller, page_request.sprint_id)["runs"],
        max_messages=MESSAGES,
        refusal=refusal,
        correctable=correctable,
        refilled=_refilled(page_request, sprint_detail, correctable),
        decided="decided" in query,
        followed_by=query.get("next", ""),
        nothing_works=sprint_detail.summary.view.waiting_on == "worker"
        and page_request.nothing_works,
    )


def _correctable(sprint_detail: SprintDetail) -> list[AcceptanceFile]:
    """Return the acceptance files that a person can correct now, and that fit into the form."""
    stands = sprint_detail.summary.sprint
    if stands.state is not State.NEEDS_HUMAN_REVIEW or stands.resume is not State.IMPLEMENTING:
        return []
    room, fitting = _CORRECTABLE_BYTES, []
    for file in sprint_detail.acceptance:
        text = file.text + (file.held_out or "")
        # A text area cannot hold a NUL.
        if (size := len(text.encode(errors="replace"))) <= room and "\0" not in text:
            room -= size
            fitting.append(file)
    return fitting


def _refilled(
    page_request: PageRequest, sprint_detail: SprintDetail, correctable: list[AcceptanceFile]
) -> list[str]:
    """Return the names of the page's text areas, which get a refused form's text back."""
    names = ["feedback"] if sprint_detail.approving else []
    names += [name for name in typed_text.unsent(page_request.form) if name.startswith("comment-")]
    names += [f"test:{file.path}" for file in correctable]
    return names + [f"variant:{file.path}" for file in correctable if file.held_out]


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
