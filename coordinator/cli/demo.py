"""`coordinator demo`: the real daemon and evaluator, driven over HTTP as a user would."""

import json
import shlex
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coordinator.cli import render
from coordinator.cli.arguments import Args
from coordinator.cli.client import Client, over_http, sprint_path
from coordinator.cli.following import follow_sprint
from coordinator.cli.terminal import print_json, print_stderr, print_text
from coordinator.config.paths import StateFolder
from coordinator.daemon.server import running
from coordinator.demo import sample
from coordinator.domain.errors import CouldNotRun
from coordinator.repo.checkout import remove_tree
from coordinator.repo.repository import Repository
from coordinator.service.context import Context


@dataclass(frozen=True)
class _DemoRun:
    """The steps of the demo, each of which prints what it does."""

    client: Client
    repository: Repository
    write: Callable[[str], None]

    def detail(self, text: str) -> None:
        self.write("\n".join(f"   {line}".rstrip() for line in text.split("\n")))

    def command(self, line: str) -> None:
        self.write(f"\n$ ailang {line}")

    def run_sprint(self, sprint_id: str, expected: str) -> Any:
        self.command(f"sprint submit {sprint_id}")
        self.client.post("/api/sprints", sprint_id=sprint_id, by="you")
        return self.expect(follow_sprint(self.client, sprint_id, self.detail), expected)

    def expect(self, sprint: Any, state: str) -> Any:
        if sprint["state"] != state:
            raise CouldNotRun(f"The demo expected {state}, but {render.state_summary(sprint)}")
        return sprint

    def payloads(self, sprint_id: str, inbox: str) -> list[Any]:
        page = self.client.get("/api/messages", sprint_id=sprint_id, inbox=inbox)
        return [json.loads(message["payload"]) for message in page["messages"]]

    def pass_and_merge(self, sprint_id: str) -> None:
        self.write("\n1. A sprint that fails, gets feedback, passes and merges")
        sprint = self.run_sprint(sprint_id, "awaiting_approval")
        self.write("\nThe feedback that the executor got after round 1:")
        issues = self.payloads(sprint_id, "sprint-executor")[0]["issues"]
        self.detail("\n".join(map(render.finding, issues)))
        path = sprint_path(sprint_id)
        seen = self.client.get(f"{path}/history")["events"][-1]["id"]
        self.command(f"coordinator approve {sprint_id} --commit {sprint['commit'][:12]}")
        self.client.post(f"{path}/approve", commit=sprint["commit"], by="you")
        self.expect(
            follow_sprint(self.client, sprint_id, self.detail, ("merging",), seen), "merged"
        )
        self.write("\n$ git log --oneline main")
        self.detail(self.repository.run("log", "--oneline", "--no-decorate", "main").text)

    def escalate(self, sprint_id: str) -> None:
        self.write("\n2. A sprint that fails three times, and goes to a person")
        sprint = self.run_sprint(sprint_id, "needs_human_review")
        self.write(f"\nIt is labelled {sprint['labels'][0]}, and the inbox `user` has this:")
        self.detail(self.payloads(sprint_id, "user")[0]["summary"])


def run_demo(args: Args) -> None:
    """Create the sample repository, and take its two sprints through a daemon."""
    started, write = time.monotonic(), print_stderr if args.json else print_text
    folder = Path(tempfile.mkdtemp(prefix="ailang-demo-")).resolve()
    try:
        repository = sample.create(folder / "repository")
        state = StateFolder(folder / "state" / "sprint-coordinator")
        ctx = Context.open(repository.path / sample.CONFIG, state)
        with running(ctx, "127.0.0.1", 0, workers=1) as (url, stopped):
            write(
                "Only the executor is scripted: it replays prepared edits, and no model is"
                " called.\nThe daemon, the evaluator, the tests, git and the merge are real."
            )
            demo = _DemoRun(Client(over_http(url), state.admin_token(), url), repository, write)
            demo.pass_and_merge(sample.PASSES)
            demo.escalate(sample.ESCALATES)
            write(f"\nDone in {time.monotonic() - started:.1f} s.")
            if args.json:
                print_json(demo.client.get("/api/sprints")["sprints"])
            if args.keep:
                _wait_until_stopped(folder, stopped, write)
        ctx.db.close()
    finally:
        if not args.keep:
            remove_tree(folder)


def _wait_until_stopped(
    folder: Path, stopped: threading.Event, write: Callable[[str], None]
) -> None:
    write(
        "\nThe daemon runs until Ctrl-C, and the folder stays. In another terminal:\n"
        f"   cd {shlex.quote(str(folder / 'repository'))}\n"
        f"   export AILANG_STATE_DIR={shlex.quote(str(folder / 'state'))}\n"
        "   ailang coordinator pending"
    )
    with suppress(KeyboardInterrupt):
        stopped.wait()
