"""The installed `ailang` command, and a daemon in a process of its own."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from coordinator.cli.client import over_http
from coordinator.config.paths import StateFolder
from tests.support.world import ApiClient, Output

AILANG = str(Path(sys.executable).with_name("ailang"))


def ailang(*argv, **options):
    done = subprocess.run(
        [AILANG, *map(str, argv)], capture_output=True, text=True, timeout=120, **options
    )
    return Output(done.returncode, done.stdout, done.stderr)


def eventually(condition, seconds=60):
    """Wait until `condition` returns a true value, and return it."""
    until = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < until, "the condition never came true"
        time.sleep(0.02)
    return found


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def pid_in(file):
    """Wait until a script has written a process id to `file`, and return it."""
    return int(eventually(lambda: file.exists() and file.read_text().strip()))


class Daemon(ApiClient):
    """A running daemon process, with a client for its API."""

    def __init__(self, process):
        self.process = process
        self.state = StateFolder.from_environment()
        self.url = json.loads(process.stdout.readline())["url"]
        self.transport = over_http(self.url)

    def reaches(self, state, sprint_id="M-1"):
        """Wait until the sprint is in `state`, and return it."""
        eventually(lambda: self.sprint(sprint_id)["state"] == state)
        return self.sprint(sprint_id)

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def daemon(*options):
    command = [AILANG, "coordinator", "start", "--port", "0", "--json", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Daemon(process)
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()
