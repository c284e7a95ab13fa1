"""The HTTP server."""

import gc
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import cast

import uvicorn

from coordinator.api.app import create_app
from coordinator.api.host import Host
from coordinator.daemon.connection import MAX_HEAD, LimitedConnection
from coordinator.domain.errors import CouldNotRun


def listen(host: str, port: int) -> socket.socket:
    """Return a listening socket."""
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


def url_of(host: str, port: int) -> str:
    """Return the URL at which this machine reaches a server that is bound to `host`."""
    reachable = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"


def tune_garbage_collector() -> None:
    """Collect less often. By default all requests in flight and all code are walked many times."""
    gc.freeze()
    gc.set_threshold(10_000)


@contextmanager
def serving(api: Host, listener: socket.socket, stopped: threading.Event) -> Iterator[None]:
    """Serve the API in a thread during the block. `stopped` is set when that thread ends."""
    config = uvicorn.Config(
        create_app(api),
        http=cast(type[LimitedConnection], partial(LimitedConnection, api)),
        h11_max_incomplete_event_size=MAX_HEAD,
        ws="none",
        log_config=None,
        access_log=False,
        lifespan="off",
        timeout_graceful_shutdown=5,
    )
    server = uvicorn.Server(config)
    tune_garbage_collector()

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
