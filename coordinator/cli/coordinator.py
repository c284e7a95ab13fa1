"""`ailang coordinator`."""

import getpass
import os
from typing import Any

from coordinator.cli import render
from coordinator.cli.arguments import Args, Group, argument, count, flag, positive, text
from coordinator.cli.client import Client, connect, sprint_path
from coordinator.cli.following import follow_logs
from coordinator.cli.origin import note_other_repository, origin_fields
from coordinator.cli.sandboxing import CHECK_OPTIONS, NO_SANDBOX
from coordinator.cli.terminal import print_json, print_result, print_text, table, warn
from coordinator.config.paths import StateFolder
from coordinator.domain import times
from coordinator.domain.errors import CouldNotRun, UsageError

group = Group("coordinator")

WORKERS = 2
_PAGE_SIZE = 500

_ID = argument("id", "the sprint")
_ROUNDS = argument(
    "--rounds", "how many more rounds to allow (default 1)", type=positive, metavar="N"
)
_LOG_FORMAT = argument(
    "--log-format", "of the log on standard error", choices=("text", "json"), default="text"
)
_ALLOW_TEST_CHANGE = argument(
    "--allow-test-change",
    "let the work change these tests; may be repeated",
    action="append",
    metavar="GLOB",
)
BY = argument("--by", "the name to record (default: your login)", metavar="NAME", type=text)


@group.command(
    "verify",
    argument("--base", "default: the pull request's, or the nearest main branch", metavar="REF"),
    argument("--branch", "what to judge (default HEAD)", metavar="REF"),
    flag("--uncommitted", "judge the working tree"),
    argument("--task", "what you asked for, or a file with it", metavar="TEXT|FILE", type=text),
    _ALLOW_TEST_CHANGE,
    argument("--format", "default text", choices=("text", "markdown", "github", "sarif", "json")),
    *CHECK_OPTIONS,
    NO_SANDBOX,
)
def verify(args: Args) -> int:
    """Judge a branch or a pull request. It needs no sprint, daemon or configuration.

    It exits 0 on a pass, 1 on a fail and 3 if it could not run, and writes nothing here.
    """
    from coordinator.cli.verify import run_verify

    return run_verify(args)


@group.command(
    "init",
    argument(
        "--approver",
        "use pull requests, which this login may approve",
        action="append",
        metavar="LOGIN",
    ),
    argument("--forge", "github or gitea, if the host of `origin` does not say", metavar="TYPE"),
    argument("--forge-url", "the forge's site, if `origin` is an SSH alias", metavar="URL"),
    argument(
        "--workflow",
        "also write a workflow that verifies pull requests, with this copy of the action",
        metavar="OWNER/REPO@REF",
    ),
)
def init(args: Args) -> None:
    """Look at this repository, and write its two configuration files. Nothing is overwritten."""
    from coordinator.cli.doctor import run_init

    run_init(args)


@group.command("doctor", flag("--quick", "run no check and start no agent"))
def doctor(args: Args) -> int:
    """Try all that could fail at night. Exits 0 only if a sprint could run.

    It runs the checks on the base, asks each agent for one word, and creates the forge's labels.
    """
    from coordinator.cli.doctor import run_doctor

    return run_doctor(args)


@group.command(
    "start",
    argument("--host", "default 127.0.0.1", default="127.0.0.1"),
    argument("--port", "default 8765; 0 takes a free one", type=count, default=8765),
    argument(
        "--workers", f"job slots (default {WORKERS}; 0 only serves)", type=count, default=WORKERS
    ),
    _LOG_FORMAT,
    argument("--env-file", "set the variables in this file, each as NAME=VALUE", metavar="FILE"),
)
def start(args: Args) -> None:
    """Run the daemon in the foreground."""
    from coordinator.cli.foreground import serve

    serve(args)


