"""Adds up what one attempt's agents use, while each still reports to its own tab."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from coordinator.config.schema import Agent
from coordinator.domain.spending import NOTHING, Usage
from coordinator.runners.usage_meter import UsageMeter

# Raises `CouldNotRun` if the budgets allow no start.
MeterFactory = Callable[[Agent], UsageMeter]


def unlimited(_agent: Agent) -> UsageMeter:
    return UsageMeter()


@dataclass
class UsageTotal:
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
