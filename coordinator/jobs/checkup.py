"""Tries by day what could fail at night."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from coordinator.config.schema import Agent
from coordinator.config.settings import Settings, is_launched
from coordinator.domain.errors import CouldNotRun
from coordinator.runners.containment import UNPROTECTED, why_uncontained
from coordinator.runners.launch import require_models
from coordinator.runners.program import locate_program
from coordinator.service import routing
from coordinator.service.context import Context

# These print tokens and no cost.
_UNPRICED = ("codex", "gemini")


@dataclass(frozen=True)
class Diagnosis:
    name: str
    status: Literal["ok", "warning", "problem"]
    detail: str


def checkup(ctx: Context) -> Iterator[Diagnosis]:
    settings = ctx.settings
    try:
        routing.check_workspaces(ctx)
        yield Diagnosis("workspaces", "ok", ", ".join(settings.workspaces) or "None: relay mode.")
    except CouldNotRun as error:
        yield Diagnosis("workspaces", "problem", str(error))
    yield _sandbox(settings)
    for agent in settings.agents:
        if agent.provider or is_launched(agent):
            yield from _agent(settings, agent)


def _sandbox(settings: Settings) -> Diagnosis:
    if reason := why_uncontained(settings):
        detail = f"There is none: {reason}. {UNPROTECTED}"
        required = settings.options.sandbox == "required"
        return Diagnosis("sandbox", "problem" if required else "warning", detail)
    return Diagnosis(
        "sandbox",
        "ok",
        "bubblewrap. Agents and checks write only to their clone and the package caches, and cannot"
        " read the state folder or the holdout tests. They can read most else, and use the"
        " network.",
    )


def _agent(settings: Settings, agent: Agent) -> Iterator[Diagnosis]:
    script = agent.invoke is not None and agent.invoke.type == "script"
    try:
        if agent.provider == "model" and not script:
            require_models()
            yield Diagnosis(agent.id, "ok", f"The built-in agent, with {agent.model}.")
        elif not script:
            yield Diagnosis(agent.id, "ok", locate_program(agent, os.environ.get("PATH", "")))
    except CouldNotRun as error:
        yield Diagnosis(agent.id, "problem", str(error))
    budget = settings.options.budget
    limited = budget.sprint_usd is not None or budget.day_usd is not None
    if limited and (script or (agent.provider in _UNPRICED and not agent.prices)):
        fix = "" if script else " Give it `prices`, or set a budget in tokens."
        yield Diagnosis(
            agent.id, "warning", f"It reports no cost, so no budget in dollars limits it.{fix}"
        )
