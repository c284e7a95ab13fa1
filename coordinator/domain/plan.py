"""A plan: a request, and the sprints that a planner drafted for it. Stored plans must keep loading.

A plan ends where its sprints begin, so the sprints' state machine knows nothing of it.
"""

from enum import StrEnum
from typing import Any, Self

from coordinator.domain.contract import Contract
from coordinator.domain.report import Value
from coordinator.domain.sprint import ForgeAddress, Route


class PlanState(StrEnum):
    """The states of a plan. Their values are stored, and shown to users."""

    PLANNING = "planning"
    READY = "ready"
    NEEDS_ANSWER = "needs_answer"
    FAILED = "failed"
    SUBMITTED = "submitted"
    DISCARDED = "discarded"


# Each completes "The plan ...".
STATE_WORDS = {
    PlanState.PLANNING: "is being made",
    PlanState.READY: "is ready",
    PlanState.NEEDS_ANSWER: "needs an answer",
    PlanState.FAILED: "failed",
    PlanState.SUBMITTED: "is submitted",
    PlanState.DISCARDED: "was discarded",
}
# In these states a plan waits for a person, who may have it planned again.
WAITING_PLANS = (PlanState.READY, PlanState.NEEDS_ANSWER, PlanState.FAILED)
OPEN_PLANS = (PlanState.PLANNING, *WAITING_PLANS)


class IssueLink(Value):
    """The issue that a plan is for."""

    forge: ForgeAddress
    number: int
    url: str


class PlanFeedback(Value):
    """What a person said when they had a plan made again."""

    by: str
    text: str
    # The planner's question, if this answers one.
    question: str | None = None


class PlannedCriterion(Value):
    """A criterion of a plan, and how it will be shown."""

    criterion: str
    # What the evaluator will do about it, as the predicate of a sentence.
    verification: str
    # The acceptance tests that show it.
    tests: tuple[str, ...] = ()


class PlannedSprint(Value):
    """One sprint of a plan, with its documents and acceptance tests."""

    sprint_id: str
    contract: Contract
    criteria: tuple[PlannedCriterion, ...] = ()


class Plan(Value):
    """A request, and what has become of it."""

    plan_id: str
    # Where its sprints will run.
    route: Route
    request: str
    by: str
    issue: IssueLink | None = None
    # An issue's label asked for it, so its files do not go into anyone's checkout.
    unattended: bool = False
    state: PlanState = PlanState.PLANNING
    # Rises each time that a person has it planned again.
    revision: int = 1
    feedback: tuple[PlanFeedback, ...] = ()
    # How often this revision's planning has started.
    attempts: int = 0
    # In an order in which they can be submitted. While it is planned again, these are the last.
    sprints: tuple[PlannedSprint, ...] = ()
    # The paths of the documents that were written into the user's checkout.
    written: tuple[str, ...] = ()
    base_commit: str | None = None
    # How many drafts the planner needed.
    drafts: int = 0
    # The tests were seen to pass on a trial implementation, which was then thrown away.
    tried: bool = False
    # The planner's question, why it failed, or why the last attempt could not run.
    reason: str | None = None

    def but(self, **changes: Any) -> Self:
        """Return a copy with `changes`."""
        return self.model_copy(update=changes)

    @property
    def sprint_ids(self) -> list[str]:
        return [sprint.sprint_id for sprint in self.sprints]

    def sprint(self, sprint_id: str) -> PlannedSprint | None:
        return next((each for each in self.sprints if each.sprint_id == sprint_id), None)

    def is_finished_by(self, sprint_id: str) -> bool:
        """Return whether every other sprint of the plan must merge before this one."""
        pending = [sprint_id]
        for name in pending:
            planned = self.sprint(name)
            file = planned.contract.sprint_file() if planned else None
            pending += [
                other for other in (file.depends_on if file else ()) if other not in pending
            ]
        return set(pending) >= set(self.sprint_ids)
