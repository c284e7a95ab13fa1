"""All sprints at a glance: what needs a person, what runs, what is done, and the spend."""

from dataclasses import dataclass

from coordinator.domain.access import Caller
from coordinator.domain.spending import Spend
from coordinator.domain.sprint import NEEDS_PERSON, OPEN, Sprint, State
from coordinator.service import views
from coordinator.service.context import Context
from coordinator.store import recent, spending, sprints
from coordinator.store.database import Transaction

FINAL = (State.MERGED, State.APPROVED, State.CANCELLED)
PAGE = 15
_DAYS = 7


@dataclass(frozen=True)
class Summary:
    """A sprint with its view, and the sentence that says what it builds."""

    sprint: Sprint
    view: views.SprintView
    goal: str


@dataclass(frozen=True)
class Overview:
    """All that the front page shows."""

    # The longest wait first.
    needing: list[Summary]
    running: list[Summary]
    # One page, the latest first.
    closed: list[Summary]
    closed_counts: dict[State, int]
    has_older: bool
    # By the start of each UTC day, today first.
    days: list[tuple[float, Spend]]
    day_budget: float | None


def overview(ctx: Context, caller: Caller, page: int = 0) -> Overview:
    """Return the open sprints, one page of the closed ones, and the spend of the last week."""
    caller.require_person("see all sprints")
    shown = views.listing(ctx, caller, OPEN)
    shown.sort(key=lambda view: view.created_at)
    with ctx.db.read() as tx:
        found = [summary(tx, view) for view in shown]
        closed_ids = recent.last_changed(tx, FINAL, page * PAGE, PAGE + 1)
        counts = sprints.counts(tx)
        starts = [(tx.now // spending.DAY - back) * spending.DAY for back in range(_DAYS)]
        days = [(start, spending.of_day(tx, start)) for start in starts]
    closed_views = [views.sprint(ctx, caller, sprint_id) for sprint_id in closed_ids[:PAGE]]
    with ctx.db.read() as tx:
        closed = [summary(tx, view) for view in closed_views]
    needing = [each for each in found if each.sprint.state in NEEDS_PERSON]
    return Overview(
        needing=sorted(needing, key=lambda each: each.view.updated_at),
        running=[each for each in found if each.sprint.state not in (*NEEDS_PERSON, *FINAL)],
        closed=closed,
        closed_counts={state: counts[state] for state in FINAL if state in counts},
        has_older=len(closed_ids) > PAGE,
        days=days,
        day_budget=ctx.settings.options.budget.day_usd,
    )


def summary(tx: Transaction, view: views.SprintView) -> Summary:
    """Return the summary of the sprint that `view` shows."""
    contract = recent.contract(tx, view.sprint_id)
    file = contract.sprint_file() if contract else None
    goals = (file.description, *(feature.title for feature in file.features)) if file else ()
    return Summary(sprints.get(tx, view.sprint_id).sprint, view, next(filter(None, goals), ""))
