"""Keeps an agent's steps, and writes them to the run's log as they happen."""

from collections import deque

from coordinator.domain.transcript import ModelText, Step, ToolResult
from coordinator.runners.output import Log

_LONGEST_STEP = 20_000
_MAX_STEPS = 5000


class Recorder:
    """Collects an agent's steps, with secrets masked and long output shortened."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._steps: deque[Step] = deque(maxlen=_MAX_STEPS)

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(self._steps)

    def add(self, *steps: Step) -> None:
        for step in steps:
            if isinstance(step, ToolResult):
                step = ToolResult(self._mask_and_shorten(step.output), step.failed)
            elif isinstance(step, ModelText):
                step = ModelText(self._mask_and_shorten(step.text))
            self._steps.append(step)
            self._log.line(self._mask_and_shorten(str(step)))

    def _mask_and_shorten(self, text: str) -> str:
        """Mask and shorten the text. Masking comes first, since half a secret is not recognised."""
        text, half = self._log.secrets.mask(text), _LONGEST_STEP // 2
        if len(text) <= 2 * _LONGEST_STEP:
            return text
        return f"{text[:half]}\n[{len(text) - 2 * half} characters left out]\n{text[-half:]}"
