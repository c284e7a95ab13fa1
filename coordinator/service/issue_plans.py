"""Finds an issue's plan, and what the configuration says about planning a forge's issues."""

from coordinator.config.settings import Pair, Settings, require_planner
from coordinator.domain.errors import BadInput, Conflict
from coordinator.domain.issue_rules import IssuePolicy
from coordinator.domain.issues import RESERVED_LABELS
from coordinator.domain.label_rules import is_in
from coordinator.domain.plan import OPEN_PLANS, IssueLink, Plan
from coordinator.domain.sprint import OPEN, ForgeAddress, Sprint
from coordinator.service.context import Context
from coordinator.store import issues, plans, sprints
from coordinator.store.database import Transaction


def planning_pair(settings: Settings, forge: ForgeAddress) -> Pair | None:
    """Return the first pair on a forge that has a planner which can be started."""
    for pair in (pair for pair in settings.pairs if pair.forge_address == forge):
        try:
            require_planner(pair)
        except BadInput:
            continue
        return pair
    return None


def policy(ctx: Context, forge: ForgeAddress) -> IssuePolicy:
    """Return a forge's policy. The labels of `github_sync` count only if there is a planner."""
    options, pair = ctx.forges.options(forge), planning_pair(ctx.settings, forge)
    labels = [options.issue_label] if options.issue_label else []
    if pair and (sync := ctx.settings.of(pair).options.github_sync).enabled:
        labels += [name for name in sync.watch_labels if not is_in(name, RESERVED_LABELS)]
    distinct = {label.casefold(): label for label in labels}
    return IssuePolicy(tuple(distinct.values()), options.approvers, options.auto_start)


def plan_of(tx: Transaction, forge: ForgeAddress, row: issues.IssueRow) -> plans.PlanRecord | None:
    """Return an issue's latest plan, unless that was discarded and another has taken its id."""
    record = plans.find(tx, row.plan_id) if row.plan_id else None
    link = record.plan.issue if record else None
    return record if link and (link.forge, link.number) == (forge, row.number) else None


def submitted_sprints(tx: Transaction, plan: Plan) -> dict[str, Sprint]:
    """Return those of a plan's sprints that have begun, by their ids."""
    found = (record.sprint for name in plan.sprint_ids if (record := sprints.find(tx, name)))
    return {sprint.sprint_id: sprint for sprint in found if sprint.plan_id == plan.plan_id}


def refuse_second_plan(tx: Transaction, issue: IssueLink) -> None:
    """Raise `Conflict` if the issue has a plan that waits, or whose sprints are under way."""
    row = issues.find(tx, issue.forge, issue.number)
    if not (record := plan_of(tx, issue.forge, row) if row else None):
        return
    name = record.plan.plan_id
    if record.plan.state in OPEN_PLANS:
        raise Conflict(
            f"Issue #{issue.number} already has the plan {name}. `ailang sprint plans {name}`"
            f" shows it, and `ailang sprint discard {name}` drops it."
        )
    if running := [n for n, s in submitted_sprints(tx, record.plan).items() if s.state in OPEN]:
        raise Conflict(f"Issue #{issue.number} is being worked on, in {', '.join(running)}.")
