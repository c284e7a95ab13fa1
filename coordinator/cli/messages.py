"""`ailang messages`."""

import json
import os
import shlex
import sys
import time
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Any
from urllib.parse import quote

from coordinator.cli import import_commands
from coordinator.cli.arguments import Args, Group, argument, count, flag, text
from coordinator.cli.client import Client, connect, segment
from coordinator.cli.terminal import print_json, print_result, print_stderr, print_text, table, warn
from coordinator.domain import times
from coordinator.domain.documents import MAX_BYTES, check_size, decode, shorten
from coordinator.domain.errors import BadInput, UsageError

group = Group("messages")

Fields = dict[str, Any]

_ID = argument("id", "either id of the message, or a unique prefix")
_OPTIONAL_ID = argument("id", _ID.settings["help"], nargs="?")
_INBOX = argument("--inbox", "only this inbox", type=text)
_LIMIT = argument("--limit", "how many at most (default 20; 0 is all)", type=count, default=20)
_COMPACT = flag("--compact", "tab-separated: id, sender, title, status, age")
_FORCE = flag("--force", "accept an inbox whose name is close to a known one")
_SAME_IN_A_REPEAT = (
    *("from_agent", "to_inbox", "title", "payload"),
    *("message_type", "correlation_id", "parent_task_id", "github_repo"),
)


@group.command(
    "send",
    argument("inbox", "the recipient", type=text),
    argument("body", "text or JSON; - reads standard input", nargs="*", type=text),
    argument("--title", "default: the first 50 characters of the body", type=text),
    argument(
        "--from", "the sender (default: cli, or the token's holder)", dest="sender", type=text
    ),
    argument("--payload", "the body, in place of the words", type=text),
    argument("--correlation", "an id that ties messages together", type=text),
    argument("--type", "the kind of mail (default: notification)", type=text),
    argument(
        "--idempotency-key", "a repeat with this key stores nothing new", metavar="KEY", type=text
    ),
    _FORCE,
    argument("--parent-task", "stored with the message", metavar="ID", type=text),
    argument("--repo", "stored with the message", metavar="OWNER/NAME", type=text),
    flag("--github", "accepted for AILANG's scripts; no issue is opened"),
    flag("--no-envelope", "accepted for AILANG's scripts; has no effect"),
)
def send(args: Args) -> None:
    """Send mail, or a typed JSON message that moves a sprint."""
    words = " ".join(args.body)
    content = words if args.payload is None else args.payload
    if content == "-":
        data = sys.stdin.buffer.read(MAX_BYTES + 1)
        check_size(len(data), "The message body")
        content = decode(data)
    if not content.strip():
        raise UsageError("The message has no body. Give it as words, with --payload, or as -.")
    if args.payload is not None and words and args.title:
        raise UsageError("Give the body as words or with --payload, not both.")
    body = {
        "inbox": args.inbox,
        "content": content,
        "title": args.title or (words if args.payload is not None else None),
        "from": args.sender,
        "message_type": args.type,
        "correlation_id": args.correlation,
        "parent_task_id": args.parent_task,
        "github_repo": args.repo,
        "force": args.force,
    }
    key = args.idempotency_key and quote(
        args.idempotency_key, safe="".join(map(chr, range(32, 127)))
    )
    headers = {"Idempotency-Key": key.strip()} if key else None
    client = connect(args.config)
    if client.local and "sprint_id" in content:
        from coordinator.cli.origin import origin_fields

        body |= origin_fields(client, args)
    message = client.request("POST", "/api/messages", body=body, headers=headers)
    note = "--github opens no issue here. The message is in the inbox only."
    _print_sent(args, message, note if args.github else None)


def _print_sent(args: Args, message: Fields, note: str | None) -> None:
    for warning in message.get("warnings", ()):
        warn(warning)
    if note:
        warn(note, "note")
    print_result(
        args, message, f"Message sent to '{message['to_inbox']}' (ID: {message['message_id']})"
    )


def _fetch(client: Client, limit: int, **query: object) -> list[Fields]:
    found = client.pages("/api/messages", "messages", limit=limit, **query)
    return list(islice(found, limit or None))


def _age(message: Fields) -> str:
    return times.format_duration(
        max(0, int(time.time() - datetime.fromisoformat(message["created_at"]).timestamp()))
    )


def _show_list(args: Args, messages: list[Fields]) -> None:
    if args.json:
        print_json(messages)
    elif args.compact:
        for m in messages:
            print_text(
                "\t".join(
                    [m["id"][:8], m["from_agent"], shorten(m["title"], 1000), m["status"], _age(m)]
                )
            )
    elif not messages:
        print_text("No messages.")
    else:
        rows = [
            (
                m["id"][:8],
                m["status"],
                _age(m),
                m["from_agent"],
                m["to_inbox"],
                shorten(m["title"], 100),
            )
            for m in messages
        ]
        print_text(table([("ID", "STATUS", "AGE", "FROM", "TO", "TITLE"), *rows]))


