"""The daemon: the API, the workers and the upkeep, one of it for each state folder."""

import fcntl
import json
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import uvicorn

from coordinator.api.app import create_app
from coordinator.api.host import Daemon, Host
from coordinator.config.places import StateFolder, write_atomically
from coordinator.domain.errors import Conflict, CouldNotRun
from coordinator.jobs.pulls.publisher import Publisher
from coordinator.jobs.upkeep import Upkeep
from coordinator.jobs.worker import PROMPT_JOBS, Worker
from coordinator.queue.leased import Reach
from coordinator.runners.containment import sandbox_for
from coordinator.service import routing
from coordinator.service.context import Context


@contextmanager
def running(
    ctx: Context, host: str, port: int, workers: int
) -> Iterator[tuple[str, threading.Event]]:
    """Serve while the block runs. Gives the URL, and an event that `coordinator stop` sets."""
    stopped = threading.Event()
    with ExitStack() as stack:
        stack.enter_context(_only_daemon(ctx.state))
        routing.check_workspaces(ctx)
        if workers and ctx.settings.workspaces:
            sandbox_for(ctx.settings, ctx.state)
        listener = stack.enter_context(_listen(host, port))
        url = _url(host, listener.getsockname()[1])
        api = Host(ctx, Daemon(url, os.getpid(), workers, time.time(), stopped.set))
        stack.enter_context(_serving(api, listener, stopped))
        upkeep = Upkeep(ctx)
        upkeep.start()
        stack.callback(upkeep.stop)
        stack.enter_context(_working(ctx, url, workers))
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


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise CouldNotRun(
            f"Cannot listen on {host}:{port}: {error}. Choose another --port."
        ) from None
    # Accepted connections inherit this; without it each reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(host: str, port: int) -> str:
    reachable = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"


@contextmanager
def _serving(api: Host, listener: socket.socket, stopped: threading.Event) -> Iterator[None]:
    config = uvicorn.Config(
        create_app(api),
        log_config=None,
        access_log=False,
        lifespan="off",
        timeout_graceful_shutdown=5,
    )
    server = uvicorn.Server(config)

    def serve() -> None:
        try:
            server.run([listener])
        finally:
            stopped.set()

    thread = threading.Thread(target=serve, name="api", daemon=True)
    thread.start()
    try:
        while not server.started:
            if stopped.wait(0.01):
                raise CouldNotRun("The API server did not start.")
        yield
    finally:
        api.close()
        server.should_exit = True
        thread.join()


@contextmanager
def _working(ctx: Context, url: str, slots: int) -> Iterator[None]:
    reaches = [Reach(ctx.settings.workspaces)] * slots + (
        [Reach(kinds=PROMPT_JOBS)] if slots else []
    )
    workers: list[Worker | Publisher] = [Worker(ctx, reach, url) for reach in reaches]
    workers += [Publisher(ctx, forge) for forge in ctx.settings.forges]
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
