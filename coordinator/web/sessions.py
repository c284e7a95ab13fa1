"""Signing in and out."""

import re

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from coordinator.domain.errors import BadInput, CoordinatorError, Forbidden, Unauthorized
from coordinator.service import sign_in
from coordinator.service.context import Context
from coordinator.web.page_request import Form, PageRequest
from coordinator.web.rendering import render

_OWN_PAGE = re.compile(r"/(?:sprints|plans|waiting)/[\w.+-]+|/(?:plans|queue|search)$")


def _cookie_name(request: Request) -> str:
    """Return the cookie's name. It has the port, since daemons on one host share their cookies."""
    port = re.search(r":([0-9]+)$", request.headers.get("host", ""))
    return f"ailang_session_{port[1]}" if port else "ailang_session"


def _destination(path: str) -> str:
    """Return the page to open after signing in. It is always one of ours."""
    found = _OWN_PAGE.match(path)
    return found[0] if found else "/"


def session_of(ctx: Context, request: Request) -> sign_in.Session:
    """Return the session of a bearer token or a cookie. Raises `Unauthorized` without one."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return sign_in.from_bearer_token(ctx, token.strip())
    if sealed := request.cookies.get(_cookie_name(request)):
        return sign_in.resume(ctx, sealed)
    raise Unauthorized("")


def sign_in_page(request: Request) -> Response:
    signed_out = "signed-out" in request.query_params
    return render(
        request, "sign_in.html", problem="", destination="/", name="", signed_out=signed_out
    )


def refusal_page(
    request: Request, error: CoordinatorError, submitted: Form | None = None
) -> Response:
    """Return the sign-in page, showing why the request was refused."""
    submitted = submitted or Form(next=request.scope["path"])
    response = render(
        request,
        "sign_in.html",
        error.status,
        problem=str(error),
        destination=_destination(submitted.get("next", "")),
        name=submitted.get("name", ""),
        # Signing out of a session that has already ended still deletes its drafts.
        signed_out=request.scope["path"] == "/sign-out",
    )
    if error.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def start_session(ctx: Context, request: Request, submitted: Form) -> Response:
    try:
        sealed = sign_in.begin(
            ctx, submitted.get("token", "").strip(), submitted.get("name", "").strip()
        )
    except (BadInput, Forbidden, Unauthorized) as error:
        return refusal_page(request, error, submitted)
    response = RedirectResponse(_destination(submitted.get("next", "")), 303)
    response.set_cookie(
        _cookie_name(request),
        sealed,
        max_age=sign_in.LIFETIME,
        httponly=True,
        # A link in a notification must open signed in. That is safe, since no GET changes anything.
        samesite="lax",
        # Behind a TLS proxy only the browser knows the scheme.
        secure=request.headers.get("origin", request.scope["scheme"]).startswith("https"),
    )
    return response


def end_session(page_request: PageRequest) -> Response:
    sign_in.end(page_request.ctx, page_request.session)
    response = RedirectResponse("/sign-in?signed-out", 303)
    response.delete_cookie(_cookie_name(page_request.request), httponly=True)
    return response
