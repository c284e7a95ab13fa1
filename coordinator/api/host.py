"""What the routes need from the process that serves them."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, TypeVar

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from coordinator.domain.access import Caller
from coordinator.service.context import Context

T = TypeVar("T")

# A change that another process made sends no signal.
_RECHECK = 1.0


@dataclass(frozen=True)
class Daemon:
    url: str
    pid: int
    workers: int
    started_at: float
    stop: Callable[[], None]


@dataclass
class Host:
    ctx: Context
    # None when a command runs the app in its own process.
    daemon: Daemon | None = None
    closing: threading.Event = field(default_factory=threading.Event)

    def close(self) -> None:
        """End the long polls and streams, so that the server can stop."""
        self.closing.set()
        self.ctx.db.signals.publish_all()

    async def wait_for(
        self, request: Request, topic: str, seconds: float, look: Callable[[], T]
    ) -> T:
        """Call `look` until it finds something or the time is up, waking when `topic` changes."""
        loop, changed = asyncio.get_running_loop(), asyncio.Event()
        until = time.monotonic() + seconds
        with self.ctx.db.signals.listening(topic, lambda: loop.call_soon_threadsafe(changed.set)):
            while True:
                changed.clear()
                found = await run_in_threadpool(look)
                left = until - time.monotonic()
                if found or left <= 0:
                    return found
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), min(left, _RECHECK))
                # A claim for a client that has left would hide a message for a whole lease.
                if self.closing.is_set() or await request.is_disconnected():
                    return found


async def _host(request: Request) -> Host:
    host: Host = request.app.state.host
    return host


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


TheHost = Annotated[Host, Depends(_host)]
Who = Annotated[Caller, Depends(_caller)]
