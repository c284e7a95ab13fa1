"""An issue as a forge reports it, and the stored record of what was done about it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import Field

from coordinator.domain.report import Value
from coordinator.domain.sprint import ESCALATION_LABEL, REVISION_LABEL

NEEDS_APPROVAL_LABEL = "needs-sprint-approval"
APPROVED_LABEL = "sprint-approved"
# None of these can be the label that has an issue planned.
RESERVED_LABELS = (NEEDS_APPROVAL_LABEL, APPROVED_LABEL, REVISION_LABEL, ESCALATION_LABEL)

IssueEventKind = Literal["labeled", "unlabeled", "renamed", "closed", "other"]


@dataclass(frozen=True)
class Issue:
    """An issue, with its present text. Anyone may have written that."""

    number: int
    url: str
    is_open: bool
    title: str
    body: str
    author: str
    labels: frozenset[str]
    comment_count: int
    # The forge's own clock, in whole seconds since the epoch, as are all times here.
    updated_at: float
    # Issues and pull requests share their numbers.
    is_pull: bool = False


@dataclass(frozen=True)
class IssueEvent:
    """Something that was done to an issue. A later event has a higher `id`."""

    id: int
    kind: IssueEventKind
    # Empty if the forge does not say who it was.
    actor: str
    at: float
    label: str = ""
    # The title before a rename.
    old_title: str = ""


@dataclass(frozen=True)
class BodyVersion:
    """One version of an issue's description."""

    at: float
    # None if it was deleted from the history, or if the history may have gaps.
    text: str | None


class IssueEnding(StrEnum):
    """Why a label that was taken up led to no sprint."""

    LABEL_REMOVED = "label_removed"
    CLOSED = "closed"
    DISCARDED = "discarded"
    TEXT_UNKNOWN = "text_unknown"
    NO_TEXT = "no_text"


class IgnoreReason(StrEnum):
    """Why a label that decides about a plan is ignored."""

    NOT_AN_APPROVER = "not_an_approver"
    BEFORE_THE_PLAN = "before_the_plan"
    REVISION_ASKED = "revision_asked"


class TakenLabel(Value):
    """The approver's label for which an issue is planned."""

    label: str
    event: int
    by: str
    at: float


class IgnoredLabel(Value):
    """A label that was ignored, for the comment to explain."""

    label: str
    by: str
    reason: IgnoreReason


class PlanProgress(Value):
    """What has been shown and decided about an issue's present plan."""

    # Which of the issue's plans this is about. A discarded plan's id is used again, so it is none.
    generation: int = 0
    # The revision that the comment shows. An approval counts for it only if it was added after the
    # event `watermark`, and not before `shown_at`, which is by the forge's clock.
    shown_revision: int | None = None
    watermark: int = 0
    shown_at: float = 0
    # The revision that was last about to be written. The write may or may not have arrived.
    showing_revision: int | None = None
    # Stored before the first sprint is submitted, so that a crash does not lose the others.
    started_by: str | None = None
    # The revision whose submission was refused. Only a new approval tries it again.
    unstartable_revision: int | None = None
    # The approvers' comments that have gone to the planner.
    forwarded: tuple[str, ...] = ()
    # The last event before the plan. A later closing is about this plan.
    last_event_before: int | None = None
    # All its sprints are merged, and the issue was closed or has been left alone.
    finished: bool = False


class IssueRecord(Value):
    """What has been read from an issue, and what has been done about it. It must keep loading."""

    taken: TakenLabel | None = None
    # The text as it stood at `taken`, until it has gone into a plan.
    request: str | None = None
    # The open issues that `request` waits for. None stands for one in another repository.
    blockers: tuple[int | None, ...] = ()
    ending: IssueEnding | None = None
    # No label that was added up to this event has the issue planned again.
    spent_event: int = 0
    # A plan for it has started, so no label ever has it planned again.
    started: bool = False
    progress: PlanProgress = PlanProgress()

    # For each label, the last addition that was acted on, and the last that was then taken off.
    decided: dict[str, int] = Field(default_factory=dict)
    removed: dict[str, int] = Field(default_factory=dict)
    ignored: IgnoredLabel | None = None

    # The digests of the texts that the comment may have. The last is the one last sent.
    comment_digests: tuple[str, ...] = ()

    # The issue's fingerprint at the last sync, and since when it has had that, by our clock.
    seen: str = ""
    seen_since: float = 0
    # It was read again after that second had ended, so the fingerprint hides no change.
    settled: bool = False

    # How many syncs have failed in a row, and whether a person has been told.
    failures: int = 0
    reported: bool = False

    def but(self, **changes: Any) -> Self:
        """Return a copy with `changes`."""
        return self.model_copy(update=changes)

    def with_progress(self, **changes: Any) -> Self:
        """Return a copy with `changes` to `progress`."""
        return self.but(progress=self.progress.model_copy(update=changes))
