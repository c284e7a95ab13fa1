"""`provider: model` as the judge. Its tools read the commit from git."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from coordinator.config.schema import Agent
from coordinator.evaluation.judge.opinion import Opinion, Question
from coordinator.runners.launch import require_models
from coordinator.runners.process import Shell
from coordinator.runners.recorder import Recorder
from coordinator.runners.usage_meter import OpenMeter, UsageMeter

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_MOST_REQUESTS = 80


@dataclass(frozen=True)
class ModelJudge:
    """A `Judge` that asks a model, and gives it `JudgeTools` to read the work with."""

    agent: Agent
    shell: Shell
    open_meter: OpenMeter = UsageMeter
    # In place of the one that `agent` names.
    model: "Model | None" = None
    # For a caller that wants the judge's steps.
    recorder: Recorder | None = None

    def __call__(self, question: Question) -> Opinion:
        require_models()
        from coordinator.runners.model.loop import Conversation

        tools = question.tools.functions
        names = {tool.__name__: tool.__name__ for tool in tools}
        instructions = question.prompts.render("judge", tools=names, folder=None)
        conversation = Conversation(
            self.agent,
            self.recorder or Recorder(self.shell.log),
            f"{self.agent.system_prompt}\n\n{instructions}".strip(),
            tools,
            self.agent.timeout,
            self.shell.stop,
            self.open_meter(),
            _MOST_REQUESTS,
            model=self.model,
        )
        self.shell.log.line(f"Asking the judge, {self.agent.model}.")
        return conversation.ask(question.case, Opinion, question.objections)
