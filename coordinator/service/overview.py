"""All sprints at a glance. It loads a few of each kind, however many there are."""

from dataclasses import dataclass

from coordinator.domain.access import Caller
from coordinator.domain.plan import OPEN_PLANS
from coordinator.domain.spending import Spend
from coordinator.domain.sprint import WORKING, Sprint, State, WaitingGroup
from coordinator.service import plan_views, report_files, views
from coordinator.service.context import Context
from coordinator.store import plans, recent, spending, sprints
from coordinator.store.database import Transaction

FINAL = (State.MERGED, State.APPROVED, State.CANCELLED)
RUNNING = (State.WAITING, *WORKING)
WAITING_PER_PAGE = 50
_WAITING_SHOWN = 8
_OTHERS_SHOWN = 5
_DAYS = 7


@dataclass(frozen=True)
class Summary:
    """A sprint with its view."""

    sprint: Sprint
    view: views.SprintView


@dataclass(frozen=True)
class SomeSprints:
    """The sprints of one kind that are shown, and how many there are in all."""

    shown: list[Summary]
    count: int


@dataclass(frozen=True)
class Overview:
    """All that the front page shows."""

    # In each group, the longest wait first.
    waiting: dict[WaitingGroup, SomeSprints]
    # The last changed first.
    running: SomeSprints
    finished: SomeSprints
    counts: dict[str, int]
    plans: list[plan_views.PlanView]
    plan_count: int
    # By the start of each UTC day, today first.
    days: list[tuple[float, Spend]]
    day_budget: float | None


def overview(ctx: Context, caller: Caller) -> Overview:
    """Return the first sprints of each kind, the first open plans, and the last week's spend."""
    caller.require_person("see all sprints")
    with ctx.db.read() as tx:
        counts, in_groups = sprints.counts(tx), sprints.waiting_counts(tx)
        starts = [(tx.now // spending.DAY - back) * spending.DAY for back in range(_DAYS)]

        def last_changed(states: tuple[State, ...]) -> SomeSprints:
            ids = recent.last_changed(tx, states, _OTHERS_SHOWN)
            shown = [summary(ctx, tx, sprints.get(tx, sprint_id)) for sprint_id in ids]
            return SomeSprints(shown, sum(counts.get(state, 0) for state in states))

        found = Overview(
            waiting={
                group: SomeSprints(_waiting(ctx, tx, group, 0, _WAITING_SHOWN), count)
                for group, count in in_groups.items()
            },
            running=last_changed(RUNNING),
            finished=last_changed(FINAL),
            counts=counts,
            plans=[
                plan_views.view_of(tx, record)
                for record in plans.listing(tx, OPEN_PLANS, _OTHERS_SHOWN)
            ],
            plan_count=plans.count(tx, OPEN_PLANS),
            days=[(start, spending.of_day(tx, start)) for start in starts],
            day_budget=ctx.settings.options.budget.day_usd,
        )
    report_files.write_pending(ctx)
    return found


def waiting_page(ctx: Context, caller: Caller, group: WaitingGroup, page: int) -> SomeSprints:
    """Return one page of a group, the longest wait first."""
    caller.require_person("see all sprints")
    with ctx.db.read() as tx:
        shown = _waiting(ctx, tx, group, page * WAITING_PER_PAGE, WAITING_PER_PAGE)
        return SomeSprints(shown, sprints.waiting_counts(tx)[group])


def _waiting(
    ctx: Context, tx: Transaction, group: WaitingGroup, skip: int, limit: int
) -> list[Summary]:
    return [summary(ctx, tx, record) for record in sprints.waiting_in(tx, group, skip, limit)]


def summary(ctx: Context, tx: Transaction, record: sprints.SprintRecord) -> Summary:
    """Return the summary of a stored sprint."""
    return Summary(record.sprint, views.view_of(ctx, tx, record))
