"""A person's session in a browser.

A browser hands its cookies to every port of a host, so a session holds no token. It is a signed
reference to one, and lasts only while that token does and until its person signs out.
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
from coordinator.store import ended_sessions, tokens

LIFETIME = 14 * 86400


@dataclass(frozen=True)
class Session:
    """A signed-in person."""

    caller: Caller
    # What a form must carry to show that it came from a page of this session.
    form_token: str
    # The same in each session of one person. Their browser keeps unsent text under it.
    draft_key: str
    # The id and the expiry of its cookie. None if it came with a bearer token.
    cookie: tuple[str, float] | None = None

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
    """Return the session of a cookie. Raises if it is forged or ended, or its token revoked."""
    body, _, signature = cookie.partition(".")
    if _equal(signature, _signature(ctx, "session", body)):
        fingerprint, name, expires, session_id = json.loads(base64.urlsafe_b64decode(body + "=="))
        with ctx.db.read() as tx:
            lasts = tx.now < expires and not ended_sessions.has(tx, session_id)
        if lasts:
            caller = replace(_person(ctx, fingerprint), name=name)
            form_token = _signature(ctx, "form", body)
            return Session(caller, form_token, _draft_key(caller), (session_id, expires))
    raise Unauthorized("Your session has ended. Sign in again.")


def end(ctx: Context, session: Session) -> None:
    """End a session, for every copy of its cookie."""
    if session.cookie:
        with ctx.db.write() as tx:
            ended_sessions.add(tx, *session.cookie)


def from_bearer_token(ctx: Context, token: str) -> Session:
    """Return a session for a request that sends a person's token in place of a cookie."""
    fingerprint = tokens.fingerprint(token)
    caller = _person(ctx, fingerprint)
    return Session(caller, _signature(ctx, "form", fingerprint), _draft_key(caller))


def _draft_key(caller: Caller) -> str:
    # It names no token, so that a draft outlasts one that is revoked and issued again.
    return f"{caller.kind} {caller.name}"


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
