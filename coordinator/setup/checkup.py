"""Runs all the checks of `doctor`, to find now what would fail during a sprint."""

import shutil
from collections.abc import Iterator

from coordinator.config.settings import Pair, Settings, is_launched, require_planner
from coordinator.domain import rubric
from coordinator.domain.errors import CoordinatorError
from coordinator.domain.sprint import Route
from coordinator.evals.agent_resolver import AgentResolver
from coordinator.evaluation.rules import Rules, load_rules
from coordinator.jobs import collect_commits
from coordinator.jobs.notifying import targets
from coordinator.jobs.scratch import scratch_shell
from coordinator.runners.containment import (
    UNPROTECTED,
    how_to_contain,
    sandbox_for,
    why_uncontained,
)
from coordinator.runners.launch import shell_for_agent
from coordinator.service import routing
from coordinator.service.context import Context
from coordinator.setup import (
    agent_checks,
    base_checks,
    ci_checks,
    forge_checks,
    repository_checks,
    workspace_checks,
)
from coordinator.setup.diagnosis import Diagnosis, diagnose
from coordinator.store.ailang_mail import read_mail


class Checkup:
    """Yields a diagnosis for each part of the configuration, when it is iterated over."""

    def __init__(self, ctx: Context, *, quick: bool) -> None:
        """With `quick`, no test command is run and no agent is started."""
        self._ctx = ctx
        self._quick = quick
        self.best_score: int | None = None
        self.can_plan = False
        # The agents that a sprint would wait for, since they run elsewhere.
        self.unattended = [
            party.id
            for pair in ctx.settings.pairs
            for route in [ctx.settings.route(pair, None)]
            for party in (route.executor, route.evaluator)
            if party.kind == "external"
        ]

    def __iter__(self) -> Iterator[Diagnosis]:
        settings = self._ctx.settings
        if not settings.workspaces:
            yield Diagnosis(
                "mode",
                "warning" if settings.source else "problem",
                "No executor has a `workspace`, so messages are only relayed, and nothing is run or"
                " merged. `ailang coordinator init` sets a repository up.",
            )
            return
        yield (git := repository_checks.git())
        if missing := [name for name in collect_commits.PROGRAMS if not shutil.which(name)]:
            detail = f"Committing an executor's work needs {', '.join(missing)} on PATH."
            yield Diagnosis("programs", "problem", detail)
        yield (sandbox := _sandbox(settings))
        if settings.options.notify:
            yield diagnose(
                "notifications", lambda: f"{len(targets(settings))} understood; none was sent."
            )
        if file := settings.followed(self._ctx.state.ailang_mail):
            yield diagnose("AILANG's mail", lambda: f"{file} has {len(read_mail(file))} messages.")
        for pair in settings.pairs:
            if pair.workspace and "problem" not in (git.status, sandbox.status):
                yield from self._pair(pair)

    def _pair(self, pair: Pair) -> Iterator[Diagnosis]:
        ctx = self._ctx
        try:
            route = routing.new_sprint(ctx, pair, "").route
            workspace, base = ctx.base(route, strictly=True)
            rules = load_rules(workspace, base)
        except CoordinatorError as error:
            yield Diagnosis("workspace", "problem", str(error))
            return
        yield Diagnosis("workspace", "ok", f"{workspace.name}, merging into {route.base_branch}.")
        yield from workspace_checks.diagnoses(ctx, route, workspace, base)
        yield base_checks.rules_file(workspace, base, route)
        sandbox = sandbox_for(ctx.settings, ctx.state)
        identity = ctx.settings.options.git_identity
        checkout, *others = repository_checks.diagnoses(
            workspace, base, rules, identity, contained=sandbox is not None
        )
        yield from (checkout, *others)
        if checkout.status == "problem":
            return
        with scratch_shell(sandbox=sandbox) as shell:
            checks = shell_for_agent(shell, pair.evaluator)
            yield from base_checks.commands(workspace, base, route, checks, quick=self._quick)
        yield from ci_checks.diagnoses(workspace, base, rules, route.require_base_branch())
        yield from base_checks.holdout(rules, pair)
        agents = {agent.id: agent for agent in (pair.executor, pair.evaluator)}
        if pair.planner and is_launched(pair.planner):
            try:
                agents[pair.planner.id] = require_planner(pair)
                self.can_plan = True
            except CoordinatorError as error:
                yield Diagnosis(pair.planner.id, "problem", str(error))
        if rules.evals.run:
            try:
                agents |= base_checks.gate(
                    workspace, base, route, rules, AgentResolver(ctx.settings, pair)
                )
                yield Diagnosis("evals", "ok", "The gate's files can be read. None was run.")
            except CoordinatorError as error:
                yield Diagnosis("evals", "problem", str(error))
        for agent in agents.values():
            with scratch_shell(sandbox=sandbox) as shell:
                examination = agent_checks.AgentCheck(
                    agent, shell_for_agent(shell, agent), workspace, base
                )
                yield from examination.diagnoses(ctx.settings, route, quick=self._quick)
        yield from forge_checks.diagnoses(ctx, route, base)
        yield self._score(rules, pair, route)

    def _score(self, rules: Rules, pair: Pair, route: Route) -> Diagnosis:
        judged = pair.evaluator.provider or route.evaluator.kind != "builtin"
        best = 100 if judged else 100 - rubric.POINTS["design_fidelity"]
        self.best_score = min(best, self.best_score or best)
        detail = f"{best}/100, and {rules.pass_score} passes."
        fix = "" if judged else " The rest needs a judge: give the evaluator a `provider`."
        return Diagnosis(
            "best score", "ok" if best >= rules.pass_score else "problem", detail + fix
        )


def _sandbox(settings: Settings) -> Diagnosis:
    if reason := why_uncontained(settings):
        required = settings.options.sandbox == "required"
        detail = f"There is none: {reason}. {UNPROTECTED} {how_to_contain(settings)}"
        return Diagnosis("sandbox", "problem" if required else "warning", detail)
    return Diagnosis(
        "sandbox",
        "ok",
        "bubblewrap. Agents and checks write only to their clone and the package caches, and cannot"
        " read the state folder or the holdout tests. They can read most else, and use the"
        " network.",
    )
