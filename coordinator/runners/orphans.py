"""Finds and ends what a command left running, also when the coordinator itself is killed."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

# Inherited by every descendant, so one that left the process group can still be found.
TASK_VARIABLE = "AILANG_TASK_ID"
# The watchdog exits when it reads `done`. If the pipe closes first, the coordinator has died.
_WATCHDOG_SCRIPT = 'read group; read word; [ "$word" = done ] || exec "$@" "$group"'


@contextmanager
def watchdog(task_id: str, since: float) -> Iterator[Callable[[int], None]]:
    """Kill a command's processes when the block ends or this process dies.

    Yields a function that must be called with the command's process group.
    """
    groups: list[int] = []
    cleanup_command = [sys.executable, "-P", "-m", __name__, task_id, str(since)]
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG_SCRIPT, "ailang-keeper", *cleanup_command],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=os.sep,
        env={name: os.environ[name] for name in ("HOME", "PYTHONPATH") if name in os.environ},
        bufsize=0,
        start_new_session=True,
    ) as process:

        def send(line: object) -> None:
            assert process.stdin
            with suppress(BrokenPipeError):
                process.stdin.write(f"{line}\n".encode())

        def watch(group: int) -> None:
            groups.append(group)
            send(group)

        try:
            yield watch
        finally:
            end_processes(task_id, since, *groups)
            send("done" if groups else "\ndone")


def end_processes(task_id: str, since: float, *groups: int) -> None:
    """Kill the processes that a run started: its groups, and whatever inherited its variable."""
    for group in groups:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)
    for _ in range(50):
        found = [pid for pid in psutil.pids() if _belongs_to_task(pid, task_id, since)]
        if not found:
            return
        for pid in found:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.01)


def _belongs_to_task(pid: int, task_id: str, since: float) -> bool:
    try:
        process = psutil.Process(pid)
        # A start time is reckoned from the boot time, which is known only to the second.
        return (
            process.create_time() >= since - 5 and process.environ().get(TASK_VARIABLE) == task_id
        )
    except (psutil.Error, OSError):
        return False


if __name__ == "__main__":
    end_processes(sys.argv[1], float(sys.argv[2]), *(int(group) for group in sys.argv[3:] if group))
