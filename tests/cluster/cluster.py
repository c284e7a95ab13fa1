"""Daemons and workers that share a database and a git remote, and no folder."""

import json
import os
import shlex
import signal
import subprocess
from functools import cached_property

import psycopg

from coordinator.cli.client import over_http
from coordinator.config.paths import StateFolder
from tests.crash import plans
from tests.support.daemon import AILANG, eventually
from tests.support.world import ApiClient


class Machine(ApiClient):
    def __init__(self, folder, argv):
        """It is starting. Whatever needs it to be ready waits for that."""
        folder.mkdir(exist_ok=True)
        self.name = folder.name
        self.state = StateFolder(folder / "sprint-coordinator")
        self.env = os.environ | {
            "AILANG_STATE_DIR": str(folder),
            "AILANG_DATABASE_URL": (
                f"{os.environ['AILANG_DATABASE_URL']}?application_name={self.name}"
            ),
        }
        self._log = folder / "log"
        command = [AILANG, "coordinator", *argv, "--json", "--log-format", "json"]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                command, env=self.env, stdout=subprocess.PIPE, stderr=log
            )

    @cached_property
    def _greeting(self):
        line = self.process.stdout.readline()
        assert line, self._log.read_text()
        return json.loads(line)

    def ready(self):
        assert self._greeting["pid"] == self.process.pid
        return self

    def transport(self, *request):
        return over_http(self._greeting["url"])(*request)

    def jobs(self):
        """Those that it has ended, each as `kind: outcome`."""
        entries = map(json.loads, self._log.read_text().split("\n")[:-1])
        return [f"{entry['job']}: {entry['outcome']}" for entry in entries if "job" in entry]

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def stop(self):
        self.ready().process.terminate()
        assert self.process.wait(60) == 0

    def close(self):
        with self.process:
            self.process.kill()


class Gate:
    """Holds up the first script that comes to it, until it is opened."""

    def __init__(self, folder):
        self._folder = folder
        here = shlex.quote(str(folder))
        self.script = (
            f"if mkdir {here} 2>/dev/null; then held=yes; echo at the gate; echo $$ > {here}/pid; "
            f"until [ -e {here}/open ]; do sleep 0.05; done; fi"
        )

    def reached(self):
        """The process id of the script that waits."""
        file = self._folder / "pid"
        return int(eventually(lambda: file.exists() and file.read_text().strip()))

    def open(self):
        (self._folder / "open").touch()


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.machines = []
        self._config = folder / "config.yaml"
        # For the environment, beside AILANG_DATABASE_URL.
        self.variables = {"AILANG_CONFIG": str(self._config), "COORDINATOR_API_KEY": "the-key"}

    def configure(self, command=plans.WORK, test=plans.CHECK, **options):
        self.project = plans.create_project(self.folder / "project", test)
        self.origin, url = plans.as_remote(self.project)
        workspace = None if "forge" in options else url
        self._config.write_text(plans.configuration(workspace, command, **options))
        return self._config

    def gate(self, name):
        return Gate(self.folder / f"gate-{name}")

    def api(self, name):
        return self._start(name, "start", "--port", "0", "--workers", "0")

    def worker(self, name, slots=1):
        return self._start(name, "worker", "--workers", str(slots))

    def _start(self, name, *argv):
        self.machines.append(Machine(self.folder / name, argv))
        return self.machines[-1]

    def close(self):
        for machine in self.machines:
            machine.close()


def query(statement, *values):
    with psycopg.connect(os.environ["AILANG_DATABASE_URL"], autocommit=True) as connection:
        return connection.execute(statement, values).fetchall()


def reaches(api, state, sprint_id):
    eventually(lambda: api.sprint(sprint_id)["state"] == state)
    return api.sprint(sprint_id)


def events(api, sprint_id):
    found = api.get(f"/api/sprints/{sprint_id}/history")["events"]
    return [event["event"] for event in found]
