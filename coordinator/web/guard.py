"""Refuses cross-origin requests. `SameSite` is not enough, since it ignores the port."""

from starlette.requests import Request

from coordinator.domain.errors import Forbidden
from coordinator.web.page_request import PageRequest

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Under `no-referrer` a browser would send our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def require_own_origin(request: Request) -> None:
    """Raise unless the request is from our own origin, or only follows a link to a page."""
    headers = request.headers
    if request.method != "POST" and headers.get("sec-fetch-dest", "document") == "document":
        return
    if site := headers.get("sec-fetch-site"):
        # This header is still right behind a proxy that rewrites `Host`.
        own = site in ("same-origin", "none")
    else:
        # Over plain HTTP beyond loopback, browsers send only `Origin`.
        origin = headers.get("origin")
        own = origin is None or origin.partition("://")[2] == headers.get("host")
    if not own:
        raise Forbidden("This request came from another site, so nothing was done.")


def require_form_token(page_request: PageRequest) -> None:
    if not page_request.session.issued(page_request.form.get("form_token", "")):
        raise Forbidden("This form is not from your session, so nothing was done. Reload its page.")
