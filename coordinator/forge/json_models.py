"""The parts of replies that both forges spell alike. Unknown fields are ignored."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, BeforeValidator

from coordinator.forge.interface import Comment, Pull

# Go writes an empty list as null.
NullIsEmpty = BeforeValidator(lambda value: [] if value is None else value)


class Identified(BaseModel):
    id: int


class User(BaseModel):
    login: str


def login_of(user: User | None) -> str:
    """Empty for a deleted account."""
    return user.login if user else ""


class Named(BaseModel):
    name: str


class LabelJson(Identified, Named):
    pass


class BranchJson(BaseModel):
    ref: str
    sha: str
    label: str | None = None
    # None once a fork is deleted.
    repo: Identified | None = None


class PullJson(Identified):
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
    user: User | None
    body: str = ""
    updated_at: AwareDatetime

    def comment(self) -> Comment:
        return Comment(self.id, login_of(self.user), self.body, self.updated_at.timestamp())


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


class _Permissions(BaseModel):
    push: bool = False


class RepositoryJson(BaseModel):
    permissions: _Permissions = _Permissions()
