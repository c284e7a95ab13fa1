"""The results of evals, and the one rule that turns attempts into a status."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from operator import add
from typing import Any, Literal

from coordinator.domain.errors import CouldNotRun
from coordinator.domain.spending import NOTHING, Usage
from coordinator.evals.baseline import Rate

Status = Literal["pass", "fail", "no_verdict", "could_not_run", "skipped"]

SCRIPTED = "Scripted results test the wiring, not a model's judgement."
_UNDECIDED = ("no_verdict", "could_not_run")


@dataclass(frozen=True)
class Attempt:
    """The outcome of running an eval once."""

    status: Status
    reason: str = ""
    transcript: str = ""
    seconds: float = 0
    usage: Usage = NOTHING
    # The error, which says whether a retry could help, and when.
    failure: CouldNotRun | None = None

    @classmethod
    def failed_to_run(cls, failure: CouldNotRun) -> "Attempt":
        return cls("could_not_run", str(failure), failure=failure)


@dataclass(frozen=True)
class EvalResult:
    """All the attempts at one eval."""

    path: str
    title: str
    attempts: tuple[Attempt, ...]
    # The case's name, for a Python suite.
    case: str | None = None
    scripted: bool = False
    baseline: Rate | None = None

    @property
    def id(self) -> str:
        return f"{self.path}::{self.case}" if self.case else self.path

    @property
    def passed(self) -> int:
        return sum(attempt.status == "pass" for attempt in self.attempts)

    @property
    def undecided(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.status in _UNDECIDED]

    @property
    def status(self) -> Status:
        """Pass if all attempts did, or as large a share as in the baseline and at least one."""
        if all(attempt.status == "skipped" for attempt in self.attempts):
            return "skipped"
        share = self.baseline.share if self.baseline else Fraction(1)
        needed = max(1, math.ceil(share * len(self.attempts)))
        if self.passed >= needed:
            return "pass"
        if self.passed + len(self.undecided) < needed:
            return "fail"
        answered = any(attempt.status == "no_verdict" for attempt in self.attempts)
        return "no_verdict" if answered else "could_not_run"

    @property
    def representative(self) -> Attempt:
        """The attempt that best explains the status."""
        return next(attempt for attempt in self.attempts if attempt.status == self.status)

    @property
    def seconds(self) -> float:
        return sum(attempt.seconds for attempt in self.attempts)

    @property
    def tally(self) -> str:
        """The pass rate in words, or an empty string for a single run with no baseline."""
        runs = len(self.attempts)
        if runs == 1 and not self.baseline:
            return ""
        against = f", baseline {self.baseline}" if self.baseline else ""
        return f"{self.passed}/{runs} passed ({self.passed / runs:.0%}){against}"

    def fields(self) -> dict[str, Any]:
        skipped = self.status == "skipped"
        return {
            "id": self.id,
            "path": self.path,
            "case": self.case,
            "title": self.title,
            "status": self.status,
            "scripted": self.scripted,
            "reason": self.representative.reason,
            "passed": self.passed,
            "runs": 0 if skipped else len(self.attempts),
            "pass_rate": None if skipped else self.passed / len(self.attempts),
            "baseline": self.baseline and self.baseline.model_dump(),
            "seconds": round(self.seconds, 2),
            "cost_usd": reduce(add, (attempt.usage for attempt in self.attempts)).cost_usd,
        }


def exit_code(results: Sequence[EvalResult]) -> int:
    """Return the command's exit code: 0 only if something ran, and all that ran passed."""
    statuses = {result.status for result in results} - {"skipped"}
    if statuses & {"fail", "no_verdict"}:
        return 1
    return 0 if statuses == {"pass"} else CouldNotRun.exit_code
