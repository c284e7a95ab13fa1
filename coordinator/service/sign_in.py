"""A person's session in a browser.

A browser hands its cookies to every port of a host, so a session holds no token. It is a signed
reference to one, and lasts only while that token does.
"""

import base64
import hmac
import json
import secrets
from dataclasses import dataclass, replace

from coordinator.domain import names
from coordinator.domain.access import ADMIN, Caller
from coordinator.domain.errors import BadInput, Unauthorized
from coordinator.service.context import Context
from coordinator.store import tokens

LIFETIME = 14 * 86400


@dataclass(frozen=True)
class Session:
    """A signed-in person."""

    caller: Caller
    # What a form must carry to show that it came from a page of this session.
    form_token: str

    def issued(self, form_token: str) -> bool:
        """Return whether a form's token comes from this session."""
        return _equal(form_token, self.form_token)


def begin(ctx: Context, token: str, name: str) -> str:
    """Start a session, and return its signed cookie.

    The admin token belongs to no person, so whoever uses it must give a name.
    """
    fingerprint = tokens.fingerprint(token)
    caller = _person(ctx, fingerprint)
    if caller.kind == "admin" and not name:
        raise BadInput("Give your name too: the admin token has none to record decisions under.")
    name = names.mailbox(name) if caller.kind == "admin" else caller.name
    claims = [fingerprint, name, int(ctx.db.clock()) + LIFETIME, secrets.token_hex(8)]
    body = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
    return f"{body}.{_signature(ctx, 'session', body)}"


def resume(ctx: Context, cookie: str) -> Session:
    """Return the session of a cookie. Raises if it is forged or expired, or its token revoked."""
    body, _, signature = cookie.partition(".")
    if _equal(signature, _signature(ctx, "session", body)):
        fingerprint, name, expires, _ = json.loads(base64.urlsafe_b64decode(body + "=="))
        if ctx.db.clock() < expires:
            caller = replace(_person(ctx, fingerprint), name=name)
            return Session(caller, _signature(ctx, "form", body))
    raise Unauthorized("Your session has ended. Sign in again.")


def from_bearer_token(ctx: Context, token: str) -> Session:
    """Return a session for a request that sends a person's token in place of a cookie."""
    fingerprint = tokens.fingerprint(token)
    return Session(_person(ctx, fingerprint), _signature(ctx, "form", fingerprint))


def _person(ctx: Context, fingerprint: str) -> Caller:
    if _equal(fingerprint, tokens.fingerprint(ctx.state.admin_token())):
        return ADMIN
    with ctx.db.read() as tx:
        caller = tokens.caller_of_fingerprint(tx, fingerprint)
    if caller is None:
        raise Unauthorized("The token is unknown or revoked.")
    caller.require_person("open the pages")
    return caller


def _signature(ctx: Context, purpose: str, text: str) -> str:
    key = ctx.state.admin_token().encode()
    return hmac.new(key, f"{purpose} {text}".encode(), "sha256").hexdigest()


def _equal(one: str, other: str) -> bool:
    return secrets.compare_digest(one.encode(), other.encode())
