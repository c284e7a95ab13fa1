"""The digest: which sprints need a person, which run, which have ended, and what it cost."""

from coordinator.domain.access import Caller
from coordinator.domain.plan import OPEN_PLANS
from coordinator.domain.report import Value
from coordinator.domain.spending import Spend
from coordinator.domain.sprint import State
from coordinator.domain.times import timestamp
from coordinator.service import overview, plan_views, report_files, views
from coordinator.service.context import Context
from coordinator.service.plan_views import PlanView
from coordinator.service.views import SprintView
from coordinator.store import plans, spending, sprints

_SECTIONS = {
    "running": overview.RUNNING,
    "merged": (State.MERGED, State.APPROVED),
    "cancelled": (State.CANCELLED,),
}


class Digest(Value):
    """The sprints by group, the plans that have not started, and the spend since `since`."""

    since: str
    needs_person: list[SprintView]
    running: list[SprintView]
    merged: list[SprintView]
    cancelled: list[SprintView]
    plans: list[PlanView]
    # How many there are in each list, and in each group of `needs_person`, whatever the limit.
    counts: dict[str, int]
    spend: Spend


def digest(ctx: Context, caller: Caller, age: float, limit: int | None = None) -> Digest:
    """Return the open sprints, and the ended sprints and the spend of the last `age` seconds.

    With `limit`, each list and each group of `needs_person` has at most that many.
    """
    caller.require_person("read the digest")
    with ctx.db.read() as tx:
        start, in_groups = max(tx.now - age, 0), sprints.waiting_counts(tx)
        counts: dict[str, int] = {group.value: count for group, count in in_groups.items()}
        waiting = (each for group in in_groups for each in sprints.waiting_in(tx, group, 0, limit))
        lists = {"needs_person": [views.view_of(ctx, tx, record) for record in waiting]}
        for name, states in _SECTIONS.items():
            since = 0 if name == "running" else start
            records, counts[name] = sprints.changed_since(tx, states, since, limit)
            lists[name] = [views.view_of(ctx, tx, record) for record in records]
        unstarted = plans.listing(tx, OPEN_PLANS, limit)
        counts["plans"] = plans.count(tx, OPEN_PLANS)
        shown_plans = [plan_views.view_of(tx, record) for record in unstarted]
        spend = spending.since(tx, start)
    report_files.write_pending(ctx)
    for name in ("needs_person", "running"):
        lists[name].sort(key=lambda view: view.created_at)
    lists["running"] = [
        view.model_copy(update={"next_commands": [f"ailang coordinator logs -f {view.sprint_id}"]})
        for view in lists["running"]
    ]
    return Digest(since=timestamp(start), **lists, plans=shown_plans, counts=counts, spend=spend)
