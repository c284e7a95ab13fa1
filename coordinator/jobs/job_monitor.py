"""The thread beside each running job."""

import threading
from contextlib import suppress
from typing import Self

from coordinator.domain.errors import CouldNotRun
from coordinator.jobs.run import Run, sprint_waiting_for
from coordinator.queue import job_queue
from coordinator.queue.job_table import Job
from coordinator.service.context import Context
from coordinator.store import runs

# How often a log is copied to a database through which other machines follow it.
_LOG_COPY_INTERVAL = 2.0


class JobMonitor:
    """Sends a running job's heartbeats, and on PostgreSQL copies its log to the database.

    It sets `stop` when the sprint has moved on, the job was taken over, or the worker is closing.
    """

    def __init__(self, ctx: Context, job: Job, closing: threading.Event) -> None:
        self.stop = threading.Event()
        self.run: Run | None = None
        self._ctx = ctx
        self._job = job
        self._closing = closing
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._loop, name="job-monitor", daemon=True)
        self._last_heartbeat = self._log_copied_at = 0.0
        self._copied_log_size = 0

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _loop(self) -> None:
        while not self._done.wait(min(0.25, self._ctx.settings.options.lease / 4)):
            if self._closing.is_set():
                self.stop.set()
            with suppress(CouldNotRun):
                self._check()

    def _check(self) -> None:
        db, job, lease = self._ctx.db, self._job, self._ctx.settings.options.lease
        with db.read() as tx:
            if sprint_waiting_for(tx, job) is None:
                self.stop.set()
        if abs(tx.now - (self._last_heartbeat or (job.leased_until or 0) - lease)) > lease / 4:
            job_queue.heartbeat(db, job, lease)
            self._last_heartbeat = tx.now
        shell = self.run.shell if self.run and db.shared else None
        if (
            shell
            and shell.log.size != self._copied_log_size
            and tx.now - self._log_copied_at >= _LOG_COPY_INTERVAL
        ):
            self._log_copied_at, self._copied_log_size = tx.now, shell.log.size
            with db.write() as tx:
                runs.save_log(tx, shell.task_id, shell.log.text())
