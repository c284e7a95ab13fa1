"""The daemon: the API, the workers and the upkeep. On SQLite, one for each state folder."""

import fcntl
import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Protocol

from coordinator.api.host import Daemon, Host
from coordinator.config.places import StateFolder, write_atomically
from coordinator.daemon import http
from coordinator.domain.errors import Conflict
from coordinator.jobs.following import Follower
from coordinator.jobs.notifying import Notifier
from coordinator.jobs.pulls.publisher import Publisher
from coordinator.jobs.upkeep import Upkeep
from coordinator.jobs.worker import Worker
from coordinator.queue.leased import PROMPT_JOBS, Reach
from coordinator.runners.containment import sandbox_for
from coordinator.service import routing
from coordinator.service.context import Context


@contextmanager
def running(
    ctx: Context, host: str, port: int, workers: int, *, listed: bool = True
) -> Iterator[tuple[str, threading.Event]]:
    """Serve while the block runs. Gives the URL, and an event that `coordinator stop` sets.

    Commands on this machine find a `listed` daemon through its state folder.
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
        api = Host(ctx, Daemon(url, os.getpid(), workers, time.time(), stopped.set))
        stack.enter_context(http.serving(api, listener, stopped))
        upkeep = Upkeep(ctx)
        upkeep.start()
        stack.callback(upkeep.stop)
        stack.enter_context(_working(ctx, url, workers))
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


def _slots(ctx: Context, url: str, slots: int) -> list[_Loop]:
    if not ctx.db.shared:
        reaches = [*[Reach(ctx.settings.workspaces)] * slots, Reach(kinds=PROMPT_JOBS)]
        return [Worker(ctx, reach, url) for reach in reaches]
    from coordinator.jobs.delivered import DeliveredSlots

    return [DeliveredSlots(ctx, slots, url)] if ctx.settings.workspaces else []


@contextmanager
def _working(ctx: Context, url: str, slots: int) -> Iterator[None]:
    workers = _slots(ctx, url, slots) if slots else []
    workers += [Publisher(ctx, forge) for forge in ctx.settings.forges]
    if ctx.settings.options.notify:
        workers.append(Notifier(ctx))
    if followed := ctx.settings.followed(ctx.state.ailang_mail):
        workers.append(Follower(ctx, followed))
    threads = [
        threading.Thread(target=worker.serve, name="worker", daemon=True) for worker in workers
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        for worker in workers:
            worker.close()
        for thread in threads:
            thread.join()
