"""Finds the text that an issue had when its label was added. Polling sees only the present one."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from coordinator.domain.issues import BodyVersion, Issue, IssueEvent
from coordinator.domain.label_rules import is_in
from coordinator.domain.visible_text import visible_markdown, without_invisible


@dataclass(frozen=True)
class Sighting:
    """An issue's description as a poll saw it."""

    digest: bytes
    updated_at: float

    @classmethod
    def of(cls, issue: Issue) -> Self:
        return cls(hashlib.sha256(issue.body.encode(errors="replace")).digest(), issue.updated_at)


@dataclass(frozen=True)
class TextEvidence:
    """What is known of an issue's text. The fields were read in this order, after the label."""

    issue: Issue
    events: Sequence[IssueEvent]
    # Oldest first. Empty if it was never edited, and None if the forge does not say.
    versions: Sequence[BodyVersion] | None
    # What the last poll before the label saw.
    sighting: Sighting | None = None


def request_text(title: str, body: str) -> str:
    """Return an issue as a request for the planner, without what a reader of it cannot see."""
    return f"{' '.join(without_invisible(title).split())}\n\n{visible_markdown(body)}".strip()


def request_at(label: IssueEvent, known: TextEvidence, approvers: Sequence[str]) -> str | None:
    """Return the request as it stood at `label`, or None if that cannot be shown."""
    if known.versions is not None:
        body = _body_from_history(label, known.issue, known.versions)
    else:
        body = known.issue.body if _seems_unedited(label, known, approvers) else None
    later = (e.old_title for e in known.events if e.kind == "renamed" and e.id > label.id)
    return None if body is None else request_text(next(later, known.issue.title), body)


def _body_from_history(
    label: IssueEvent, issue: Issue, versions: Sequence[BodyVersion]
) -> str | None:
    edits = versions[1:]
    if all(edit.at < label.at for edit in edits):
        return issue.body
    # Times are whole seconds, so within one the order is unknown.
    if any(edit.at == label.at for edit in edits):
        return None
    *older, current = [versions[0], *(edit for edit in edits if edit.at < label.at)]
    return None if older and older[-1].at == current.at else current.text


def _seems_unedited(label: IssueEvent, known: TextEvidence, approvers: Sequence[str]) -> bool:
    """Return whether the present description is the labelled one, on a forge with no history.

    An edit moves `updated_at`, but so does a comment, behind which an edit can therefore hide.
    """
    issue, sighting = known.issue, known.sighting
    if sighting and sighting.updated_at > label.at:
        sighting = None
    if sighting and sighting.digest == Sighting.of(issue).digest:
        return True
    if is_in(issue.author, approvers):
        # Besides its author, only people with write access can edit it.
        return issue.updated_at <= max(event.at for event in (label, *known.events))
    return sighting is None and issue.updated_at <= label.at
