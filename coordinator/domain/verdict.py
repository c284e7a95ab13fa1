"""An evaluator agent's verdict on a round, and the report that it becomes."""

from typing import Any

from coordinator.domain import rubric
from coordinator.domain.foreign_report import read_report
from coordinator.domain.report import DesignFidelity, Finding, HardFail, Report, Value


class Verdict(Value):
    """The result, score and findings that an evaluator agent gave."""

    result: rubric.Result
    score: int
    hard_fails: tuple[HardFail, ...] = ()
    findings: tuple[Finding, ...] = ()
    summary: str = ""
    report: dict[str, Any] | None = None

    def onto(self, checked: Report, evaluator: str) -> Report:
        """Return `checked` with this verdict's score and result. Its hard fails still apply."""
        given = read_report(self.report or {})
        report = checked.decided(
            vetoed="fail" in (self.result, given.result),
            evaluator=evaluator,
            total_score=self.score,
            score_breakdown=given.breakdown,
            hard_fails=_without_duplicates(checked.hard_fails + self.hard_fails + given.hard_fails),
            design_fidelity=DesignFidelity(
                score=given.breakdown["design_fidelity"], notes=f"Left to {evaluator}."
            ),
            evaluator_report=self.report,
        )
        findings = _without_duplicates(self.findings + given.findings)
        if self.summary and not findings and not report.passed:
            findings = (Finding(issue=self.summary),)
        notes = [self.summary, checked.notes]
        if report.result != self.result:
            notes.append(
                f"{evaluator} said pass, but the score, a hard fail or its own report says fail."
            )
        return report.model_copy(
            update={
                "feedback": findings + checked.feedback,
                "notes": "\n".join(note for note in notes if note),
            }
        )


def _without_duplicates(items: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(items))
