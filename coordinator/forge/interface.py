"""The protocol that each forge's adapter implements, and the values that it uses.

Any call may raise `Unavailable`, or `CouldNotRun` with `permanent` when the token, its rights or
the repository are wrong. No error contains the token.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

from coordinator.domain.errors import CouldNotRun
from coordinator.domain.issues import BodyVersion, Issue, IssueEvent

MergeMethod = Literal["merge", "squash", "rebase"]
CheckState = Literal["pending", "success", "failure"]


class Unavailable(CouldNotRun):
    """The forge is down or rate-limits us. `until` is set if it said when to try again."""


@dataclass(frozen=True)
class Pull:
    """A pull request."""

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
    # The forge says that a check which is not required has not passed. A listing does not say so.
    unstable: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Comment:
    """A comment on a pull request. One on a line of code has a `file` and a `line`."""

    id: int
    author: str
    body: str
    updated_at: float
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class Label:
    """A label, as it is created in a repository."""

    name: str
    # Six hexadecimal digits.
    colour: str
    description: str


@dataclass(frozen=True)
class Labelling:
    """The event of someone adding a label. A later event has a higher `id`."""

    id: int
    label: str
    actor: str
    at: float
    # The forge also lists its removal. If the label is still there, that list is out of date.
    taken_off: bool = False


def label_additions(changes: Iterable[tuple[Labelling, bool]]) -> list[Labelling]:
    """Return the additions among label events, each marked if it was undone later.

    Each event comes with whether it added the label or removed it.
    """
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
    """A status to set on a commit. `context` is its name."""

    context: str
    state: CheckState
    description: str
    url: str | None = None


@dataclass(frozen=True)
class Check:
    """The latest report of one check on a commit. One that was cancelled is pending."""

    name: str
    state: CheckState
    # The name without the event that started it, which is the same on a pull request and its base.
    job: str
    description: str = ""
    # How the adapter finds its output.
    reference: str = ""


@dataclass(frozen=True)
class Annotation:
    """A failure that a check reports at a line of a file."""

    file: str
    line: int
    text: str


@dataclass(frozen=True)
class CheckOutput:
    """The end of a check's log, and its annotations. Anyone's text may be in them."""

    log: str = ""
    annotations: tuple[Annotation, ...] = ()


@dataclass(frozen=True)
class ChangeRequest:
    """A review that requests changes, which its author has not replaced and nobody dismissed."""

    id: int
    author: str


@dataclass(frozen=True)
class MergeRules:
    """What a repository demands of a merge into one branch, as far as the token can see."""

    methods: tuple[MergeMethod, ...]
    linear_history: bool = False
    signatures: bool = False
    queue: bool = False

    def working_methods(self, *, signed: bool) -> list[MergeMethod]:
        """Return the allowed methods that meet the other rules, for commits that are `signed`.

        The forge signs a merge commit and a squash, but not the commits of a rebase.
        """
        verified = ("merge", "squash") if signed else ("squash",)
        return [
            method
            for method in self.methods
            if not (self.linear_history and method == "merge")
            if not (self.signatures and method not in verified)
        ]


@dataclass(frozen=True)
class PullQueued:
    """The forge was asked to add the pull request to its merge queue."""

    # The id of that request, if the forge works on it in the background.
    request: str | None
    # The last queue event before it. Only a later one is about this request.
    last_event: int


@dataclass(frozen=True)
class QueueState:
    """What has become of a `PullQueued`. `detail` is why it was refused, or who removed it."""

    stage: Literal["requested", "queued", "refused", "removed"]
    detail: str = ""


@dataclass(frozen=True)
class PullMerged:
    """The forge merged the pull request, as `commit`."""

    commit: str


@dataclass(frozen=True)
class PullNotMerged:
    """The forge did not merge. `reason` says why, such as a missing review or a moved head."""

    reason: str
    # Waiting cannot help: the repository does not allow the method, or the token may not merge.
    permanent: bool = False
    # Protection wants the branch to contain the head of its base.
    behind: bool = False


class Forge(Protocol):
    """The operations on one repository. Those on comments and labels take an issue's number too."""

    # Whether `body_versions` works for every repository, private ones included.
    keeps_body_history: bool

    def login(self) -> str:
        """Return the login of the token's user. It is empty for an app's token."""

    def is_own(self, login: str) -> bool:
        """Return whether a comment or a label by `login` is from the token's user or app."""

    def can_write(self) -> bool:
        """Return whether the token's user may push. For an app's token it means nothing."""

    def members(self) -> list[str]:
        """Return the logins of the people who can be assigned and can set labels."""

    def open_pulls(self) -> list[Pull]:
        """Return the open pull requests, oldest first."""

    def pull(self, number: int) -> Pull:
        """Return the pull request with this number."""

    def latest_pull(self, branch: str, base: str) -> Pull | None:
        """Return the open pull request from our `branch` into `base`, or else the newest one."""

    def create_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        """Open a pull request and return it. If one is open already, return that one."""

    def close_pull(self, number: int) -> None:
        """Close a pull request. One that is not open is no error."""

    def retarget(self, number: int, base: str) -> None:
        """Change the branch that an open pull request is to be merged into."""

    def comments(self, number: int) -> list[Comment]:
        """Return the comments of the conversation, oldest first."""

    def review_comments(self, number: int) -> list[Comment]:
        """Return the texts of submitted reviews, and their comments on lines."""

    def change_requests(self, number: int) -> list[ChangeRequest]:
        """Return the reviews that request changes and still stand, oldest first."""

    def add_comment(self, number: int, body: str) -> Comment:
        """Add a comment to the conversation, and return it."""

    def edit_comment(self, comment_id: int, body: str) -> Comment | None:
        """Replace a comment's text and return it, or return None if it was deleted."""

    def ensure_labels(self, labels: list[Label]) -> None:
        """Create the labels that the repository lacks. Names are compared ignoring case."""

    def add_label(self, number: int, label: Label) -> None:
        """Add a label to a pull request, and create it first if the repository lacks it."""

    def remove_label(self, number: int, name: str) -> None:
        """Remove a label from a pull request. A label that is not there is no error."""

    def labellings(self, number: int) -> list[Labelling]:
        """Return each time that a label was added to a pull request, oldest first."""

    def set_status(self, commit: str, status: CommitStatus) -> None:
        """Set a status on a commit."""

    def can_set_statuses(self) -> bool:
        """Return whether the token may set a status. None is set."""

    def checks(self, commit: str) -> list[Check]:
        """Return every check that has reported on `commit`, required or not."""

    def check_output(self, commit: str, check: Check) -> CheckOutput:
        """Return as much of the output of a check on `commit` as the token can read."""

    def requires_check(self, base: str, name: str) -> bool:
        """Return whether a merge into `base` needs the check `name`."""

    def merge_rules(self, base: str) -> MergeRules:
        """Return what a merge into `base` has to be like."""

    def required_checks(self, commit: str, base: str) -> dict[str, CheckState]:
        """Return the state of each check that `base` requires. One not yet reported is pending."""

    def requires_up_to_date(self, number: int) -> bool | None:
        """Return whether a pull request must contain the head of its base to be merged.

        None means that the token cannot see it, so that only a refused merge will tell.
        """

    def merge(
        self, number: int, commit: str, method: MergeMethod, title: str, message: str
    ) -> PullMerged | PullQueued | PullNotMerged:
        """Merge or queue only if the head is `commit`, and never by overriding protection."""

    def queue_state(self, number: int, entry: PullQueued) -> QueueState:
        """Return what has become of a pull request that `merge` has queued."""

    def queue_commits(self) -> dict[str, str]:
        """Return the commits that merge queues are checking, each with its base branch."""

    def open_issues(self, label: str | None = None, since: float | None = None) -> list[Issue]:
        """Return the open issues, oldest first and without pull requests.

        With `label`, only those that have it. With `since`, only those updated then or later.
        """

    def issue(self, number: int) -> Issue | None:
        """Return an issue or a pull request, or None if it never existed, or is gone or hidden."""

    def issue_events(self, number: int) -> list[IssueEvent]:
        """Return what was done to an issue, oldest first. An edit of its description is not."""

    def body_versions(self, number: int) -> list[BodyVersion] | None:
        """Return each version of an issue's description, beginning with the one it was opened with.

        The list is empty if it was never edited. None means that the forge does not say.
        """

    def blockers(self, number: int) -> list[int | None]:
        """Return the open issues that block an issue. None stands for one in another repository."""

    def close_issue(self, number: int) -> None:
        """Close an issue. One that is closed already is no error."""

    def can_write_issues(self) -> bool:
        """Return whether the repository has issues, and the token may change them. None is."""

    def close(self) -> None:
        """Close the adapter's connections."""
