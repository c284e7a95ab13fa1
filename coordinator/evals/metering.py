"""Adds up what one attempt's agents use, while each still reports to its own tab."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from coordinator.config.schema import Agent
from coordinator.domain.spending import NOTHING, Usage
from coordinator.runners.tab import Tab

# Raises `CouldNotRun` if the budgets allow no start.
Tabs = Callable[[Agent], Tab]


def unlimited(_agent: Agent) -> Tab:
    return Tab()


@dataclass
class Bill:
    tabs: Tabs = unlimited
    _runs: list[Usage] = field(default_factory=list)

    @property
    def total(self) -> Usage:
        return sum(self._runs, NOTHING)

    def open(self, agent: Agent) -> Tab:
        tab, index = self.tabs(agent), len(self._runs)
        self._runs.append(Usage())

        def meter(usage: Usage) -> None:
            self._runs[index] = usage.priced(agent.prices)
            tab.meter(usage)

        return replace(tab, meter=meter)
