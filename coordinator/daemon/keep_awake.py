"""Keeps a Mac from going to sleep while the daemon has work."""

import logging
import os
import subprocess
import sys

from coordinator.jobs.scheduler import Scheduler
from coordinator.queue import job_table
from coordinator.queue.job_table import JobFilter
from coordinator.service.context import Context

logger = logging.getLogger(__name__)

PLATFORM: str = sys.platform
_INTERVAL = 2
# A sleeping Mac would miss the end of a usage limit, but is not kept awake for days.
_LONGEST_WAIT = 12 * 3600


class KeepAwake:
    """Runs `caffeinate` while one of the daemon's jobs is running or will be due soon."""

    def __init__(self, ctx: Context, job_filter: JobFilter) -> None:
        self._ctx = ctx
        self._filter = job_filter
        self._process: subprocess.Popen[bytes] | None = None
        self._warned = False

    def schedule(self, scheduler: Scheduler) -> None:
        if PLATFORM == "darwin":
            scheduler.every(_INTERVAL, "Keeping the machine awake", self.update)

    def update(self) -> None:
        """Start or end `caffeinate`, as the queue requires."""
        with self._ctx.db.read() as tx:
            start = job_table.next_start_time(tx, self._filter)
            soon = start is not None and start <= tx.now + _LONGEST_WAIT
            needed = soon or job_table.any_due(tx, self._filter)
        if not needed:
            self.close()
        elif self._process is None or self._process.poll() is not None:
            self._start()

    def _start(self) -> None:
        # With `-w` it also ends when the daemon is killed.
        command = ["caffeinate", "-i", "-w", str(os.getpid())]
        try:
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
            )
        except OSError as error:
            if not self._warned:
                logger.warning("caffeinate cannot start, so this Mac may sleep: %s", error)
            self._warned = True

    def close(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait()
            self._process = None
