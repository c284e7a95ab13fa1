"""Counts what agents use, and refuses to start one when a budget is used up."""

from contextlib import suppress

from coordinator.config.schema import Agent, Budget
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.spending import Usage
from coordinator.runners.usage_meter import UsageMeter
from coordinator.service.context import Context
from coordinator.store import spending
from coordinator.store.database import Transaction


class BudgetUsedUp(CouldNotRun):
    """A budget allows no further start, on any provider."""


def open_meter(ctx: Context, sprint_id: str, run_id: str, agent: Agent) -> UsageMeter:
    """Return the meter that records a run's usage. Raises if a budget is used up already."""
    budget = ctx.settings.options.budget
    with ctx.db.write() as tx:
        allowance = _allowance(tx, budget, sprint_id)
        row = spending.open_row(tx, sprint_id, run_id, agent.id)

    def meter(usage: Usage) -> None:
        # A run is not ended for this. Each report is the total, so the next one makes up for it.
        with suppress(CouldNotRun), ctx.db.write() as tx:
            spending.record(tx, row, usage.priced(agent.prices))

    def check() -> None:
        with ctx.db.read() as tx:
            _allowance(tx, budget, sprint_id)

    return UsageMeter(meter, check, allowance)


def _allowance(tx: Transaction, budget: Budget, sprint_id: str) -> float | None:
    """Return the dollars that are left, or None if unlimited. Raises if a budget is used up."""
    sprint, day = spending.of_sprint(tx, sprint_id), spending.of_day(tx, tx.now)
    dollars = {
        "sprint_usd": (budget.sprint_usd, sprint.known_cost_usd),
        "day_usd": (budget.day_usd, day.known_cost_usd),
    }
    tokens = {
        "sprint_tokens": (budget.sprint_tokens, sprint.tokens),
        "day_tokens": (budget.day_tokens, day.tokens),
    }
    for key, (limit, used) in (dollars | tokens).items():
        if limit is not None and used >= limit:
            amounts = (
                f"${used:,.2f} of ${limit:,.2f}" if key in dollars else f"{used:,} of {limit:,}"
            )
            wait = ", or wait until 00:00 UTC" if key.startswith("day") else ""
            raise BudgetUsedUp(
                f"The budget `{key}` is used up: {amounts}. Raise it{wait}, then retry.",
                permanent=True,
            )
    return min(
        (limit - used for limit, used in dollars.values() if limit is not None), default=None
    )
