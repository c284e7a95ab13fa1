"""What a check returns, and the values that one check hands on to a later one."""

from dataclasses import dataclass, field
from typing import Any

from coordinator.domain.report import Attention, Basis, Condition, Finding, HardFail, TestChange
from coordinator.domain.sprint_file import Criterion


@dataclass
class Section:
    """One check's part of the report."""

    # By the rubric's category. A deduction is negative, and no category ends below 0.
    points: dict[str, int] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    hard_fails: list[HardFail] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Entries of the report's `automated_checks`.
    details: dict[str, Any] = field(default_factory=dict)
    test_changes: list[TestChange] = field(default_factory=list)
    attention: list[Attention] = field(default_factory=list)
    # Fields of the report that this check alone fills in.
    report_fields: dict[str, Any] = field(default_factory=dict)
    # Whether the report lists this section before the others.
    listed_first: bool = False

    def fail(self, condition: Condition, details: str, output: str = "") -> None:
        """Add a hard fail."""
        fail = HardFail(condition=condition, details=details, output_snippet=output)
        self.hard_fails.append(fail)

    def include(self, other: "Section") -> None:
        """Add the findings, hard fails, attention and notes of a part of this check."""
        self.attention += other.attention
        self.findings += other.findings
        self.hard_fails += other.hard_fails
        self.notes += other.notes


@dataclass(frozen=True)
class Evidence:
    """What is known about one criterion."""

    basis: Basis
    text: str
    fix: str = ""
    # A failed check, or a named test that is missing or asserts nothing, fails the round by itself.
    decisive: bool = False
    file: str | None = None
    line: int | None = None
    # It fails without the work, or a judge has cited the work's own lines.
    shows_change: bool = False
    # It comes from running a test or a command, and not from a file's presence.
    ran: bool = False


CriteriaEvidence = list[tuple[Criterion, Evidence]]


@dataclass(frozen=True)
class WeakenedTest:
    """A test of the base that does not pass on the work's code, though its own suite is green."""

    title: str
    condition: Condition
    finding: Finding
    # The changed files that may have hidden it.
    files: tuple[str, ...]
    # The test is still there, runs and asserts: only what it expects has changed.
    expectation_changed: bool


def line_of(text: str | None, *needles: str) -> int | None:
    """Return the number of the first line that holds a needle, trying the needles in order."""
    for needle in needles:
        if text and (at := text.find(needle)) >= 0:
            return text.count("\n", 0, at) + 1
    return None
