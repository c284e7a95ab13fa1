"""The commands of `ailang coordinator` that run and administer the daemon."""

from coordinator.cli import render
from coordinator.cli.arguments import Args, Group, argument, count, flag, positive, text
from coordinator.cli.client import connect
from coordinator.cli.terminal import print_result
from coordinator.config.paths import StateFolder
from coordinator.domain.errors import CouldNotRun, UsageError

group = Group("coordinator")

WORKERS = 2

_LOG_FORMAT = argument(
    "--log-format", "of the log on standard error", choices=("text", "json"), default="text"
)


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
