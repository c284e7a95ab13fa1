"""Reads the pull request that a job of GitHub Actions or Gitea Actions was started for."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from coordinator.domain.documents import shorten
from coordinator.domain.errors import CouldNotRun

ALLOWING_LABEL = "allow-test-change"
# A template's hints and its unticked boxes are not the author's claims.
_TEMPLATE = re.compile(r"(?s:<!--.*?-->)|(?m:^\s*[-*] \[ \].*$)")


class _User(BaseModel):
    login: str = ""
    type: str = ""


class _Label(BaseModel):
    name: str = ""


class _EventRef(BaseModel):
    ref: str
    sha: str


class _PullRequest(BaseModel):
    title: str = ""
    body: str | None = None
    user: _User | None = None
    base: _EventRef
    head: _EventRef
    labels: list[_Label] | None = None


class _Changes(BaseModel):
    added_labels: list[_Label] | None = None


class _Repository(BaseModel):
    owner: _User = _User()


class _Event(BaseModel):
    action: str = ""
    pull_request: _PullRequest | None = None
    sender: _User | None = None
    repository: _Repository = _Repository()
    # GitHub names an added label in the first of these, and Gitea in the second.
    label: _Label | None = None
    changes: _Changes | None = None


@dataclass(frozen=True)
class PullRequestEvent:
    """The pull request as it was when the job was started."""

    base_branch: str
    head_branch: str
    head: str
    description: str
    # The maintainer who started this job by adding the label, and so has seen `head`.
    allowed_by: str | None
    # Why a label that the pull request has does not count.
    ignored_label: str = ""


def pull_request_event() -> PullRequestEvent | None:
    """Return the job's pull request, or None outside such a job."""
    if not (path := os.environ.get("GITHUB_EVENT_PATH")):
        return None
    try:
        event = _Event.model_validate_json(Path(path).read_bytes())
    except ValidationError as error:
        problem = shorten(str(error), 300)
        raise CouldNotRun(f"GITHUB_EVENT_PATH names {path}, which is no event: {problem}") from None
    if (pull := event.pull_request) is None:
        return None
    is_labelled = _Label(name=ALLOWING_LABEL) in (pull.labels or ())
    objection = _objection(event, pull) if is_labelled else ""
    return PullRequestEvent(
        pull.base.ref,
        pull.head.ref,
        pull.head.sha,
        _TEMPLATE.sub("", f"{pull.title}\n\n{pull.body or ''}").strip(),
        event.sender.login if event.sender and is_labelled and not objection else None,
        objection and f"The label {ALLOWING_LABEL} does not count: {objection}",
    )


def _objection(event: _Event, pull: _PullRequest) -> str:
    """Return why the label allows nothing, or "". Only people with rights can add a label."""
    added = [event.label] if event.action == "labeled" else []
    added += (event.changes and event.changes.added_labels) or []
    if _Label(name=ALLOWING_LABEL) not in added:
        return "it was not added just now, so a push may have followed it. Remove and add it again."
    sender = event.sender or _User()
    if not sender.login or sender.type == "Bot":
        return "no person added it."
    is_author = pull.user is not None and pull.user.login == sender.login
    if is_author and sender.login != event.repository.owner.login:
        return "the author added it. Another maintainer must."
    return ""
