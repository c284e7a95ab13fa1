"""Runs the daemon in this process, for `start`, `worker` and `sprint run`."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from coordinator.cli.arguments import Args
from coordinator.cli.client import Client, connect
from coordinator.cli.daemon_log import start_logging
from coordinator.cli.in_process import open_serving_context
from coordinator.cli.terminal import print_json, print_text
from coordinator.config.env_file import read_env_file
from coordinator.daemon.server import running
from coordinator.domain.errors import Conflict, UsageError
from coordinator.service.context import Context

logger = logging.getLogger(__name__)


def _open_context_and_log(config: str | None, level: int, log_format: str = "text") -> Context:
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    ctx = open_serving_context(config)
    ctx.log_secrets.add(ctx.secrets())
    start_logging(level, ctx.log_secrets, as_json=log_format == "json")
    if ignored := ", ".join(ctx.settings.ignored):
        logger.warning("%s: these keys have no effect here: %s.", ctx.settings.source, ignored)
    return ctx


def _wait(stopped: threading.Event) -> None:
    """Wait in short steps: a signal that goes to another thread would not end an endless wait."""
    while not stopped.wait(0.5):
        pass


def run_worker(args: Args) -> None:
    """Run jobs from PostgreSQL until the process is stopped."""
    if not os.environ.get("AILANG_DATABASE_URL"):
        raise UsageError(
            "A worker needs PostgreSQL, in AILANG_DATABASE_URL. On SQLite, use `ailang coordinator "
            "start --workers N`."
        )
    ctx = replace(
        _open_context_and_log(args.config, logging.INFO, args.log_format), writes_reports=False
    )
    if not ctx.settings.workspaces:
        raise UsageError("No executor has a `workspace`, so a worker would have nothing to do.")
    # Its agents reach the coordinator on a spare port of this machine.
    with (
        running(ctx, "127.0.0.1", 0, args.workers, listed=False) as (_, stopped),
        suppress(KeyboardInterrupt),
    ):
        if args.json:
            print_json({"pid": os.getpid(), "workers": args.workers}, indent=None)
        else:
            print_text(
                f"Working with {args.workers} slots, on {ctx.db.backend.name}. Ctrl-C stops."
            )
        _wait(stopped)


def serve(args: Args) -> None:
    """Run the daemon until it is stopped."""
    if args.env_file:
        os.environ.update(read_env_file(Path(args.env_file)))
    ctx = _open_context_and_log(args.config, logging.INFO, args.log_format)
    with (
        running(ctx, args.host, args.port, args.workers) as (url, stopped),
        suppress(KeyboardInterrupt),
    ):
        mode = f"configured by {ctx.settings.source}" if ctx.settings.source else "in relay mode"
        if args.json:
            print_json({"url": url, "pid": os.getpid()}, indent=None)
        else:
            print_text(f"Listening on {url}, {mode}. Ctrl-C stops.")
        _wait(stopped)


@contextmanager
def existing_or_temporary_daemon(config: str | None, workers: int) -> Iterator[Client]:
    """Yield a client of the running daemon, or else of one started in this process.

    A daemon that is started here runs only the sprints that it is asked to run.
    """
    client = connect(config)
    with ExitStack() as stack:
        if client.url is None:
            ctx = _open_context_and_log(config, logging.WARNING)
            if not ctx.settings.workspaces:
                raise UsageError(
                    "No executor has a `workspace`, so there is nothing to run here. Give one a "
                    "workspace and a script in .ailang/config.yaml."
                )
            # Another command may have become the daemon just now, and then that one serves.
            with suppress(Conflict):
                _, stopped = stack.enter_context(running(ctx, "127.0.0.1", 0, workers, only=set()))
                exiting = threading.Event()
                threading.Thread(target=_interrupt_on, args=(stopped, exiting), daemon=True).start()
                stack.callback(exiting.set)
            client = connect(config)
        yield client


def _interrupt_on(stopped: threading.Event, exiting: threading.Event) -> None:
    """End this command as Ctrl-C would when `coordinator stop` stops its daemon."""
    stopped.wait()
    if not exiting.is_set():
        os.kill(os.getpid(), signal.SIGTERM)
