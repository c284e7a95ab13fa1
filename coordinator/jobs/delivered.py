"""Slots that Procrastinate feeds, on PostgreSQL."""

import asyncio
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from procrastinate import App, PsycopgConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Status

from coordinator.domain.errors import CouldNotRun
from coordinator.jobs.worker import Worker
from coordinator.queue import deliveries, leased
from coordinator.service.context import Context
from coordinator.store.postgres import Postgres

logger = logging.getLogger(__name__)

# Procrastinate is told of a new job at once, but finds one that has become due by looking.
_LOOK = 1.0
_SWEEP = 5.0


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
        connector = PsycopgConnector(conninfo=self._conninfo, min_size=1, max_size=3, timeout=5)
        app = App(connector=connector)

        @app.task(name=deliveries.TASK)
        async def start(workspace: str, prompt: bool) -> None:
            await asyncio.get_running_loop().run_in_executor(
                self._threads, self._run, workspace, prompt
            )

        async with app.open_async():
            loops = [
                asyncio.create_task(self._take(app, self._slots, (False, True))),
                asyncio.create_task(self._take(app, 1, (True,))),
                asyncio.create_task(self._sweep(app)),
            ]
            await asyncio.to_thread(self._closing.wait)
            for loop in loops:
                loop.cancel()
            await asyncio.wait(loops)

    def _run(self, workspace: str, prompt: bool) -> None:
        reach = leased.Reach([workspace], leased.PROMPT_JOBS if prompt else None)
        try:
            if not self._closing.is_set():
                Worker(self._ctx, reach, self._url, self._closing).run_one()
        except CouldNotRun as error:
            logger.warning("A worker failed, and goes on: %s", error)
        except Exception:
            logger.exception("A worker failed, and goes on")

    async def _take(self, app: App, slots: int, kinds: tuple[bool, ...]) -> None:
        workspaces = self._ctx.settings.workspaces
        lease = self._ctx.settings.options.lease
        # Its worker ends when the server goes away, and is started again until that is back.
        while not self._closing.is_set():
            with suppress(ConnectorException):
                await app.run_worker_async(
                    queues=[deliveries.queue_of(w, prompt=p) for w in workspaces for p in kinds],
                    concurrency=slots,
                    fetch_job_polling_interval=_LOOK,
                    delete_jobs="always",
                    install_signal_handlers=False,
                    update_heartbeat_interval=lease / 4,
                    stalled_worker_timeout=lease,
                )
            await asyncio.sleep(0.5)

    async def _sweep(self, app: App) -> None:
        """Clear away the deliveries of dead workers, and replace any that were lost with them."""
        manager, lease = app.job_manager, self._ctx.settings.options.lease
        while True:
            with suppress(ConnectorException, CouldNotRun):
                for stalled in await manager.get_stalled_jobs(seconds_since_heartbeat=lease):
                    await manager.finish_job(stalled, Status.FAILED, delete_job=True)
                if due := await asyncio.to_thread(self._due):
                    under_way = {
                        job.queue
                        for job in await manager.list_jobs_async(status="todo")
                        if job.scheduled_at is None
                    }
                    await asyncio.to_thread(self._redeliver, due, under_way)
            await asyncio.sleep(min(_SWEEP, lease))

    def _due(self) -> list[leased.Job]:
        with self._ctx.db.read() as tx:
            found = leased.startable(tx, leased.Reach(self._ctx.settings.workspaces))
        return [job for job in found if job.run_at <= tx.now]

    def _redeliver(self, due: list[leased.Job], under_way: set[str]) -> None:
        lost = [
            j for j in due if deliveries.queue_of(j.workspace, prompt=j.prompt) not in under_way
        ]
        if lost:
            with self._ctx.db.write() as tx:
                for job in lost:
                    deliveries.send(tx, job.workspace, job.run_at, prompt=job.prompt)
