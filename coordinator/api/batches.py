"""Groups the requests that arrive while the database is busy into its next transaction."""

from asyncio import AbstractEventLoop, Future, Task, get_running_loop
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_LARGEST_BATCH = 128


class Batcher(Generic[Item, Result]):
    """Passes submitted items to `handle` in batches, on one thread.

    Nothing waits for a batch to fill, so a request that comes alone is served at once.
    """

    def __init__(
        self, name: str, handle: Callable[[Sequence[Item]], Sequence[Result | Exception]]
    ) -> None:
        self._handle = handle
        # A thread of its own, so that slow requests which fill the shared pool delay no batch.
        self._thread = ThreadPoolExecutor(1, name)
        # With no daemon, each request runs in a loop of its own.
        self._queues: dict[AbstractEventLoop, list[tuple[Item, Future[Result]]]] = {}
        # A loop holds its tasks only weakly.
        self._drains: dict[AbstractEventLoop, Task[None]] = {}

    def submit(self, item: Item) -> Future[Result]:
        """Queue an item, and return a future for its result."""
        loop = get_running_loop()
        if loop not in self._queues:
            self._queues[loop] = []
            self._drains[loop] = loop.create_task(self._drain(loop))
        future: Future[Result] = loop.create_future()
        self._queues[loop].append((item, future))
        return future

    async def _drain(self, loop: AbstractEventLoop) -> None:
        queue = self._queues[loop]
        try:
            while queue:
                items, futures = zip(*queue[:_LARGEST_BATCH], strict=True)
                del queue[:_LARGEST_BATCH]
                try:
                    outcomes = await loop.run_in_executor(self._thread, self._handle, items)
                except Exception as error:
                    outcomes = [error] * len(items)
                for future, outcome in zip(futures, outcomes, strict=True):
                    _resolve(future, outcome)
        finally:
            del self._queues[loop], self._drains[loop]


def _resolve(future: Future[Result], outcome: Result | Exception) -> None:
    if future.cancelled():
        return
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)
