"""Checks that an agent can start and is signed in, in the environment that it will have."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import dropwhile

from coordinator.config.alternatives import all_of
from coordinator.config.schema import Agent
from coordinator.config.settings import Settings, is_launched, runs_on_provider
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.sprint import Route
from coordinator.jobs.directives import PLACEHOLDERS, apply_invoke
from coordinator.repo.checkout import Checkout
from coordinator.repo.workspace import Workspace
from coordinator.runners.agent_input import AgentInput
from coordinator.runners.launch import check_ready, run_agent, shell_for_agent
from coordinator.runners.process import Shell
from coordinator.runners.program import launch_warnings
from coordinator.runners.prompts import Prompts
from coordinator.runners.providers.registry import PROGRAMS
from coordinator.runners.sandbox import Access
from coordinator.runners.versions import untested_version
from coordinator.setup.billing import who_pays
from coordinator.setup.diagnosis import Diagnosis, diagnose

UNPRICED = [name for name, program in PROGRAMS.items() if not program.REPORTS_COST]
_TIMEOUT = 120


@dataclass(frozen=True)
class AgentCheck:
    """The checks of `doctor` for one agent."""

    agent: Agent
    shell: Shell
    workspace: Workspace
    base: str

    def diagnoses(self, settings: Settings, route: Route, *, quick: bool) -> Iterator[Diagnosis]:
        """Check the agent, and then each entry of its `fallback` and its `last_round`."""
        executes = self.agent.id == route.executor.id
        yield from self._diagnoses(settings, route, quick=quick, executes=executes)
        for other in all_of(self.agent)[1:] if runs_on_provider(self.agent) else ():
            agent = other.agent.model_copy(update={"id": f"{self.agent.id}, {other.label}"})
            folder = self.shell.folder / other.label.replace(" ", "-")
            folder.mkdir()
            withheld = set(self.agent.env) - set(agent.env)
            env = {name: value for name, value in self.shell.env.items() if name not in withheld}
            shell = shell_for_agent(replace(self.shell, folder=folder, env=env), agent)
            check = replace(self, agent=agent, shell=shell)
            yield from check._diagnoses(settings, route, quick=quick, executes=executes)

    def _diagnoses(
        self, settings: Settings, route: Route, *, quick: bool, executes: bool
    ) -> Iterator[Diagnosis]:
        agent = self.agent
        script = agent.invoke is not None and agent.invoke.type == "script"
        if script:
            yield diagnose(agent.id, self._script)
        elif agent.provider and (agent.invoke is None or is_launched(agent)):
            writes = executes or is_launched(agent)
            yield diagnose(agent.id, partial(self._provider, quick=quick, writes=writes))
            if not quick and agent.provider in PROGRAMS:
                yield from self._program_warnings(writes=writes)
            yield who_pays(self.shell, agent)
        elif executes or route.evaluator.kind == "external":
            yield Diagnosis(
                agent.id,
                "warning",
                "It has no `provider` or `invoke`, so its work waits until something claims it. "
                f"Give it one, or give that program `ailang coordinator token {agent.id}`.",
            )
        if script and agent.provider in PROGRAMS:
            yield who_pays(self.shell, agent)
        budget = settings.options.budget
        limited = budget.sprint_usd is not None or budget.day_usd is not None
        in_tokens = budget.sprint_tokens is not None or budget.day_tokens is not None
        unpriced = agent.provider in UNPRICED and not (agent.prices or in_tokens)
        if limited and (script or unpriced):
            fix = "" if script else " Give it `prices`, or set a budget in tokens."
            detail = f"It reports no cost, so no budget in dollars limits it.{fix}"
            yield Diagnosis(agent.id, "warning", detail)

    def _script(self) -> str:
        """Check that the script's command exists. Running it would start real work."""
        command = self.agent.invoke.command if self.agent.invoke else ""
        clone = Checkout.create(self.workspace, self.shell.folder / "work", self.base)
        shell = self.shell.granting(Access(readable=self.workspace.object_folders))
        needed = _required_files(command)
        for word, test in needed:
            quoted = word if re.fullmatch(r"~[\w./-]*", word) else shlex.quote(word)
            if not shell.run(f"{test} {quoted}", clone.path, _TIMEOUT).ok:
                raise CouldNotRun(
                    f"{word}, of its command, is missing or not executable in a clean clone. Commit"
                    " it, or give its absolute path."
                )
        return f"{' '.join(word for word, _ in needed) or 'Its command'} is there. It was not run."

    def _program_warnings(self, *, writes: bool) -> list[Diagnosis]:
        """Return the program's launch warnings. `writes` is false for a judge."""
        folder = self.shell.folder / "trial"
        folder.mkdir()
        found: list[str | None] = []
        # An error that keeps the program from starting is already in the previous diagnosis.
        with suppress(CouldNotRun):
            found.append(untested_version(self.shell, self.agent))
            agent_input = AgentInput("", folder, _TIMEOUT, read_only=not writes)
            found += launch_warnings(self.shell, self.agent, agent_input)
        return [Diagnosis(self.agent.id, "warning", warning) for warning in found if warning]

    def _provider(self, *, quick: bool, writes: bool) -> str:
        agent, prompts = self.agent, Prompts(partial(self.workspace.document, self.base))
        apply_invoke(agent, prompts, "", dict.fromkeys(PLACEHOLDERS, ""))
        what = check_ready(self.shell, agent)
        if quick:
            return f"{what} is there. It was not started."
        folder = self.shell.folder / "empty"
        folder.mkdir()
        agent_input = AgentInput(prompts.render("doctor"), folder, _TIMEOUT, read_only=True)
        unconfined = (
            writes
            and agent.provider in PROGRAMS
            and launch_warnings(self.shell, agent, replace(agent_input, read_only=False))
        )
        # A program that cannot be kept from writing is tested in the mode that it will work in.
        agent_input = replace(agent_input, read_only=not unconfined)
        if failure := run_agent(self.shell, agent, agent_input).failure:
            raise failure
        return f"{what} is signed in, and answers."


def _required_files(command: str) -> list[tuple[str, str]]:
    """Return the command's program and script, each with a shell test for its existence."""
    try:
        words = list(dropwhile(lambda word: "=" in word, shlex.split(command)))
    except ValueError:
        return []
    if not words or words[0] == "ailang" or re.search(r"[$({;]", words[0]):
        return []
    needed = [(words[0], "test -x" if "/" in words[0] else "command -v")]
    interpreter = re.fullmatch(r"(.*/)?((ba|z|da)?sh|python[\d.]*|node|ruby|perl)", words[0])
    if interpreter and words[1:] and re.fullmatch(r"[^-$][^$;]*", words[1]):
        needed.append((words[1], "test -e"))
    return needed