def _message_text(message: Fields) -> str:
    body = message["payload"]
    if message["from_agent"] == "coordinator":
        # Our notices carry their own rendering; --json has all their fields.
        with suppress(ValueError, KeyError, TypeError):
            body = json.loads(body)["summary"]
    labels = {
        "ID": "message_id",
        "From": "from_agent",
        "To": "to_inbox",
        "Title": "title",
        "Date": "created_at",
    }
    return table([(f"{label}:", message[key]) for label, key in labels.items()]) + f"\n\n{body}"


@group.command(
    "list",
    _INBOX,
    flag("--unread", "only unread messages"),
    argument("--from", "only from this sender", dest="sender", type=text),
    argument("--sprint", "only this sprint's messages", metavar="ID"),
    _LIMIT,
    _COMPACT,
    alias="ls",
)
def list_messages(args: Args) -> None:
    """List messages, newest first."""
    query = {"inbox": args.inbox, "from": args.sender, "sprint_id": args.sprint}
    status = "unread" if args.unread else None
    _show_list(args, _fetch(connect(args.config), args.limit, status=status, **query))


@group.command(
    "search", argument("query", "words to find", nargs="+", type=text), _INBOX, _LIMIT, _COMPACT
)
def search(args: Args) -> None:
    """List the messages whose title or body has all the words."""
    _show_list(
        args, _fetch(connect(args.config), args.limit, q=" ".join(args.query), inbox=args.inbox)
    )


@group.command(
    "read",
    _OPTIONAL_ID,
    flag("--peek", "leave it unread"),
    flag("--latest", "the newest unread message, or else the newest"),
    flag("--all-unread", "every unread message, oldest first"),
    _INBOX,
)
def read(args: Args) -> None:
    """Show a message and mark it as read."""
    if [bool(args.id), args.latest, args.all_unread].count(True) != 1:
        raise UsageError("Give one of: a message id, --latest, --all-unread.")
    client = connect(args.config)
    if args.id:
        messages = [client.get(f"/api/messages/{segment(args.id)}")]
    else:
        messages = _fetch(client, 1 if args.latest else 0, inbox=args.inbox, status="unread")[::-1]
    if args.latest and not (messages := messages or _fetch(client, 1, inbox=args.inbox)):
        raise BadInput("There are no messages.")
    # Looking through every inbox at once must not take an agent's work from it.
    browsing = not (args.id or args.inbox)
    for index, message in enumerate([] if args.peek else messages):
        if not (browsing and "sprint_id" in message and message["to_inbox"] != "user"):
            messages[index] = client.post(f"/api/messages/{message['id']}/ack")
    shown = "\n\n".join(map(_message_text, messages)) or "No unread messages."
    print_result(args, messages if args.all_unread else messages[0], shown)


@group.command(
    "ack",
    _OPTIONAL_ID,
    flag("--all", "every unread message"),
    _INBOX,
)
def ack(args: Args) -> None:
    """Mark a message as read, which also ends its lease."""
    if bool(args.id) == args.all:
        raise UsageError("Give a message id, or --all.")
    if args.all:
        done = connect(args.config).post("/api/messages/ack", inbox=args.inbox)
        print_result(args, done, f"Marked as read: {done['count']}.")
    else:
        message = connect(args.config).post(f"/api/messages/{segment(args.id)}/ack")
        print_result(args, message, f"{message['message_id']} is {message['status']}.")


@group.command("unack", _ID)
def unack(args: Args) -> None:
    """Mark a message as unread, so that it is delivered again."""
    message = connect(args.config).post(f"/api/messages/{segment(args.id)}/unack")
    print_result(args, message, f"{message['message_id']} is unread.")


def _seconds(value: str | None) -> float | None:
    try:
        return None if value is None else times.duration(value)
    except BadInput as error:
        raise UsageError(str(error)) from None


@group.command(
    "claim",
    argument("inbox", "the inbox to take from", type=text),
    argument("--wait", "how long to wait for a message, such as 5m"),
    argument("--lease", "how long until it is delivered again, unless acknowledged"),
)
def claim(args: Args) -> int:
    """Take the oldest unread message under a lease. Exits 1 if there is none."""
    query: dict[str, object] = {"wait": _seconds(args.wait), "lease": _seconds(args.lease)}
    message = connect(args.config).request("POST", f"/api/inboxes/{quote(args.inbox)}/claim", query)
    print_result(args, message, _message_text(message) if message else "No message.")
    return 0 if message else 1


