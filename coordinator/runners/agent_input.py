"""The input and the result of one run of an agent."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from coordinator.domain.errors import CouldNotRun
from coordinator.domain.spending import Usage
from coordinator.domain.transcript import Step
from coordinator.runners.prompts import Prompts
from coordinator.runners.usage_meter import UsageMeter

# A provider's JSON record of a conversation, with all that it needs to resume it.
Session = dict[str, Any]


@dataclass(frozen=True)
class AgentInput:
    """Everything that an agent is given for one run."""

    prompt: str
    # The agent's working directory.
    folder: Path
    timeout: float
    # Set for a judge, which can only read and takes no hooks, instructions or settings from
    # `folder`.
    read_only: bool = False
    payload: str = "{}"
    variables: Mapping[str, str] = field(default_factory=dict)
    # The conversation to resume.
    session: Session | None = None
    # A folder that keeps the conversation's files after the run. None if it will never be resumed.
    memory: Path | None = None
    remember: Callable[[Session], None] = lambda _session: None
    prompts: Prompts = field(default_factory=Prompts)
    meter: UsageMeter = field(default_factory=UsageMeter)

    @property
    def allowance_usd(self) -> float | None:
        return self.meter.allowance_usd

    def report_usage(self, usage: Usage, session: Session | None) -> None:
        """Store the usage and the session so far, so that a crash loses neither."""
        self.meter.report(usage)
        if session:
            self.remember(session)


@dataclass(frozen=True)
class Answer:
    """An agent's final text and steps, and why the run failed if it did."""

    text: str
    failure: CouldNotRun | None
    steps: tuple[Step, ...] = ()
