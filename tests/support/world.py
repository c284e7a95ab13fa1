"""A coordinator in the test's own process: real SQLite, git and scripts, with a movable clock."""

import json
import os
import shlex
import shutil
import time
from dataclasses import dataclass
from urllib.parse import urlencode

import psycopg

from coordinator.cli.in_process import serve_in_process
from coordinator.cli.main import run
from coordinator.config.paths import StateFolder
from coordinator.jobs.issues.watcher import IssueWatcher
from coordinator.jobs.plans.worker import PlanWorker
from coordinator.jobs.pulls.watcher import PullWatcher
from coordinator.jobs.upkeep import Upkeep
from coordinator.jobs.worker import Worker
from coordinator.queue.job_table import JobFilter
from coordinator.service.context import Context
from coordinator.service.rerouting import follow_configuration
from tests.support.project import Project

EXECUTOR, EVALUATOR = "sprint-executor", "sprint-evaluator"


@dataclass
class Reply:
    """An HTTP reply. Indexing it asserts success and reads a field of its body."""

    status: int
    json: object

    @property
    def error(self):
        return self.json["error"]

    def __getitem__(self, key):
        assert self.status < 300, self.json
        return self.json[key]


@dataclass
class Output:
    """The exit code and the output of a command."""

    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def script(command):
    """Return the keys of an agent's entry that make it run a shell command."""
    return {"invoke": {"type": "script", "command": command}}


class ApiClient:
    """The API calls that tests make. A subclass provides `transport` and `state`."""

    def request(self, method, path, body=None, token=None, headers=None, **query):
        data = (
            body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
        )
        token = self.state.admin_token() if token is None else token
        sent = {"Authorization": f"Bearer {token}", **(headers or {})}
        status, reply = self.transport(method, f"{path}?{urlencode(query)}", sent, data)
        return Reply(status, json.loads(reply) if reply else None)

    def get(self, path, token=None, **query):
        return self.request("GET", path, token=token, **query)

    def post(self, path, token=None, **body):
        return self.request("POST", path, body, token)

    def send(self, inbox, content, token=None, key=None, **more):
        body = {"inbox": inbox, "content": content, **more}
        return self.request(
            "POST", "/api/messages", body, token, {"Idempotency-Key": key} if key else None
        )

    def complete(self, sprint_id="M-1", token=None, key=None, **fields):
        payload = {"type": "implementation_complete", "sprint_id": sprint_id, **fields}
        return self.send(EVALUATOR, payload, token, key)

    def verdict(self, round, result, score, sprint_id="M-1", token=None, **fields):
        payload = {"type": "evaluation_result", "sprint_id": sprint_id, "evaluation_round": round}
        return self.send(
            "coordinator", {**payload, "result": result, "score": score, **fields}, token
        )

    def feedback(self, round, score=50, sprint_id="M-1", token=None, **fields):
        payload = {"type": "evaluation_feedback", "sprint_id": sprint_id, "evaluation_round": round}
        return self.send(EXECUTOR, {**payload, "score": score, **fields}, token)

    def submit(self, sprint_id="M-1", **fields):
        return self.post("/api/sprints", sprint_id=sprint_id, **fields)

    def decide(self, action, sprint_id="M-1", token=None, **body):
        return self.post(f"/api/sprints/{sprint_id}/{action}", token, **body)

    def claim(self, inbox, token=None, **query):
        return self.request("POST", f"/api/inboxes/{inbox}/claim", token=token, **query)

    def token(self, name, kind="agent"):
        return self.post("/api/tokens", name=name, kind=kind)["token"]

    def sprint(self, sprint_id="M-1"):
        return self.get(f"/api/sprints/{sprint_id}").json

    def standing(self, sprint_id="M-1"):
        """Return the sprint's state and round."""
        sprint = self.sprint(sprint_id)
        return sprint["state"], sprint["round"]

    def report(self, round, sprint_id="M-1"):
        return self.get(f"/api/sprints/{sprint_id}/reports/{round}").json

    def runs(self, sprint_id="M-1"):
        return self.get(f"/api/sprints/{sprint_id}/logs")["runs"]

    def inbox(self, name, **query):
        """Return the messages of an inbox, oldest first."""
        return self.get("/api/messages", inbox=name, limit=0, **query)["messages"][::-1]

    def payloads(self, name, **query):
        return [json.loads(message["payload"]) for message in self.inbox(name, **query)]


