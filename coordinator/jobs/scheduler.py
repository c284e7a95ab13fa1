"""Runs the daemon's periodic tasks on APScheduler. Every deadline is in the database, not here."""

import logging
import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from coordinator.domain.errors import CouldNotRun

logger = logging.getLogger(__name__)

# A task may return the seconds until its next run, in place of its interval.
TaskFunction = Callable[[], float | None]

# Threads are made on demand. With no real limit, a task that hangs delays no other.
_MOST_THREADS = 1000


class PeriodicTask:
    """A function that runs at an interval and whenever it is woken, never twice at once."""

    def __init__(
        self, scheduler: BackgroundScheduler, name: str, seconds: float, function: TaskFunction
    ) -> None:
        self._name = name
        self._function = function
        self._lock = threading.Lock()
        self._running = self._woken = self._cancelled = False
        with self._lock:
            self._job = scheduler.add_job(
                self._tick,
                "interval",
                name=name,
                seconds=seconds,
                next_run_time=datetime.now(UTC),
                coalesce=True,
                misfire_grace_time=None,
                # APScheduler drops a run that exceeds this, and a wake-up must not be dropped.
                max_instances=_MOST_THREADS,
            )

    def wake(self) -> None:
        """Run the function now, or once more as soon as its current run ends."""
        with self._lock:
            if self._running:
                self._woken = True
            else:
                self._run_in(0)

    def cancel(self) -> None:
        """Start no further run. One that has begun goes on."""
        with self._lock:
            if not self._cancelled:
                self._cancelled = True
                self._job.remove()

    def _tick(self) -> None:
        with self._lock:
            if self._running or self._cancelled:
                return
            self._running, self._woken = True, False
        delay = run_logging_errors(self._name, self._function)
        with self._lock:
            self._running = False
            if self._woken or delay is not None:
                self._run_in(0 if self._woken else delay or 0)

    def _run_in(self, seconds: float) -> None:
        if not self._cancelled:
            self._job.modify(next_run_time=datetime.now(UTC) + timedelta(seconds=seconds))


class Scheduler:
    """The periodic tasks of one daemon."""

    def __init__(self) -> None:
        executors = {"default": ThreadPoolExecutor(_MOST_THREADS)}
        self._scheduler = BackgroundScheduler(timezone=UTC, executors=executors)
        self._tasks: list[PeriodicTask] = []
        self._scheduler.start()

    def every(self, seconds: float, name: str, function: TaskFunction) -> PeriodicTask:
        """Run `function` now and then every `seconds`. `name` is the subject in the log."""
        task = PeriodicTask(self._scheduler, name, seconds, function)
        self._tasks.append(task)
        return task

    def close(self) -> None:
        """Cancel every task, and wait for the runs that have begun."""
        # APScheduler waits under the lock that rescheduling needs, so no task may reschedule.
        for task in self._tasks:
            task.cancel()
        self._scheduler.shutdown()


def run_logging_errors(name: str, function: TaskFunction) -> float | None:
    """Return the result of `function`, or log its error and return None."""
    try:
        return function()
    except (CouldNotRun, OSError) as error:
        logger.warning("%s failed, and is tried again: %s", name, error)
    except Exception:
        logger.exception("%s failed, and is tried again", name)
    return None
