"""What any launched agent is given, and what it leaves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from coordinator.domain.errors import CouldNotRun
from coordinator.domain.spending import Usage
from coordinator.domain.transcript import Step

# A provider's own note of a conversation, as JSON: all that it needs to go on with it.
Session = dict[str, Any]
Meter = Callable[[Usage, Session | None], None]


@dataclass(frozen=True)
class Briefing:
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
    # What the budgets still allow.
    allowance_usd: float | None = None
    # Told what the run has used so far, whenever that is known anew.
    meter: Meter = lambda _usage, _session: None


@dataclass(frozen=True)
class Answer:
    """The final text, and why the run failed if it did."""

    text: str
    failure: CouldNotRun | None
    steps: tuple[Step, ...] = ()
