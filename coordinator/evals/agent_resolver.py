"""Chooses the agents that run and grade evals."""

from dataclasses import dataclass

from coordinator.config.providers import PROGRAM_NAMES
from coordinator.config.schema import Agent
from coordinator.config.settings import Pair, Settings, check_launchable
from coordinator.domain import names
from coordinator.domain.errors import BadInput, UsageError

NO_AGENT = (
    "No agent is chosen to run evals. Name one with --agent, or as `evals.agent` in"
    " .ailang/evaluation.yaml: an agent's id, a program such as claude, or a model such as"
    " anthropic:NAME."
)


def is_script(agent: Agent) -> bool:
    return agent.invoke is not None and agent.invoke.type == "script"


def is_model(agent: Agent) -> bool:
    return agent.provider == "model" and not is_script(agent)


def _can_start(agent: Agent) -> bool:
    return agent.invoke.type != "external" if agent.invoke else agent.provider is not None


@dataclass(frozen=True)
class AgentResolver:
    """Finds the agent for an eval, by name or by default."""

    settings: Settings
    # The configuration's pair for this repository.
    pair: Pair | None = None

    def named(self, name: str) -> Agent:
        """Return the agent for an id, a program's name, or a model such as `anthropic:NAME`."""
        agent = self.settings.agent(name)
        if agent is None and name in PROGRAM_NAMES:
            return Agent(id=name, provider=name)
        api, _, model = name.partition(":")
        if agent is None and api in ("anthropic", "openai") and model:
            return Agent(id=api, provider="model", model=name)
        if agent is None:
            known = [
                *(each.id for each in self.settings.agents if _can_start(each)),
                *PROGRAM_NAMES,
            ]
            suggestion = names.nearest(name, known)
            hint = (
                f"Did you mean '{suggestion}'?"
                if suggestion
                else f"Use {', '.join(known)}, anthropic:MODEL or openai:MODEL."
            )
            raise UsageError(f"No agent is called '{name}'. {hint}")
        if not _can_start(agent):
            raise UsageError(f"{name} cannot be launched. Give it a `provider` or a script.")
        return self._checked(agent)

    def defaults(self, *, with_executor: bool) -> list[Agent]:
        """Return the agents to use when none is named, the best first.

        An evaluator that is a script is left out, because it can only judge sprints.
        """
        pairs = self.settings.pairs
        pair = self.pair or (pairs[0] if len(pairs) == 1 else None)
        paired = {agent.id for each in pairs for agent in (each.executor, each.evaluator)}
        unpaired = [a for a in self.settings.agents if a.id not in paired and _can_start(a)]
        order = [
            *([pair.evaluator] if pair and not is_script(pair.evaluator) else []),
            *(unpaired if len(unpaired) == 1 else []),
            *([pair.executor] if pair and with_executor else []),
        ]
        return [self._checked(agent) for agent in order if _can_start(agent)]

    def _checked(self, agent: Agent) -> Agent:
        try:
            check_launchable(agent)
        except BadInput as error:
            raise UsageError(f"{self.settings.source}: {error}") from None
        return agent
