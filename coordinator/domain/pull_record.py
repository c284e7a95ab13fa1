"""What a sprint's pull request has been told, and what has been read from it."""

from typing import Any, Self

from pydantic import Field

from coordinator.domain.report import Value


class PullRecord(Value):
    number: int | None = None
    url: str | None = None
    # Whether we opened it, and so may close it.
    created: bool = False
    # The pull request as last read. Polling looks closer only when this differs.
    seen: str = ""

    comment_id: int | None = None
    comment_digest: str = ""
    statuses: dict[str, str] = Field(default_factory=dict)

    # The step whose verdict the comment shows. A label counts for it only if it was added after
    # the labelling `watermark`, and not before `shown_at`. Both are by the forge's reckoning.
    shown_step: int | None = None
    showing_step: int | None = None
    watermark: int = 0
    shown_at: float = 0
    # For each label, the last labelling that was acted on, and the last that was then taken off.
    decided: dict[str, int] = Field(default_factory=dict)
    removed: dict[str, int] = Field(default_factory=dict)
    # The labelling that the sprint's approval rests on. Taking that label off withdraws it.
    approving: int | None = None
    # The comments that have gone to the executor.
    forwarded: tuple[str, ...] = ()

    # Why the last try failed, and how many have in a row.
    problem: str | None = None
    failures: int = 0

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)
