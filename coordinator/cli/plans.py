"""The commands of `ailang sprint` that make, show and start plans."""

import re
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from coordinator.cli import plan_text
from coordinator.cli.arguments import Args
from coordinator.cli.client import Client, RequestRefused, connect, segment
from coordinator.cli.origin import origin_fields, recorded_name
from coordinator.cli.targets import read_file
from coordinator.cli.terminal import StatusLine, print_result, print_stderr, warn
from coordinator.domain import names
from coordinator.domain.errors import BadInput, CouldNotRun, UsageError
from coordinator.domain.issue_references import names_an_issue

_POLL_INTERVAL = 0.3
_LOOKS_LIKE_A_FILE = re.compile(r"\S*/\S*|\S+\.(md|markdown|txt|rst|json)")


def plan_path(plan_id: str) -> str:
    """Return the path of a plan in the API."""
    return f"/api/plans/{segment(plan_id)}"


def run_plan(args: Args) -> int:
    """Ask for a plan or its revision, wait for it, and show it. Return the exit code."""
    if args.revise and (args.id or args.agent):
        raise UsageError("--revise names the plan, so leave out --id and --agent.")
    text, client = _request_text(args), connect(args.config)
    if args.revise:
        plan = client.post(
            f"{plan_path(args.revise)}/revise", feedback=text, by=recorded_name(args)
        )
    else:
        body = {"plan_id": args.id and names.sprint_id(args.id), "agent": args.agent}
        origin = origin_fields(client, args)
        plan = client.post("/api/plans", request=text, by=recorded_name(args), **body, **origin)
    plan = _wait_for(client, args, plan)
    if plan["state"] == "ready" and args.submit:
        plan = submit_plan(client, args, plan)
    print_result(args, plan, plan_text.plan(plan))
    if plan["state"] == "submitted":
        note_who_runs_it(client)
    if plan["state"] in ("ready", "submitted"):
        return 0
    return CouldNotRun.exit_code if plan["state"] == "failed" and not plan["drafts"] else 1


def _request_text(args: Args) -> str:
    """Return the words that were typed, or the text of the file that they name."""
    words: str = " ".join(args.request).strip()
    if not (words or args.revise):
        raise UsageError("Say in a sentence what to build, or name a file or an issue.")
    if names_an_issue(words):
        return words
    if "\n" not in words and 0 < len(words.encode()) < 255 and Path(words).is_file():
        return read_file(Path(words))
    if re.fullmatch(r"https?://\S+", words):
        raise BadInput(f"{words} is not an issue's URL. Save its text in a file, and name that.")
    if _LOOKS_LIKE_A_FILE.fullmatch(words) and not args.revise:
        raise BadInput(f"The file {words} does not exist.")
    return words


def _wait_for(client: Client, args: Args, plan: Any) -> Any:
    """Return the plan once it is no longer being made. With no daemon to do that, do it here."""
    path, shown = plan_path(plan["plan_id"]), None
    with StatusLine() as status:
        report = status.show if status.live else print_stderr
        while plan["state"] == "planning":
            daemon = client.get("/status")
            has_planner = daemon["running"] and daemon["workers"] and daemon.get("only") is None
            if client.local and not has_planner:
                _plan_here(args, plan["plan_id"], report)
            plan = client.get(path)
            if plan["state"] == "planning":
                now = plan["activity"] or f"Waiting for the planner. {plan['reason'] or ''}".strip()
                if now != shown:
                    report(shown := now)
                time.sleep(_POLL_INTERVAL)
    return plan


def _plan_here(args: Args, plan_id: str, report: Callable[[str], None]) -> None:
    from coordinator.cli.in_process import open_serving_context
    from coordinator.jobs.plans.worker import PlanWorker
    from coordinator.service import plans

    with closing(open_serving_context(args.config)) as ctx:
        try:
            PlanWorker(ctx, lambda plan: plan.plan_id == plan_id).run_one(report)
        except KeyboardInterrupt:
            with ctx.db.write() as tx:
                plans.interrupt(tx, plan_id)
            raise


def find_plan(client: Client, name: str) -> Any:
    """Return the plan of this id, unless there is none or it was discarded."""
    try:
        plan = client.get(plan_path(name))
    except RequestRefused as error:
        if error.status not in (403, 404):
            raise
        return None
    return None if plan["state"] == "discarded" else plan


def submit_plan(client: Client, args: Args, plan: Any) -> Any:
    """Start every sprint of a plan, and return the plan."""
    body = {"revision": plan["revision"], "by": recorded_name(args)}
    plan = client.post(f"{plan_path(plan['plan_id'])}/submit", **body)
    for warning in plan["warnings"]:
        warn(warning)
    return plan


def note_who_runs_it(client: Client) -> None:
    """Say so if no daemon will take up a sprint that was just submitted."""
    if client.url is None:
        warn("No daemon is running. `ailang coordinator start` sets the sprint going.", "note")
    elif client.get("/status").get("only") is not None:
        warn(
            "The daemon is that of a `sprint run`, so this sprint needs a `sprint run` too.", "note"
        )
