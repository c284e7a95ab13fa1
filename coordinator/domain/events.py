"""What can happen to a sprint. `name` is how history and errors spell it."""

from dataclasses import dataclass
from typing import ClassVar

from coordinator.domain.report import Finding, Report
from coordinator.domain.sprint import Hold, Route, Work
from coordinator.domain.verdict import Verdict


@dataclass(frozen=True)
class Event:
    name: ClassVar[str]


@dataclass(frozen=True)
class Submitted(Event):
    name = "submit"
    awaits: tuple[str, ...] = ()


@dataclass(frozen=True)
class DependencyEnded(Event):
    name = "dependency_ended"
    sprint_id: str
    cancelled: bool


@dataclass(frozen=True)
class HandedOff(Event):
    name = "implementation_complete"
    work: Work
    # A run's result is never a replay, while a message may be one.
    from_run: bool = False


@dataclass(frozen=True)
class VerdictGiven(Event):
    """An evaluator agent's word."""

    name = "verdict"
    round: int
    verdict: Verdict
    commit: str | None = None


@dataclass(frozen=True)
class Evaluated(Event):
    """The built-in evaluator's result. `head` is the judged commit, or the doc move above it."""

    name = "evaluated"
    report: Report
    head: str


@dataclass(frozen=True)
class BranchMoved(Event):
    name = "branch_moved"
    work: Work
    base_only: bool = False


@dataclass(frozen=True)
class BaseRewritten(Event):
    """The base has dropped a commit that judged work builds on."""

    name = "base_rewritten"
    reason: str


@dataclass(frozen=True)
class Replayed(Event):
    """The sprint's own commits are now on the rewritten base, without those that it dropped."""

    name = "replayed"
    work: Work
    dropped: tuple[str, ...]
    reason: str


@dataclass(frozen=True)
class ReplayConflicted(Event):
    name = "replay_conflicted"
    reason: str
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Rechecked(Event):
    name = "rechecked"


@dataclass(frozen=True)
class SentBack(Event):
    """The work conflicts with the base as it is now, or fails its tests together with it."""

    name = "sent_back"
    reason: str
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class DocRestored(Event):
    name = "doc_restored"
    commit: str


@dataclass(frozen=True)
class Blocked(Event):
    name = "blocked"
    reason: str


@dataclass(frozen=True)
class AttemptFailed(Event):
    name = "could_not_run"
    reason: str
    permanent: bool = False
    # Set if waiting until then is all that it takes. That spends no attempt.
    until: float | None = None


@dataclass(frozen=True)
class Approved(Event):
    name = "approve"
    by: str
    commit: str | None


@dataclass(frozen=True)
class Rejected(Event):
    name = "reject"
    by: str
    feedback: str
    rounds: int = 1
    # Comments of a review, which then stand in for `feedback`.
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Retried(Event):
    name = "retry"
    rounds: int = 1
    # The configuration and the branch as they are now; a person may have repaired either.
    route: Route | None = None
    work: Work | None = None
    guidance: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class MergeIssued(Event):
    name = "merge_issued"


@dataclass(frozen=True)
class MergeLapsed(Event):
    """The merge that was issued is known not to have happened."""

    name = "merge_lapsed"


@dataclass(frozen=True)
class Held(Event):
    name = "merge_held"
    hold: Hold
    reason: str


@dataclass(frozen=True)
class Withdrawn(Event):
    name = "approval_withdrawn"
    reason: str


@dataclass(frozen=True)
class Merged(Event):
    name = "merged"
    commit: str
    # What a person should know about it.
    note: str | None = None


@dataclass(frozen=True)
class Cancelled(Event):
    name = "cancel"
    reason: str | None = None
