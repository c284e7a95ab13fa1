"""Signing in and out."""

import re

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from coordinator.domain.errors import BadInput, CoordinatorError, Forbidden, Unauthorized
from coordinator.service import sign_in
from coordinator.service.context import Context
from coordinator.web.rendering import render
from coordinator.web.visit import Form, Visit

_SPRINT_PAGE = re.compile(r"/sprints/[\w.+-]+")


def _cookie(request: Request) -> str:
    """Two daemons on one host share a cookie jar."""
    port = re.search(r":([0-9]+)$", request.headers.get("host", ""))
    return f"ailang_session_{port[1]}" if port else "ailang_session"


def _destination(path: str) -> str:
    """Only ever a page of ours, whatever the form asks for."""
    found = _SPRINT_PAGE.match(path)
    return found[0] if found else "/"


def session_of(ctx: Context, request: Request) -> sign_in.Session:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return sign_in.of_bearer(ctx, token.strip())
    if sealed := request.cookies.get(_cookie(request)):
        return sign_in.resume(ctx, sealed)
    raise Unauthorized("")


def form(request: Request) -> Response:
    return render(request, "sign_in.html", problem="", destination="/", name="")


def turn_away(request: Request, error: CoordinatorError, typed: Form | None = None) -> Response:
    typed = typed or Form(next=request.scope["path"])
    response = render(
        request,
        "sign_in.html",
        error.status,
        problem=str(error),
        destination=_destination(typed.get("next", "")),
        name=typed.get("name", ""),
    )
    if error.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def enter(ctx: Context, request: Request, typed: Form) -> Response:
    try:
        sealed = sign_in.begin(ctx, typed.get("token", "").strip(), typed.get("name", "").strip())
    except (BadInput, Forbidden, Unauthorized) as error:
        return turn_away(request, error, typed)
    response = RedirectResponse(_destination(typed.get("next", "")), 303)
    response.set_cookie(
        _cookie(request),
        sealed,
        max_age=sign_in.LIFETIME,
        httponly=True,
        # A link in a notification must open signed in, and no GET changes anything.
        samesite="lax",
        # Behind a TLS proxy only the browser knows the scheme.
        secure=request.headers.get("origin", request.scope["scheme"]).startswith("https"),
    )
    return response


def leave(visit: Visit) -> Response:
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(_cookie(visit.request), httponly=True)
    return response
