"""The stored record of a sprint's pull request."""

from typing import Any, Self

from pydantic import Field

from coordinator.domain.report import Value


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

    # The forge has refused a merge because the branch was behind its base.
    refused_as_behind: bool = False

    # Why the last sync failed, and how many have in a row.
    problem: str | None = None
    failures: int = 0

    def but(self, **changes: Any) -> Self:
        """Return a copy with `changes`."""
        return self.model_copy(update=changes)
