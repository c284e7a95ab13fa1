"""Being the daemon: for good with `start`, or for one sprint with `sprint run`."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from coordinator.cli.arguments import Args
from coordinator.cli.client import Client, connect
from coordinator.cli.in_process import open_context
from coordinator.cli.terminal import say, say_json, warn
from coordinator.daemon.server import running
from coordinator.domain.documents import printable
from coordinator.domain.errors import Conflict, UsageError
from coordinator.service.context import Context


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def _prepare(config: str | None, level: int) -> Context:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("coordinator").setLevel(level)
    # It warns of each tick that it skips while a slow fetch is still running.
    logging.getLogger("apscheduler.scheduler").setLevel(logging.ERROR)
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    ctx = open_context(config)
    if ctx.settings.ignored:
        warn(
            f"{ctx.settings.source}: these keys have no effect here:"
            f" {', '.join(ctx.settings.ignored)}.",
            "note",
        )
    return ctx


def serve(args: Args) -> None:
    ctx = _prepare(args.config, logging.INFO)
    with (
        running(ctx, args.host, args.port, args.workers) as (url, stopped),
        suppress(KeyboardInterrupt),
    ):
        mode = f"configured by {ctx.settings.source}" if ctx.settings.source else "in relay mode"
        if args.json:
            say_json({"url": url, "pid": os.getpid()}, indent=None)
        else:
            say(f"Listening on {url}, {mode}. Ctrl-C stops.")
        stopped.wait()


@contextmanager
def some_daemon(config: str | None, workers: int) -> Iterator[Client]:
    """The running daemon, or else this process as one on a spare port."""
    client = connect(config)
    with ExitStack() as stack:
        if client.url is None:
            ctx = _prepare(config, logging.WARNING)
            if not ctx.settings.workspaces:
                raise UsageError(
                    "No executor has a `workspace`, so there is nothing to run here. Give one a "
                    "workspace and a script in .ailang/config.yaml."
                )
            # Another command may have become the daemon just now, and then that one serves.
            with suppress(Conflict):
                _, stopped = stack.enter_context(running(ctx, "127.0.0.1", 0, workers))
                leaving = threading.Event()
                threading.Thread(target=_interrupt_on, args=(stopped, leaving), daemon=True).start()
                stack.callback(leaving.set)
            client = connect(config)
        yield client


def _interrupt_on(stopped: threading.Event, leaving: threading.Event) -> None:
    """`coordinator stop` ends this command as Ctrl-C would."""
    stopped.wait()
    if not leaving.is_set():
        os.kill(os.getpid(), signal.SIGTERM)
