"""What the benchmarks share: a temporary daemon on loopback, a client, timers and bars."""

import argparse
import http.client
import json
import os
import signal
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeVar
from urllib.parse import urlsplit

import psutil

from coordinator.config.paths import StateFolder

T = TypeVar("T")

AILANG = str(Path(sys.executable).with_name("ailang"))
MAIL = {"inbox": "user", "title": "Progress", "content": "The build is green. " * 10}
TIMEOUT = 120


class Installation:
    """A temporary home, state folder and repository. It inherits no environment variable."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.state = StateFolder(folder / "state" / "sprint-coordinator")
        self.repository = folder / "repository"
        self.environment = {
            "PATH": os.defpath,
            "HOME": str(folder),
            "TMPDIR": str(folder),
            "AILANG_STATE_DIR": str(folder / "state"),
        }

    def run(self, *command: str) -> str:
        """Run a command and return its output.

        The time limit is an alarm, since with `timeout` Python polls for the exit and adds time.
        """
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.alarm(TIMEOUT)
        try:
            return subprocess.check_output(
                command, env=self.environment, cwd=self.folder, text=True
            )
        finally:
            signal.alarm(0)

    def git(self, *words: str) -> str:
        who = ("-c", "user.name=bench", "-c", "user.email=bench@localhost")
        return self.run("git", "-C", str(self.repository), *who, *words)

    def commit(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            (self.repository / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repository / name).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-qm", "Change")

    def configure_agents(self, executor: str | None, evaluator: str | None) -> None:
        """Create a repository whose check does nothing, and agents that run these scripts."""
        self.repository.mkdir()
        self.git("init", "-q", "-b", "main")
        self.commit(
            {
                ".gitignore": ".ailang/state/evaluations/\n",
                ".ailang/evaluation.yaml": "checks: {test: 'true'}\n",
            }
        )
        agents = [
            {"id": name, "workspace": str(self.repository)}
            | ({"invoke": {"type": "script", "command": script}} if script else {})
            for name, script in (("sprint-executor", executor), ("sprint-evaluator", evaluator))
        ]
        config = self.folder / "config.yaml"
        config.write_text(json.dumps({"coordinator": {"sandbox": "off", "agents": agents}}))
        self.environment["AILANG_CONFIG"] = str(config)

    def query(self, sql: str, *values: object) -> list[Any]:
        with closing(sqlite3.connect(self.state.database)) as database:
            return database.execute(sql, values).fetchall()

    @contextmanager
    def server(self, *command: str) -> Iterator["Server"]:
        """Run a server that prints its URL as JSON, until the block ends."""
        log = self.folder / "server.log"
        with (
            log.open("a") as errors,
            subprocess.Popen(
                command,
                env=self.environment,
                cwd=self.folder,
                stdout=subprocess.PIPE,
                stderr=errors,
            ) as process,
        ):
            try:
                assert process.stdout
                url = json.loads(process.stdout.readline())["url"]
                yield Server(url, self.state.admin_token(), psutil.Process(process.pid))
            except Exception:
                print(log.read_text()[-2000:], file=sys.stderr)
                raise
            finally:
                process.kill()

    @contextmanager
    def daemon(self, *options: str) -> Iterator["Server"]:
        """Run a daemon. It ends by `kill -9`, so the database keeps only what was committed."""
        start = (AILANG, "coordinator", "start", "--port", "0", "--json", *options)
        with self.server(*start) as server:
            yield server


@contextmanager
def temporary_installation() -> Iterator[Installation]:
    with tempfile.TemporaryDirectory(prefix="ailang-benchmark-") as folder:
        yield Installation(Path(folder))


@dataclass(frozen=True)
class Server:
    """A running server: its address, the admin token and its process."""

    url: str
    token: str
    process: psutil.Process

    def connect(self) -> "Client":
        return Client(self.url, self.token)

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])


class Client:
    """An HTTP client. It keeps its connection open, so no measurement includes a handshake."""

    def __init__(self, url: str, token: str) -> None:
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=TIMEOUT)
        self._headers = {"Authorization": f"Bearer {token}"}

    def request(self, method: str, path: str, body: object = None) -> None:
        """Send a request without waiting for its reply."""
        data = None if body is None else json.dumps(body).encode()
        self._connection.request(method, path, data, self._headers)

    def reply(self) -> Any:
        response = self._connection.getresponse()
        data = response.read()
        if response.status >= 300:
            raise RuntimeError(f"HTTP {response.status}: {data.decode()}")
        return json.loads(data) if data else None

    def get(self, path: str) -> Any:
        self.request("GET", path)
        return self.reply()

    def post(self, path: str, body: object = None) -> Any:
        self.request("POST", path, body)
        return self.reply()

    def send(self, inbox: str = "user") -> Any:
        return self.post("/api/messages", MAIL | {"inbox": inbox})

    def await_state(self, sprint_id: str, state: str) -> None:
        seen, until = 0, time.monotonic() + TIMEOUT
        while time.monotonic() < until:
            for event in self.get(f"/api/sprints/{sprint_id}/history?after={seen}&wait=5")[
                "events"
            ]:
                seen = event["id"]
                if event["state"] == state:
                    return
        raise TimeoutError(f"Not {state}: {self.get(f'/api/sprints/{sprint_id}')}")


def sprint_file(*, done: bool) -> dict[str, Any]:
    return {"features": [{"id": "F1", "acceptance_criteria": ["It is quick"], "passes": done}]}


def eventually(condition: Callable[[], T | None]) -> T:
    """Wait until `condition` returns a true value, and return it."""
    until = time.monotonic() + TIMEOUT
    while not (found := condition()):
        if time.monotonic() > until:
            raise TimeoutError("The daemon did not get there.")
        time.sleep(0.02)
    return found


def timed(action: Callable[[], object]) -> float:
    """Return the seconds that `action` takes."""
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def medians(rounds: int, *sides: Callable[[], float]) -> list[float]:
    """Return the median of each measurement, leaving out a warm-up.

    The measurements take turns, so that other load on the machine affects all alike.
    """
    samples = [[side() for side in sides] for _ in range(rounds + rounds // 10)]
    warm = samples[rounds // 10 :]
    return [statistics.median(column) for column in zip(*warm, strict=True)]


def ms(seconds: float) -> str:
    return f"{seconds * 1000:.2f} ms"


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the option that every benchmark has."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--tiny", action="store_true", help="only show that it works: tiny sizes and no bars"
    )
    return parser


class Bars:
    """Prints a benchmark's results, and remembers whether one failed or missed its bar."""

    def __init__(self, *, tiny: bool) -> None:
        self._tiny = tiny
        self._missed = False

    def at_most(self, what: str, value: float, bar: float, unit: str = "x") -> None:
        self._compare(f"{what}: {value:.2f}{unit}, at most {bar:g}{unit}", value <= bar)

    def at_least(self, what: str, value: float, bar: float, unit: str = "x") -> None:
        self._compare(f"{what}: {value:.2f}{unit}, at least {bar:g}{unit}", value >= bar)

    def _compare(self, what: str, met: bool) -> None:
        if self._tiny:
            self.note(f"{what} (not enforced)")
        else:
            self.require(what, met)

    def require(self, what: str, met: bool) -> None:
        """Record whether a result is correct. Unlike a bar, this counts at every size."""
        self._missed |= not met
        print(f"{'holds ' if met else 'MISSES'}  {what}", flush=True)

    def note(self, text: str) -> None:
        print(f"        {text}", flush=True)

    def exit(self) -> NoReturn:
        self.note(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
        sys.exit(self._missed)