@group.command(
    "service",
    argument("action", "`print` only shows the file", choices=("install", "uninstall", "print")),
    argument("--host", "default 127.0.0.1", default="127.0.0.1"),
    argument("--port", "default 8765", type=count, default=8765),
    argument("--workers", f"job slots (default {WORKERS})", type=count, default=WORKERS),
    flag("--save-secrets", "copy the keys and tokens that it needs into its private file"),
)
def service(args: Args) -> None:
    """Run the daemon permanently, as a systemd user unit or a launchd agent."""
    from coordinator.cli.user_service import run_service

    run_service(args)


@group.command("resume")
def resume(args: Args) -> None:
    """End the pauses of all providers, such as after a usage limit was raised."""
    done = connect(args.config).post("/api/providers/resume")
    print_result(args, done, f"Pauses ended: {done['count']}.")


_REPOSITORY = argument(
    "path", "a repository or a configuration file (default: this repository)", nargs="?"
)


@group.command("add", _REPOSITORY)
def add(args: Args) -> None:
    """Have the daemon serve another repository too, with that one's own configuration."""
    from coordinator.cli import repositories

    repositories.add(args)


@group.command("remove", _REPOSITORY)
def remove(args: Args) -> None:
    """Stop serving a repository that was added. Nothing in it is changed."""
    from coordinator.cli import repositories

    repositories.remove(args)


@group.command(
    "worker",
    argument("--workers", f"job slots (default {WORKERS})", type=positive, default=WORKERS),
    _LOG_FORMAT,
)
def worker(args: Args) -> None:
    """Run jobs only, against the PostgreSQL in AILANG_DATABASE_URL."""
    from coordinator.cli.foreground import run_worker

    run_worker(args)


@group.command("backup", argument("file", "a file that does not exist yet"))
def backup(args: Args) -> None:
    """Copy the database into one file, also while the daemon runs."""
    from coordinator.cli import backups

    backups.back_up(args)


@group.command("restore", argument("file", "a backup, or the SQLite database itself"))
def restore(args: Args) -> None:
    """Fill an empty database, SQLite or PostgreSQL, from a backup."""
    from coordinator.cli import backups

    backups.restore(args)


@group.command("stop")
def stop(args: Args) -> None:
    """Stop the daemon. Running jobs start again with the next one."""
    client = connect(args.config)
    if client.url is None:
        print_result(args, {"stopped": False}, "No daemon is running.")
        return
    pid = client.post("/api/stop")["pid"]
    if client.local and not StateFolder.from_environment().daemon_ends_within(120):
        raise CouldNotRun(f"The daemon, process {pid}, is still stopping after two minutes.")
    print_result(args, {"stopped": True, "pid": pid}, f"Stopped the daemon, process {pid}.")


@group.command("status")
def status(args: Args) -> None:
    """Show whether the daemon runs, and count the sprints, jobs and unread mail."""
    found = connect(args.config).get("/status")
    print_result(args, found, render.status(found))


def _all_sprints(client: Client, path: str, **query: object) -> list[render.Fields]:
    """Return the sprints of every page. An older daemon has no pages, and sends all at once."""
    sprints, cursor = [], None
    while True:
        page = client.get(path, limit=_PAGE_SIZE, cursor=cursor, **query)
        sprints += page["sprints"]
        if (cursor := page.get("next_cursor")) is None:
            return sprints


@group.command("list", argument("--state", "only sprints in this state"), alias="ls")
def list_sprints(args: Args) -> None:
    """List the sprints, newest first."""
    sprints = _all_sprints(connect(args.config), "/api/sprints", state=args.state)
    print_result(args, sprints, render.sprint_table(sprints) or "No sprints.")


@group.command("pending")
def pending(args: Args) -> None:
    """Show the sprints that wait for a person, and what you can do."""
    sprints = _all_sprints(connect(args.config), "/pending")
    print_result(
        args, sprints, "\n\n".join(map(render.sprint, sprints)) or "Nothing waits for a person."
    )


@group.command("show", _ID)
def show_sprint(args: Args) -> None:
    """Show a sprint: its state, rounds, open findings and history."""
    client = connect(args.config)
    sprint = client.get(sprint_path(args.id))
    if args.json:
        print_json(sprint)
    else:
        print_text(render.sprint(sprint, client.get(f"{sprint_path(args.id)}/history")["events"]))


