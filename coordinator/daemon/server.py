"""Starts and stops the daemon. On SQLite there is one daemon for each state folder."""

import fcntl
import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from coordinator.api.host import DaemonInfo, Host
from coordinator.config.paths import StateFolder, write_atomically
from coordinator.daemon import http
from coordinator.daemon.keep_awake import KeepAwake
from coordinator.daemon.reloading import ConfigReloader
from coordinator.domain.errors import Conflict
from coordinator.domain.sprint import ForgeAddress
from coordinator.jobs.issues.watcher import IssueWatcher
from coordinator.jobs.mail_follower import MailFollower
from coordinator.jobs.notifying import Notifier
from coordinator.jobs.plans.worker import PlanWorker
from coordinator.jobs.pulls.watcher import PullWatcher
from coordinator.jobs.scheduler import Scheduler, run_logging_errors
from coordinator.jobs.upkeep import Upkeep
from coordinator.jobs.worker import Worker
from coordinator.queue.job_table import JobFilter
from coordinator.queue.kinds import PRIORITY_JOBS
from coordinator.runners.containment import sandbox_for
from coordinator.service import routing
from coordinator.service.context import Context


@contextmanager
def running(
    ctx: Context,
    host: str,
    port: int,
    workers: int,
    *,
    listed: bool = True,
    only: set[str] | None = None,
) -> Iterator[tuple[str, threading.Event]]:
    """Serve while the block runs. Yield the URL, and an event that `coordinator stop` sets.

    Commands on this machine find a `listed` daemon through its state folder. With `only`, it takes
    the jobs of those sprints alone.
    """
    stopped = threading.Event()
    with ExitStack() as stack:
        try:
            if listed:
                stack.enter_context(_daemon_lock(ctx.state))
        except Conflict:
            if not ctx.db.shared:
                raise
            listed = False
        stack.enter_context(ctx.db.backend.forwarding_notifications(ctx.db.signals))
        routing.check_workspaces(ctx)
        if workers and ctx.settings.workspaces:
            sandbox_for(ctx.settings, ctx.state)
        listener = stack.enter_context(http.listen(host, port))
        url = http.url_of(host, listener.getsockname()[1])
        background = _BackgroundWork(ctx, url, workers, only)
        api = Host(
            ctx,
            DaemonInfo(
                url, os.getpid(), workers, time.time(), stopped.set, background.apply_settings, only
            ),
        )
        stack.enter_context(http.serving(api, listener, stopped))
        stack.enter_context(background.running())
        if listed:
            write_atomically(ctx.state.daemon_address, json.dumps({"pid": os.getpid(), "url": url}))
        yield url, stopped


@contextmanager
def _daemon_lock(state: StateFolder) -> Iterator[None]:
    """Lock the state folder for this daemon, or raise `Conflict` if another has it."""
    with state.daemon_lock.open("a") as lock:
        while True:
            try:
                # A dead daemon's address must be gone before anyone sees the lock held again.
                if not state.daemon_running():
                    state.daemon_address.unlink(missing_ok=True)
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                # A command that looks for a daemon holds the lock too, for an instant.
                if other := state.daemon():
                    raise Conflict(
                        f"A daemon already uses {state.path}: process {other['pid']}, at "
                        f"{other['url']}. Stop it with `ailang coordinator stop`."
                    ) from None
        try:
            yield
        finally:
            state.daemon_address.unlink(missing_ok=True)


def _join_started(threads: list[threading.Thread]) -> None:
    for thread in threads:
        if thread.is_alive():
            thread.join()


@dataclass(frozen=True)
class _ServedWorkspaces:
    """The workspaces of the context's current settings, which can change while the daemon runs."""

    ctx: Context

    def __iter__(self) -> Iterator[str]:
        return iter(self.ctx.settings.workspaces)


