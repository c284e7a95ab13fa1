"""`coordinator demo`: the real daemon and evaluator, driven over HTTP as a user would."""

import shlex
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coordinator.cli import plan_text, render
from coordinator.cli.arguments import Args
from coordinator.cli.client import Client, over_http, sprint_path
from coordinator.cli.digest import digest_text
from coordinator.cli.following import follow_sprint
from coordinator.cli.plans import plan_path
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

    def run_sprint(self, sprint_id: str, expected: str) -> None:
        """Submit a sprint, and show each of its rounds with its first finding."""
        self.command(f"sprint submit {sprint_id}")
        self.client.post("/api/sprints", sprint_id=sprint_id, by="you")
        sprint = self.expect(follow_sprint(self.client, sprint_id, lambda _line: None), expected)
        for outcome in sprint["rounds"]:
            report = self.client.get(f"{sprint_path(sprint_id)}/reports/{outcome['round']}")
            checks = report["automated_checks"]
            tests = "Its tests are green" if checks["tests_pass"] else "Its tests are red"
            self.detail(f'The executor says "{report["executor_summary"]}" {tests}.')
            self.detail(render.outcome(outcome["round"], outcome))
            if report["result"] == "fail":
                self.detail(render.finding(report["feedback"][0]))

    def expect(self, sprint: Any, state: str) -> Any:
        if sprint["state"] != state:
            raise CouldNotRun(f"The demo expected {state}, but {render.state_summary(sprint)}")
        return sprint

    def plan_and_run(self) -> None:
        self.write("\n1. The tests are written first, so an answer that only fits them fails")
        self.command(f'sprint plan "{sample.REQUEST}" --id {sample.PLANNED}')
        plan = self.client.post("/api/plans", request=sample.REQUEST, plan_id=sample.PLANNED)
        while plan["state"] == "planning":
            time.sleep(0.05)
            plan = self.client.get(plan_path(sample.PLANNED))
        self.detail(plan_text.plan(plan).partition("\nYou may edit")[0])
        self.run_sprint(sample.PLANNED, "awaiting_approval")

    def escalate(self) -> None:
        self.write("\n2. Hollow work is caught with no plan too, and three fails go to a person")
        self.run_sprint(sample.ESCALATES, "needs_human_review")

    def land_together(self) -> None:
        self.write("\n3. In the morning, one command lands all that is proven")
        for sprint_id in sample.HONEST:
            self.run_sprint(sprint_id, "awaiting_approval")
        self.command("coordinator digest")
        self.detail(digest_text(self.client.get("/api/digest"), markdown=False))
        self.command("coordinator approve --proven")
        self.client.post("/api/approvals", proven=True, by="you")
        for sprint_id in (sample.PLANNED, *sample.HONEST):
            sprint = follow_sprint(self.client, sprint_id, lambda _line: None, ("merging",))
            self.detail(render.state_summary(self.expect(sprint, "merged")))
        self.write("\nEach added a line at the top of the changelog, and all three are there:")
        self.detail(self.repository.document("main", "CHANGELOG.md") or "")


def run_demo(args: Args) -> None:
    """Create the sample repository, and take its sprints through a daemon."""
    started, write = time.monotonic(), print_stderr if args.json else print_text
    folder = Path(tempfile.mkdtemp(prefix="ailang-demo-")).resolve()
    try:
        repository = sample.create(folder / "repository")
        state = StateFolder(folder / "state" / "sprint-coordinator")
        ctx = Context.open(repository.path / sample.CONFIG, state)
        with running(ctx, "127.0.0.1", 0, workers=1) as (url, stopped):
            write(
                "Only the planner and the executor are scripted, and no model is"
                " called.\nThe daemon, the evaluator, the tests, git and the merge are real."
            )
            demo = _DemoRun(Client(over_http(url), state.admin_token(), url), repository, write)
            demo.plan_and_run()
            demo.escalate()
            demo.land_together()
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
