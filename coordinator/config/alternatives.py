"""The ways in which an agent may run: as usual, as `last_round` says, or on a fallback."""

from dataclasses import dataclass, replace
from typing import Literal

from coordinator.config.schema import Agent, AgentOverride
from coordinator.domain.urls import without_credentials

# These mean something only to the provider that they were written for.
_PROVIDER_KEYS = ("model", "program", "args", "base_url", "api_key_env", "prices")


@dataclass(frozen=True)
class Alternative:
    """An agent with one entry of `fallback` or `last_round` applied, or with none."""

    agent: Agent
    key: Literal["fallback", "last_round"] | None = None
    # Its position in `fallback`, from 1.
    number: int = 0
    # Set if only its program or arguments can select another account than an earlier one has.
    variant: bool = False

    @property
    def label(self) -> str:
        """Where the configuration has it, such as `fallback 1`."""
        return f"fallback {self.number}" if self.number else self.key or ""

    @property
    def account(self) -> str:
        """The name of what a usage limit applies to, which holds no secret.

        It has the model, since providers limit some models separately.
        """
        agent = self.agent
        details = (
            agent.model and f"model {agent.model}",
            agent.base_url and f"at {without_credentials(agent.base_url)}",
            agent.api_key_env and f"key in {agent.api_key_env}",
            self.variant and f"{self.label} of {agent.id}",
        )
        listed = ", ".join(detail for detail in details if detail)
        return f"{agent.provider} ({listed})" if listed else agent.provider or ""


def overridden(agent: Agent, override: AgentOverride) -> Agent:
    """Return the agent with the keys that `override` gives. No key reaches another server."""
    given = {name: getattr(override, name) for name in override.model_fields_set}
    dropped: tuple[str, ...] = ()
    if override.provider not in (None, agent.provider):
        dropped = _PROVIDER_KEYS
    elif override.base_url not in (None, agent.base_url):
        dropped = ("api_key_env",)
    defaults = Agent(id="defaults")
    reset = {name: getattr(defaults, name) for name in (*dropped, "fallback", "last_round")}
    if dropped:
        reset["env"] = [name for name in agent.env if name != agent.api_key_env]
    return agent.model_copy(update=reset | given)


def in_order(agent: Agent, *, last_round: bool = False) -> list[Alternative]:
    """Return the way to run the agent in a round, and then its fallbacks."""
    found = [Alternative(agent)]
    if last_round and agent.last_round:
        found = [Alternative(overridden(agent, agent.last_round), "last_round")]
    for number, override in enumerate(agent.fallback, 1):
        fallback = Alternative(overridden(agent, override), "fallback", number)
        variant = any(
            fallback.account == earlier.account and _command(fallback) != _command(earlier)
            for earlier in found
        )
        found.append(replace(fallback, variant=variant))
    return found


def _command(alternative: Alternative) -> tuple[object, ...]:
    return alternative.agent.program, alternative.agent.args, alternative.agent.env


def all_of(agent: Agent) -> list[Alternative]:
    """Return every way in which the agent may run, the usual one first."""
    last = in_order(agent, last_round=True)[:1] if agent.last_round else []
    return [*in_order(agent), *last]
