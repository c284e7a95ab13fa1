"""Scores the acceptance criteria from the evidence for each."""

from coordinator.domain.documents import dump_json, shorten
from coordinator.domain.report import Condition, CriterionResult, Finding
from coordinator.domain.rubric import POINTS
from coordinator.domain.sprint_file import Criterion
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.section import CriteriaEvidence, Evidence, Section, line_of
from coordinator.evaluation.subject import Subject


def check_criteria(context: EvaluationContext) -> Section:
    """Give each met criterion its share of the points. Too few met is a hard fail."""
    subject, require_evidence = context.subject, context.rules.require_evidence
    section, results = Section(), []
    for criterion, evidence in _counted(context, section):
        met = evidence.basis != "failed" and not (evidence.basis == "claimed" and require_evidence)
        results.append(
            CriterionResult(
                feature_id=criterion.feature_id,
                criterion=criterion.text,
                met=met,
                basis=evidence.basis,
                evidence=evidence.text,
                shows_change=evidence.shows_change,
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
    details = f"{count} of {len(results)} acceptance criteria are met."
    if 2 * count < len(results):
        section.fail(Condition.CRITERIA_BELOW_HALF, details)
    elif count < len(results) and context.rules.criteria_needed == "all":
        section.fail(Condition.CRITERIA_UNMET, f"{details} This repository needs all of them.")
    if subject.contract.origin == "executor":
        section.notes.append(
            "The criteria came from the executor: they were neither submitted nor on the base "
            "branch. Its `allowed_test_changes` is ignored."
        )
    return section


def _counted(context: EvaluationContext, section: Section) -> CriteriaEvidence:
    """Return the criteria that count. A box that was ticked before the work is no claim of its."""
    ticked = context.subject.ticked_before
    idle = [(c, e) for c, e in context.evidence if c.text in ticked and e.basis == "claimed"]
    if len(idle) == len(context.evidence):
        unshown = Evidence(
            "failed",
            "It was marked as done before the work began, and nothing shows that the work did it.",
            "Declare `blocked`, so that a person can untick what is still to be done.",
        )
        return [(criterion, unshown) for criterion, _ in idle]
    if idle:
        wording = shorten("; ".join(criterion.text for criterion, _ in idle), 400)
        section.notes.append(
            f"These were marked as done before the work, and do not count: {wording}"
        )
    return [pair for pair in context.evidence if pair not in idle]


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
