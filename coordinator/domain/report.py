"""The JSON report of one round. Field names are AILANG's, and stored reports must keep loading."""

import re
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from coordinator.domain.rubric import PASS_SCORE, POINTS, Result

__all__ = [
    "FORMAT_VERSION",
    "Basis",
    "CriterionResult",
    "DesignFidelity",
    "Finding",
    "HardFail",
    "Report",
    "TestChange",
    "Value",
]

FORMAT_VERSION = 1

Basis = Literal["verified", "judged", "claimed", "failed"]


class Value(BaseModel):
    model_config = ConfigDict(frozen=True)


class Finding(Value):
    """Something to fix: where, what and how."""

    file: str | None = None
    line: int | None = None
    function: str | None = None
    category: str = "general"
    issue: str
    suggestion: str = ""
    severity: str = "medium"

    @property
    def identity(self) -> tuple[str | None, ...]:
        """What stays the same from round to round while line numbers and values drift."""
        if self.function:
            return (self.category, self.file, self.function)
        return (self.category, self.file, re.sub(r"(?<![\w-])\d+", "#", self.issue))

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return f"{place}: {self.issue}" if place else self.issue


class HardFail(Value):
    condition: str
    details: str = ""
    output_snippet: str = ""


class CriterionResult(Value):
    feature_id: str
    criterion: str
    met: bool
    basis: Basis
    evidence: str


class TestChange(Value):
    """A change to what the base tests with. The approver is told of each."""

    file: str
    test: str | None = None
    # `harmless`: the base's tests pass without it. `asked_for`: the judge quoted the design doc.
    status: Literal["harmless", "allowed", "asked_for", "not_allowed"]
    detail: str


class DesignFidelity(Value):
    score: int | None = 0
    notes: str = "Not judged: no judge is configured."


class Report(Value):
    format_version: int = FORMAT_VERSION
    sprint_id: str
    evaluation_round: int
    timestamp: str
    evaluator: str = "built-in"
    commit: str | None = None
    base_commit: str | None = None
    design_doc: str | None = None
    sprint_plan: str | None = None
    total_score: int
    pass_threshold: int = PASS_SCORE
    result: Result
    # None where an evaluator agent gave only a total.
    score_breakdown: dict[str, int | None] = dict.fromkeys(POINTS)
    score_progression: tuple[int, ...] = ()
    hard_fails: tuple[HardFail, ...] = ()
    automated_checks: dict[str, Any] = {}
    acceptance_criteria: tuple[CriterionResult, ...] = ()
    test_changes: tuple[TestChange, ...] = ()
    documentation_check: dict[str, Any] = {}
    design_fidelity: DesignFidelity = DesignFidelity()
    feedback: tuple[Finding, ...] = ()
    notes: str = ""
    # An evaluator agent's own report, as it was given.
    evaluator_report: dict[str, Any] | None = None

    @property
    def passed(self) -> bool:
        return self.result == "pass"

    @property
    def all_shown(self) -> bool:
        """Whether every criterion is met, verified or judged, and undisputed by the evaluator."""
        theirs = (self.evaluator_report or {}).get("acceptance_criteria")
        disputed = isinstance(theirs, list) and any(
            isinstance(criterion, dict) and criterion.get("met") is False for criterion in theirs
        )
        shown = [c.met and c.basis in ("verified", "judged") for c in self.acceptance_criteria]
        return bool(shown) and all(shown) and not disputed