class World(ApiClient):
    """A coordinator without a daemon. The test runs its jobs and moves its clock."""

    def __init__(self, folder, monkeypatch, capsys, migrated_sqlite):
        self.folder = folder
        self.state = StateFolder.from_environment()
        self.config = None
        self._monkeypatch, self._capsys = monkeypatch, capsys
        self._migrated_sqlite = migrated_sqlite
        self._skipped = 0
        self._issue_watchers = {}
        self._ctx = self._transport = self._upkeep = None

    @property
    def ctx(self):
        if self._ctx is None:
            if not (os.environ.get("AILANG_DATABASE_URL") or self.state.database.exists()):
                self.state.create()
                shutil.copy(self._migrated_sqlite, self.state.database)
            self._ctx = Context.open(self.config, self.state, lambda: time.time() + self._skipped)
            follow_configuration(self._ctx)
        return self._ctx

    @property
    def transport(self):
        self._transport = self._transport or serve_in_process(self.ctx)
        return self._transport

    def close(self):
        """Close the database. The next call opens it again, so this is also a restart."""
        if self._ctx:
            self._ctx.close()
        self._ctx = self._transport = self._upkeep = None
        self._issue_watchers.clear()

    def configure(self, *agents, **options):
        self.config = self.folder / "config.yaml"
        section = {"retry_delay": 0, "sandbox": "off", **options, "agents": agents}
        self.config.write_text(json.dumps({"coordinator": section}))
        self._monkeypatch.setenv("AILANG_CONFIG", str(self.config))
        self.close()

    def manage(self, project, executor=None, evaluator=None, planner=None, **options):
        """Configure an executor, an evaluator and any planner that work on `project`."""
        self.configure(
            {"id": EXECUTOR, "workspace": str(project.path), **(executor or {})},
            {"id": EVALUATOR, **(evaluator or {})},
            *filter(None, [planner]),
            **options,
        )

    def replaying(self, *rounds, then="true"):
        """Return a script executor that writes each round's files, and then runs `then`."""
        for number, files in enumerate(rounds, 1):
            Project(self.folder / "rounds" / str(number)).write(files)
        source = shlex.quote(str(self.folder / "rounds")) + "/$AILANG_ROUND"
        return script(f"if [ -d {source} ]; then cp -R {source}/. .; fi; {then}")

    def work(self, jobs=50):
        """Run the jobs that are due, as a daemon's worker would."""
        worker, plans = Worker(self.ctx, JobFilter()), PlanWorker(self.ctx)
        for _ in range(jobs):
            self.publish()
            if not (plans.run_one() or worker.run_one()):
                return

    def publish(self):
        """Poll each forge and publish to it, until nothing more is due."""
        for forge in self.ctx.settings.forges:
            watcher = PullWatcher(self.ctx, forge)
            for _ in range(3):
                watcher.run_due()
            self.poll_issues(forge)

    def poll_issues(self, forge):
        """Poll a forge's issues and sync them. As in a daemon, the watcher remembers its polls."""
        watcher = self._issue_watchers.setdefault(forge, IssueWatcher(self.ctx, forge))
        self.ctx.forges.with_issue_changes.add(forge)
        for _ in range(2):
            watcher.run_due()

    def skip(self, seconds):
        """Move the clock forward."""
        self._skipped += seconds
        if seconds and (url := os.environ.get("AILANG_DATABASE_URL")):
            # Procrastinate goes by the server's clock, which cannot be moved, so its times move.
            with psycopg.connect(url) as db:
                for table, column in (("jobs", "scheduled_at"), ("workers", "last_heartbeat")):
                    earlier = f"{column} - make_interval(secs => %s)"
                    db.execute(f"UPDATE procrastinate_{table} SET {column} = {earlier}", [seconds])

    def tick(self, seconds=0):
        """Let time pass, and do a daemon's upkeep."""
        self.skip(seconds)
        # A daemon has one for its whole life. The skipped time is not the machine's sleep.
        upkeep = self._upkeep = self._upkeep or Upkeep(self.ctx)
        upkeep._sleep.slept()
        upkeep.deadlines()
        upkeep.follow_branches(remote=False)
        upkeep.follow_branches(remote=True)
        upkeep.leftovers()

    def cli(self, *argv):
        """Run an `ailang` command in this process."""
        self._capsys.readouterr()
        code = run([str(word) for word in argv])
        return Output(code, *self._capsys.readouterr())
