"""The commands of `ailang coordinator` with which a person decides on a sprint."""

from pathlib import Path
from typing import Any

from coordinator.cli import render
from coordinator.cli.arguments import Args, Group, argument, flag, positive, text
from coordinator.cli.client import Client, connect, sprint_path
from coordinator.cli.origin import note_other_repository, origin_fields, recorded_name
from coordinator.cli.terminal import print_result, warn
from coordinator.domain.errors import CouldNotRun, UsageError

group = Group("coordinator")

_ID = argument("id", "the sprint")
_ROUNDS = argument(
    "--rounds", "how many more rounds to allow (default 1)", type=positive, metavar="N"
)
ALLOW_TEST_CHANGE = argument(
    "--allow-test-change",
    "let the work change these tests; may be repeated",
    action="append",
    metavar="GLOB",
)
BY = argument("--by", "the name to record (default: your login)", metavar="NAME", type=text)


def _decide(args: Args, action: str, **body: Any) -> tuple[Client, dict[str, Any]]:
    client = connect(args.config)
    sprint = client.post(
        f"{sprint_path(args.id)}/{action}",
        by=recorded_name(args),
        **origin_fields(client, args),
        **body,
    )
    note_other_repository(sprint)
    print_result(args, sprint, render.state_summary(sprint))
    return client, sprint


@group.command(
    "approve",
    argument("id", "the sprints", nargs="*"),
    flag("--proven", "all that are proven and wait for approval"),
    argument("--commit", "refuse unless this is the sprint's commit", metavar="SHA"),
    BY,
)
def approve(args: Args) -> int:
    """Approve sprints, and merge them. Naming an escalated sprint alone is an override."""
    is_one = len(args.id) == 1 and not args.proven
    if not (args.id or args.proven) or (args.commit and not is_one):
        raise UsageError("Name the sprints, or give --proven. --commit is for a single sprint.")
    if is_one:
        args.id = args.id[0]
        client, sprint = _decide(args, "approve", commit=args.commit)
        return _exit_code_of_merge(client, sprint)
    client = connect(args.config)
    body = {"sprint_ids": args.id, "proven": args.proven, "by": recorded_name(args)}
    done = client.post("/api/approvals", **body, **origin_fields(client, args))
    summaries = "\n".join(map(render.state_summary, done["sprints"]))
    print_result(args, done, summaries or "No sprint was approved.")
    for why in done["refused"].values():
        warn(why, "error")
    codes = [_exit_code_of_merge(client, sprint) for sprint in done["sprints"]]
    return max([*codes, int(bool(done["refused"]))])


def _exit_code_of_merge(client: Client, sprint: render.Fields) -> int:
    """Return 0 if an approved sprint is merged, or is left to a daemon or to its parent's merge."""
    waits_for_parent = sprint["state"] == "merging" and sprint.get("stacked_on")
    if client.url or waits_for_parent or sprint["state"] in ("merged", "approved"):
        return 0
    went_back = "to settle a conflict" if sprint.get("settling") else "for another round"
    why = sprint["reason"] or f"{sprint['sprint_id']} went back {went_back}."
    warn(f"Not merged. {why}", "error")
    return CouldNotRun.exit_code if sprint["approval"] else 1


@group.command(
    "reject",
    _ID,
    argument("--feedback", "what the executor must change, or your answer to it", type=text),
    argument("--reason", "AILANG's name for --feedback", dest="feedback", type=text),
    _ROUNDS,
    BY,
)
def reject(args: Args) -> None:
    """Send the work back to the executor with your feedback."""
    if args.feedback is None:
        raise UsageError("Say what must change, with --feedback. To end the sprint, use `cancel`.")
    _decide(args, "reject", feedback=args.feedback, rounds=args.rounds)


@group.command(
    "retry",
    _ID,
    _ROUNDS,
    argument("--feedback", "instructions for the executor, which then runs next", type=text),
    ALLOW_TEST_CHANGE,
    flag("--overrule", "set aside the last round's findings, and judge the work again"),
    flag("--reload-sprint", "snapshot the sprint file, plan and design doc again"),
    argument("--correct-tests", "acceptance tests from `sprint tests --export`", metavar="FOLDER"),
    BY,
)
def retry(args: Args) -> None:
    """Allow more rounds, or try the step that could not run again."""
    corrected = {}
    if args.correct_tests:
        from coordinator.cli.acceptance_tests import corrections

        corrected = corrections(connect(args.config), args.id, Path(args.correct_tests))
    _decide(
        args,
        "retry",
        rounds=args.rounds,
        reload_sprint=args.reload_sprint,
        allow_test_changes=args.allow_test_change,
        overrule=args.overrule,
        feedback=args.feedback,
        **corrected,
    )


@group.command("cancel", _ID, BY)
def cancel(args: Args) -> None:
    """End the sprint for good and stop its work. Its commits are kept."""
    _decide(args, "cancel")
