"""Beside each running job: renews its lease, and stops its work once that is no longer wanted."""

import threading
from contextlib import suppress
from typing import Self

from coordinator.domain.errors import CouldNotRun
from coordinator.jobs.run import Run
from coordinator.queue import job_queue, job_table
from coordinator.queue.job_table import Job
from coordinator.service.context import Context
from coordinator.store import runs, sprints

# How often a log is copied to a database through which other machines follow it.
_SHARE_LOG = 2.0


class Watch:
    def __init__(self, ctx: Context, job: Job, closing: threading.Event) -> None:
        self.stop = threading.Event()
        self.run: Run | None = None
        self._ctx = ctx
        self._job = job
        self._closing = closing
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="watch", daemon=True)
        self._renewed = self._shared_at = 0.0
        self._shared_size = 0

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._done.wait(min(0.25, self._ctx.settings.options.lease / 4)):
            if self._closing.is_set():
                self.stop.set()
            with suppress(CouldNotRun):
                self._look()

    def _look(self) -> None:
        db, job, lease = self._ctx.db, self._job, self._ctx.settings.options.lease
        with db.read() as tx:
            if sprints.get(tx, job.sprint_id).sprint.step != job.step or not job_table.is_claimed(
                tx, job
            ):
                self.stop.set()
        if abs(tx.now - (self._renewed or (job.leased_until or 0) - lease)) > lease / 4:
            job_queue.heartbeat(db, job, lease)
            self._renewed = tx.now
        shell = self.run.shell if self.run and db.shared else None
        if shell and shell.log.size != self._shared_size and tx.now - self._shared_at >= _SHARE_LOG:
            self._shared_at, self._shared_size = tx.now, shell.log.size
            with db.write() as tx:
                runs.note_log(tx, shell.task_id, shell.log.text())
