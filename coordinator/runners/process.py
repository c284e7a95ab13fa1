"""Runs a command with a time limit and bounded output, and leaves no process behind."""

import os
import selectors
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from coordinator.domain.errors import CouldNotRun, Interrupted
from coordinator.runners.orphans import TASK_VARIABLE, watchdog
from coordinator.runners.output import KEPT, Capture, LineBuffer, Log, to_text
from coordinator.runners.sandbox import Access, Sandbox

# What `sh` answers for a command that is missing or not executable.
CANNOT_START = (126, 127)
_READ_ONLY = (
    "[The sandbox keeps paths outside the clone read-only, unless `writable` lists them.]\n"
)
_POLL = 0.05
# An agent's event may hold a whole file or a picture.
_LONGEST_EVENT = 32 * KEPT
_DID_NOT_EXIT = "[The program reported its result and did not exit, so it was ended.]\n"

# Returns the seconds that a command has to exit if it has reported its result, and else None.
ExitGrace = Callable[[], float | None]


@dataclass(frozen=True)
class Finished:
    """The exit code and the output of a command that has ended."""

    # None if the time limit ended it.
    exit_code: int | None
    # Not masked, since it is parsed. Whoever stores or shows a part of it masks that.
    stdout: str
    # Both streams, in the order in which they arrived.
    output: str

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def tail(self, lines: int = 30) -> str:
        """Return the last lines of the output, each cut to 500 characters."""
        return "\n".join(
            line[:500] for line in self.output[-100_000:].rstrip().split("\n")[-lines:]
        )


@dataclass(frozen=True)
class Shell:
    """Runs the commands of one run, with its environment, sandbox, log and stop signal."""

    task_id: str
    folder: Path
    log: Log
    env: Mapping[str, str]
    stop: threading.Event = field(default_factory=threading.Event)
    sandbox: Sandbox | None = None
    # The paths that commands may use besides the folder that they run in. That folder is writable
    # unless it is listed here as `readable`.
    access: Access = field(default_factory=Access)

    def granting(self, access: Access) -> "Shell":
        """Return a shell whose commands may also read and write the paths in `access`."""
        return replace(self, access=self.access + access)

    def run(
        self,
        command: str | Sequence[str],
        cwd: Path,
        timeout: float,
        env: Mapping[str, str] | None = None,
        stdin: Path | None = None,
        capture: Capture | None = None,
        reader: Callable[[str], None] | None = None,
        logged: bool = True,
        exit_grace: ExitGrace = lambda: None,
    ) -> Finished:
        """Run a command and wait for it to end. A string is run by `sh`.

        `capture` chooses what is kept of a long output. A `reader` gets standard output in whole
        lines as it comes, and then nothing else keeps it. Raises `Interrupted` when `stop` is set.
        A command that outlasts its `exit_grace` is ended, and counts as having exited with 0.
        """
        argv = ["/bin/sh", "-c", command] if isinstance(command, str) else list(command)
        variables = {**self.env, **(env or {}), TASK_VARIABLE: self.task_id}
        if self.sandbox:
            argv = self.sandbox.wrap(argv, cwd, variables, self.access, self.folder)
        log = self.log.add_output if logged else lambda _data: None
        with ExitStack() as afterwards, watchdog(self.task_id, time.time()) as watch:
            process = afterwards.enter_context(_start(argv, cwd, variables, stdin))
            watch(process.pid)
            pipes = afterwards.enter_context(_Pipes(process, log, capture or Capture(), reader))
            afterwards.callback(pipes.drain)
            exit_code = self._wait(process, pipes, time.monotonic() + timeout, exit_grace)
        output = pipes.both.text()
        if self.sandbox and exit_code and "ead-only file system" in output:
            log(_READ_ONLY.encode())
            output += _READ_ONLY
        return Finished(exit_code, pipes.stdout.text(), output)

    def _wait(
        self,
        process: "subprocess.Popen[bytes]",
        pipes: "_Pipes",
        until: float,
        exit_grace: ExitGrace,
    ) -> int | None:
        exit_by: float | None = None
        while process.poll() is None:
            if self.stop.is_set():
                raise Interrupted
            # This clock stands still while the machine sleeps, so sleep uses up no timeout.
            now, grace = time.monotonic(), exit_grace()
            exit_by = None if grace is None else exit_by or now + grace
            if exit_by is not None and now > min(exit_by, until):
                self.log.add_output(_DID_NOT_EXIT.encode())
                return 0
            if now > until:
                return None
            if pipes.get_map():
                pipes.read(_POLL)
            else:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL)
        return process.returncode


def _start(
    argv: list[str], cwd: Path, env: Mapping[str, str], stdin: Path | None
) -> "subprocess.Popen[bytes]":
    try:
        with (stdin or Path(os.devnull)).open("rb") as source:
            return subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
    except (OSError, ValueError) as error:
        raise CouldNotRun(f"Cannot start {argv[0]}: {error}.") from None


class _Pipes(selectors.PollSelector):
    """Reads a process's standard output and standard error, and passes them on."""

    def __init__(
        self,
        process: "subprocess.Popen[bytes]",
        log: Callable[[bytes], None],
        capture: Capture,
        reader: Callable[[str], None] | None,
    ) -> None:
        super().__init__()
        self.stdout, self.both = Capture(), capture
        out = (
            LineBuffer(lambda data: reader(to_text(data)), _LONGEST_EVENT)
            if reader
            else LineBuffer(log)
        )
        self._lines = (out, LineBuffer(log))
        assert process.stdout and process.stderr
        sinks = (out,) if reader else (self.stdout, self.both, out)
        self.register(process.stdout, selectors.EVENT_READ, sinks)
        self.register(process.stderr, selectors.EVENT_READ, (self.both, self._lines[1]))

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
        """Read what is left, without waiting for a child process that still has a pipe open."""
        until = time.monotonic() + 1
        while self.get_map() and time.monotonic() < until and self.read(0):
            pass
        for lines in self._lines:
            lines.close()
