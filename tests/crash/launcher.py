"""Imports the product once, and forks a node on request. Orphans become its children."""

import gc
import importlib
import multiprocessing
import os
import pkgutil
import sys
import traceback
from contextlib import suppress

import psutil

import coordinator
from coordinator.cli.main import main
from tests.crash import points
from tests.crash.disk import call

_ADOPT_ORPHANS = 36
_PARTS = ("api", "daemon", "forge", "jobs", "queue", "store")
_LOADED_LATE = (
    *("coordinator.cli.coordinator", "coordinator.cli.foreground", "git", "alembic.command"),
    *("anyio._backends._asyncio", "httpcore", "apscheduler.triggers.interval"),
    *("sqlalchemy.dialects.sqlite", "sqlalchemy.dialects.postgresql.psycopg"),
    *("uvicorn.loops.auto", "uvicorn.protocols.http.auto", "uvicorn.protocols.websockets.auto"),
)


class Launcher:
    def __init__(self):
        """Call this before any thread starts."""
        self._pipe, theirs = multiprocessing.Pipe()
        self._pid = os.fork()
        if not self._pid:
            self._pipe.close()
            try:
                _serve(theirs)
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(0)
        theirs.close()

    def _ask(self, request):
        self._pipe.send(request)
        return self._pipe.recv()

    def start(self, argv, env, out, log, plan):
        """Runs `ailang` with `argv`. Its id stays its own until `ended` has returned it."""
        return self._ask((argv, env, out, log, plan))

    def ended(self):
        """The exit codes of the processes that have ended since the last call, by id."""
        return self._ask(None)

    def descendants(self):
        self.ended()
        return psutil.Process(self._pid).children(recursive=True)

    def close(self):
        self._pipe.close()
        os.waitpid(self._pid, 0)


def _serve(pipe):
    call("prctl", _ADOPT_ORPHANS, 1, 0, 0, 0)
    for part in _PARTS:
        for module in pkgutil.walk_packages(
            [f"{coordinator.__path__[0]}/{part}"], f"coordinator.{part}."
        ):
            importlib.import_module(module.name)
    for name in _LOADED_LATE:
        importlib.import_module(name)
    gc.freeze()
    try:
        with suppress(EOFError):
            while True:
                request = pipe.recv()
                pipe.send(_fork(pipe, *request) if request else _reap())
    finally:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _reap():
    codes = {}
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            codes[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    return codes


def _fork(pipe, argv, env, out, log, plan):
    if pid := os.fork():
        return pid
    code = 70
    try:
        pipe.close()
        for descriptor, path in ((1, out), (2, log)):
            os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT), descriptor)
        os.environ.update(env)
        points.install(plan)
        sys.argv = ["ailang", *argv]
        main()
    except SystemExit as ending:
        code = ending.code
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)
