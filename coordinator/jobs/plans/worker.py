"""Claims the plans that are due, has each drafted under a lease, and records how that ended."""

import hashlib
import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress

from coordinator.config.folder_locks import is_occupied, occupying
from coordinator.domain.backoff import Backoff
from coordinator.domain.errors import CoordinatorError, CouldNotRun, Interrupted
from coordinator.domain.plan import STATE_WORDS, Plan, PlanState
from coordinator.jobs.fallback import LONGEST_WAIT
from coordinator.jobs.plans.drafting import Drafting
from coordinator.jobs.scheduler import Scheduler
from coordinator.repo.checkout import remove_tree
from coordinator.runners.environment import minimal_environment
from coordinator.runners.output import Log
from coordinator.runners.process import Shell
from coordinator.runners.worker_id import is_leased, is_lost, new_worker_id
from coordinator.service import notices, plan_files
from coordinator.service.context import Context
from coordinator.store import plans, signals
from coordinator.store.database import Transaction
from coordinator.store.plans import PlanRecord

logger = logging.getLogger(__name__)

# A plan that another process asked for sends no signal.
_LONGEST_SLEEP = 5.0
_LONGEST_BACKOFF = 3600
_CHECK_INTERVAL = 0.25


class PlanWorker:
    """Plans one request at a time, of those that `wanted` accepts."""

    def __init__(self, ctx: Context, wanted: Callable[[Plan], bool] = lambda _plan: True) -> None:
        self._ctx = ctx
        self._wanted = wanted
        self._closing = threading.Event()
        self._cleanup = ExitStack()

    def schedule(self, scheduler: Scheduler) -> None:
        """Run whenever a plan is due, until `close`."""
        task = scheduler.every(_LONGEST_SLEEP, "Planning", lambda: 0 if self.run_one() else None)
        self._cleanup.callback(task.cancel)
        self._cleanup.enter_context(self._ctx.db.signals.listening(signals.PLANS, task.wake))

    def close(self) -> None:
        """Interrupt the planner. Its plan is made again later, with no attempt spent."""
        self._closing.set()
        self._cleanup.close()

    def run_one(self, on_step: Callable[[str], None] | None = None) -> bool:
        """Plan the next request that is due, or return False.

        With `on_step`, someone is waiting, so a failure ends the plan and is not tried again later.
        """
        with self._ctx.db.read() as tx:
            if self._closing.is_set() or not self._next_due(tx):
                return False
        with new_worker_id() as worker_id:
            with self._ctx.db.write() as tx:
                if (record := self._next_due(tx)) is None:
                    return False
                plan = record.plan.but(attempts=record.plan.attempts + 1)
                until = tx.now + self._ctx.settings.options.lease
                plans.save(tx, plan, holder=worker_id, leased_until=until, activity="Starting.")
            _Planning(self._ctx.within(plan.route), plan, worker_id, self._closing).run(on_step)
        return True

    def _next_due(self, tx: Transaction) -> PlanRecord | None:
        served = self._ctx.settings.workspaces
        for record in plans.listing(tx, [PlanState.PLANNING]):
            is_free = not is_leased(record.worker_id, record.leased_until, tx.now)
            is_ours = record.plan.route.workspace in served and self._wanted(record.plan)
            if is_free and is_ours and record.due_at <= tx.now:
                return record
        return None


