"""The state that the routes share in the process that serves them, and long polling."""

import asyncio
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Annotated, TypeVar

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from coordinator.api.batches import Batcher
from coordinator.api.limits import Busy, Limits
from coordinator.domain.access import Caller
from coordinator.domain.errors import Unauthorized
from coordinator.service import credentials, mail
from coordinator.service.context import Context
from coordinator.service.incoming_message import Sent

T = TypeVar("T")

# A change that another process made sends no signal.
_RECHECK_SECONDS = 1.0


@dataclass(frozen=True)
class DaemonInfo:
    """The facts about a running daemon, and the callbacks by which routes control it."""

    url: str
    pid: int
    workers: int
    started_at: float
    stop: Callable[[], None]
    # Starts and stops what the context's settings now ask for.
    settings_changed: Callable[[], None] = lambda: None
    # The only sprints whose jobs it takes, if it is the daemon of `sprint run`.
    only: set[str] | None = None


class Host:
    """The process that serves the API: its context, its limits and its waiting requests."""

    def __init__(
        self, ctx: Context, daemon: DaemonInfo | None = None, limits: Limits | None = None
    ) -> None:
        self.ctx = ctx
        # None when a command runs the app in its own process.
        self.daemon = daemon
        self.limits = limits or Limits()
        self.closing = threading.Event()
        self.mail: Batcher[mail.Mail, Sent] = Batcher("mail", partial(mail.store, ctx))
        self.replies: Counter[int] = Counter()
        self.waiters = 0
        # One change can wake every waiter. They queue here, and not ahead of other requests.
        self._poll_threads = ThreadPoolExecutor(2, "lookout")

    def close(self) -> None:
        """End the long polls and streams, so that the server can stop."""
        self.closing.set()
        self.ctx.db.signals.publish_all()

    def require_waiter_slot(self) -> None:
        """Raise `Busy` if the limit of waiting requests is reached."""
        if self.waiters >= self.limits.waiters:
            raise Busy(self.limits.waiters, "waiting requests")

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Count a request as waiting while the block runs."""
        self.waiters += 1
        try:
            yield
        finally:
            self.waiters -= 1

    async def wait_for(
        self, request: Request, topic: str, seconds: float, poll: Callable[[], T]
    ) -> T:
        """Return what `poll` finds now, or else wait up to `seconds` for it to find something."""
        with self._changes(topic) as changed:
            found = await run_in_threadpool(poll)
            if found or seconds <= 0:
                return found
            self.require_waiter_slot()
            with self.waiting():
                return await self._watch(request, changed, seconds, poll) or found

    async def follow(
        self, request: Request, topic: str, seconds: float, poll: Callable[[], T]
    ) -> T | None:
        """Return the next item of an event stream, or None after `seconds`.

        The stream counts itself as waiting for as long as it is open.
        """
        with self._changes(topic) as changed:
            changed.set()
            return await self._watch(request, changed, seconds, poll)

    @contextmanager
    def _changes(self, topic: str) -> Iterator[asyncio.Event]:
        loop, changed = asyncio.get_running_loop(), asyncio.Event()
        with self.ctx.db.signals.listening(topic, lambda: loop.call_soon_threadsafe(changed.set)):
            yield changed

    async def _watch(
        self, request: Request, changed: asyncio.Event, seconds: float, poll: Callable[[], T]
    ) -> T | None:
        loop, until = asyncio.get_running_loop(), time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            recheck = loop.call_later(min(left, _RECHECK_SECONDS), changed.set)
            await changed.wait()
            recheck.cancel()
            changed.clear()
            # A claim for a client that has left would hide a message for a whole lease.
            if self.closing.is_set() or await client_disconnected(request):
                break
            if found := await loop.run_in_executor(self._poll_threads, self._poll, request, poll):
                return found
        return None

    def _poll(self, request: Request, poll: Callable[[], T]) -> T:
        """Call `poll`, unless the request's token was revoked while it waited."""
        token = request.scope.get("revocable")
        if token and credentials.find_callers(self.ctx, [token]) == [None]:
            raise Unauthorized("The token was revoked while this request waited.")
        return poll()


async def client_disconnected(request: Request) -> bool:
    """Return whether the client has closed its connection."""
    # Each call takes one event, and the first may be a body that the route had no use for.
    return await request.is_disconnected() or await request.is_disconnected()


async def host_of(request: Request) -> Host:
    """Return the `Host` that serves a request."""
    host: Host = request.app.state.host
    return host


async def caller_of(request: Request) -> Caller:
    """Return the caller that `RequestGuard` authenticated."""
    caller: Caller = request.scope["caller"]
    return caller


CurrentHost = Annotated[Host, Depends(host_of)]
CurrentCaller = Annotated[Caller, Depends(caller_of)]
