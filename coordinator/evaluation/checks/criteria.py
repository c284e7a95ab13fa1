"""Phase 3: the acceptance criteria, scored from the evidence for each."""

from coordinator.domain.documents import dump_json
from coordinator.domain.report import CriterionResult, Finding, HardFail
from coordinator.domain.rubric import POINTS
from coordinator.domain.sprint_file import Criterion
from coordinator.evaluation.subject import Evidence, Section, Subject, line_of


def score_criteria(
    subject: Subject, weighed: list[tuple[Criterion, Evidence]], *, require_evidence: bool
) -> tuple[Section, tuple[CriterionResult, ...]]:
    section, results = Section(), []
    for criterion, evidence in weighed:
        met = evidence.basis != "failed" and not (evidence.basis == "claimed" and require_evidence)
        results.append(
            CriterionResult(
                feature_id=criterion.feature_id,
                criterion=criterion.text,
                met=met,
                basis=evidence.basis,
                evidence=evidence.text,
            )
        )
        if not met:
            section.findings.append(_finding(subject, criterion, evidence))
        if evidence.decisive:
            details = f"{criterion.feature_id}: {criterion.text}: {evidence.text}"
            section.hard_fails.append(HardFail(condition="criterion_check_failed", details=details))
    count = sum(result.met for result in results)
    section.points = POINTS["acceptance_criteria"] * count // len(results)
    if 2 * count < len(results):
        details = f"{count} of {len(results)} acceptance criteria are met."
        section.hard_fails.append(HardFail(condition="criteria_below_half", details=details))
    if subject.contract.origin == "executor":
        section.notes.append(
            "The criteria came from the executor: they were neither submitted nor on the base "
            "branch. Its `allowed_test_changes` is ignored."
        )
    return section, tuple(results)


def _finding(subject: Subject, criterion: Criterion, evidence: Evidence) -> Finding:
    document = subject.contract.criteria_document
    assert document
    needles = (dump_json(criterion.text)[1:-1], criterion.text[:40], f'"{criterion.feature_id}"')
    return Finding(
        file=evidence.file or document.path,
        line=evidence.line if evidence.file else line_of(subject.current(document), *needles),
        category="acceptance_criteria",
        issue=f"{criterion.feature_id}: '{criterion.text}' is not met. {evidence.text}",
        suggestion=evidence.fix,
        severity="high",
    )
