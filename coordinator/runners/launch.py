"""Runs an agent of any kind."""

import importlib.util
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from coordinator.config.providers import MODEL_PROVIDER
from coordinator.config.schema import Agent
from coordinator.domain.errors import CouldNotRun
from coordinator.runners.agent_input import AgentInput, Answer
from coordinator.runners.environment import minimal_environment
from coordinator.runners.process import Shell
from coordinator.runners.program import configured_key, locate_program, run_program, signed_in
from coordinator.runners.providers.registry import PROGRAMS
from coordinator.runners.sandbox import Access
from coordinator.runners.script import run_script
from coordinator.runners.versions import untested_version


def shell_for_agent(shell: Shell, agent: Agent | None) -> Shell:
    """Return the shell with the variables and paths that the configuration gives to `agent`."""
    if agent is None:
        return shell
    for path in map(Path, agent.writable):
        # A sandboxed command could not create the folder.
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
        with signed_in(shell, agent, agent_input) as (login_shell, _):
            return run_script(login_shell, agent.id, agent.invoke.command, agent_input)
    if agent.provider != MODEL_PROVIDER:
        if warning := untested_version(shell, agent):
            shell.log.line(f"warning: {warning}")
        return run_program(shell, agent, agent_input)
    require_models()
    from coordinator.runners.model.agent import run_model

    return run_model(shell, agent, agent_input)


def check_ready(shell: Shell, agent: Agent) -> str:
    """Return the model's name or the program's path. Raise if the program or its key is missing."""
    if agent.provider == MODEL_PROVIDER:
        require_models()
        from coordinator.runners.model.connection import connect

        return connect(agent, retries=0).model_name
    configured_key(agent)
    return locate_program(agent, shell.env["PATH"])


def require_models() -> None:
    if not all(map(importlib.util.find_spec, ("pydantic_ai", "anthropic", "openai"))):
        raise CouldNotRun(
            "`provider: model` needs the extra `models`. Install ailang-coordinator with it.",
            permanent=True,
        )