class _OptionalTasks:
    """The tasks of `notify` and `follow_ailang`, which start anew when either key changes."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._started_with: object = None
        self._running = ExitStack()

    def apply_settings(self) -> None:
        ctx = self._ctx
        notify, followed = ctx.settings.options.notify, ctx.settings.followed(ctx.state.ailang_mail)
        if self._started_with == (notify, followed):
            return
        notifier = Notifier(ctx) if notify else None
        self.close()
        self._started_with = (notify, followed)
        follower = MailFollower(ctx, followed) if followed else None
        if notifier:
            # Once more at the end, since `sprint run` stops the moment that a person is needed.
            self._running.callback(run_logging_errors, "Notifying", notifier.run_due)
        for task in (notifier, follower):
            if task:
                task.schedule(self._running.enter_context(closing(Scheduler())))

    def close(self) -> None:
        self._running.close()


class _BackgroundWork:
    """All that the daemon does beside the API: its job slots and its periodic tasks."""

    def __init__(self, ctx: Context, url: str, slots: int, only: set[str] | None) -> None:
        self._ctx, self._url, self._slots, self._only = ctx, url, slots, only
        self._lock = threading.Lock()
        # Set while the work runs.
        self._scheduler: Scheduler | None = None
        self._watchers: dict[ForgeAddress, tuple[PullWatcher, IssueWatcher]] = {}
        self._optional = _OptionalTasks(ctx)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run the work during the block. At its end, all parts are told to stop before any wait."""
        ctx = self._ctx
        upkeep, workers = Upkeep(ctx), self._new_workers()
        threads = [threading.Thread(target=w.serve, name="worker", daemon=True) for w in workers]
        with ExitStack() as stack:
            stack.callback(self._optional.close)
            self._optional.apply_settings()
            awake = stack.enter_context(closing(KeepAwake(ctx, self._usual_jobs())))
            scheduler = stack.enter_context(closing(Scheduler()))
            stack.callback(_join_started, threads)
            for worker in workers:
                stack.callback(worker.close)
            for thread in threads:
                thread.start()
            stack.callback(upkeep.close)
            stack.callback(self._close_watchers)
            upkeep.schedule(scheduler)
            if workers:
                awake.schedule(scheduler)
            for planner in self._new_plan_workers():
                stack.callback(planner.close)
                planner.schedule(scheduler)
            self._scheduler = scheduler
            self.apply_settings()
            ConfigReloader(ctx, self.apply_settings).schedule(scheduler)
            yield

    def apply_settings(self) -> None:
        """Run the tasks that the settings ask for now, and let the slots look for jobs again."""
        with self._lock:
            if self._scheduler is None:
                return
            self._optional.apply_settings()
            forges = self._ctx.settings.forges.keys()
            for forge in self._watchers.keys() - forges:
                for watcher in self._watchers.pop(forge):
                    watcher.close()
            for forge in forges - self._watchers.keys():
                issues = IssueWatcher(self._ctx, forge, polls=self._only is None)
                self._watchers[forge] = (PullWatcher(self._ctx, forge), issues)
                for watcher in self._watchers[forge]:
                    watcher.schedule(self._scheduler)
        self._ctx.db.signals.publish_all()

    def _close_watchers(self) -> None:
        with self._lock:
            self._scheduler = None
            for watchers in self._watchers.values():
                for watcher in watchers:
                    watcher.close()

    def _usual_jobs(self) -> JobFilter:
        return JobFilter(_ServedWorkspaces(self._ctx), sprint_ids=self._only)

    def _new_plan_workers(self) -> list[PlanWorker]:
        """Return one worker for issues, and for people, who are waiting, as many as the slots."""
        if not self._slots or self._only is not None:
            return []
        return [
            PlanWorker(self._ctx, lambda plan: plan.unattended),
            *(PlanWorker(self._ctx, lambda plan: not plan.unattended) for _ in range(self._slots)),
        ]

    def _new_workers(self) -> list[Worker]:
        """Return a worker for each slot and one for the priority slot, or none with no slots."""
        if not self._slots:
            return []
        ctx, served = self._ctx, _ServedWorkspaces(self._ctx)
        usual = self._usual_jobs()
        # A workspace that is not served here may be out of this machine's reach, if there are many.
        one_of_many = ctx.db.shared and self._only is None
        priority = JobFilter(served if one_of_many else None, PRIORITY_JOBS, self._only)
        return [Worker(ctx, each, self._url) for each in (*[usual] * self._slots, priority)]
