"""Runs a round's evals, each attempt in a clean checkout of the judged commit."""

import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from coordinator.config.schema import Agent
from coordinator.domain.documents import parse_object, shorten
from coordinator.domain.errors import BadInput, CouldNotRun, TooLarge, UsageError
from coordinator.evals.agent_resolver import AgentResolver, is_script
from coordinator.evals.batch import Batch, BatchEntry
from coordinator.evals.discovery import SUITE_SUFFIX
from coordinator.evals.eval_file import read_eval
from coordinator.evals.file_runner import EvalFileRunner
from coordinator.evals.isolation import COPY, withhold
from coordinator.evals.metering import MeterFactory, unlimited
from coordinator.evals.results import Attempt, EvalResult
from coordinator.evaluation.agent_files import (
    digests,
    scripts_of,
    use_base_instructions,
    use_base_scripts,
)
from coordinator.evaluation.gate.selection import EvalSelection
from coordinator.evaluation.rules import Evals
from coordinator.evaluation.running.check_runner import CheckRunner
from coordinator.repo.checkout import Checkout
from coordinator.repo.sprint_documents import RULES_FILE
from coordinator.runners.process import Shell
from coordinator.runners.prompts import Prompts


@dataclass(frozen=True)
class EvalAgents:
    """The agents that a gate can call on, and where they report what they use."""

    resolver: AgentResolver | None = None
    meters: MeterFactory = unlimited


def eval_agent_and_judge(
    resolver: AgentResolver | None, rules: Evals
) -> tuple[Agent, Agent | None]:
    """Return the agent that runs a gate's evals, and the one that grades them."""
    agents = resolver and (
        [resolver.named(rules.agent)] if rules.agent else resolver.defaults(with_executor=False)
    )
    if not (resolver and agents):
        raise CouldNotRun(f"No agent is there to run evals. Set `evals.agent` in {RULES_FILE}.")
    return agents[0], resolver.named(rules.judge) if rules.judge else None


@dataclass(frozen=True)
class EvalRunner:
    """Runs the evals in `paths` for one round."""

    runner: CheckRunner
    selection: EvalSelection
    eval_agents: EvalAgents
    paths: list[str]

    def run(self) -> list[EvalResult]:
        rules = self.selection.rules
        batch = Batch(self.runner.shell, self.selection.baseline(), rules.repeat, rules.jobs)
        return batch.run([self._entry(path) for path in self.paths])

    def _entry(self, path: str) -> BatchEntry:
        if path.endswith(SUITE_SUFFIX):
            return BatchEntry(path, path, partial(self._twins, path), scripted=True)
        try:
            file = read_eval(
                self.runner.repo.document(self.selection.source(path), path) or "", path
            )
        except (BadInput, TooLarge) as error:
            if self.selection.is_the_works(path):
                return BatchEntry(path, path, Attempt("fail", str(error)))
            failure = CouldNotRun(f"On {self.runner.base_branch}, {error}", permanent=True)
            return BatchEntry(path, path, Attempt.failed_to_run(failure))
        try:
            return self._file_runner.entry(file)
        except (UsageError, CouldNotRun) as error:
            failure = CouldNotRun(str(error), permanent=True)
            return BatchEntry(path, file.title, Attempt.failed_to_run(failure))

    @cached_property
    def _file_runner(self) -> EvalFileRunner:
        runner, rules, resolver = self.runner, self.selection.rules, self.eval_agents.resolver
        agent, judge = eval_agent_and_judge(resolver, rules)
        home = runner.shell.folder / f"judge-{self.selection.subject.commit[:12]}"
        if judge and is_script(judge):
            Checkout.create(runner.repo, home, runner.base)
        prompts = Prompts(partial(runner.repo.document, runner.base))
        return EvalFileRunner(
            agent, judge, partial(self._stage, agent), home, prompts, self.eval_agents.meters
        )

    def _stage(self, agent: Agent, shell: Shell, withheld: str | None) -> Path:
        subject, clone = self.selection.subject, self._checkout(shell)
        use_base_scripts(agent, subject.repo, subject.base, clone)
        grades_itself = self.selection.rules.judge is None
        if grades_itself:
            # The work must not be able to tell it what to say.
            use_base_instructions(subject.repo, subject.base, subject.commit, clone)
        if withheld:
            withhold(clone.path, withheld)
        scripts = scripts_of(agent, subject.repo, subject.base)
        before = digests(clone.path, scripts, instructions=grades_itself)
        self._set_up(shell, clone)
        after = digests(clone.path, scripts, instructions=grades_itself)
        if altered := sorted(before.items() ^ after.items()):
            raise CouldNotRun(
                f"The set-up changed {altered[0][0].relative_to(clone.path)}, which directs the"
                " agent that runs the eval.",
                permanent=True,
            )
        return clone.path

    def _checkout(self, shell: Shell) -> Checkout:
        subject = self.selection.subject
        clone = Checkout.create(
            subject.repo, shell.folder / COPY, subject.commit, {subject.base_branch: subject.base}
        )
        theirs, fixed = subject.repo.files(subject.commit), subject.repo.files(subject.base)
        differing = [
            f":(literal){path}"
            for path in self.paths
            if not self.selection.is_the_works(path) and theirs.get(path) != fixed[path]
        ]
        if differing:
            clone.run("checkout", "-q", subject.base, "--", *differing)
        return clone

    def _set_up(self, shell: Shell, clone: Checkout) -> None:
        directory = self.runner.set_up(clone.path, self.selection.subject.commit, shell)
        if failed := directory.failed_setup:
            ending = self.runner.describe_exit(failed.finished.exit_code)
            raise CouldNotRun(f"The set-up `{failed.command}` {ending}.")

    def _shadows(self, suite: str) -> list[str]:
        """Return the new files in a suite's folder that would be imported in a module's place."""
        selection, folder = self.selection, suite.rpartition("/")[0]
        files = selection.subject.repo.files(selection.subject.commit)

        def top(path: str) -> str:
            return path.partition("/")[0].removesuffix(".py")

        modules = {top(p.removeprefix("src/")) for p in files if p.endswith(".py")}
        return [
            path
            for path in sorted(selection.touched & files.keys())
            if folder not in ("", "src") and path.startswith(f"{folder}/") and path.endswith(".py")
            if not selection.on_base(path) and top(path.removeprefix(f"{folder}/")) in modules
        ]

    def _twins(self, path: str, shell: Shell) -> Attempt:
        """Run a suite's scripted twins. It imports the work's code, so it gets no model's key."""
        runner, clone = self.runner, self._checkout(shell)
        if shadows := self._shadows(path):
            return Attempt(
                "fail", f"{shadows[0]} is new, and hides the project's module of that name."
            )
        self._set_up(shell, clone)
        command = [sys.executable, "-P", "-m", "coordinator", "evals", "run", "--scripted"]
        finished = shell.run(
            [*command, "--json", f"./{path}"], clone.path, runner.rules.timeout, runner.env
        )
        with suppress(BadInput, LookupError, TypeError):
            cases = parse_object(finished.stdout, path)["evals"]
            wrong = "\n".join(
                f"{c['title']}: {c['reason']}" for c in cases if c["status"] != "pass"
            )
            if finished.ok and cases and not wrong:
                return Attempt("pass")
            if finished.exit_code == CouldNotRun.exit_code:
                raise CouldNotRun(wrong, permanent=True)
            if wrong:
                return Attempt("fail", wrong)
        ending = runner.describe_exit(finished.exit_code)
        return Attempt("fail", f"It {ending} and gave no results: {shorten(finished.tail(5), 500)}")
