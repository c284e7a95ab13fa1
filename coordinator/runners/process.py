"""Runs a command with a time limit and bounded output, and leaves no process behind."""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from coordinator.domain.errors import CouldNotRun, Interrupted
from coordinator.runners.output import KEPT, Capture, Log

# Inherited by every descendant, so one that left the process group can still be found.
TASK_VARIABLE = "AILANG_TASK_ID"
# What `sh` answers for a command that is missing or not executable.
CANNOT_START = (126, 127)
_POLL = 0.05


@dataclass(frozen=True)
class Finished:
    # None if the time limit ended it.
    exit_code: int | None
    stdout: str
    # Both streams, in the order in which they arrived.
    output: str

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def tail(self, lines: int = 30) -> str:
        return "\n".join(
            line[:500] for line in self.output[-100_000:].rstrip().split("\n")[-lines:]
        )


@dataclass(frozen=True)
class Shell:
    """Where the commands of one run start from, and what ends them."""

    task_id: str
    folder: Path
    log: Log
    env: Mapping[str, str]
    stop: threading.Event = field(default_factory=threading.Event)

    def run(
        self,
        command: str | Sequence[str],
        cwd: Path,
        timeout: float,
        env: Mapping[str, str] | None = None,
        stdin: Path | None = None,
        kept: int = KEPT,
    ) -> Finished:
        """Text goes through `sh`. Raises `Interrupted` when `stop` is set."""
        argv = ["/bin/sh", "-c", command] if isinstance(command, str) else list(command)
        started = time.time()
        try:
            with (stdin or Path(os.devnull)).open("rb") as source:
                process = subprocess.Popen(
                    argv,
                    cwd=cwd,
                    env={**self.env, **(env or {}), TASK_VARIABLE: self.task_id},
                    stdin=source,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    start_new_session=True,
                )
        except (OSError, ValueError) as error:
            raise CouldNotRun(f"Cannot start {argv[0]}: {error}.") from None
        with process, _Pipes(process, self.log, kept) as pipes:
            try:
                exit_code = self._wait(process, pipes, time.monotonic() + timeout)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                end_processes(self.task_id, since=started)
            pipes.drain()
        return Finished(exit_code, pipes.stdout.text(), pipes.both.text())

    def _wait(
        self, process: "subprocess.Popen[bytes]", pipes: "_Pipes", until: float
    ) -> int | None:
        while process.poll() is None:
            if self.stop.is_set():
                raise Interrupted
            if time.monotonic() > until:
                return None
            if pipes.get_map():
                pipes.read(_POLL)
            else:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL)
        return process.returncode


class _Pipes(selectors.PollSelector):
    def __init__(self, process: "subprocess.Popen[bytes]", log: Log, kept: int) -> None:
        super().__init__()
        self.stdout, self.both = Capture(), Capture(kept)
        assert process.stdout and process.stderr
        self.register(process.stdout, selectors.EVENT_READ, (self.stdout, self.both, log))
        self.register(process.stderr, selectors.EVENT_READ, (self.both, log))

    def read(self, timeout: float) -> bool:
        ready = self.select(timeout)
        for key, _ in ready:
            data = os.read(key.fd, 1 << 16)
            if not data:
                self.unregister(key.fileobj)
            for sink in key.data:
                sink.add(data)
        return bool(ready)

    def drain(self) -> None:
        """Read what is left, without waiting on a process that got away with the pipe."""
        until = time.monotonic() + 1
        while self.get_map() and time.monotonic() < until and self.read(0):
            pass


def end_processes(task_id: str, since: float) -> None:
    """Kill the processes that a run started, found by the variable that they inherited."""
    for _ in range(50):
        found = [pid for pid in psutil.pids() if _belongs(pid, task_id, since)]
        if not found:
            return
        for pid in found:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.01)


def _belongs(pid: int, task_id: str, since: float) -> bool:
    try:
        process = psutil.Process(pid)
        # A start time is reckoned from the boot time, which is known only to the second.
        return (
            process.create_time() >= since - 5 and process.environ().get(TASK_VARIABLE) == task_id
        )
    except (psutil.Error, OSError):
        return False
