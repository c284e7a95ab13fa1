"""Runs an `*.eval.md`: an agent does what the prompt says, and the outcome is graded."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from coordinator.config.schema import Agent
from coordinator.domain.documents import dump_json
from coordinator.domain.transcript import ModelText, Notice, Step, ToolCall, ToolResult
from coordinator.evals.agent_resolver import is_script
from coordinator.evals.batch import BatchEntry, abridged
from coordinator.evals.eval_file import EvalFile
from coordinator.evals.metering import MeterFactory, UsageTotal, unlimited
from coordinator.evals.results import Attempt
from coordinator.evals.verdicts import read_verdict
from coordinator.runners.agent_input import AgentInput, Answer
from coordinator.runners.launch import run_agent, shell_for_agent
from coordinator.runners.process import Shell
from coordinator.runners.prompts import Prompts

_LONGEST_TRANSCRIPT = 300_000

# Prepares and returns the agent's folder. A private copy leaves out the named file.
PrepareFolder = Callable[[Shell, str | None], Path]


@dataclass(frozen=True)
class EvalFileRunner:
    """Runs eval files with one agent and an optional judge."""

    agent: Agent
    # Without a judge, the agent grades itself.
    judge: Agent | None
    prepare_folder: PrepareFolder
    # Where a judge that is a script starts, so that a relative command is found.
    home: Path
    prompts: Prompts = field(default_factory=Prompts)
    meters: MeterFactory = unlimited
    # Used instead of the agents' own timeouts.
    timeout: float | None = None

    def entry(self, file: EvalFile) -> BatchEntry:
        def run_attempt(shell: Shell) -> Attempt:
            usage_total = UsageTotal(self.meters)
            return replace(self._attempt(shell, file, usage_total), usage=usage_total.total)

        return BatchEntry(file.path, file.title, run_attempt)

    def _attempt(self, shell: Shell, file: EvalFile, usage_total: UsageTotal) -> Attempt:
        folder = self.prepare_folder(shell, file.path if self.judge else None)
        expectation = None if self.judge else file.expectation
        prompt = self.prompts.render("evals", task=file.prompt, expectation=expectation)
        answer = self._ask(shell, self.agent, prompt, folder, usage_total)
        if self.judge is None:
            return _graded(answer, prompt)
        if answer.failure:
            return Attempt.failed_to_run(answer.failure)
        prompt = self.prompts.render(
            "evals",
            "judge.md",
            task=file.prompt,
            expectation=file.expectation,
            transcript=_transcript(answer),
        )
        # Nothing that the first agent left in its `/tmp` or its program's home reaches the judge.
        judge_shell = replace(shell, folder=shell.folder / "judge")
        (empty := judge_shell.folder / "empty").mkdir(parents=True)
        folder = self.home if is_script(self.judge) else empty
        return _graded(
            self._ask(judge_shell, self.judge, prompt, folder, usage_total, read_only=True), prompt
        )

    def _ask(
        self,
        shell: Shell,
        agent: Agent,
        prompt: str,
        folder: Path,
        usage_total: UsageTotal,
        *,
        read_only: bool = False,
    ) -> Answer:
        timeout = self.timeout or (agent.invoke and agent.invoke.timeout) or agent.timeout
        agent_input = AgentInput(
            prompt,
            folder.resolve(),
            timeout,
            read_only,
            prompts=self.prompts,
            meter=usage_total.open(agent),
        )
        return run_agent(shell_for_agent(shell, agent), agent, agent_input)


def _graded(answer: Answer, prompt: str) -> Attempt:
    """Return the attempt's outcome. From a run that crashed, a fail counts and a pass does not."""
    verdict = read_verdict(answer.text, prompt)
    if answer.failure and verdict.status != "fail":
        return Attempt.failed_to_run(answer.failure)
    return verdict


def _transcript(answer: Answer) -> str:
    """Return a line of JSON for each step, so that no output can pose as a step or a verdict."""
    steps = list(answer.steps)
    if steps[-1:] != [ModelText(answer.text)]:
        steps.append(ModelText(answer.text))
    return abridged("\n".join(dump_json(_fields(step)) for step in steps), _LONGEST_TRANSCRIPT)


def _fields(step: Step) -> dict[str, object]:
    match step:
        case ModelText(text):
            return {"agent_said": text}
        case ToolCall(name, arguments):
            return {"tool_call": name, "arguments": dict(arguments)}
        case ToolResult(output, failed):
            return {"tool_result": output, "failed": failed}
        case Notice(text):
            return {"notice": text}
