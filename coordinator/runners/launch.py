"""Runs an agent of any kind."""

import importlib.util
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from coordinator.config.schema import Agent
from coordinator.domain.errors import CouldNotRun
from coordinator.runners.agent_input import AgentInput, Answer
from coordinator.runners.environment import minimal_environment
from coordinator.runners.process import Shell
from coordinator.runners.program import locate_program, own_key, run_program, signed_in
from coordinator.runners.providers.registry import PROGRAMS
from coordinator.runners.sandbox import Access
from coordinator.runners.script import run_script
from coordinator.runners.versions import untested_version


def equipped(shell: Shell, agent: Agent | None) -> Shell:
    """The shell with the variables and the paths that the configuration gives to `agent`."""
    if agent is None:
        return shell
    for path in map(Path, agent.writable):
        # It cannot be made from inside.
        with suppress(OSError):
            path.mkdir(parents=True)
    access = Access(tuple(map(Path, agent.readable)), tuple(map(Path, agent.writable)))
    env = {**shell.env, **minimal_environment(agent.env)}
    return replace(shell.granting(access), env=env)


def run_agent(shell: Shell, agent: Agent, agent_input: AgentInput) -> Answer:
    if agent.system_prompt:
        agent_input = replace(
            agent_input, prompt=f"{agent.system_prompt.strip()}\n\n{agent_input.prompt}"
        )
    if agent.invoke and agent.invoke.type == "script":
        if agent.provider not in PROGRAMS:
            return run_script(shell, agent.id, agent.invoke.command, agent_input)
        # A script that wraps a coding program needs that program's login.
        with signed_in(shell, agent, agent_input) as (at_home, _):
            return run_script(at_home, agent.id, agent.invoke.command, agent_input)
    if agent.provider != "model":
        if warning := untested_version(shell, agent):
            shell.log.line(f"warning: {warning}")
        return run_program(shell, agent, agent_input)
    require_models()
    from coordinator.runners.model.agent import run_model

    return run_model(shell, agent, agent_input)


def check_ready(shell: Shell, agent: Agent) -> str:
    """What would run. Raises if that is missing, or the variable that should hold its key is."""
    if agent.provider == "model":
        require_models()
        from coordinator.runners.model.connection import connect

        return connect(agent, retries=0).model_name
    own_key(agent)
    return locate_program(agent, shell.env["PATH"])


def require_models() -> None:
    if not all(map(importlib.util.find_spec, ("pydantic_ai", "anthropic", "openai"))):
        raise CouldNotRun(
            "`provider: model` needs the extra `models`. Install ailang-coordinator with it.",
            permanent=True,
        )
