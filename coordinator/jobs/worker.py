"""Claims jobs from the queue, runs them and records how they ended."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pkgutil import resolve_name

from coordinator.config.folder_locks import occupying
from coordinator.domain import events
from coordinator.domain.effects import JobKind
from coordinator.domain.errors import CoordinatorError, CouldNotRun, Interrupted, Postponed
from coordinator.jobs import collect_commits, fallback, recovery
from coordinator.jobs.job_monitor import JobMonitor
from coordinator.jobs.run import Run
from coordinator.jobs.sleep import SleepDetector
from coordinator.queue import job_queue, job_table
from coordinator.queue.job_table import Job, JobFilter
from coordinator.queue.kinds import KINDS, KindSpec
from coordinator.runners.worker_id import new_worker_id
from coordinator.service.context import Context
from coordinator.store import runs, signals, sprints

logger = logging.getLogger(__name__)


def _load_function(spec: KindSpec) -> Callable[[Run], None]:
    function: Callable[[Run], None] = resolve_name(spec.function)
    return resolve_name(spec.wrapper)(function) if spec.wrapper else function


_FUNCTIONS = {kind: _load_function(spec) for kind, spec in KINDS.items()}
# After a claim that failed, so that a worker never spins on a job that the back end refuses.
_SHORTEST_SLEEP = 0.05
# A job that another process added sends no signal.
_LONGEST_SLEEP = 5.0


class Worker:
    """One job slot, which runs one job at a time."""

    def __init__(self, ctx: Context, job_filter: JobFilter, url: str | None = None) -> None:
        self._ctx = ctx
        self._filter = job_filter
        self._url = url
        self._closing = threading.Event()
        self._wake = threading.Event()

    def serve(self) -> None:
        """Run jobs until `close`. A change of the queue wakes the worker at once."""
        with self._ctx.db.signals.listening(signals.JOBS, self._wake.set):
            while not self._closing.is_set():
                self._wake.clear()
                try:
                    if (delay := self._seconds_until_due()) > 0:
                        self._wake.wait(delay)
                    elif not self.run_one():
                        self._wake.wait(_SHORTEST_SLEEP)
                except CouldNotRun as error:
                    logger.warning("A worker failed, and goes on in a moment: %s", error)
                    self._closing.wait(1)
                except Exception:
                    logger.exception("A worker failed, and goes on in a moment")
                    self._closing.wait(1)

    def close(self) -> None:
        """Stop serving, and interrupt the running job. It runs again with no attempt spent."""
        self._closing.set()
        self._wake.set()

    def _seconds_until_due(self) -> float:
        """Return how long to sleep. This only reads, so an idle slot takes no writers' lock."""
        with self._ctx.db.read() as tx:
            start = job_table.next_start_time(tx, self._filter)
        return _LONGEST_SLEEP if start is None else min(start - tx.now, _LONGEST_SLEEP)

    def run_one(self) -> bool:
        """Run the next job that is due. Return False if there is none."""
        with new_worker_id() as worker_id:
            return self._claim_and_run(worker_id)

    def _claim_and_run(self, worker_id: str) -> bool:
        ctx = self._ctx
        with ctx.db.write() as tx:
            job = job_queue.claim(tx, self._filter, worker_id, ctx.settings.options.lease)
        if job is None:
            return False
        with JobMonitor(ctx, job, self._closing) as monitor:
            self._run_job(job, monitor)
        return True

    def _run_job(self, job: Job, monitor: JobMonitor) -> None:
        """Run a claimed job, and then finish or release it."""
        ctx = self._ctx
        recovery.close_abandoned_runs(ctx, job)
        run = monitor.run = Run.begin(ctx, job, monitor.stop, self._url)
        outcome, again_at = "", None
        if run:
            with ExitStack() as stack:
                outcome, again_at = _perform(run, stack)
                collect_commits.discard(run.shell.folder)
            fields = {"sprint_id": job.sprint_id, "job": job.kind, "run_id": run.shell.task_id}
            logger.info(
                "%s: %s: %s", job.sprint_id, job.kind, outcome, extra=fields | {"outcome": outcome}
            )
        with ctx.db.write() as tx:
            if run:
                runs.finish(tx, run.shell.task_id, outcome, run.shell.log.text())
            if again_at is not None and sprints.get(tx, job.sprint_id).sprint.step == job.step:
                job_queue.release(tx, job, counted=False, run_at=again_at)
                if run and not run.shell.log.text():
                    runs.remove(tx, run.shell.task_id)
            else:
                job_queue.finish(tx, job)


def _perform(run: Run, until_discarded: ExitStack) -> tuple[str, float | None]:
    """Call the job's function. Return its outcome, and when to run it again if it is not done.

    Any error is reported as an attempt that could not run, so a sprint is never stuck.
    """
    sleep = SleepDetector(run.ctx.db.clock)
    try:
        if run.job.starts > run.sprint.route.max_attempts:
            raise CouldNotRun(f"The worker died {run.job.starts - 1} times during this step.")
        fallback.require_a_provider(run)
        until_discarded.enter_context(occupying(run.shell.folder))
        _FUNCTIONS[run.job.kind](run)
    except Interrupted:
        return "interrupted", run.job.run_at
    except Postponed as waiting:
        return f"waiting: {waiting}", waiting.until
    except CoordinatorError as error:
        problem = error if isinstance(error, CouldNotRun) else CouldNotRun(str(error))
    except OSError as error:
        problem = CouldNotRun(f"{error.filename or 'A file'}: {error.strerror or error}.")
    except Exception as error:
        logger.exception("%s: %s failed", run.job.sprint_id, run.job.kind)
        problem = CouldNotRun(f"{type(error).__name__}: {error}")
    else:
        return "blocked" if run.blocked else "done", None
    failure = _failure(run, problem, slept=bool(sleep.slept()))
    with suppress(Interrupted):
        run.report(failure)
    return f"could not run: {failure.reason}", None


def _failure(run: Run, problem: CouldNotRun, *, slept: bool) -> events.AttemptFailed:
    """Return the event for an attempt that could not run."""
    reason, now = run.shell.log.secrets.mask(str(problem)), run.ctx.db.clock()
    if problem.until and problem.until > now + fallback.LONGEST_WAIT:
        return events.AttemptFailed(f"{reason} That is over a week away.", permanent=True)
    if slept and not problem.until:
        # Its connections died in the sleep, which is nobody's fault.
        return events.AttemptFailed(f"The machine slept. {reason}", problem.permanent, now)
    return events.AttemptFailed(reason, problem.permanent, problem.until)


def run_now(ctx: Context, sprint_id: str, kinds: tuple[JobKind, ...]) -> None:
    """Run a sprint's due jobs of these kinds here, or wait for the worker that has them."""
    job_filter, wake = JobFilter(kinds=kinds, sprint_ids=[sprint_id]), threading.Event()
    worker = Worker(ctx, job_filter)
    with ctx.db.signals.listening(signals.JOBS, wake.set):
        while True:
            wake.clear()
            with ctx.db.read() as tx:
                if not job_table.any_due(tx, job_filter):
                    return
            job_queue.release_lost(ctx.db, ctx.settings.options.lease)
            if not worker.run_one():
                wake.wait(0.2)
