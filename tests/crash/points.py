"""Puts named points around the product's calls, at which a node kills or freezes itself."""

import json
import os
import random
import re
import signal
import sys
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field

import httpx

from coordinator.jobs.scheduler import Scheduler
from coordinator.jobs.worker import Worker
from coordinator.repo.checkout import Checkout
from coordinator.repo.repository import Repository
from coordinator.runners import worker_id
from coordinator.store.database import Database

_MOVES_REFS = ("update-ref", "merge", "fetch", "push")
_PLUMBING = ("contextlib.py", "git_command.py", "repository.py", "points.py", "database.py")
# Upkeep that comes every half minute would hardly ever meet a kill.
_SLOWEST_TICK = 3


@dataclass(frozen=True)
class KillPlan:
    seed: float = 0
    # What it does to itself at a point, and how likely that is at each.
    signal: int | None = None
    chance: float = 0
    # How many points its jobs pass first. Unlike a time, this lets work advance on a busy machine.
    grace: int = 0
    # If set, it dies so many seconds after its grace, wherever it is then.
    delay: float | None = None
    # The points that have had their share, so that the rare ones get theirs.
    spared: frozenset = field(default_factory=frozenset)
    # As if on another machine: nobody can look at its process, so only its leases tell.
    far: bool = False


def _note(**entry):
    os.write(1, f"{json.dumps(entry)}\n".encode())


def _caller():
    frame = sys._getframe()
    while frame.f_code.co_filename.endswith(_PLUMBING):
        frame = frame.f_back
    module = frame.f_globals["__name__"].rpartition(".")[2]
    event = frame.f_locals.get("event") if frame.f_code.co_name in ("report", "_decide") else None
    return f"{module}.{frame.f_code.co_name}" + (f"({event.name})" if event else "")


class _Points:
    def __init__(self, plan):
        self._plan = plan
        self._random = random.Random(plan.seed)
        self._seen = set()
        self._once = threading.Lock()
        self._grace = plan.grace
        self.threads_in_jobs = set()

    def reach(self, name):
        plan = self._plan
        if name not in self._seen:
            self._seen.add(name)
            _note(passed=name)
        self._grace -= threading.get_ident() in self.threads_in_jobs
        chosen = name not in plan.spared and self._random.random() < plan.chance
        if self._grace > 0 or not chosen or not self._once.acquire(blocking=False):
            return
        if plan.delay is not None:
            threading.Timer(plan.delay, signal.raise_signal, [plan.signal]).start()
        else:
            _note(stopped_at=name)
            signal.raise_signal(plan.signal)

    @contextmanager
    def around(self, name):
        self.reach(f"before {name}")
        yield
        self.reach(f"after {name}")


def install(plan):
    points = _Points(plan)
    write, attempt, send = Database.write, Repository.attempt, httpx.Client.send
    run_job, every = Worker._run_job, Scheduler.every

    @contextmanager
    def committing(self, *args, **options):
        name = f"commit {_caller()}"
        with write(self, *args, **options) as tx:
            yield tx
            points.reach(f"before {name}")
        points.reach(f"after {name}")

    def moving(self, *args, **options):
        if args[0] not in _MOVES_REFS or isinstance(self, Checkout):
            return attempt(self, *args, **options)
        with points.around(f"git {args[0]} {_caller()}"):
            return attempt(self, *args, **options)

    def sending(self, request, **options):
        if request.method == "GET":
            return send(self, request, **options)
        path = re.sub(r"/[0-9a-f]+\b|(?<=labels)/.*", "/*", request.url.path.split("/", 6)[-1])
        with points.around(f"forge {request.method} {path}"):
            return send(self, request, **options)

    def running_job(self, *args):
        _note(jobs=1)
        points.threads_in_jobs.add(threading.get_ident())
        try:
            return run_job(self, *args)
        finally:
            points.threads_in_jobs.discard(threading.get_ident())
            _note(jobs=-1)

    Database.write, Repository.attempt, httpx.Client.send = committing, moving, sending
    Worker._run_job = running_job
    Scheduler.every = lambda self, seconds, *task: every(self, min(seconds, _SLOWEST_TICK), *task)
    if plan.far:
        worker_id._pid_namespace = lambda: f"far-{os.getpid()}"
    # The harness's own choice was remembered before the fork.
    tempfile.tempdir = None
