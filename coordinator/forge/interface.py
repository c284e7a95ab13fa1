"""What the coordinator needs from a forge, in one vocabulary.

Any call may raise `Unavailable`, or `CouldNotRun` with `permanent` when the token, its rights or
the repository are wrong. No error names the token.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from coordinator.domain.errors import CouldNotRun

MergeMethod = Literal["merge", "squash", "rebase"]
CheckState = Literal["pending", "success", "failure"]


class Unavailable(CouldNotRun):
    """The forge is down or limits us. `until` is set if it said when to come back."""


@dataclass(frozen=True)
class Pull:
    number: int
    url: str
    state: Literal["open", "closed", "merged"]
    branch: str
    head: str
    base: str
    from_fork: bool
    labels: frozenset[str]
    # The forge's own clock, in seconds since the epoch, as are all times here.
    updated_at: float
    merge_commit: str | None = None
    merged_by: str | None = None


@dataclass(frozen=True)
class Comment:
    id: int
    author: str
    body: str
    updated_at: float
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class Label:
    name: str
    # Six hexadecimal digits.
    colour: str
    description: str


@dataclass(frozen=True)
class Labelling:
    """Someone added a label. A later one has a higher `id`."""

    id: int
    label: str
    actor: str
    at: float
    # The forge also lists its removal. If the label is on all the same, that list is behind.
    taken_off: bool = False


def label_additions(changes: Iterable[tuple[Labelling, bool]]) -> list[Labelling]:
    """From each change of a label, with whether it added the label."""
    found: list[Labelling] = []
    for change, added in sorted(changes, key=lambda pair: pair[0].id):
        if added:
            found.append(change)
        else:
            name = change.label.casefold()
            found = [replace(f, taken_off=True) if f.label.casefold() == name else f for f in found]
    return found


@dataclass(frozen=True)
class CommitStatus:
    context: str
    state: CheckState
    description: str
    url: str | None = None


@dataclass(frozen=True)
class PullMerged:
    commit: str


@dataclass(frozen=True)
class PullNotMerged:
    """`reason` is the forge's own, such as a missing review, a merge queue or a moved head."""

    reason: str
    # Waiting cannot help: the repository does not allow the method, or the token may not merge.
    permanent: bool = False


class Forge(Protocol):
    def login(self) -> str:
        """The token's own."""

    def can_write(self) -> bool:
        """Whether the token's login may. It says nothing of an app, which has none."""

    def members(self) -> list[str]:
        """The logins of those who work on the repository, as far as assigning and labelling go."""

    def open_pulls(self) -> list[Pull]: ...

    def pull(self, number: int) -> Pull: ...

    def latest_pull(self, branch: str, base: str) -> Pull | None:
        """The open pull request from our own `branch` into `base`, else the newest ended one."""

    def create_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        """If one is open already, that one."""

    def close_pull(self, number: int) -> None: ...

    def comments(self, number: int) -> list[Comment]:
        """The conversation, oldest first."""

    def review_comments(self, number: int) -> list[Comment]:
        """The texts of submitted reviews, and their comments on lines."""

    def add_comment(self, number: int, body: str) -> Comment: ...

    def edit_comment(self, comment_id: int, body: str) -> Comment | None:
        """None if it was deleted."""

    def ensure_labels(self, labels: list[Label]) -> None:
        """Create those that the repository lacks. Names are compared without regard to case."""

    def add_label(self, number: int, label: Label) -> None:
        """Also creates it, if the repository lacks it."""

    def remove_label(self, number: int, name: str) -> None:
        """A label that is not there is no error."""

    def labellings(self, number: int) -> list[Labelling]:
        """Oldest first."""

    def set_status(self, commit: str, status: CommitStatus) -> None: ...

    def required_checks(self, commit: str, base: str) -> dict[str, CheckState]:
        """Each check that `base`'s protection requires. One that has not reported is pending."""

    def merge(
        self, number: int, commit: str, method: MergeMethod, title: str, message: str
    ) -> PullMerged | PullNotMerged:
        """Merge only if the head is `commit`, and never by overriding protection."""

    def close(self) -> None:
        """Release its connections."""