@group.command(
    "forward", _ID, argument("--to", "the new inbox", required=True, type=text), _FORCE, alias="fwd"
)
def forward(args: Args) -> None:
    """Move a message to another inbox, unread."""
    path = f"/api/messages/{segment(args.id)}/forward"
    message = connect(args.config).post(path, to=args.to, force=args.force)
    print_result(args, message, f"Message forwarded to '{args.to}' (ID: {message['message_id']})")


@group.command("watch", _INBOX)
def watch(args: Args) -> None:
    """Print unread mail, then mail as it arrives. With --json, one object a line."""
    client = connect(args.config)
    last = max((message["seq"] for message in _fetch(client, 1)), default=0)
    messages = _fetch(client, 0, inbox=args.inbox, status="unread")[::-1]
    print_stderr(f"Watching {args.inbox or 'all inboxes'}. Ctrl-C stops.")
    while True:
        for message in messages:
            last = max(last, message["seq"])
            if args.json:
                print_json(message, indent=None)
            else:
                print_text(f"{_message_text(message)}\n")
        # In this process a wait cannot be interrupted, so it is kept short.
        page = client.get(
            "/api/messages", inbox=args.inbox, after=last, wait=30 if client.url else 1
        )
        messages = page["messages"]


@group.command(
    "cleanup",
    argument("--older-than", "the age (default 7d)", default="7d", metavar="AGE"),
    flag("--dry-run", "count them, and delete nothing"),
    _INBOX,
)
def cleanup(args: Args) -> None:
    """Delete old messages. Unread mail and the messages of open sprints stay."""
    age = _seconds(args.older_than)
    done = connect(args.config).post(
        "/api/messages/cleanup", older_than=age, inbox=args.inbox, dry_run=args.dry_run
    )
    what = f"{'Would delete' if args.dry_run else 'Deleted'} {done['count']} messages."
    print_result(args, done, f"{what} Unread mail, and mail newer than {args.older_than}, stays.")


@group.command(
    "reply",
    _ID,
    argument("body", "the text", nargs="+", type=text),
    argument("--from", "default: the inbox that it was sent to", dest="sender", type=text),
)
def reply(args: Args) -> None:
    """Answer a message, with mail to its sender."""
    client = connect(args.config)
    asked = client.get(f"/api/messages/{segment(args.id)}")
    if asked["from_agent"] == "coordinator" and (sprint := asked.get("sprint_id")):
        answer = shlex.quote(" ".join(args.body))
        raise BadInput(
            f"That is a notice about sprint {sprint}, and no agent would read a reply. To give its"
            f" executor this text, run: ailang coordinator reject {sprint} --feedback {answer}"
        )
    own = None if os.environ.get("AILANG_TOKEN") else asked["to_inbox"]
    body = {
        "inbox": asked["from_agent"],
        "content": " ".join(args.body),
        "title": shorten(f"Re: {asked['title'].removeprefix('Re: ')}", 200),
        "from": args.sender or own,
        "correlation_id": asked.get("correlation_id") or asked["message_id"],
        "force": True,
    }
    sent = client.request("POST", "/api/messages", body=body)
    note = "No comment is posted on an issue. The reply is in the inbox only."
    _print_sent(args, sent, note if asked.get("github_repo") else None)


@group.command(
    "dedupe",
    flag("--apply", "mark the repeats as read; `unack` undoes that"),
    argument("--threshold", "accepted for AILANG's scripts; only exact repeats are found"),
    _INBOX,
)
def dedupe(args: Args) -> None:
    """Find unread mail that repeats an earlier unread message. A sprint's work is left alone."""
    client, first, repeats = connect(args.config), dict[object, Fields](), []
    for message in _fetch(client, 0, inbox=args.inbox, status="unread")[::-1]:
        key = tuple(message.get(name) for name in _SAME_IN_A_REPEAT)
        is_free = not (message.get("sprint_id") or message.get("leased_until"))
        if is_free and first.setdefault(key, message) is not message:
            repeats.append({**message, "duplicate_of": first[key]["id"]})
    if args.threshold:
        warn("Only exact repeats are found here, whatever the threshold.", "note")
    if args.apply:
        repeats = [each | client.post(f"/api/messages/{each['id']}/ack") for each in repeats]
    lines = [
        f"{m['id'][:8]} repeats {m['duplicate_of'][:8]}: {shorten(m['title'], 100)}"
        for m in repeats
    ]
    ending = "They are marked as read." if args.apply else "--apply marks them as read."
    print_result(args, repeats, "\n".join([*lines, ending]) if lines else "No message is a repeat.")


group.commands |= import_commands.group.commands
