"""Plans as the API returns them. No held-out test is in one unless it is asked for."""

from collections.abc import Sequence

from coordinator.domain.acceptance import AcceptanceTest
from coordinator.domain.access import Caller
from coordinator.domain.plan import Plan, PlanFeedback, PlannedCriterion, PlannedSprint, PlanState
from coordinator.domain.report import Value
from coordinator.domain.spending import Spend
from coordinator.domain.sprint import State
from coordinator.domain.times import timestamp
from coordinator.domain.urls import without_credentials
from coordinator.service.context import Context
from coordinator.store import plans, spending, sprints
from coordinator.store.database import Transaction


class AcceptanceTestView(AcceptanceTest):
    """An acceptance test, and whether a variant of it is held out."""

    has_held_out_variant: bool


class PlannedSprintView(Value):
    """One sprint of a plan."""

    sprint_id: str
    # Null until it is submitted.
    state: State | None
    description: str
    # What the executor is told to build, for each feature.
    tasks: list[str]
    depends_on: tuple[str, ...]
    sprint_json_path: str
    design_doc_path: str | None
    criteria: tuple[PlannedCriterion, ...]
    acceptance_tests: list[AcceptanceTestView]
    held_out_tests: int
    allowed_test_changes: tuple[str, ...]
    open_questions: tuple[str, ...]


class PlanView(Value):
    """A plan: its request, its sprints, and what it waits for."""

    plan_id: str
    state: PlanState
    revision: int
    request: str
    by: str
    workspace: str | None
    base_branch: str | None
    base_commit: str | None
    issue: int | None
    issue_url: str | None
    feedback: tuple[PlanFeedback, ...]
    # Empty unless it is ready or submitted.
    sprints: list[PlannedSprintView]
    drafts: int
    # The tests were seen to pass on a trial implementation, which was then thrown away.
    tried: bool
    # What the check of the draft has shown, in words for people.
    checked: str
    # The paths of its documents in the workspace's checkout.
    written: tuple[str, ...]
    # The planner's question, why it failed, or why the last attempt could not run.
    reason: str | None
    # What its worker is doing. Null while no worker has it.
    activity: str | None
    spend: Spend
    created_at: str
    updated_at: str


def view_of(tx: Transaction, record: plans.PlanRecord) -> PlanView:
    """Return the view of a stored plan."""
    stored = record.plan
    is_drafted = stored.state in (PlanState.READY, PlanState.SUBMITTED)
    same = ("plan_id", "state", "revision", "request", "by", "base_commit", "feedback", "drafts")
    return PlanView(
        **{name: getattr(stored, name) for name in (*same, "tried", "written", "reason")},
        checked=_checked(stored) if is_drafted else "",
        workspace=stored.route.workspace and without_credentials(stored.route.workspace),
        base_branch=stored.route.base_branch,
        issue=stored.issue.number if stored.issue else None,
        issue_url=stored.issue.url if stored.issue else None,
        sprints=[_sprint_view(tx, each) for each in stored.sprints if is_drafted],
        activity=record.activity if record.worker_id else None,
        spend=spending.of_sprint(tx, stored.plan_id),
        created_at=timestamp(record.created_at),
        updated_at=timestamp(record.updated_at),
    )


def _checked(stored: Plan) -> str:
    drafted = [file for sprint in stored.sprints for file in sprint.contract.acceptance]
    if not any(file.tests or file.needs_whole_suite for file in drafted):
        return "It has no acceptance test."
    on_base = f"{stored.route.base_branch} ({(stored.base_commit or '')[:12]})"
    if stored.tried:
        then = ", and passes on a trial implementation, which was thrown away."
    else:
        then = ". None has been seen to pass, so read what they expect."
    if not any(file.held_out for file in drafted):
        then += " No variant is held out, so a hard-coded answer may pass."
    return f"Each acceptance test fails on {on_base}{then}"


def _sprint_view(tx: Transaction, planned: PlannedSprint) -> PlannedSprintView:
    contract, record = planned.contract, sprints.find(tx, planned.sprint_id)
    file = contract.sprint_file()
    assert file and contract.sprint
    return PlannedSprintView(
        sprint_id=planned.sprint_id,
        state=record.sprint.state if record else None,
        description=file.description,
        tasks=[f.description for f in file.features if f.description not in ("", file.description)],
        depends_on=file.depends_on,
        sprint_json_path=contract.sprint.path,
        design_doc_path=contract.design_doc.path if contract.design_doc else None,
        criteria=planned.criteria,
        acceptance_tests=[
            AcceptanceTestView(
                **dict(test),
                has_held_out_variant=any(test.name == other.name for other in each.held_out_tests),
            )
            for each in contract.acceptance
            for test in each.tests
        ],
        held_out_tests=sum(len(each.held_out_tests) for each in contract.acceptance),
        allowed_test_changes=file.allowed_test_changes,
        open_questions=file.open_questions,
    )


def plan(ctx: Context, caller: Caller, plan_id: str) -> PlanView:
    """Return a plan."""
    caller.require_person("read plans")
    with ctx.db.read() as tx:
        return view_of(tx, plans.get(tx, plan_id))


def listing(ctx: Context, caller: Caller, states: Sequence[PlanState]) -> list[PlanView]:
    """Return the plans in `states`, newest first."""
    caller.require_person("read plans")
    with ctx.db.read() as tx:
        return [view_of(tx, record) for record in reversed(plans.listing(tx, states))]


class PlanFile(Value):
    """A file of acceptance tests, and its held-out variant."""

    sprint_id: str
    path: str
    # The file as the planner found it. Null if it is new.
    before: str | None
    text: str
    held_out: str | None


def files(ctx: Context, caller: Caller, name: str) -> list[PlanFile]:
    """Return the tests of a plan, or of one of its sprints, with any corrections."""
    caller.require_person("read held-out tests")
    with ctx.db.read() as tx:
        found: Plan = plans.having(tx, name) or plans.get(tx, name).plan
        contracts = {
            each.sprint_id: sprints.contract(tx, each.sprint_id)[0]
            if sprints.find(tx, each.sprint_id)
            else each.contract
            for each in found.sprints
            if name in (found.plan_id, each.sprint_id)
        }
    return [
        PlanFile(sprint_id=sprint_id, **file.model_dump(include=set(PlanFile.model_fields)))
        for sprint_id, contract in contracts.items()
        for file in contract.acceptance
    ]


def log(ctx: Context, caller: Caller, plan_id: str) -> str:
    """Return what the planner and the checks of its drafts have printed."""
    caller.require_person("read logs")
    with ctx.db.read() as tx:
        return plans.log(tx, plans.get(tx, plan_id).plan.plan_id)
