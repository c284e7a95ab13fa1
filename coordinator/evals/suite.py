"""The parts of a `*.eval.py`. A case is data, and a scorer is a pure function of a transcript."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from coordinator.config.schema import Agent
from coordinator.domain.transcript import Step, ToolCall
from coordinator.runners.process import Shell
from coordinator.runners.usage_meter import UsageMeter

if TYPE_CHECKING:
    from pydantic_ai.models import Model

__all__ = ["Actor", "Case", "Files", "Scorer", "Script", "Task", "Transcript", "call"]

Files = Mapping[str, str]


@dataclass(frozen=True)
class Transcript:
    """What an agent did and left behind in one case. Scorers read it."""

    steps: tuple[Step, ...] = ()
    # The final answer.
    text: str = ""
    # The names of the tools that the agent had.
    tools: tuple[str, ...] = ()
    files_before: Files = field(default_factory=dict)
    files: Files = field(default_factory=dict)
    # The task's own result, for a task with a structured answer.
    outcome: Any = None

    @property
    def calls(self) -> list[ToolCall]:
        return [step for step in self.steps if isinstance(step, ToolCall)]


# Returns a sentence that says what is wrong, or None if nothing is.
Scorer = Callable[[Transcript], str | None]
# What a scripted model does in each of its turns: it calls a tool, or gives its final answer.
Script = Sequence[ToolCall | str]


def call(tool: str, /, **arguments: object) -> ToolCall:
    """Return a script's turn that calls `tool`."""
    return ToolCall(tool, arguments)


@dataclass(frozen=True)
class Actor:
    """The agent that performs a task, with its shell and its usage meter (`tab`)."""

    agent: Agent
    shell: Shell
    tab: UsageMeter
    # Used instead of the model that `agent` names.
    model: "Model | None" = None


class Task(Protocol):
    """Something for an agent to do, such as `Ask`."""

    def perform(self, actor: Actor) -> Transcript:
        """Run the task. Raises `CouldNotRun` if the model gives no answer."""


@dataclass(frozen=True)
class Case:
    """A task, the scorers that judge it, and the scripts that test those scorers."""

    name: str
    task: Task
    scorers: Sequence[Scorer]
    # A script that replaces the model when there is none. It must satisfy every scorer.
    twin: Script
    # Scripts that misbehave. Each must be caught, and each scorer must catch one of them.
    bad: Sequence[Script] = ()

    def __post_init__(self) -> None:
        if not (self.name and self.scorers and self.twin):
            raise ValueError(f"the case {self.name!r} needs a name, a scorer and a twin")
