"""The stored record of a sprint's pull request."""

from typing import Any, Self

from pydantic import Field

from coordinator.domain.report import Value


class CommitChecks(Value):
    """The names of the checks on one commit that have not passed."""

    commit: str | None = None
    red: tuple[str, ...] = ()
    pending: tuple[str, ...] = ()
    # The red ones that have gone to the executor, and those that fail on the base too.
    sent: tuple[str, ...] = ()
    red_on_base: tuple[str, ...] = ()
    # Those of `red_on_base` that failed where the work began, and pass at the base's head.
    fixed_on_base: tuple[str, ...] = ()
    # Since when a red one has waited to go to the executor.
    red_since: float | None = None


class QueueEntry(Value):
    """The request to put a pull request in the forge's merge queue, made at a sprint's `step`."""

    step: int
    request: str | None
    last_event: int


class PullRecord(Value):
    """What has been written to a sprint's pull request, and what has been read from it."""

    number: int | None = None
    url: str | None = None
    # Whether the coordinator opened it, and so may close it.
    created: bool = False
    # The pull request's fingerprint at the last sync. A poll asks for a sync only if it differs.
    seen: str = ""

    comment_id: int | None = None
    comment_digest: str = ""
    # The status that was last set on each commit.
    statuses: dict[str, str] = Field(default_factory=dict)

    # The step whose verdict the comment shows. A label counts for it only if it was added after
    # the label event `watermark`, and not before `shown_at`, which is by the forge's clock.
    shown_step: int | None = None
    # The step whose verdict was last about to be written. The write may or may not have arrived.
    showing_step: int | None = None
    watermark: int = 0
    shown_at: float = 0
    # For each label, the last addition that was acted on, and the last that was then taken off.
    decided: dict[str, int] = Field(default_factory=dict)
    removed: dict[str, int] = Field(default_factory=dict)
    # The label event that gave the sprint's approval. Taking that label off withdraws it.
    approving: int | None = None
    # The comments that have gone to the executor.
    forwarded: tuple[str, ...] = ()

    # The reviews that requested changes and were acted on, and the round that the last followed.
    reviews: tuple[int, ...] = ()
    reviewed_round: int | None = None

    checks: CommitChecks = CommitChecks()
    queued: QueueEntry | None = None
    # The forge has refused a merge because the branch was behind its base.
    refused_as_behind: bool = False

    # Why the last sync failed, and how many have in a row.
    problem: str | None = None
    failures: int = 0
    # One of those failures was permanent, and a person has been told of it.
    refused: bool = False

    def checks_on(self, commit: str | None) -> CommitChecks:
        """Return what was last read of the checks on `commit`."""
        return self.checks if self.checks.commit == commit else CommitChecks(commit=commit)

    def but(self, **changes: Any) -> Self:
        """Return a copy with `changes`."""
        return self.model_copy(update=changes)
