"""Reads a Gitea branch's required checks and their states, without an admin's rights."""

import re
from typing import Annotated

from pydantic import BaseModel

from coordinator.forge.interface import CheckState
from coordinator.forge.json_models import Identified, NullIsEmpty
from coordinator.forge.paging import list_by_count
from coordinator.forge.transport import Transport, segment

_PERMISSION = "the scope read:repository"
# Any other is a failure. So is a warning, to be safe, although Gitea 1.25 would merge with one.
_STATES: dict[str, CheckState] = {"pending": "pending", "success": "success", "skipped": "success"}
_TOKEN = re.compile(r"\\.|\[[^\]]+\]|\*+|.", re.S)


class _GiteaBranch(BaseModel):
    enable_status_check: bool
    status_check_contexts: Annotated[list[str], NullIsEmpty]


class _GiteaStatus(Identified):
    context: str
    status: str


def branch_path(name: str) -> str:
    """Return a branch name for a URL's path, with its slashes kept.

    Gitea takes the rest of the path as the branch, and proxies mangle an escaped slash.
    """
    return "/".join(map(segment, name.split("/")))


def required(transport: Transport, root: str, commit: str, base: str) -> dict[str, CheckState]:
    """Return the state of each status that a required pattern matches.

    A pattern that matches no status is returned itself, as pending.
    """
    branch = transport.send("GET", f"{root}/branches/{branch_path(base)}", _PERMISSION).read(
        _GiteaBranch
    )
    if not branch.enable_status_check:
        return {}
    url = transport.url(f"{root}/commits/{segment(commit)}/statuses", sort="highestindex")
    statuses = sorted(
        list_by_count(transport, url, _PERMISSION, list[_GiteaStatus]), key=lambda s: s.id
    )
    latest = {status.context: _STATES.get(status.status, "failure") for status in statuses}
    found: dict[str, CheckState] = {}
    # With no pattern, Gitea wants at least one status, and all of them to pass.
    for pattern in branch.status_check_contexts or ["*"]:
        matched = {name: state for name, state in latest.items() if matches(pattern, name)}
        found.update(matched or {pattern: "pending"})
    return found


def matches(pattern: str, name: str) -> bool:
    """Return whether a Gitea glob matches: `*` also crosses a slash, and `{a,b}` is a choice."""
    parts, depth = [], 0
    for token in _TOKEN.findall(pattern):
        if token == "{":
            depth += 1
            parts.append("(?:")
        elif token == "}" and depth:
            depth -= 1
            parts.append(")")
        elif token == "," and depth:
            parts.append("|")
        elif token[0] == "*":
            parts.append(".*")
        elif token == "?":
            parts.append(".")
        elif token[0] == "[" and len(token) > 1:
            members = re.escape(token[1:-1]).replace(r"\-", "-")
            parts.append(f"[{re.sub('^!', '^', members)}]")
        else:
            parts.append(re.escape(token[-1]))
    try:
        return re.fullmatch("".join(parts), name, re.S) is not None
    except re.error:
        return pattern == name
