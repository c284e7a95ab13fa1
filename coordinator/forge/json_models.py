"""Models of the JSON that GitHub and Gitea have in common. Unknown fields are ignored."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, BeforeValidator

from coordinator.domain.issues import Issue
from coordinator.forge.interface import Comment, Pull

# Go writes an empty list as null.
NullIsEmpty = BeforeValidator(lambda value: [] if value is None else value)


class Identified(BaseModel):
    """Any object with an `id`."""

    id: int


class User(BaseModel):
    """An account on the forge."""

    login: str


def login_of(user: User | None) -> str:
    """Return a user's login, or an empty string for a deleted account."""
    return user.login if user else ""


class Named(BaseModel):
    """Any object with a `name`."""

    name: str


class LabelJson(Identified, Named):
    """A label in a reply."""


class BranchJson(BaseModel):
    """The head or the base of a pull request in a reply."""

    ref: str
    sha: str
    label: str | None = None
    # None once a fork is deleted.
    repo: Identified | None = None


class PullJson(Identified):
    """A pull request in a reply."""

    number: int
    html_url: str
    state: Literal["open", "closed"]
    head: BranchJson
    base: BranchJson
    labels: Annotated[list[LabelJson], NullIsEmpty]
    updated_at: AwareDatetime
    merged_at: AwareDatetime | None = None
    merge_commit_sha: str | None = None
    merged_by: User | None = None

    @property
    def branch(self) -> str:
        return self.head.ref

    @property
    def from_fork(self) -> bool:
        return self.head.repo is None or self.head.repo != self.base.repo

    def is_between(self, branch: str, base: str) -> bool:
        """Return whether it goes from our own `branch`, and not a fork's, into `base`."""
        return not self.from_fork and (self.branch, self.base.ref) == (branch, base)

    def pull(self) -> Pull:
        merged = self.merged_at is not None
        return Pull(
            number=self.number,
            url=self.html_url,
            state="merged" if merged else self.state,
            branch=self.branch,
            head=self.head.sha,
            base=self.base.ref,
            from_fork=self.from_fork,
            labels=frozenset(label.name for label in self.labels),
            updated_at=self.updated_at.timestamp(),
            # Before the merge, GitHub has a trial merge here.
            merge_commit=self.merge_commit_sha if merged else None,
            merged_by=login_of(self.merged_by) or None,
        )


class CommentJson(Identified):
    """A comment in a reply."""

    user: User | None
    body: str = ""
    updated_at: AwareDatetime

    def comment(self) -> Comment:
        return Comment(self.id, login_of(self.user), self.body, self.updated_at.timestamp())


class IssueJson(Identified):
    """An issue in a reply. A pull request is one too."""

    number: int
    html_url: str
    state: Literal["open", "closed"]
    title: str
    body: str | None = None
    user: User | None
    labels: Annotated[list[Named], NullIsEmpty]
    comments: int
    updated_at: AwareDatetime
    pull_request: dict[str, object] | None = None

    @property
    def is_pull(self) -> bool:
        return self.pull_request is not None

    def issue(self) -> Issue:
        return Issue(
            number=self.number,
            url=self.html_url,
            is_open=self.state == "open",
            title=self.title,
            body=self.body or "",
            author=login_of(self.user),
            labels=frozenset(label.name for label in self.labels),
            comment_count=self.comments,
            updated_at=self.updated_at.timestamp(),
            is_pull=self.is_pull,
        )


class BlockerJson(Identified):
    """An issue that blocks another. Little is shown of one that the token may not read."""

    number: int = 0
    html_url: str = ""
    state: str = "open"


def open_blockers(listed: Iterable[BlockerJson], repo: str) -> list[int | None]:
    """Return the number of each open blocker in `repo`, and None for each that is elsewhere."""
    ending = f"/{repo}".casefold()
    return [
        each.number if each.html_url.casefold().rsplit("/", 2)[0].endswith(ending) else None
        for each in listed
        if each.state != "closed"
    ]


def shorten(text: str, limit: int) -> str:
    """Return `text` cut to at most `limit` characters."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


class _Permissions(BaseModel):
    push: bool = False


class RepositoryJson(BaseModel):
    """A repository in a reply, with what the token's user may do in it."""

    permissions: _Permissions = _Permissions()
