"""Requests that arrive while the database is busy share its next transaction."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_LARGEST = 128


class Batches(Generic[Item, Result]):
    """Nothing waits for a batch to fill, so a request that comes alone is served at once."""

    def __init__(
        self, name: str, handle: Callable[[Sequence[Item]], Sequence[Result | Exception]]
    ) -> None:
        self._handle = handle
        # Its own, so that slow requests which fill the shared pool hold up no batch.
        self._thread = ThreadPoolExecutor(1, name)
        # With no daemon, each request runs in a loop of its own.
        self._queues: dict[
            asyncio.AbstractEventLoop, list[tuple[Item, asyncio.Future[Result]]]
        ] = {}

    def submit(self, item: Item) -> asyncio.Future[Result]:
        loop = asyncio.get_running_loop()
        if loop not in self._queues:
            self._queues[loop] = []
            loop.call_soon(self._start, loop)
        future: asyncio.Future[Result] = loop.create_future()
        self._queues[loop].append((item, future))
        return future

    def _start(self, loop: asyncio.AbstractEventLoop) -> None:
        queue = self._queues[loop]
        if not queue:
            del self._queues[loop]
            return
        items, futures = zip(*queue[:_LARGEST], strict=True)
        del queue[:_LARGEST]
        running = loop.run_in_executor(self._thread, self._handle, items)
        running.add_done_callback(partial(self._finish, futures))

    def _finish(
        self,
        futures: Sequence[asyncio.Future[Result]],
        done: asyncio.Future[Sequence[Result | Exception]],
    ) -> None:
        try:
            outcomes = done.result()
        except Exception as error:
            outcomes = [error] * len(futures)
        for future, outcome in zip(futures, outcomes, strict=True):
            if future.cancelled():
                continue
            if isinstance(outcome, Exception):
                future.set_exception(outcome)
            else:
                future.set_result(outcome)
        self._start(done.get_loop())
