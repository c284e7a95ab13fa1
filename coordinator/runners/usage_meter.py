"""Where one run of an agent reports what it uses, and learns what it may."""

from collections.abc import Callable
from dataclasses import dataclass

from coordinator.domain.spending import Usage


@dataclass(frozen=True)
class UsageMeter:
    # Told the run's total so far, whenever that is known anew.
    report: Callable[[Usage], None] = lambda _usage: None
    # Raises `CouldNotRun` once a budget is used up.
    check: Callable[[], None] = lambda: None
    allowance_usd: float | None = None


# Raises `CouldNotRun` if the budgets allow no start.
OpenMeter = Callable[[], UsageMeter]
