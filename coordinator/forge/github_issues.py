"""Reads GitHub's issues. The history of a description is in its GraphQL API alone."""

from datetime import UTC, datetime

from pydantic import AwareDatetime, BaseModel, Field

from coordinator.domain.issues import BodyVersion, Issue, IssueEvent, IssueEventKind
from coordinator.forge.github_graphql import GraphReply, query_graphql
from coordinator.forge.json_models import (
    BlockerJson,
    Identified,
    IssueJson,
    Named,
    User,
    login_of,
    open_blockers,
)
from coordinator.forge.paging import list_by_links, without_duplicates
from coordinator.forge.transport import ForgeRefused, Transport

READ_ISSUES, WRITE_ISSUES = "Issues: read", "Issues: write"
# GitHub keeps this many versions. With more edits, it drops the oldest but the first.
_KEPT_VERSIONS = 100
EDITS_QUERY = """\
query($owner: String!, $name: String!, $number: Int!, $count: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) {
      body
      createdAt
      lastEditedAt
      userContentEdits(first: $count) { nodes { editedAt deletedAt diff } }
    }
  }
}"""
_KINDS: dict[str, IssueEventKind] = {
    "labeled": "labeled",
    "unlabeled": "unlabeled",
    "renamed": "renamed",
    "closed": "closed",
}


class _Rename(BaseModel):
    before: str = Field(alias="from")


class GitHubEvent(Identified):
    """An event of an issue or a pull request in a reply."""

    event: str
    actor: User | None = None
    label: Named | None = None
    rename: _Rename | None = None
    created_at: AwareDatetime


class _ContentEdit(BaseModel):
    edited_at: AwareDatetime = Field(alias="editedAt")
    deleted_at: AwareDatetime | None = Field(alias="deletedAt")
    # In spite of its name, the whole text after the edit.
    diff: str | None


class _ContentEdits(BaseModel):
    nodes: list[_ContentEdit]


class _EditedIssue(BaseModel):
    body: str
    created_at: AwareDatetime = Field(alias="createdAt")
    last_edited_at: AwareDatetime | None = Field(alias="lastEditedAt")
    edits: _ContentEdits | None = Field(alias="userContentEdits")


class _EditsRepository(BaseModel):
    issue: _EditedIssue | None


class _EditsData(BaseModel):
    repository: _EditsRepository | None


class GitHubIssues:
    """The issues of one repository."""

    def __init__(self, transport: Transport, repo: str) -> None:
        self._transport = transport
        self._repo = repo
        self._root = f"/repos/{repo}/issues"

    def list_open(self, label: str | None, since: float | None) -> list[Issue]:
        # Oldest first, so that a new one changes the last page only.
        query = {"state": "open", "direction": "asc"} | ({"labels": label} if label else {})
        if since is not None:
            query["since"] = datetime.fromtimestamp(since, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        url = self._transport.url(self._root, **query)
        listed = list_by_links(self._transport, url, READ_ISSUES, lambda r: r.read(list[IssueJson]))
        return [shape.issue() for shape in without_duplicates(listed) if not shape.is_pull]

    def events(self, number: int) -> list[IssueEvent]:
        url = self._transport.url(f"{self._root}/{number}/events")
        listed = list_by_links(
            self._transport, url, READ_ISSUES, lambda reply: reply.read(list[GitHubEvent])
        )
        return [
            IssueEvent(
                event.id,
                _KINDS.get(event.event, "other"),
                login_of(event.actor),
                event.created_at.timestamp(),
                event.label.name if event.label else "",
                event.rename.before if event.rename else "",
            )
            for event in sorted(without_duplicates(listed), key=lambda event: event.id)
        ]

    def blockers(self, number: int) -> list[int | None]:
        url = self._transport.url(f"{self._root}/{number}/dependencies/blocked_by")
        listed = list_by_links(
            self._transport, url, READ_ISSUES, lambda reply: reply.read(list[BlockerJson])
        )
        try:
            return open_blockers(listed, self._repo)
        except ForgeRefused as refusal:
            # An older Enterprise Server has no dependencies.
            if refusal.reply.status in (404, 410):
                return []
            raise

    def can_write(self) -> bool:
        # The right is checked first, and then the title, without which no issue is opened.
        reply = self._transport.send(
            "POST", self._root, WRITE_ISSUES, {"title": ""}, expect=[403, 404, 410, 422]
        )
        return reply.status == 422

    def body_versions(self, number: int) -> list[BodyVersion] | None:
        owner, _, name = self._repo.partition("/")
        variables = {"owner": owner, "name": name, "number": number, "count": _KEPT_VERSIONS}
        data = query_graphql(
            self._transport, EDITS_QUERY, variables, GraphReply[_EditsData], READ_ISSUES
        )
        issue = data and data.repository and data.repository.issue
        return _versions(issue) if issue else None


def _versions(issue: _EditedIssue) -> list[BodyVersion]:
    if issue.last_edited_at is None:
        return []
    # GitHub lists the newest first, and the text that the issue was opened with last.
    edits = sorted(issue.edits.nodes[::-1] if issue.edits else [], key=lambda e: e.edited_at)
    created, edited = issue.created_at.timestamp(), issue.last_edited_at.timestamp()
    is_whole = (
        1 < len(edits) < _KEPT_VERSIONS
        and edits[0].edited_at.timestamp() == created
        and (edits[-1].diff or "") == issue.body
    )
    if not is_whole:
        return [BodyVersion(created, None), BodyVersion(edited, None)]
    return [BodyVersion(e.edited_at.timestamp(), None if e.deleted_at else e.diff) for e in edits]