class _Planning:
    """One worker's attempt at one plan."""

    def __init__(self, ctx: Context, plan: Plan, worker_id: str, closing: threading.Event) -> None:
        self._ctx, self._plan, self._worker_id, self._closing = ctx, plan, worker_id, closing
        name = _folder_name(worker_id)
        folder = ctx.state.runs / name
        self._shell = Shell(name, folder, Log(folder), minimal_environment())
        self._shell.log.secrets.add(ctx.secrets())
        self._activity = "Starting."
        self._done = threading.Event()

    def run(self, on_step: Callable[[str], None] | None) -> None:
        def step(text: str) -> None:
            self._activity = text
            if on_step:
                on_step(text)

        self._shell.log.on_step = step
        monitor = threading.Thread(target=self._keep_lease, name="plan-monitor", daemon=True)
        monitor.start()
        # Whatever interrupts the attempt leaves the plan as it was before it.
        after, due_at, edited = self._plan.but(attempts=self._plan.attempts - 1), 0.0, self._plan
        try:
            edited = plan_files.with_edits(self._plan)
            after = self._draft(edited)
        except Interrupted:
            pass
        except Exception as error:
            after, due_at = self._after_failure(error, patient=on_step is None)
        finally:
            self._done.set()
            monitor.join()
            remove_tree(self._shell.folder)
            self._record(edited, after, due_at)

    def _draft(self, plan: Plan) -> Plan:
        if plan.attempts > plan.route.max_attempts:
            raise CouldNotRun(f"Its worker died {plan.attempts - 1} times.", permanent=True)
        if (pair := self._ctx.settings.pair_of(plan.route)) is None:
            raise CouldNotRun(f"The configuration has no {plan.route.executor.id}.", permanent=True)
        with occupying(self._shell.folder):
            return Drafting(self._ctx, plan, pair, self._shell).run()

    def _after_failure(self, error: Exception, *, patient: bool) -> tuple[Plan, float]:
        """Return the plan after an attempt that could not run, and when to try again."""
        plan, now = self._plan, self._ctx.db.clock()
        if not isinstance(error, CoordinatorError | OSError):
            logger.exception("%s: planning failed", plan.plan_id)
        problem = error if isinstance(error, CouldNotRun) else CouldNotRun(str(error))
        plan = plan.but(reason=f"Could not run: {self._shell.log.secrets.mask(str(problem))}")
        if patient and problem.until and problem.until <= now + LONGEST_WAIT:
            return plan.but(attempts=plan.attempts - 1), problem.until
        if not patient or problem.permanent or plan.attempts >= plan.route.max_attempts:
            return plan.but(state=PlanState.FAILED, drafts=0), now
        backoff = Backoff(self._ctx.settings.options.retry_delay, _LONGEST_BACKOFF)
        return plan, now + backoff.after_failures(plan.attempts)

    def _is_ours(self, tx: Transaction) -> bool:
        return plans.get(tx, self._plan.plan_id).worker_id == self._worker_id

    def _keep_lease(self) -> None:
        """Renew the lease and store the progress. Stop the planner once the plan is not ours."""
        db, lease = self._ctx.db, self._ctx.settings.options.lease
        stored, renewed_at = "", db.clock()
        while not self._done.wait(min(_CHECK_INTERVAL, lease / 4)):
            with suppress(CouldNotRun):
                with db.read() as tx:
                    if self._closing.is_set() or not self._is_ours(tx):
                        self._shell.stop.set()
                        return
                if stored != self._activity or abs(tx.now - renewed_at) > lease / 4:
                    stored, renewed_at = self._activity, tx.now
                    columns = {"activity": stored, "log": self._shell.log.text()}
                    with db.write() as tx:
                        if self._is_ours(tx):
                            name = self._plan.plan_id
                            plans.change(tx, name, leased_until=tx.now + lease, **columns)

    def _record(self, before: Plan, after: Plan, due_at: float) -> None:
        """Store the outcome, unless the plan was discarded or taken over meanwhile."""
        with self._ctx.db.write() as tx:
            if not self._is_ours(tx):
                return
            if after.state is PlanState.READY:
                plan_files.remove_files(before)
                after = plan_files.write_files(after)
            log = self._shell.log.text()
            plans.save(tx, after, holder=None, leased_until=None, due_at=due_at, log=log)
            if after.unattended and after.state is not PlanState.PLANNING:
                title = f"The plan {after.plan_id} {STATE_WORDS[after.state]}"
                notices.notify_user(
                    tx, None, title, f"Read it: ailang sprint plans {after.plan_id}"
                )
        logger.info("%s: plan: %s", after.plan_id, after.state)


def _folder_name(worker_id: str) -> str:
    return f"plan-{hashlib.sha256(worker_id.encode()).hexdigest()[:12]}"


def remove_abandoned_plan_folders(ctx: Context) -> None:
    """Delete the clones that a worker which died has left."""
    if folders := list(ctx.state.runs.glob("plan-*")):
        with ctx.db.read() as tx:
            workers = [record.worker_id for record in plans.listing(tx, [PlanState.PLANNING])]
        alive = {_folder_name(w) for w in workers if w and not is_lost(w, silent=False)}
        for folder in folders:
            with suppress(FileNotFoundError):
                if folder.name not in alive and not is_occupied(folder):
                    remove_tree(folder)
