"""The web pages' application, which is mounted in front of the REST API."""

from collections.abc import Awaitable, Callable
from functools import partial

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from coordinator.domain.errors import CoordinatorError, Forbidden, Unauthorized
from coordinator.service.context import Context
from coordinator.web import (
    assets,
    decision_forms,
    diff_pages,
    guard,
    list_pages,
    pages,
    plan_pages,
    sessions,
)
from coordinator.web.page_request import PageRequest, read_form
from coordinator.web.rendering import render

_PATHS = ("/", "/sign-in", "/sign-out", "/approve", "/plans", "/queue", "/search")
_FOLDERS = ("/sprints/", "/plans/", "/waiting/", "/static/")

Handler = Callable[[PageRequest], Response]


def is_page(path: str) -> bool:
    return path in _PATHS or path.startswith(_FOLDERS)


class Pages:
    """Middleware that serves the pages' paths, and passes every other request on."""

    def __init__(self, app: ASGIApp, ctx: Context, job_slots: int = 0) -> None:
        self._rest = app
        self._pages = _application(ctx, job_slots)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for_pages = scope["type"] == "http" and is_page(scope["path"])
        await (self._pages if for_pages else self._rest)(scope, receive, send)


def _application(ctx: Context, job_slots: int) -> Starlette:
    private = partial(_signed_in, ctx, job_slots)

    async def sign_in(request: Request) -> Response:
        guard.require_own_origin(request)
        return await run_in_threadpool(
            sessions.start_session, ctx, request, await read_form(request)
        )

    return Starlette(
        routes=[
            Route("/", private(list_pages.front)),
            Route("/waiting/{group}", private(list_pages.waiting)),
            Route("/queue", private(list_pages.queue)),
            Route("/search", private(list_pages.search)),
            Route("/approve", private(decision_forms.approve_several), methods=["POST"]),
            Route("/plans", private(plan_pages.listing)),
            Route("/plans", private(plan_pages.ask), methods=["POST"]),
            Route("/plans/{plan_id}", private(plan_pages.plan)),
            Route("/plans/{plan_id}", private(plan_pages.decide), methods=["POST"]),
            Route("/sprints/{sprint_id}", private(pages.sprint)),
            Route("/sprints/{sprint_id}", private(decision_forms.decide), methods=["POST"]),
            Route("/sprints/{sprint_id}/diff", private(diff_pages.diff)),
            Route("/sprints/{sprint_id}/rounds/{number}", private(diff_pages.round_report)),
            Route("/sprints/{sprint_id}/logs/{run_id}", private(pages.log)),
            Route("/sign-in", sessions.sign_in_page),
            Route("/sign-in", sign_in, methods=["POST"]),
            Route("/sign-out", private(sessions.end_session), methods=["POST"]),
            Route("/static/{name}", assets.serve),
        ],
        exception_handlers={
            CoordinatorError: _problem,
            HTTPException: _problem,
            Exception: _problem,
        },
    )


def _signed_in(
    ctx: Context, job_slots: int, handler: Handler
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        guard.require_own_origin(request)
        # Whatever page answers this form can then give its text back.
        form = request.state.form = await read_form(request)
        try:
            session = await run_in_threadpool(sessions.session_of, ctx, request)
        except (Unauthorized, Forbidden) as error:
            return sessions.refusal_page(request, error)
        request.state.session = session
        page_request = PageRequest(ctx, request, session, form, job_slots)
        if request.method == "POST":
            guard.require_form_token(page_request)
        return await run_in_threadpool(handler, page_request)

    return endpoint


def _problem(request: Request, error: Exception) -> Response:
    status, text = 500, "Something went wrong. The daemon's log has the details."
    if isinstance(error, CoordinatorError):
        status, text = error.status, str(error)
    elif isinstance(error, HTTPException):
        status, text = error.status_code, "There is no such page."
    return render(request, "problem.html", status, problem=text, status_code=status)
