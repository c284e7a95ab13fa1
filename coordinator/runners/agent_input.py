"""What any launched agent is given, and what it leaves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from coordinator.domain.errors import CouldNotRun
from coordinator.domain.spending import Usage
from coordinator.domain.transcript import Step
from coordinator.runners.prompts import Prompts
from coordinator.runners.usage_meter import UsageMeter

# A provider's own note of a conversation, as JSON: all that it needs to go on with it.
Session = dict[str, Any]


@dataclass(frozen=True)
class AgentInput:
    prompt: str
    # Where it works.
    folder: Path
    timeout: float
    # As a judge: it can only read, and takes no hooks, instructions or settings from `folder`.
    read_only: bool = False
    payload: str = "{}"
    variables: Mapping[str, str] = field(default_factory=dict)
    # The conversation to go on with.
    session: Session | None = None
    # Outlives the run, for the files of that conversation. None if it will never be resumed.
    memory: Path | None = None
    remember: Callable[[Session], None] = lambda _session: None
    prompts: Prompts = field(default_factory=Prompts)
    meter: UsageMeter = field(default_factory=UsageMeter)

    @property
    def allowance_usd(self) -> float | None:
        return self.meter.allowance_usd

    def report_usage(self, usage: Usage, session: Session | None) -> None:
        """Report where the run stands, so that a crash loses neither."""
        self.meter.report(usage)
        if session:
            self.remember(session)


@dataclass(frozen=True)
class Answer:
    """The final text, and why the run failed if it did."""

    text: str
    failure: CouldNotRun | None
    steps: tuple[Step, ...] = ()
