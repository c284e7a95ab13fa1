"""The commands of `ailang messages` that import AILANG's mail and a forge's issues."""

from coordinator.cli.arguments import Args, Group, argument, flag, text
from coordinator.cli.client import connect
from coordinator.cli.terminal import print_result

group = Group("messages")

_TO_THE_USER = " (to user, since no approver wrote it)"


@group.command("import", argument("file", "default: AILANG's own collaboration.db", nargs="?"))
def import_mail(args: Args) -> None:
    """Copy AILANG's mail, as history that starts no work. It is safe to repeat."""
    from contextlib import closing
    from dataclasses import asdict
    from pathlib import Path

    from coordinator.cli.in_process import local_state_folder, open_serving_context
    from coordinator.service.importing import import_history

    state = local_state_folder()
    file = Path(args.file).expanduser() if args.file else state.ailang_mail
    with closing(open_serving_context(args.config)) as ctx:
        done = import_history(ctx, file)
    left = done.left_for_the_daemon
    note = f" Newer ones, left for the daemon that follows it: {left}." if left else ""
    print_result(args, asdict(done), f"Messages imported from {file}: {done.imported}.{note}")


@group.command(
    "import-github",
    argument("--repo", "only this forge's repository", metavar="OWNER/NAME", type=text),
    argument(
        "--labels",
        "only issues with one of these, or '' for all (default: github_sync's watch_labels)",
        metavar="A,B",
        type=text,
    ),
    argument("--inbox", "the recipient (default: user)", type=text),
    flag("--force", "import even if the inbox looks like a misspelling of another"),
    flag("--dry-run", "list them, and import nothing"),
)
def import_github(args: Args) -> None:
    """Import the open issues of GitHub or Gitea as mail, each once. It starts no work."""
    labels = [name.strip() for name in (args.labels or "").split(",") if name.strip()]
    done = connect(args.config).post(
        "/api/messages/import-github",
        repo=args.repo,
        labels=None if args.labels is None else labels,
        inbox=args.inbox,
        force=args.force,
        dry_run=args.dry_run,
    )
    verb = "Would import" if args.dry_run else "Imported"
    lines = [
        f"{verb} {issue['repo']}#{issue['number']}: {issue['title']}"
        + ("" if args.inbox in (None, issue["inbox"]) else _TO_THE_USER)
        for issue in done["issues"]
        if issue["status"] == "new"
    ]
    lines += [
        f"In {read['repo']}, only issues labelled {' or '.join(read['labels'])} were read."
        for read in done["repositories"]
        if read["labels"]
    ]
    counts = f"New issues: {done['imported']}. Imported before: {done['skipped']}."
    print_result(args, done, "\n".join([*lines, counts]))