@group.command(
    "logs",
    _ID,
    flag("--follow", "go on until the sprint needs a person or ends", short="-f"),
)
def logs(args: Args) -> None:
    """Print the transcripts of the sprint's agents and the output of its checks."""
    client, path = connect(args.config), f"{sprint_path(args.id)}/logs"
    if args.follow:
        follow_logs(client, path, quietly=args.json)
    if args.json or not args.follow:
        runs = client.get(path)["runs"]
        text = "\n\n".join(map(render.run, runs))
        print_result(args, runs, text or "The coordinator has run nothing for it.")


@group.command("spend", argument("--days", "default 7", type=positive, default=7, metavar="N"))
def spend(args: Args) -> None:
    """Show what agents used on each day (UTC)."""
    days = connect(args.config).get("/api/spend", days=args.days)["days"]
    print_result(args, days, table([(day["day"], render.spend(day)) for day in days]))


@group.command(
    "digest",
    argument("--since", "how far back, for what has ended (default 24h)", default="24h"),
    argument("--format", "default text", choices=("text", "markdown", "json"), default="text"),
    flag("--markdown", "the same as --format markdown"),
)
def digest(args: Args) -> None:
    """The morning view: what needs you, what runs, what merged, and the next command for each."""
    from coordinator.cli.digest import digest_text

    found = connect(args.config).get("/api/digest", since=times.duration(args.since))
    args.json |= args.format == "json"
    print_result(
        args, found, digest_text(found, markdown=args.markdown or args.format == "markdown")
    )


@group.command("diff", _ID)
def diff(args: Args) -> None:
    """Print what the sprint's commit changes."""
    found = connect(args.config).get(f"{sprint_path(args.id)}/diff")
    print_result(args, found, found["diff"].removesuffix("\n"))


def recorded_name(args: Args) -> str | None:
    """Return the name to record for a decision, or None if the token already has one."""
    if args.by or os.environ.get("AILANG_TOKEN"):
        return args.by or None
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return None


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
    argument("--feedback", "what the executor must change", required=True, type=text),
    _ROUNDS,
    BY,
)
def reject(args: Args) -> None:
    """Send the work back to the executor with your feedback."""
    _decide(args, "reject", feedback=args.feedback, rounds=args.rounds)


@group.command(
    "retry",
    _ID,
    _ROUNDS,
    _ALLOW_TEST_CHANGE,
    flag("--overrule", "set aside the last round's findings, and judge the work again"),
    flag("--reload-sprint", "snapshot the sprint file, plan and design doc again"),
    BY,
)
def retry(args: Args) -> None:
    """Allow more rounds, or try the step that could not run again."""
    _decide(
        args,
        "retry",
        rounds=args.rounds,
        reload_sprint=args.reload_sprint,
        allow_test_changes=args.allow_test_change,
        overrule=args.overrule,
    )


@group.command("cancel", _ID, BY)
def cancel(args: Args) -> None:
    """End the sprint for good and stop its work. Its commits are kept."""
    _decide(args, "cancel")


@group.command(
    "token",
    argument("agent", "the agent that the token acts as", nargs="?", type=text),
    argument("--approver", "a token for this person, who can decide", metavar="NAME", type=text),
    flag("--revoke", "revoke all tokens of that agent or person"),
)
def token(args: Args) -> None:
    """Print a new token for an agent or a person."""
    if bool(args.agent) == bool(args.approver):
        raise UsageError("Give an agent's id, or --approver NAME.")
    owner = {"kind": "agent" if args.agent else "approver", "name": args.agent or args.approver}
    if args.revoke:
        done = connect(args.config).post("/api/tokens/revoke", **owner)
        print_result(args, done, f"Tokens revoked: {done['count']}.")
    else:
        issued = connect(args.config).post("/api/tokens", **owner)
        print_result(args, issued, issued["token"])


@group.command("demo", flag("--keep", "leave the daemon running until Ctrl-C, and keep the folder"))
def demo(args: Args) -> None:
    """Take two sprints through the real daemon, on a sample repository."""
    from coordinator.cli.demo import run_demo

    run_demo(args)
