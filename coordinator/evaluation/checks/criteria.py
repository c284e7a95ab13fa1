"""Scores the acceptance criteria from the evidence for each."""

from coordinator.domain.documents import dump_json
from coordinator.domain.report import Condition, CriterionResult, Finding
from coordinator.domain.rubric import POINTS
from coordinator.domain.sprint_file import Criterion
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.section import Evidence, Section, line_of
from coordinator.evaluation.subject import Subject


def check_criteria(context: EvaluationContext) -> Section:
    """Give each met criterion its share of the points. Fewer than half met is a hard fail."""
    subject, require_evidence = context.subject, context.rules.require_evidence
    section, results = Section(), []
    for criterion, evidence in context.evidence:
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
            section.fail(Condition.CRITERION_CHECK_FAILED, details)
    count = sum(result.met for result in results)
    section.points["acceptance_criteria"] = POINTS["acceptance_criteria"] * count // len(results)
    section.report_fields["acceptance_criteria"] = tuple(results)
    if 2 * count < len(results):
        details = f"{count} of {len(results)} acceptance criteria are met."
        section.fail(Condition.CRITERIA_BELOW_HALF, details)
    if subject.contract.origin == "executor":
        section.notes.append(
            "The criteria came from the executor: they were neither submitted nor on the base "
            "branch. Its `allowed_test_changes` is ignored."
        )
    return section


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
