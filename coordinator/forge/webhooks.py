"""Checks the signatures of webhooks, and reads what they are about.

A webhook is only a hint about what to read again, and never a source of truth. So a delivery may be
replayed, late or out of order. Header names are in lower case.
"""

import hashlib
import hmac
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import parse_qs

from coordinator.domain.errors import BadInput


@dataclass(frozen=True)
class Hint:
    """The pull requests, branches, commits and issues of a repository that a webhook mentions."""

    repo: str
    numbers: frozenset[int]
    branches: frozenset[str]
    commits: frozenset[str]
    issues: frozenset[int] = frozenset()


@dataclass(frozen=True)
class _PayloadPaths:
    """Dotted paths into a payload. A list on the way stands for each of its items."""

    numbers: str = ""
    branches: str = ""
    commits: str = ""


_PULL = _PayloadPaths("pull_request.number", "pull_request.head.ref", "pull_request.head.sha")
_EVENTS = {
    "pull_request": _PULL,
    "issue_comment": _PayloadPaths("issue.number"),
    "issues": _PayloadPaths("issue.number"),
    "push": _PayloadPaths("", "ref", "after"),
    "create": _PayloadPaths("", "ref"),
    "delete": _PayloadPaths("", "ref"),
    "status": _PayloadPaths("", "branches.name", "sha"),
    "check_run": _PayloadPaths(
        "check_run.pull_requests.number", "check_run.check_suite.head_branch", "check_run.head_sha"
    ),
    "check_suite": _PayloadPaths(
        "check_suite.pull_requests.number", "check_suite.head_branch", "check_suite.head_sha"
    ),
}


def is_hmac_of(data: bytes, secret: str, signature: str, prefix: str = "") -> bool:
    """Return whether `signature` is `prefix` and the HMAC-SHA256 of `data`, in hexadecimal."""
    if not secret:
        return False
    digest = hmac.new(secret.encode(errors="surrogateescape"), data, hashlib.sha256).hexdigest()
    return hmac.compare_digest((prefix + digest).encode(), signature.encode(errors="replace"))


def read_github_style(event_header: str, headers: Mapping[str, str], body: bytes) -> Hint | None:
    """Read a payload in GitHub's format. Returns None if it is of no concern here."""
    event = headers.get(event_header.lower())
    if not event:
        raise BadInput(f"The webhook has no {event_header} header.")
    try:
        payload = json.loads(form_payload(body) or body)
    except (ValueError, RecursionError):
        raise BadInput("The webhook's body is neither JSON nor a form that holds JSON.") from None
    if not isinstance(payload, dict):
        raise BadInput("The webhook's payload is not a JSON object.")
    # Reviews have several event names on each forge, all with this beginning.
    paths = _EVENTS.get("pull_request" if event.startswith("pull_request") else event)
    if paths is None:
        return None
    repo = next(_texts(payload, "repository.full_name"), None)
    if repo is None:
        raise BadInput("The webhook's payload names no repository.")
    if payload.get("ref_type") == "tag":
        return None
    found = _find(payload, paths.numbers.split("."))
    numbers = frozenset(n for n in found if type(n) is int and 0 < n < 2**63)
    if event.startswith("issue") and not any(_find(payload, ["issue", "pull_request"])):
        return Hint(repo, frozenset(), frozenset(), frozenset(), numbers) if numbers else None
    refs = (ref.removeprefix("refs/heads/") for ref in _texts(payload, paths.branches))
    hint = Hint(
        repo,
        numbers,
        frozenset(ref for ref in refs if not ref.startswith("refs/")),
        # A deleted branch is pushed to all zeros.
        frozenset(sha for sha in _texts(payload, paths.commits) if sha.strip("0")),
    )
    return hint if hint.numbers or hint.branches or hint.commits else None


def form_payload(body: bytes) -> bytes | None:
    """Return the `payload` field if the body is a form, and otherwise None."""
    # By the body and not by its declared type, which no signature covers.
    if not body.startswith(b"payload="):
        return None
    fields = parse_qs(body.decode("latin-1"), encoding="latin-1")
    return fields.get("payload", [""])[0].encode("latin-1")


def _find(value: object, path: list[str]) -> Iterator[object]:
    if not path:
        yield value
        return
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict) and path[0] in item:
            yield from _find(item[path[0]], path[1:])


def _texts(payload: object, path: str) -> Iterator[str]:
    return (text for text in _find(payload, path.split(".")) if isinstance(text, str) and text)
