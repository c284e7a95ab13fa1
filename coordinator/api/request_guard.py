"""Checks each request's size, then its token, then the syntax of its body."""

import secrets
from collections.abc import Awaitable
from functools import partial
from urllib.parse import unquote

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from coordinator.api import webhooks
from coordinator.api.batches import Batcher
from coordinator.api.host import Host
from coordinator.api.limits import MAX_HEADERS, MAX_URL, Busy, LargeHeaders, LongURL
from coordinator.domain.access import ADMIN, Caller
from coordinator.domain.documents import MAX_BYTES, check_size, decode, dump_json, parse_object
from coordinator.domain.errors import BadInput, CoordinatorError, Unauthorized
from coordinator.service import credentials
from coordinator.web.app import is_page

_PUBLIC_PATHS = ("/health", "/openapi.json")
_SIGNED_PATHS = tuple(webhooks.PATHS.values())
# JSON spends up to six bytes on one, so a message at its limit needs a larger request.
_MAX_SEND = 6 * MAX_BYTES + 65536


def error_response(error: CoordinatorError) -> JSONResponse:
    """Return the JSON reply for an error, with its status and details."""
    headers = {"WWW-Authenticate": "Bearer"} if error.status == 401 else {}
    if isinstance(error, Busy):
        headers["Retry-After"] = "1"
    return JSONResponse({"error": str(error), **error.details}, error.status, headers)


class RequestGuard:
    """Middleware that refuses bad requests, sets the caller, and counts the replies."""

    def __init__(self, app: ASGIApp, host: Host, admin_token: str) -> None:
        self._app = app
        self._ctx = host.ctx
        self._replies = host.replies
        self._admin_token = admin_token.encode()
        self._token_lookups: Batcher[str, Caller | None] = Batcher(
            "tokens", partial(credentials.find_callers, host.ctx)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        answered = False

        def counting(message: Message) -> Awaitable[None]:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                self._replies[message["status"]] += 1
            return send(message)

        try:
            await self._check_and_forward(scope, receive, counting)
        except Exception:
            # The reply to a crash is sent from further out.
            if not answered:
                self._replies[500] += 1
            raise

    async def _check_and_forward(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            _check_head(scope)
            if is_page(scope["path"]):
                # The pages have a sign-in and a body limit of their own.
                return await self._app(scope, receive, send)
            if scope["path"] in _PUBLIC_PATHS:
                body = b""
            elif scope["path"] in _SIGNED_PATHS:
                # A signature covers the exact bytes, so they are not rewritten.
                body = await _read_body(scope, receive)
            else:
                scope["caller"] = await self._caller(scope)
                body = _as_json(await _read_body(scope, receive))
                # Whatever the client called it, the body is now plain JSON in UTF-8.
                MutableHeaders(scope=scope)["content-type"] = "application/json"
        except ClientDisconnect:
            # Half a request must not pass for a whole one with an empty body.
            return None
        except CoordinatorError as error:
            return await error_response(error)(scope, receive, send)
        pending: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return pending.pop() if pending else await receive()

        return await self._app(scope, replay, send)

    async def _caller(self, scope: Scope) -> Caller:
        headers = Headers(scope=scope)
        caller, agent = await self._authenticate(headers), unquote(headers.get("ailang-agent", ""))
        if caller is not ADMIN:
            scope["revocable"] = headers["authorization"].partition(" ")[2].strip()
        return credentials.act_as_agent(self._ctx, caller, agent) if agent else caller

    async def _authenticate(self, headers: Headers) -> Caller:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        token = token.strip()
        if scheme.lower() != "bearer" or not token:
            raise Unauthorized("A token is needed. Send it as `Authorization: Bearer TOKEN`.")
        if secrets.compare_digest(token.encode(), self._admin_token):
            return ADMIN
        if caller := await self._token_lookups.submit(token):
            return caller
        raise Unauthorized(
            "The token is unknown or revoked. Use the daemon's COORDINATOR_API_KEY, or a token "
            "from `ailang coordinator token`."
        )


def _check_head(scope: Scope) -> None:
    if len(scope["raw_path"]) + len(scope["query_string"]) > MAX_URL:
        raise LongURL
    if (
        sum(len(name) + len(value) + len(": \r\n") for name, value in scope["headers"])
        > MAX_HEADERS
    ):
        raise LargeHeaders


async def _read_body(scope: Scope, receive: Receive) -> bytes:
    limit = _MAX_SEND if scope["path"] in ("/api/messages", *_SIGNED_PATHS) else MAX_BYTES
    declared = Headers(scope=scope).get("content-length", "")
    body, more = bytearray(), True
    while more:
        size = max(len(body), int(declared) if declared.isdigit() else 0)
        if size > limit:
            check_size(size, "The request body")
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        body += message.get("body", b"")
        more = message.get("more_body", False)
    if len(body) > limit:
        check_size(len(body), "The request body")
    return bytes(body)


def _as_json(body: bytes) -> bytes:
    try:
        return dump_json(parse_object(decode(body).strip() or "{}", "The request body")).encode()
    except BadInput:
        check_size(len(body), "The request body")
        raise
