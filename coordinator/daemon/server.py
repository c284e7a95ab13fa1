"""The daemon: the API, the workers and the upkeep. On SQLite, one for each state folder."""

import fcntl
import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Protocol

from coordinator.api.host import Daemon, Host
from coordinator.config.places import StateFolder, write_atomically
from coordinator.daemon import http
from coordinator.domain.errors import Conflict
from coordinator.domain.sprint import ForgeAddress
from coordinator.jobs.following import Follower
from coordinator.jobs.notifying import Notifier
from coordinator.jobs.pulls.watcher import PullWatcher
from coordinator.jobs.upkeep import Upkeep
from coordinator.jobs.worker import Worker
from coordinator.queue.leased import PRIORITY_JOBS, JobFilter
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
    """Serve while the block runs. Gives the URL, and an event that `coordinator stop` sets.

    Commands on this machine find a `listed` daemon through its state folder. With `only`, it takes
    the jobs of those sprints alone.
    """
    stopped = threading.Event()
    with ExitStack() as stack:
        try:
            if listed:
                stack.enter_context(_only_daemon(ctx.state))
        except Conflict:
            if not ctx.db.shared:
                raise
            listed = False
        stack.enter_context(ctx.db.backend.relaying(ctx.db.signals))
        routing.check_workspaces(ctx)
        if workers and ctx.settings.workspaces:
            sandbox_for(ctx.settings, ctx.state)
        listener = stack.enter_context(http.listen(host, port))
        url = http.url_of(host, listener.getsockname()[1])
        loops = _Loops(ctx, url, workers, only)
        api = Host(
            ctx, Daemon(url, os.getpid(), workers, time.time(), stopped.set, loops.adjust, only)
        )
        stack.enter_context(http.serving(api, listener, stopped))
        upkeep = Upkeep(ctx)
        upkeep.start()
        stack.callback(upkeep.stop)
        stack.callback(loops.close)
        loops.start()
        if listed:
            write_atomically(ctx.state.daemon_address, json.dumps({"pid": os.getpid(), "url": url}))
        yield url, stopped


@contextmanager
def _only_daemon(state: StateFolder) -> Iterator[None]:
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


class _Loop(Protocol):
    def serve(self) -> None: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class _Served:
    """The workspaces of the context's settings, also of those that it is given later."""

    ctx: Context

    def __contains__(self, workspace: object) -> bool:
        return workspace in self.ctx.settings.workspaces


class _Loops:
    """The daemon's threads: job slots, a watcher for each forge, a notifier and a follower."""

    def __init__(self, ctx: Context, url: str, slots: int, only: set[str] | None) -> None:
        self._ctx, self._url, self._slots, self._only = ctx, url, slots, only
        self._lock = threading.Lock()
        self._started: list[tuple[_Loop, threading.Thread]] = []
        self._pull_watchers: dict[ForgeAddress, PullWatcher] = {}
        self._has_slots = self._open = False

    def start(self) -> None:
        ctx = self._ctx
        loops: list[_Loop] = [Notifier(ctx)] if ctx.settings.options.notify else []
        if followed := ctx.settings.followed(ctx.state.ailang_mail):
            loops.append(Follower(ctx, followed))
        with self._lock:
            self._open = True
            self._run(*loops)
        self.adjust()

    def adjust(self) -> None:
        """Bring the threads in step with the repositories that are served now."""
        settings = self._ctx.settings
        with self._lock:
            if not self._open:
                return
            if self._slots and not self._has_slots and (slots := self._new_slots()):
                self._has_slots = True
                self._run(*slots)
            for forge in self._pull_watchers.keys() - settings.forges.keys():
                self._pull_watchers.pop(forge).close()
            for forge in settings.forges.keys() - self._pull_watchers.keys():
                self._pull_watchers[forge] = PullWatcher(self._ctx, forge)
                self._run(self._pull_watchers[forge])
        self._ctx.db.signals.publish_all()

    def _new_slots(self) -> list[_Loop]:
        ctx = self._ctx
        # A delivery names no sprint, so a daemon for one sprint takes none from the others.
        if not ctx.db.shared or self._only is not None:
            usual = JobFilter(_Served(ctx), among=self._only)
            reaches = [*[usual] * self._slots, JobFilter(kinds=PRIORITY_JOBS, among=self._only)]
            return [Worker(ctx, reach, self._url) for reach in reaches]
        from coordinator.jobs.delivered import DeliveredSlots

        return [DeliveredSlots(ctx, self._slots, self._url)] if ctx.settings.workspaces else []

    def _run(self, *loops: _Loop) -> None:
        for loop in loops:
            thread = threading.Thread(target=loop.serve, name="worker", daemon=True)
            thread.start()
            self._started.append((loop, thread))

    def close(self) -> None:
        with self._lock:
            self._open = False
        for loop, _ in self._started:
            loop.close()
        for _, thread in self._started:
            thread.join()
