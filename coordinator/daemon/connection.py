"""One client's connection, with the limits that apply before there is a whole request."""

import asyncio
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from coordinator.api.host import Host
from coordinator.api.limits import MAX_HEADERS, MAX_URL, Busy, LargeHeaders, LongURL, TooSlow
from coordinator.api.request_guard import error_response
from coordinator.domain.errors import BadInput, CoordinatorError

# The request guard checks a whole head against the exact limits. This stops one that never ends.
MAX_HEAD = MAX_URL + MAX_HEADERS + 1024
# Closing on a client that is still sending resets the connection, and loses it the refusal.
_LINGER = 1.0


class LimitedConnection(H11Protocol):
    """uvicorn's HTTP protocol, with deadlines and a limit on connections.

    uvicorn sets no deadline for a request, and counts connections only once they make one.
    """

    def __init__(self, host: Host, **settings: Any) -> None:
        super().__init__(**settings)
        self._host = host
        self._refused = False
        self._timer: asyncio.TimerHandle | None = None
        self._stalled: asyncio.TimerHandle | None = None
        # The part of a request that the timer runs for.
        self._awaited: object = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > (limit := self._host.limits.connections):
            self._refuse(Busy(limit, "connections"))
        else:
            self._update_deadline()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._stalled:
            self._stalled.cancel()
        self._stop_timer()
        super().connection_lost(exc)

    def pause_writing(self) -> None:
        """Start the timer that disconnects a client that has stopped reading its reply."""
        super().pause_writing()
        self._stalled = self.loop.call_later(self._host.limits.body_seconds, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._stalled:
            self._stalled.cancel()

    def data_received(self, data: bytes) -> None:
        if not self._refused:
            super().data_received(data)
            self._update_deadline()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        # A pipelined request starts here. A silent connection is the keep-alive timer's.
        if self.conn.their_state is h11.SEND_BODY:
            self._update_deadline()

    def send_400_response(self, msg: str) -> None:
        unread = self.conn.trailing_data[0]
        if len(unread) <= MAX_HEAD:
            self._refuse(BadInput("The request is not valid HTTP."))
        else:
            self._refuse(LargeHeaders() if b"\n" in unread[: MAX_URL + 32] else LongURL())

    def _update_deadline(self) -> None:
        """Start the deadline for a whole head or body. A trickle of bytes does not extend it."""
        state, limits = self.conn.their_state, self._host.limits
        if self._refused or self._awaited == (state, self.cycle):
            return
        self._stop_timer()
        self._awaited = (state, self.cycle)
        if state is h11.IDLE:
            self._start_timer(limits.head_seconds, "headers")
        elif state is h11.SEND_BODY:
            self._start_timer(limits.body_seconds, "body")

    def _start_timer(self, seconds: float, part: str) -> None:
        self._timer = self.loop.call_later(seconds, self._refuse, TooSlow(part, seconds))

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _refuse(self, error: CoordinatorError) -> None:
        self._refused = True
        self.connections.discard(self)
        self._stop_timer()
        self._timer = self.loop.call_later(_LINGER, self.transport.abort)
        if self.cycle and not self.cycle.response_complete:
            self.cycle.disconnected = True
            self.cycle.message_event.set()
        if self.conn.our_state in (h11.IDLE, h11.SEND_RESPONSE):
            self._host.replies[error.status] += 1
            self.transport.write(self._reply(error))
        self.flow.resume_reading()
        # The client may have gone already.
        with suppress(OSError):
            self.transport.write_eof()

    def _reply(self, error: CoordinatorError) -> bytes:
        response = error_response(error)
        lines = [
            f"HTTP/1.1 {error.status} {HTTPStatus(error.status).phrase}".encode(),
            *(b": ".join(header) for header in response.raw_headers),
            b"connection: close",
        ]
        return b"\r\n".join([*lines, b"", response.body])
