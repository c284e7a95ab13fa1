"""Reads Gitea's issues, their events and what blocks them."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AwareDatetime, RootModel

from coordinator.domain.issues import Issue, IssueEvent, IssueEventKind
from coordinator.domain.label_rules import is_in
from coordinator.forge.json_models import (
    BlockerJson,
    Identified,
    IssueJson,
    Named,
    NullIsEmpty,
    User,
    login_of,
    open_blockers,
)
from coordinator.forge.paging import list_by_count, list_uncounted
from coordinator.forge.transport import ForgeRefused, Transport

ISSUE_SCOPE = "the scope write:issue, and its user write access to the repository"


class _GiteaEvent(Identified):
    type: str
    body: str = ""
    user: User | None = None
    label: Named | None = None
    old_title: str = ""
    created_at: AwareDatetime

    @property
    def kind(self) -> IssueEventKind:
        if self.type == "label":
            # A removal has an empty body.
            return "labeled" if self.body == "1" else "unlabeled"
        kinds: dict[str, IssueEventKind] = {"change_title": "renamed", "close": "closed"}
        return kinds.get(self.type, "other")


class _Timeline(RootModel[Annotated[list[_GiteaEvent], NullIsEmpty]]):
    pass


class GiteaIssues:
    """The issues of one repository."""

    def __init__(self, transport: Transport, repo: str) -> None:
        self._transport = transport
        self._repo = repo
        self._root = f"/repos/{repo}/issues"

    def list_open(self, label: str | None, since: float | None) -> list[Issue]:
        query = {"state": "open", "type": "issues"} | ({"labels": label} if label else {})
        if since is not None:
            query["since"] = datetime.fromtimestamp(since, UTC).isoformat()
        url = self._transport.url(self._root, **query)
        shapes = list_by_count(self._transport, url, ISSUE_SCOPE, list[IssueJson])
        listed = (shape.issue() for shape in shapes)
        # Gitea lists every issue if the repository has no label that is spelt just so.
        found = (issue for issue in listed if label is None or is_in(label, issue.labels))
        return sorted(found, key=lambda issue: issue.number)

    def events(self, number: int) -> list[IssueEvent]:
        url = self._transport.url(f"{self._root}/{number}/timeline")
        events = list_uncounted(
            self._transport, url, ISSUE_SCOPE, lambda reply: reply.read(_Timeline).root
        )
        return [
            IssueEvent(
                event.id,
                event.kind,
                login_of(event.user),
                event.created_at.timestamp(),
                event.label.name if event.label else "",
                event.old_title,
            )
            for event in sorted(events, key=lambda event: event.id)
        ]

    def blockers(self, number: int) -> list[int | None]:
        url = self._transport.url(f"{self._root}/{number}/dependencies")
        listed = list_by_count(self._transport, url, ISSUE_SCOPE, list[BlockerJson])
        try:
            return open_blockers(listed, self._repo)
        except ForgeRefused as refusal:
            # The repository has dependencies turned off.
            if refusal.reply.status == 404:
                return []
            raise
