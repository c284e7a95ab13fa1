"""The result of one check of `doctor`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from coordinator.domain.errors import CoordinatorError


@dataclass(frozen=True)
class Diagnosis:
    """One line of `doctor`'s output."""

    name: str
    # A problem keeps a sprint from running. Its detail ends with the fix.
    status: Literal["ok", "warning", "problem"]
    detail: str


def diagnose(name: str, attempt: Callable[[], str]) -> Diagnosis:
    """Return `ok` with the text that `attempt` returns, or `problem` with its error."""
    try:
        return Diagnosis(name, "ok", attempt())
    except CoordinatorError as error:
        return Diagnosis(name, "problem", str(error))
