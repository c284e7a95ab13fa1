"""Asks the judge, who scores design fidelity and rules on the criteria and the changed tests."""

from coordinator.domain.report import NOT_JUDGED, DesignFidelity
from coordinator.domain.rubric import POINTS
from coordinator.evaluation.concerns import section_for
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.judge.review import JudgeReview
from coordinator.evaluation.section import Section

_BEST_WITHOUT_JUDGE = sum(POINTS.values()) - POINTS["design_fidelity"]


def check_design_fidelity(context: EvaluationContext) -> Section:
    """Score design fidelity. It gets no points without a judge, or in a round that has failed."""
    judge = context.options.judge
    if judge is None:
        note = f"`pass_score` is out of reach: with no judge the best is {_BEST_WITHOUT_JUDGE}."
        return Section(notes=[note] if context.rules.pass_score > _BEST_WITHOUT_JUDGE else [])
    if context.has_failed:
        fidelity = DesignFidelity(notes=f"{NOT_JUDGED} the checks had settled the round.")
        return Section(report_fields={"design_fidelity": fidelity})
    attention = [entry for section in context.sections for entry in section.attention]
    result = JudgeReview(context.subject, context.evidence, context.weakened, attention).ask(judge)
    context.evidence, context.excused = result.weighed, result.excused
    context.request_rulings = result.requests
    section = section_for(result.concerns, context.subject)
    section.points["design_fidelity"] = result.fidelity.score or 0
    section.findings += result.findings
    section.report_fields["design_fidelity"] = result.fidelity
    return section
