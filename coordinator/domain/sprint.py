"""A sprint: all that the state machine needs to know. Stored sprints must keep loading."""

from enum import StrEnum
from typing import Any, Literal, Self

from coordinator.domain.landing import Approval, MergeWait, MergeWaitKind, Parent
from coordinator.domain.messages import Role
from coordinator.domain.report import (
    Attention,
    Finding,
    Report,
    TestChange,
    Value,
)
from coordinator.domain.review_requests import ReviewRequest
from coordinator.domain.rounds import Dispute, Round
from coordinator.domain.verdict import Verdict

__all__ = [
    "ESCALATION_LABEL",
    "NEEDS_PERSON",
    "OPEN",
    "POLICY",
    "REVISION_LABEL",
    "WORKING",
    "Approval",
    "Dispute",
    "ForgeAddress",
    "Hold",
    "HoldKind",
    "MergeWait",
    "MergeWaitKind",
    "Party",
    "Round",
    "Route",
    "Sprint",
    "State",
    "Work",
]

ESCALATION_LABEL = "needs-human-review"
REVISION_LABEL = "needs-revision"
POLICY = "policy:auto_merge"
GITHUB_URL = "https://github.com"


class State(StrEnum):
    """The states of a sprint. Their values are stored, and shown to users."""

    NEW = "new"
    WAITING = "waiting"
    IMPLEMENTING = "implementing"
    EVALUATING = "evaluating"
    AWAITING_APPROVAL = "awaiting_approval"
    MERGING = "merging"
    NEEDS_HUMAN_REVIEW = "needs_human_review"
    APPROVED = "approved"
    MERGED = "merged"
    CANCELLED = "cancelled"


WORKING = (State.IMPLEMENTING, State.EVALUATING, State.MERGING)
NEEDS_PERSON = (State.AWAITING_APPROVAL, State.NEEDS_HUMAN_REVIEW)
OPEN = (State.WAITING, *WORKING, *NEEDS_PERSON)


class WaitingGroup(StrEnum):
    """What a sprint that waits for a person needs of them. The values are stored."""

    PROVEN = "proven"
    LOOK = "look"
    DECISION = "decision"


class Party(Value):
    """The executor or the evaluator of a sprint: its id, its inbox, and how it is run."""

    id: str
    inbox: str
    kind: Literal["external", "launched", "builtin"]
    timeout: float


class ForgeAddress(Value):
    """A repository on a forge."""

    # A name in `forge.registry.FORGES`.
    type: str
    # None is `GITHUB_URL`.
    url: str | None
    repo: str

    @property
    def home(self) -> str:
        """The repository's web address, which is the workspace if none is configured."""
        return f"{self.url or GITHUB_URL}/{self.repo}"

    @property
    def key(self) -> str:
        """The text that identifies the repository in the database."""
        return f"{self.type} {self.url or ''} {self.repo}"


class Route(Value):
    """Who works on a sprint, and where.

    It is kept with the sprint, so a command run under another configuration cannot turn a managed
    sprint into a relayed one that takes any verdict.
    """

    executor: Party
    evaluator: Party
    workspace: str | None = None
    base_branch: str | None = None
    max_attempts: int = 3
    needs_label: str = "needs-evaluation-approval"
    approved_label: str = "evaluation-approved"
    forge: ForgeAddress | None = None
    auto_merge: bool = False
    stack: bool = False
    # The configuration file that the route comes from.
    config: str | None = None
    # The id in a local workspace's git folder, by which it is known again after a move.
    marker: str | None = None

    @property
    def is_local(self) -> bool:
        """Whether the sprint's commits are in a folder of this machine, and on no server."""
        return (self.workspace or "").startswith("/") and self.forge is None

    def party(self, role: Role) -> Party:
        return self.executor if role == "executor" else self.evaluator

    def require_base_branch(self) -> str:
        """Return the base branch, which the route of every managed sprint has."""
        assert self.base_branch, "a managed sprint gets its base branch when it begins"
        return self.base_branch


class Work(Value):
    """What an executor handed in."""

    branch: str | None = None
    commit: str | None = None
    # Equal for work that would be judged alike: the same tree, progress and rules.
    fingerprint: str | None = None
    # Nothing differs from the base.
    empty: bool = False
    # The last commit that it shares with the base.
    fork_point: str | None = None
    # Features that are not marked as done, and have no criterion that could show it.
    unfinished: tuple[str, ...] = ()


# The released names, which users' eval suites can import.
Hold, HoldKind = MergeWait, MergeWaitKind


