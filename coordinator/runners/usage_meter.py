"""The callbacks through which a run reports its usage and checks its budget."""

from collections.abc import Callable
from dataclasses import dataclass

from coordinator.domain.spending import Usage


@dataclass(frozen=True)
class UsageMeter:
    """Connects one run of an agent to the budgets."""

    # Called with the run's total so far, whenever that changes.
    report: Callable[[Usage], None] = lambda _usage: None
    # Raises `CouldNotRun` once a budget is used up.
    check: Callable[[], None] = lambda: None
    allowance_usd: float | None = None


# Returns the meter for a new run. Raises `CouldNotRun` if the budgets allow no start.
OpenMeter = Callable[[], UsageMeter]
