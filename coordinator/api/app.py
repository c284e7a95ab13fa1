"""Builds the FastAPI application, which answers every error as `{"error": "..."}`."""

from functools import cache
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from coordinator import __version__
from coordinator.api import messages, metrics, plans, repositories, sprints, system, webhooks
from coordinator.api.host import Host
from coordinator.api.request_guard import RequestGuard, error_response
from coordinator.api.schemas import Problem
from coordinator.domain.errors import BadInput, CoordinatorError, CouldNotRun
from coordinator.domain.yaml_documents import describe_errors
from coordinator.web.app import Pages


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Add the token scheme, which FastAPI cannot see because `RequestGuard` checks it."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
        return schema


def create_app(host: Host) -> FastAPI:
    """Return the application with the API's routes, the pages and the request guard."""
    app = _App(
        title="ailang-coordinator",
        version=__version__,
        # The interactive pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        exception_handlers={
            CoordinatorError: _refused,
            RequestValidationError: _invalid,
            HTTPException: _no_route,
            OSError: _could_not_run,
            Exception: _crashed,
        },
    )
    app.state.host = host
    app.add_middleware(Pages, ctx=host.ctx, job_slots=host.daemon.workers if host.daemon else 0)
    app.add_middleware(RequestGuard, host=host, admin_token=host.ctx.state.admin_token())
    app.router.routes.extend(_router().routes)
    return app


@cache
def _router() -> APIRouter:
    """Return a router with every route. All apps share it, since it is slow to build."""
    router = APIRouter(responses={"4XX": {"model": Problem}, 503: {"model": Problem}})
    # Routes are tried in order, and the first is the send.
    for module in (messages, system, sprints, plans, repositories, webhooks, metrics):
        router.include_router(module.router)
    return router


async def _refused(_request: Request, error: CoordinatorError) -> JSONResponse:
    return error_response(error)


async def _invalid(_request: Request, error: RequestValidationError) -> JSONResponse:
    # The first part of a location only says whether it is in the body or the query.
    problems = [{**problem, "loc": problem["loc"][1:]} for problem in error.errors()]
    return error_response(BadInput(describe_errors(problems)))


async def _no_route(request: Request, error: HTTPException) -> JSONResponse:
    message = f"{error.detail}: {request.method} {request.url.path}. See /openapi.json."
    return JSONResponse({"error": message}, error.status_code, error.headers)


async def _could_not_run(_request: Request, error: OSError) -> JSONResponse:
    return error_response(CouldNotRun(f"{error.filename or 'A file'}: {error.strerror or error}."))


async def _crashed(_request: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"error": f"Internal error: {type(error).__name__}: {error}"}, 500)