class Sprint(Value):
    """One task for an executor, with its rounds so far and what it waits for now."""

    sprint_id: str
    route: Route
    state: State = State.NEW
    round: int = 1
    max_rounds: int
    # Rises whenever the sprint starts to wait for something else. An answer names the step that
    # it answers, so a late one changes nothing.
    step: int = 0
    attempt: int = 1
    # How often this step has waited for a stated time, and the time that it waits for now.
    waits: int = 0
    not_before: float | None = None

    depends_on: tuple[str, ...] = ()
    # The dependencies that have not ended.
    awaits: tuple[str, ...] = ()
    parent: Parent | None = None

    # What it is to do, in a line. None if an earlier release stored it.
    task: str | None = None
    branch: str | None = None
    sprint_json_path: str | None = None
    design_doc_path: str | None = None

    # The plan that it comes from, and the names of that plan's acceptance tests for it.
    plan_id: str | None = None
    acceptance_tests: tuple[str, ...] = ()
    # The rounds that a wrong acceptance test had failed, and that were made up for.
    rounds_given_back: tuple[int, ...] = ()
    # The issue that its plan is for. The sprint that finishes the plan also closes the issue.
    refers_to_issue: int | None = None
    closes_issue: int | None = None

    commit: str | None = None
    judged_commit: str | None = None
    fingerprint: str | None = None
    # Whether a verdict covers `commit`. Nothing else can be approved.
    judged: bool = False
    seen_commits: tuple[str, ...] = ()
    # Commits of the base that its work may build on. Should the base drop one, so must the work.
    built_on: tuple[str, ...] = ()
    # Where its branch was at submission, if it had work on it already.
    submitted_head: str | None = None
    # What the last replay of its work left out, newest first.
    dropped: tuple[str, ...] = ()
    unfinished: tuple[str, ...] = ()
    rounds: tuple[Round, ...] = ()
    # An evaluator agent's verdict, while the built-in checks confirm it.
    verdict: Verdict | None = None
    # The head only brought in the base, so its tests run again and no round is spent.
    rechecking: bool = False
    # What a person or the merge asks for, beyond the last round's findings.
    guidance: tuple[Finding, ...] = ()
    # What people have asked for when rejecting it. Each later report lists these.
    requests: tuple[ReviewRequest, ...] = ()
    executor_summary: str = ""
    dispute: Dispute | None = None
    # Identifies the held-out tests that last failed it, so that their repair is noticed.
    holdout_digest: str | None = None

    # Its passed work conflicts with the base, and the executor settles that in no round's time.
    settling: bool = False
    # Its last conflict: the runs that the executor has had, the commit of the base, and the files.
    conflict_runs: int = 0
    conflict_base: str | None = None
    conflict_files: tuple[str, ...] = ()
    # The approval that a conflict has interrupted. It holds again if the own lines stay the same.
    paused_approval: Approval | None = None
    # The commit that was approved before a conflict, and a patch of what has changed since.
    approved_before: str | None = None
    changed_since_approval: str = ""
    # Earlier commits that had the same own lines as `commit`, before the coordinator moved them.
    moved_from: tuple[str, ...] = ()
    # The verdict was carried to `commit`, so no test has run on exactly that.
    untested: bool = False

    approval: Approval | None = None
    # A person has rejected it or withdrawn an approval, so `auto_merge` no longer applies.
    attended: bool = False
    # What its merge is waiting for.
    held: MergeWait | None = None
    # The merge has been asked for and may have happened, so it can no longer be stopped.
    merge_issued: bool = False
    merged_commit: str | None = None

    # Why the last attempt could not run, or why a person is needed.
    reason: str | None = None
    # What its blocked agent has said, while it waits for the answer.
    question: str | None = None
    # Where `retry` takes an escalated sprint.
    resume: State = State.IMPLEMENTING

    def but(self, **changes: Any) -> Self:
        """Return a copy with `changes`."""
        return self.model_copy(update=changes)

    def building_on(self, commit: str | None) -> Self:
        """Return a copy that has `commit` among the base commits that its work builds on."""
        known = commit is None or commit in self.built_on
        return self if known else self.but(built_on=(*self.built_on, commit))

    def require_branch(self) -> str:
        """Return the sprint's branch, which every managed sprint has."""
        assert self.branch, "a managed sprint gets its branch when it begins"
        return self.branch

    def require_commit(self) -> str:
        """Return the commit of the work, which a managed sprint has while judged or merged."""
        assert self.commit, "a managed sprint is judged and merged only once it has a commit"
        return self.commit

    @property
    def open_parent(self) -> Parent | None:
        """The sprint that this one is stacked on, until that is merged or cancelled."""
        return self.parent if self.parent and self.parent.state == "open" else None

    @property
    def target_branch(self) -> str | None:
        """The branch that its work is measured against: its parent's, or else the base."""
        return self.open_parent.branch if self.open_parent else self.route.base_branch

    def base_commit(self, base_head: str) -> str:
        """Return the commit that its work is measured against, given the base branch's head."""
        return self.open_parent.commit if self.open_parent else base_head

    @property
    def managed(self) -> bool:
        """Whether the sprint has a workspace. Without one, its messages are only relayed."""
        return self.route.workspace is not None

    @property
    def acting(self) -> Party:
        """The agent whose turn it is, while implementing or evaluating."""
        return self.route.party("executor" if self.state is State.IMPLEMENTING else "evaluator")

    @property
    def spent(self) -> int:
        """The number of rounds that have a result."""
        return len(self.rounds)

    @property
    def scores(self) -> list[int]:
        return [outcome.score for outcome in self.rounds]

    @property
    def last_passed(self) -> bool:
        return bool(self.rounds) and self.rounds[-1].result == "pass"

    @property
    def last_failed(self) -> bool:
        return bool(self.rounds) and not self.last_passed

    @property
    def test_changes(self) -> tuple[TestChange, ...]:
        return self.rounds[-1].test_changes if self.rounds else ()

    @property
    def attention(self) -> tuple[Attention, ...]:
        """What a person should read in the work of the last round, most important first."""
        return self.rounds[-1].attention if self.rounds else ()

    @property
    def was_sent_back(self) -> bool:
        """Whether a person or the merge has asked for a change since the last pass."""
        return any(finding.severity == "high" for finding in self.guidance)

    @property
    def pass_stands(self) -> bool:
        """Whether the last round passed, and its work has been neither replaced nor sent back."""
        reopened = self.was_sent_back or self.state in (State.IMPLEMENTING, State.EVALUATING)
        return self.last_passed and self.judged and not reopened

    @property
    def proven(self) -> bool:
        """Whether its pass stands, and the report of that pass is `proven`."""
        return self.pass_stands and bool(self.rounds[-1].proven)

    @property
    def waiting_group(self) -> WaitingGroup | None:
        if self.state is State.AWAITING_APPROVAL:
            return WaitingGroup.PROVEN if self.proven else WaitingGroup.LOOK
        return WaitingGroup.DECISION if self.state is State.NEEDS_HUMAN_REVIEW else None

    @property
    def asks_about_tests(self) -> bool:
        """Whether its blocked executor may be asking to change a test."""
        return self.managed and "test" in (self.question or "").lower()

    @property
    def may_dispute(self) -> bool:
        """Whether the executor has its one dispute left, and a failed round or a test for it."""
        return self.dispute is None and (self.last_failed or bool(self.acceptance_tests))

    @property
    def open_dispute(self) -> Dispute | None:
        """The dispute, while it waits for a person's decision."""
        return self.dispute if self.dispute and self.dispute.step == self.step else None

    @property
    def merges_by_policy(self) -> bool:
        """Whether `auto_merge` approves the last round.

        That must be a proven pass that finishes every feature and changes no test.
        """
        return (
            self.route.auto_merge
            and self.managed
            and self.last_passed
            and bool(self.rounds[-1].proven)
            and not (self.attended or self.unfinished or self.test_changes)
        )

    @property
    def labels(self) -> list[str]:
        """The labels that show the sprint's state."""
        if self.state is State.AWAITING_APPROVAL:
            return [self.route.needs_label]
        if self.state is State.NEEDS_HUMAN_REVIEW:
            return [ESCALATION_LABEL]
        return [self.route.approved_label] if self.approval or self.paused_approval else []

    def open_findings(self) -> list[tuple[Finding, int]]:
        """Return the last round's findings, each with the round since which it has been open."""
        since: dict[object, int] = {}
        for outcome in self.rounds:
            since = {f.identity: since.get(f.identity, outcome.number) for f in outcome.findings}
        last = self.rounds[-1].findings if self.rounds else ()
        return [(finding, since[finding.identity]) for finding in last]

    def blank_report(self, now: str) -> Report:
        """Return a failing report of this round, for a result that has no evaluation."""
        return Report(
            sprint_id=self.sprint_id,
            evaluation_round=self.round,
            timestamp=now,
            commit=self.commit,
            design_doc=self.design_doc_path,
            total_score=0,
            result="fail",
            executor_summary=self.executor_summary,
        )
