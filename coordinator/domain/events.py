"""The events that can happen to a sprint."""

from dataclasses import dataclass
from typing import ClassVar

from coordinator.domain.acceptance import DisputedTest
from coordinator.domain.landing import Parent
from coordinator.domain.report import Finding, Report
from coordinator.domain.sprint import MergeWait, Route, Work
from coordinator.domain.verdict import Verdict


@dataclass(frozen=True)
class Event:
    """Something that happens to a sprint. `name` is how the history and errors spell it."""

    name: ClassVar[str]


@dataclass(frozen=True)
class Submitted(Event):
    """The sprint is submitted. It first waits for the sprints in `awaits`."""

    name = "submit"
    awaits: tuple[str, ...] = ()
    # The passed sprint on which it starts at once.
    parent: Parent | None = None


@dataclass(frozen=True)
class DependencyEnded(Event):
    """A sprint that this one waits for has been merged, approved or cancelled."""

    name = "dependency_ended"
    sprint_id: str
    cancelled: bool
    merged_commit: str | None = None
    # Set if it was merged into its own parent, which now takes its place.
    merged_into: Parent | None = None


@dataclass(frozen=True)
class ParentPassed(Event):
    """The sprint that this one is stacked on, or may now be, has passed with a new commit."""

    name = "parent_passed"
    parent: Parent


@dataclass(frozen=True)
class HandedOff(Event):
    """The executor has handed in its work."""

    name = "implementation_complete"
    work: Work
    # A run's result is never a replay, while a message may be one.
    from_run: bool = False
    # The executor's last message.
    summary: str = ""


@dataclass(frozen=True)
class VerdictGiven(Event):
    """An evaluator agent has given its verdict on a round."""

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
    # Identifies the held-out tests, if they failed.
    holdout_digest: str | None = None
    # After a conflict of approved work: a patch of what changed since, and whether the sprint's
    # own lines are still those that were approved.
    changed_since_approval: str = ""
    keeps_approval: bool = False


@dataclass(frozen=True)
class BranchMoved(Event):
    """Someone pushed after the pass. `base_only` means that the push only brought in the base."""

    name = "branch_moved"
    work: Work
    base_only: bool = False


@dataclass(frozen=True)
class Updated(Event):
    """The coordinator has put the sprint's own lines on a newer base, and moved its branch."""

    name = "updated"
    work: Work
    reason: str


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
    """The sprint's own commits conflict with the rewritten base."""

    name = "replay_conflicted"
    reason: str
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Rechecked(Event):
    """The tests pass on a head that only brought in the base."""

    name = "rechecked"


@dataclass(frozen=True)
class SentBack(Event):
    """Judged work cannot merge as it is, and gets an ordinary round."""

    name = "sent_back"
    reason: str
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Conflicted(Event):
    """Judged work conflicts with what the base has gained: in `files`, or by its `failures`."""

    name = "conflicted"
    reason: str
    files: tuple[str, ...] = ()
    failures: tuple[Finding, ...] = ()
    # The commit that it conflicts with.
    base: str | None = None
    # A sprint that settles a conflict in these files first, and its result if it has one.
    behind: str | None = None
    parent: Parent | None = None


@dataclass(frozen=True)
class DocRestored(Event):
    """A commit has moved the design doc back to `planned`, for another round."""

    name = "doc_restored"
    commit: str


@dataclass(frozen=True)
class Blocked(Event):
    """An agent has declared that it cannot go on."""

    name = "blocked"
    reason: str
    # The last message of a launched executor.
    summary: str | None = None


@dataclass(frozen=True)
class Disputed(Event):
    """The executor says that the findings of the last round, or acceptance tests, are wrong."""

    name = "dispute"
    reason: str
    # The last message of a launched executor.
    summary: str | None = None
    tests: tuple[DisputedTest, ...] = ()


@dataclass(frozen=True)
class AttemptFailed(Event):
    """The current step could not run. With `permanent`, another attempt cannot help."""

    name = "could_not_run"
    reason: str
    permanent: bool = False
    # Set if waiting until then is all that it takes. That spends no attempt.
    until: float | None = None


@dataclass(frozen=True)
class Approved(Event):
    """A person or `auto_merge` approves `commit`, or the current commit if that is None."""

    name = "approve"
    by: str
    commit: str | None


@dataclass(frozen=True)
class Rejected(Event):
    """A person sends the work back with feedback, and allows `rounds` more rounds."""

    name = "reject"
    by: str
    feedback: str
    rounds: int = 1
    # Comments of a review, which are sent in place of `feedback`.
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Retried(Event):
    """A person resumes the sprint, and allows `rounds` more rounds."""

    name = "retry"
    rounds: int = 1
    # The configuration and the branch as they are now; a person may have repaired either.
    route: Route | None = None
    work: Work | None = None
    guidance: tuple[Finding, ...] = ()
    # What failed the last round no longer applies, so `work` is judged with no run of the executor.
    judge_again: bool = False
    # The names of the acceptance tests, if the person has corrected some or lets some change.
    acceptance_tests: tuple[str, ...] | None = None
    # The rounds that those tests had failed. `rounds` makes up for them.
    given_back: tuple[int, ...] = ()
    # What the person asks of the executor, as a rejection does.
    instructions: tuple[Finding, ...] = ()
    # For the history: what the person has allowed, overruled or corrected, and what they said.
    permissions: tuple[str, ...] = ()
    feedback: str | None = None

    @property
    def sets_findings_aside(self) -> bool:
        return bool(self.permissions)


@dataclass(frozen=True)
class MergeIssued(Event):
    """The merge is about to be asked for, and can no longer be stopped."""

    name = "merge_issued"


@dataclass(frozen=True)
class MergeLapsed(Event):
    """The merge that was issued is known not to have happened."""

    name = "merge_lapsed"


@dataclass(frozen=True)
class MergeWaits(Event):
    """The merge has to wait: for the forge, for its parent, or for its turn."""

    name = "merge_held"
    wait: MergeWait
    reason: str


@dataclass(frozen=True)
class Withdrawn(Event):
    """The approval is taken back before the merge is issued."""

    name = "approval_withdrawn"
    reason: str


@dataclass(frozen=True)
class Merged(Event):
    """The work is merged as `commit`. Only `service.merges` creates this event."""

    name = "merged"
    commit: str
    # What a person should know about it.
    note: str | None = None
    # It went into the branch of the sprint that it is stacked on, and not into the base.
    into_parent: bool = False


@dataclass(frozen=True)
class Cancelled(Event):
    """The sprint ends without a merge."""

    name = "cancel"
    reason: str | None = None
