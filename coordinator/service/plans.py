"""What a person does with a plan: ask for it, have it made again, discard it and submit it."""

from itertools import count

from coordinator.config.settings import Pair, require_planner
from coordinator.domain import names
from coordinator.domain.access import Caller
from coordinator.domain.documents import check_size, printable
from coordinator.domain.errors import BadInput, Conflict
from coordinator.domain.plan import (
    OPEN_PLANS,
    STATE_WORDS,
    WAITING_PLANS,
    IssueLink,
    Plan,
    PlanFeedback,
    PlanState,
)
from coordinator.service import plan_files, submitting
from coordinator.service.context import Context
from coordinator.service.issue_plans import refuse_second_plan
from coordinator.service.origins import ANYWHERE
from coordinator.service.plan_intake import not_ready, require_revision
from coordinator.store import plans, sprints
from coordinator.store.database import Transaction


def add(
    ctx: Context,
    tx: Transaction,
    pair: Pair,
    request: str,
    by: str,
    *,
    plan_id: str | None = None,
    issue: IssueLink | None = None,
    unattended: bool = False,
) -> Plan:
    """Store a request for the pair's planner. With no `plan_id`, it gets one that is free."""
    require_planner(pair)
    request = _text(request, "The request", "Say what to build, or name a file or an issue.")
    if issue:
        refuse_second_plan(tx, issue)
    if plan_id and (owner := owner_of(tx, plan_id)):
        raise Conflict(f"The id {plan_id} is taken by {owner}. Choose another.")
    stem = f"issue-{issue.number}" if issue else names.id_from_words(request) or "plan"
    candidates = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    plan = Plan(
        plan_id=plan_id or next(name for name in candidates if not owner_of(tx, name)),
        route=ctx.settings.route(pair, pair.merge_branch),
        request=request,
        by=by,
        issue=issue,
        unattended=unattended,
    )
    plans.add(tx, plan)
    return plan


def owner_of(tx: Transaction, name: str, besides: str | None = None) -> str | None:
    """Return in words the sprint or plan that has this id. The plan `besides` does not count."""
    if record := sprints.find(tx, name):
        return f"a sprint that is {record.sprint.state}"
    other = plans.having(tx, name)
    if other is None or other.plan_id == besides:
        return None
    return (
        f"the plan {other.plan_id}, which `ailang sprint plan --revise {other.plan_id}` changes"
        f" and `ailang sprint discard {other.plan_id}` drops"
    )


def _text(text: str, what: str, fix: str) -> str:
    check_size(len(text.encode(errors="replace")), what)
    if not (text := printable(text).strip()):
        raise BadInput(f"{what} is empty. {fix}")
    return text


def revise(
    tx: Transaction, plan_id: str, feedback: str, by: str, revision: int | None = None
) -> Plan:
    """Have a plan made again, if it is at `revision`. One that failed needs no `feedback`."""
    plan = plans.get(tx, plan_id).plan
    require_revision(plan, revision)
    if plan.state not in WAITING_PLANS:
        raise Conflict(f"The plan {plan_id} {STATE_WORDS[plan.state]}, so it cannot be revised.")
    said = list(plan.feedback)
    if feedback.strip() or plan.state is not PlanState.FAILED:
        text = _text(feedback, "The feedback", "Say what should be different.")
        question = plan.reason if plan.state is PlanState.NEEDS_ANSWER else None
        said.append(PlanFeedback(by=by, text=text, question=question))
    plan = plan.but(
        state=PlanState.PLANNING,
        revision=plan.revision + 1,
        feedback=tuple(said),
        attempts=0,
        reason=None,
    )
    plans.save(tx, plan, due_at=tx.now)
    return plan


def interrupt(tx: Transaction, plan_id: str) -> None:
    """End a planning that its command has stopped, so that no daemon takes it up unasked."""
    record = plans.get(tx, plan_id)
    if record.plan.state is PlanState.PLANNING and record.worker_id is None:
        plans.save(tx, record.plan.but(state=PlanState.FAILED, reason="It was interrupted."))


def discard(tx: Transaction, plan_id: str, revision: int | None = None) -> Plan:
    """Drop a plan that has not started, and stop its planner. A repeat changes nothing."""
    plan = plans.get(tx, plan_id).plan
    require_revision(plan, revision)
    if plan.state is PlanState.SUBMITTED:
        raise Conflict(
            f"The plan {plan_id} is submitted. `ailang coordinator cancel` ends its sprints."
        )
    if plan.state in OPEN_PLANS:
        plan = plan.but(state=PlanState.DISCARDED)
        plans.save(tx, plan, holder=None, leased_until=None)
        plan_files.remove_files(plan)
    return plan


def submit(
    ctx: Context, caller: Caller, plan_id: str, by: str | None, revision: int | None = None
) -> list[str]:
    """Submit each sprint of the plan that has not begun, and return the warnings.

    With `revision`, it refuses a plan that has been made again since. A repeat changes nothing.
    """
    caller.require_person("submit a plan")
    with ctx.db.read() as tx:
        plan = plans.get(tx, plan_id).plan
        begun = {name for name in plan.sprint_ids if sprints.find(tx, name)}
    if plan.state not in (PlanState.READY, PlanState.SUBMITTED):
        raise not_ready(plan)
    require_revision(plan, revision)
    warnings = []
    for name in (name for name in plan.sprint_ids if name not in begun):
        fields = {"sprint_id": name, "plan_revision": plan.revision}
        sent = submitting.submit(ctx, caller, fields, plan.route.executor.id, ANYWHERE, by)
        warnings += sent.warnings
    return list(dict.fromkeys(warnings))
