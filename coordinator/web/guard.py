"""Keeps other origins out. To a cookie's `SameSite`, another port is the same site."""

from starlette.requests import Request

from coordinator.domain.errors import Forbidden
from coordinator.web.visit import Visit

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
    """Another origin may link to a page, and do nothing else."""
    headers = request.headers
    if request.method != "POST" and headers.get("sec-fetch-dest", "document") == "document":
        return
    if site := headers.get("sec-fetch-site"):
        # The browser's own word still holds behind a proxy that rewrites `Host`.
        own = site in ("same-origin", "none")
    else:
        # Over plain HTTP beyond loopback, browsers send only `Origin`.
        origin = headers.get("origin")
        own = origin is None or origin.partition("://")[2] == headers.get("host")
    if not own:
        raise Forbidden("This request came from another site, so nothing was done.")


def require_form_token(visit: Visit) -> None:
    if not visit.session.issued(visit.form.get("form_token", "")):
        raise Forbidden("This form is not from your session, so nothing was done. Reload its page.")
