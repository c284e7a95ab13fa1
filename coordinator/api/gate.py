"""What every request passes first: its token, then the size and the syntax of its body."""

import secrets
from urllib.parse import unquote

from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from coordinator.domain.access import ADMIN, Caller
from coordinator.domain.documents import MAX_BYTES, check_size, decode, dump_json, parse_object
from coordinator.domain.errors import BadInput, CoordinatorError, Unauthorized
from coordinator.service import credentials
from coordinator.service.context import Context

PUBLIC = ("/health", "/openapi.json")
SIGNED = ("/github/webhook", "/gitea/webhook")
# JSON spends up to six bytes on one, so a message at its limit needs a larger request.
_MAX_SEND = 6 * MAX_BYTES + 65536


def error_response(error: CoordinatorError) -> JSONResponse:
    headers = {"WWW-Authenticate": "Bearer"} if error.status == 401 else None
    return JSONResponse({"error": str(error), **error.details}, error.status, headers)


class Gate:
    def __init__(self, app: ASGIApp, ctx: Context, admin_token: str) -> None:
        self._app = app
        self._ctx = ctx
        self._admin_token = admin_token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in PUBLIC:
            return await self._app(scope, receive, send)
        try:
            if scope["path"] in SIGNED:
                # A signature covers the very bytes.
                body = await _read_body(scope, receive)
            else:
                scope["caller"] = await self._caller(Headers(scope=scope))
                body = _as_json(await _read_body(scope, receive))
                # Whatever the client called it, the body is now plain JSON in UTF-8.
                MutableHeaders(scope=scope)["content-type"] = "application/json"
        except CoordinatorError as error:
            return await error_response(error)(scope, receive, send)
        pending: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return pending.pop() if pending else await receive()

        return await self._app(scope, replay, send)

    async def _caller(self, headers: Headers) -> Caller:
        caller, agent = await self._authenticate(headers), unquote(headers.get("ailang-agent", ""))
        return credentials.stand_down(self._ctx, caller, agent) if agent else caller

    async def _authenticate(self, headers: Headers) -> Caller:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        token = token.strip()
        if scheme.lower() != "bearer" or not token:
            raise Unauthorized("A token is needed. Send it as `Authorization: Bearer TOKEN`.")
        if secrets.compare_digest(token.encode(), self._admin_token):
            return ADMIN
        if caller := await run_in_threadpool(credentials.recognise, self._ctx, token):
            return caller
        raise Unauthorized(
            "The token is unknown or revoked. Use the daemon's COORDINATOR_API_KEY, or a token "
            "from `ailang coordinator token`."
        )


async def _read_body(scope: Scope, receive: Receive) -> bytes:
    limit = _MAX_SEND if scope["path"] in ("/api/messages", *SIGNED) else MAX_BYTES
    declared = Headers(scope=scope).get("content-length", "")
    body, more = bytearray(), True
    while more:
        size = max(len(body), int(declared) if declared.isdigit() else 0)
        if size > limit:
            check_size(size, "The request body")
        message = await receive()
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
