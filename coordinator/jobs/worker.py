"""Takes jobs from the queue and sees each to an end."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress

from coordinator.domain import events
from coordinator.domain.effects import JobKind
from coordinator.domain.errors import CoordinatorError, CouldNotRun, Interrupted, Postponed
from coordinator.jobs import collect_commits, combining, evaluate, execute, merge, recovery
from coordinator.jobs.replaying import before_executing, before_judging
from coordinator.jobs.run import Run
from coordinator.jobs.sleep import SleepWatch
from coordinator.jobs.watch import Watch
from coordinator.queue import leased
from coordinator.runners.worker_id import new_worker_id, occupying
from coordinator.service.context import Context
from coordinator.store import runs, signals, sprints

logger = logging.getLogger(__name__)

HANDLERS: dict[JobKind, Callable[[Run], None]] = {
    "execute": before_executing(execute.execute),
    "restore_doc": execute.restore_doc,
    "ask_evaluator": before_judging(evaluate.ask_evaluator),
    "evaluate": before_judging(evaluate.evaluate),
    "recheck": before_judging(combining.recheck),
    "merge": merge.merge,
}
# A job that another process added sends no signal.
_LONGEST_SLEEP = 5.0
# Long enough for a weekly limit.
_LONGEST_WAIT = 8 * 86400


class Worker:
    """One slot: it runs one job at a time."""

    def __init__(
        self,
        ctx: Context,
        reach: leased.JobFilter,
        url: str | None = None,
        closing: threading.Event | None = None,
    ) -> None:
        self._ctx = ctx
        self._reach = reach
        self._url = url
        self._closing = closing or threading.Event()
        self._wake = threading.Event()

    def serve(self) -> None:
        with self._ctx.db.signals.listening(signals.JOBS, self._wake.set):
            while not self._closing.is_set():
                self._wake.clear()
                try:
                    if not self.run_one():
                        self._wake.wait(self._idle_time())
                except CouldNotRun as error:
                    logger.warning("A worker failed, and goes on in a moment: %s", error)
                    self._closing.wait(1)
                except Exception:
                    logger.exception("A worker failed, and goes on in a moment")
                    self._closing.wait(1)

    def close(self) -> None:
        """Interrupt the job in hand. It runs again later, with no attempt spent."""
        self._closing.set()
        self._wake.set()

    def _idle_time(self) -> float:
        with self._ctx.db.read() as tx:
            waits = [job.run_at - tx.now for job in leased.startable(tx, self._reach)]
        return max(0, min([*waits, _LONGEST_SLEEP]))

    def run_one(self) -> bool:
        """Run the next job that is due. False if there is none."""
        with new_worker_id() as holder:
            return self._run_as(holder)

    def _run_as(self, holder: str) -> bool:
        ctx = self._ctx
        with ctx.db.write() as tx:
            job = leased.claim(tx, self._reach, holder, ctx.settings.options.lease)
        if job is None:
            return False
        with Watch(ctx, job, self._closing) as watch:
            self._attend(job, watch)
        return True

    def _attend(self, job: leased.Job, watch: Watch) -> None:
        ctx = self._ctx
        recovery.close_abandoned_runs(ctx, job)
        run = watch.run = Run.begin(ctx, job, watch.stop, self._url)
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
                leased.release(tx, job, counted=False, run_at=again_at)
                if run and not run.shell.log.text():
                    runs.remove(tx, run.shell.task_id)
            else:
                leased.finish(tx, job)


def _perform(run: Run, until_discarded: ExitStack) -> tuple[str, float | None]:
    """Run the job. One that fails is an attempt that could not run, never a stuck sprint.

    Returns its outcome, and when it is to run again if it is not done.
    """
    sleep = SleepWatch(run.ctx.db.clock)
    try:
        if run.job.starts > run.sprint.route.max_attempts:
            raise CouldNotRun(f"The worker died {run.job.starts - 1} times during this step.")
        until_discarded.enter_context(occupying(run.shell.folder))
        HANDLERS[run.job.kind](run)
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
    reason, now = run.shell.log.secrets.mask(str(problem)), run.ctx.db.clock()
    if problem.until and problem.until > now + _LONGEST_WAIT:
        return events.AttemptFailed(f"{reason} That is over a week away.", permanent=True)
    if slept and not problem.until:
        # Its connections died in the sleep, which is nobody's fault.
        return events.AttemptFailed(f"The machine slept. {reason}", problem.permanent, now)
    return events.AttemptFailed(reason, problem.permanent, problem.until)


def run_now(ctx: Context, sprint_id: str, kinds: tuple[JobKind, ...]) -> None:
    """Run a sprint's due jobs of these kinds here, or wait for the worker that was quicker."""
    reach, wake = leased.JobFilter(kinds=kinds, sprint_id=sprint_id), threading.Event()
    worker = Worker(ctx, reach)
    with ctx.db.signals.listening(signals.JOBS, wake.set):
        while True:
            wake.clear()
            with ctx.db.read() as tx:
                jobs = leased.listing(tx, sprint_id)
            if not any(reach.covers(job) and job.run_at <= tx.now for job in jobs):
                return
            recovery.free_lost_jobs(ctx)
            if not worker.run_one():
                wake.wait(0.2)
