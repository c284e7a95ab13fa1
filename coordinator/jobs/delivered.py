"""Slots that Procrastinate feeds, on PostgreSQL."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from procrastinate import App, PsycopgConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Status
from psycopg_pool import AsyncConnectionPool

from coordinator.domain.errors import CouldNotRun
from coordinator.jobs.worker import HANDLERS, Worker
from coordinator.queue import deliveries, leased
from coordinator.service.context import Context
from coordinator.store.postgres import Postgres

logger = logging.getLogger(__name__)

# Procrastinate is told of a new job at once, but finds one that has become due by looking.
_LOOK = 1.0
_SWEEP = 5.0
_RESTART = 0.5


class DeliveredSlots:
    def __init__(self, ctx: Context, slots: int, url: str) -> None:
        assert isinstance(ctx.db.backend, Postgres)
        self._ctx = ctx
        self._conninfo = ctx.db.backend.conninfo
        self._slots = slots
        self._url = url
        self._closing = threading.Event()
        self._threads = ThreadPoolExecutor(slots + 1, "worker")

    def close(self) -> None:
        """Interrupt the jobs in hand. They run again later, with no attempt spent."""
        self._closing.set()

    def serve(self) -> None:
        with self._threads:
            asyncio.run(self._serve())

    async def _serve(self) -> None:
        asyncio.get_running_loop().set_exception_handler(_unless_about_a_delivery)
        # It connects when it is used, so a server that is away just now is only waited for.
        pool: AsyncConnectionPool = AsyncConnectionPool(
            self._conninfo,
            # A process that froze in a transaction would keep its delivery from all the others.
            configure=lambda connection: connection.set_autocommit(True),
            min_size=1,
            max_size=3,
            timeout=5,
            reconnect_timeout=5,
            check=AsyncConnectionPool.check_connection,
            open=False,
        )
        app = App(connector=PsycopgConnector(conninfo=self._conninfo))

        @app.task(name=deliveries.TASK)
        async def start(workspace: str, prompt: bool) -> None:
            await asyncio.get_running_loop().run_in_executor(
                self._threads, self._run, workspace, prompt
            )

        async with pool, app.open_async(pool):
            # A Procrastinate worker that loses the server takes nothing more until all its jobs
            # have ended, so each slot has its own.
            slots = [*[(False, True)] * self._slots, (True,)]
            steps = [(partial(self._take, app, kinds), _RESTART) for kinds in slots]
            steps.append((partial(self._sweep, app), min(_SWEEP, self._ctx.settings.options.lease)))
            loops = [asyncio.create_task(self._repeat(*step)) for step in steps]
            await asyncio.to_thread(self._closing.wait)
            for loop in loops:
                loop.cancel()
            await asyncio.wait(loops)

    async def _repeat(self, step: Callable[[], Awaitable[None]], pause: float) -> None:
        while not self._closing.is_set():
            try:
                # Upkeep says that the server is away.
                with suppress(ConnectorException, CouldNotRun):
                    await step()
            except Exception:
                logger.exception("Taking deliveries failed, and goes on in a moment")
            if not self._closing.is_set():
                await asyncio.sleep(pause)

    def _run(self, workspace: str, prompt: bool) -> None:
        # Were it to start a job of the other queue, its own would be left with no delivery.
        kinds = [kind for kind in HANDLERS if (kind in leased.PRIORITY_JOBS) == prompt]
        reach = leased.JobFilter([workspace], kinds)
        try:
            if not self._closing.is_set():
                Worker(self._ctx, reach, self._url, self._closing).run_one()
        except CouldNotRun as error:
            logger.warning("A worker failed, and goes on: %s", error)
        except Exception:
            logger.exception("A worker failed, and goes on")

    async def _take(self, app: App, kinds: tuple[bool, ...]) -> None:
        """Ends when the server goes away, or after the job in hand once workspaces change."""
        workspaces = self._ctx.settings.workspaces
        if not workspaces:
            # With no queue named, Procrastinate would take from all of them.
            return
        lease = self._ctx.settings.options.lease
        taking = app.run_worker_async(
            queues=[deliveries.queue_of(w, prompt=p) for w in workspaces for p in kinds],
            fetch_job_polling_interval=_LOOK,
            delete_jobs="always",
            install_signal_handlers=False,
            update_heartbeat_interval=lease / 4,
            stalled_worker_timeout=lease,
        )
        worker = asyncio.create_task(taking)
        try:
            while not worker.done() and workspaces == self._ctx.settings.workspaces:
                await asyncio.wait([worker], timeout=_LOOK)
        finally:
            worker.cancel()
            await asyncio.wait([worker])
        if not worker.cancelled():
            worker.result()

    async def _sweep(self, app: App) -> None:
        """Clear away the deliveries of dead workers, and replace any that were lost with them."""
        manager, lease = app.job_manager, self._ctx.settings.options.lease
        for stalled in await manager.get_stalled_jobs(seconds_since_heartbeat=lease):
            # Another machine may have been quicker.
            with suppress(ConnectorException):
                await manager.finish_job(stalled, Status.FAILED, delete_job=True)
        if due := await asyncio.to_thread(self._due):
            waiting = await manager.list_jobs_async(status="todo")
            under_way = {job.queue for job in waiting if job.scheduled_at is None}
            await asyncio.to_thread(self._redeliver, due, under_way)

    def _due(self) -> list[leased.Job]:
        with self._ctx.db.read() as tx:
            found = leased.startable(tx, leased.JobFilter(self._ctx.settings.workspaces))
        return [job for job in found if job.run_at <= tx.now]

    def _redeliver(self, due: list[leased.Job], under_way: set[str]) -> None:
        lost = [
            j for j in due if deliveries.queue_of(j.workspace, prompt=j.prompt) not in under_way
        ]
        if lost:
            with self._ctx.db.write() as tx:
                for job in lost:
                    deliveries.send(tx, job.workspace, job.run_at, prompt=job.prompt)


def _unless_about_a_delivery(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """One that cannot be ticked off has been swept away already, or will be."""
    if not isinstance(context.get("exception"), ConnectorException):
        loop.default_exception_handler(context)
