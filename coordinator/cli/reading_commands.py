"""The commands of `ailang coordinator` that show sprints."""

from typing import Any

from coordinator.cli import render
from coordinator.cli.arguments import Args, Group, argument, flag, positive, text
from coordinator.cli.client import connect, sprint_path
from coordinator.cli.following import follow_logs
from coordinator.cli.sprint_listing import FILTERS, all_sprints, listed_sprints
from coordinator.cli.terminal import print_json, print_result, print_text, table, warn
from coordinator.domain import times
from coordinator.domain.errors import UsageError

group = Group("coordinator")

_ID = argument("id", "the sprint")


@group.command("list", *FILTERS, alias="ls")
def list_sprints(args: Args) -> None:
    """List the sprints, newest first."""
    sprints = listed_sprints(connect(args.config), args)
    print_result(args, sprints, render.sprint_table(sprints) or "No sprints.")


@group.command("pending")
def pending(args: Args) -> None:
    """Show the sprints that wait for a person, and what you can do."""
    sprints = list(all_sprints(connect(args.config), "/pending"))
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
        if client.url is None and sprint["waiting_on"] in ("worker", "time", "job", "forge"):
            warn("No daemon is running. `ailang coordinator start` sets it going.", "note")


@group.command(
    "logs",
    _ID,
    flag("--follow", "go on until the sprint needs a person or ends", short="-f"),
    argument("--limit", "only the last N lines", type=positive, metavar="N"),
)
def logs(args: Args) -> None:
    """Print the transcripts of the sprint's agents and the output of its checks."""
    client, path = connect(args.config), f"{sprint_path(args.id)}/logs"
    if args.follow and args.limit:
        raise UsageError("--follow prints every line, so leave out --limit.")
    if args.follow:
        follow_logs(client, path, quietly=args.json)
    if args.json or not args.follow:
        runs = client.get(path)["runs"]
        runs = render.with_last_lines(runs, args.limit) if args.limit else runs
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
    flag("--all", "show every sprint, and not ten of each section"),
)
def digest(args: Args) -> None:
    """The morning view: what is proven, needs a look or needs a decision, and what runs."""
    from coordinator.cli.digest import DEFAULT_LIMIT, digest_text

    args.json |= args.format == "json"
    client, limit = connect(args.config), None if args.all or args.json else DEFAULT_LIMIT
    found = client.get("/api/digest", since=times.duration(args.since), limit=limit)
    markdown = args.markdown or args.format == "markdown"
    print_result(args, found, digest_text(found, markdown=markdown, has_daemon=bool(client.url)))


@group.command(
    "diff",
    _ID,
    argument("--round", "that round's work (default: the current)", type=positive, metavar="N"),
    argument("--since", "only what changed since then", metavar="N|approval", type=text),
    flag("--stat", "list the files, with their added and removed lines"),
)
def diff(args: Args) -> None:
    """Print what the sprint's commit changes."""
    path = f"{sprint_path(args.id)}/diff"
    found = connect(args.config).get(path, round=args.round, since=args.since)
    shown = _diff_stat(found["files"]) if args.stat else found["diff"].removesuffix("\n")
    print_result(args, found, shown)


def _diff_stat(files: list[dict[str, Any]]) -> str:
    rows = [
        (
            f"+{file['added']}",
            f"-{file['removed']}",
            " => ".join(dict.fromkeys(filter(None, (file["old_path"], file["path"])))),
        )
        for file in files
    ]
    added, removed = (sum(file[side] for file in files) for side in ("added", "removed"))
    total = f"{len(files)} file{'s' * (len(files) != 1)} in all"
    return table([*rows, (f"+{added}", f"-{removed}", total)])
