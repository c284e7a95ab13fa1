"""Reads a Gitea branch's required checks and a commit's statuses, without an admin's rights."""

import re
from typing import Annotated

from pydantic import BaseModel

from coordinator.forge.interface import Check, CheckState
from coordinator.forge.json_models import Identified, NullIsEmpty
from coordinator.forge.paging import list_by_count
from coordinator.forge.transport import Transport, segment

_PERMISSION = "the scope read:repository"
# Any other is a failure. So is a warning, to be safe, although Gitea 1.25 would merge with one.
_STATES: dict[str, CheckState] = {"pending": "pending", "success": "success", "skipped": "success"}
_EVENT = re.compile(r" \((push|pull_request\w*)\)$")
_TOKEN = re.compile(r"\\.|\[[^\]]+\]|\*+|.", re.S)


class _GiteaBranch(BaseModel):
    enable_status_check: bool
    status_check_contexts: Annotated[list[str], NullIsEmpty]


class _GiteaStatus(Identified):
    context: str
    status: str
    description: str = ""
    target_url: str = ""

    def check(self) -> Check:
        state = _STATES.get(self.status, "failure")
        # Actions reports a job that a newer run has replaced as failed, in these words.
        if self.description == "Has been cancelled":
            state = "pending"
        job = _EVENT.sub("", self.context)
        return Check(self.context, state, job, self.description, self.target_url)


def branch_path(name: str) -> str:
    """Return a branch name for a URL's path, with its slashes kept.

    Gitea takes the rest of the path as the branch, and proxies mangle an escaped slash.
    """
    return "/".join(map(segment, name.split("/")))


def required_patterns(transport: Transport, root: str, base: str) -> list[str]:
    """Return the patterns of the statuses that the branch `base` requires."""
    path = f"{root}/branches/{branch_path(base)}"
    branch = transport.send("GET", path, _PERMISSION).read(_GiteaBranch)
    # With no pattern, Gitea wants at least one status, and all of them to pass.
    return (branch.status_check_contexts or ["*"]) if branch.enable_status_check else []


def reported(transport: Transport, root: str, commit: str) -> list[Check]:
    """Return the latest status of each name on `commit`."""
    url = transport.url(f"{root}/commits/{segment(commit)}/statuses", sort="highestindex")
    statuses = sorted(
        list_by_count(transport, url, _PERMISSION, list[_GiteaStatus]), key=lambda s: s.id
    )
    return list({status.context: status.check() for status in statuses}.values())


def required(transport: Transport, root: str, commit: str, base: str) -> dict[str, CheckState]:
    """Return the state of each status that a required pattern matches.

    A pattern that matches no status is returned itself, as pending.
    """
    patterns = required_patterns(transport, root, base)
    latest = {c.name: c.state for c in reported(transport, root, commit)} if patterns else {}
    found: dict[str, CheckState] = {}
    for pattern in patterns:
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
