"""Adds up the usage of one attempt's agents, while each still reports to its own meter."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from coordinator.config.schema import Agent
from coordinator.domain.spending import NOTHING, Usage
from coordinator.runners.usage_meter import UsageMeter

# Returns the meter for a run of an agent. Raises `CouldNotRun` if the budgets allow no start.
MeterFactory = Callable[[Agent], UsageMeter]


def unlimited(_agent: Agent) -> UsageMeter:
    return UsageMeter()


@dataclass
class UsageTotal:
    """The total usage of the runs whose meters it has opened."""

    meters: MeterFactory = unlimited
    _runs: list[Usage] = field(default_factory=list)

    @property
    def total(self) -> Usage:
        return sum(self._runs, NOTHING)

    def open(self, agent: Agent) -> UsageMeter:
        meter, index = self.meters(agent), len(self._runs)
        self._runs.append(Usage())

        def report(usage: Usage) -> None:
            self._runs[index] = usage.priced(agent.prices)
            meter.report(usage)

        return replace(meter, report=report)
