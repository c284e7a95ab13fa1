"""Says who pays for an agent's runs, from the variables and the login that it would get."""

import os

from coordinator.config.providers import MODEL_PROVIDER
from coordinator.config.schema import Agent
from coordinator.runners.process import Shell
from coordinator.runners.program import program_environment
from coordinator.runners.providers.registry import PROGRAMS
from coordinator.setup.diagnosis import Diagnosis

_NAME = "who pays"


def who_pays(shell: Shell, agent: Agent) -> Diagnosis:
    server = f", at {agent.base_url}" if agent.base_url else ""
    if agent.api_key_env:
        return _ok(agent, f"the key in {agent.api_key_env}{server}")
    if agent.provider == MODEL_PROVIDER:
        name = agent.model or ""
        variable = (
            "ANTHROPIC_API_KEY" if name.startswith(("anthropic:", "claude")) else "OPENAI_API_KEY"
        )
        if os.environ.get(variable):
            return _ok(agent, f"the key in {variable}{server}")
        return Diagnosis(_NAME, "ok", f"{agent.id} sends no key, since {variable} is not set.")
    accounts = PROGRAMS[agent.provider or ""].accounts(agent, program_environment(shell, agent))
    if not accounts:
        return Diagnosis(
            _NAME,
            "ok",
            f"{agent.id} has no key in a variable and no login file, so it is billed as "
            f"{agent.provider}'s own settings or the system's keychain say.",
        )
    first, *others = accounts
    unused = [other for other in others if other.subscription]
    if first.subscription or not (first.variable and unused):
        return _ok(agent, f"{first.description}{server}")
    variables = " and ".join(
        a.variable for a in accounts[: accounts.index(unused[0])] if a.variable
    )
    return Diagnosis(
        _NAME,
        "warning",
        f"{agent.id} is billed to {first.description}, and not to {unused[0].description}. "
        f"To use the subscription, unset {variables} where the coordinator starts.",
    )


def _ok(agent: Agent, account: str) -> Diagnosis:
    return Diagnosis(_NAME, "ok", f"{agent.id} is billed to {account}.")
