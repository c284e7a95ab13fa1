"""The JSON report of one round. Field names are AILANG's, and stored reports must keep loading."""

import re
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from coordinator.domain.rubric import PASS_SCORE, POINTS, Result, decide

__all__ = [
    "FORMAT_VERSION",
    "Attention",
    "AttentionKind",
    "Basis",
    "Condition",
    "CriterionResult",
    "DesignFidelity",
    "Finding",
    "HardFail",
    "Report",
    "RequestResult",
    "TestChange",
    "Value",
    "WorkSize",
]

FORMAT_VERSION = 1

Basis = Literal["verified", "judged", "claimed", "failed"]


NOT_JUDGED = "Not judged:"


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


class Condition(StrEnum):
    """The hard fails that the coordinator itself finds."""

    TESTS_BROKEN = "tests_broken"
    TESTS_WEAKENED = "tests_weakened"
    CHECKS_TAMPERED = "checks_tampered"
    CONTRACT_CHANGED = "contract_changed"
    CRITERIA_BELOW_HALF = "criteria_below_half"
    CRITERIA_UNMET = "criteria_unmet"
    CRITERION_CHECK_FAILED = "criterion_check_failed"
    LINT_FAILED = "lint_failed"
    EVAL_FAILED = "eval_failed"
    HOLDOUT_FAILED = "holdout_failed"
    NO_COMMITS = "no_commits"
    NO_PROGRESS = "no_progress"
    MERGE_CONFLICT = "merge_conflict"
    WORK_UNPROVEN = "work_unproven"
    SOURCE_FITTED = "source_fitted"
    JUDGE_REJECTED = "judge_rejected"
    SECRET_COMMITTED = "secret_committed"


class HardFail(Value):
    """Something that fails a round whatever its score."""

    # A `Condition`, or any name that an evaluator agent gave.
    condition: str
    details: str = ""
    output_snippet: str = ""


class AttentionKind(StrEnum):
    """Why a person should read a place, most important first."""

    SECRET = "secret"
    FITTED = "fitted"
    ADMITTED = "admitted"
    JUDGE = "judge"
    STUB = "stub"
    HIDDEN_ERROR = "hidden_error"
    NOT_CONNECTED = "not_connected"
    GATE_LOOSENED = "gate_loosened"
    TEST_CHANGED = "test_changed"
    REQUEST_UNCHECKED = "request_unchecked"
    NO_EVIDENCE = "no_evidence"
    UNNOTICED_FUNCTION = "unnoticed_function"
    UNNOTICED_LINE = "unnoticed_line"
    NOT_TRIED = "not_tried"


class Attention(Value):
    """A place that the approver should read. It costs the executor nothing."""

    # An `AttentionKind`. A later release may have stored another.
    kind: str
    file: str | None = None
    line: int | None = None
    detail: str

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return f"{place}: {self.detail}" if place else self.detail


class CriterionResult(Value):
    feature_id: str
    criterion: str
    met: bool
    basis: Basis
    evidence: str
    # Whether the evidence is of something that the work changed, and not of what still holds.
    shows_change: bool = False


class RequestResult(Value):
    """What is known about one thing that a person asked for when rejecting the sprint."""

    request: str
    # `checked`: the judge cited lines written since, or the tests that it names are new and pass.
    status: Literal["checked", "unchecked"]
    detail: str
    file: str | None = None
    line: int | None = None


class TestChange(Value):
    """A change to a protected file. The approver is told of each."""

    file: str
    test: str | None = None
    # `harmless`: the base's tests pass without it. `asked_for`: the judge quoted the design doc.
    # `needs_review`: no check can tell whether it is harmless.
    status: Literal["harmless", "allowed", "asked_for", "not_allowed", "needs_review"]
    detail: str


class WorkSize(Value):
    """How much the work changes."""

    files: int
    added: int
    removed: int
    # How many of the added and removed lines are in tests.
    in_tests: int = 0

    def __str__(self) -> str:
        files = f"{self.files:,} {'file' if self.files == 1 else 'files'}"
        tests = f" ({self.in_tests:,} of these lines in tests)" if self.in_tests else ""
        return f"{files}, +{self.added:,} -{self.removed:,}{tests}"


class DesignFidelity(Value):
    score: int | None = 0
    notes: str = f"{NOT_JUDGED} no judge is configured."

    @property
    def is_judged(self) -> bool:
        """Whether a judge gave the score. A stored report says that only in `notes`."""
        return not self.notes.startswith(NOT_JUDGED)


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
    # Most important first.
    attention: tuple[Attention, ...] = ()
    requests: tuple[RequestResult, ...] = ()
    # The executor's last message. It is a claim, and no evidence.
    executor_summary: str = ""
    # A pass that shows every criterion and the change itself, with nothing in `attention`.
    proven: bool = False
    # None if the work was not evaluated, or was by an earlier release.
    size: WorkSize | None = None
    # An evaluator agent's own report, as it was given.
    evaluator_report: dict[str, Any] | None = None

    def decided(self, *, vetoed: bool = False, **changes: Any) -> "Report":
        """Return a copy with `changes`, and with the result that follows from it.

        No other code sets a result, or `proven`. `vetoed` means that an evaluator agent failed
        the round.
        """
        report = self.model_copy(update=changes)
        vetoed = vetoed or bool(report.hard_fails)
        result = decide(report.total_score, report.pass_threshold, vetoed=vetoed)
        shown = report.all_shown and any(c.shows_change for c in report.acceptance_criteria)
        proven = result == "pass" and shown and not report.attention
        return report.model_copy(update={"result": result, "proven": proven})

    @property
    def passed(self) -> bool:
        return self.result == "pass"

    @property
    def only_claimed(self) -> tuple[str, ...]:
        """The criteria that are met on the executor's word alone."""
        return tuple(
            c.criterion for c in self.acceptance_criteria if c.met and c.basis == "claimed"
        )

    @property
    def unmet(self) -> tuple[str, ...]:
        return tuple(c.criterion for c in self.acceptance_criteria if not c.met)

    @property
    def all_shown(self) -> bool:
        """Whether every criterion is met, verified or judged, and undisputed by the evaluator."""
        theirs = (self.evaluator_report or {}).get("acceptance_criteria")
        disputed = isinstance(theirs, list) and any(
            isinstance(criterion, dict) and criterion.get("met") is False for criterion in theirs
        )
        shown = [c.met and c.basis in ("verified", "judged") for c in self.acceptance_criteria]
        return bool(shown) and all(shown) and not disputed
