"""Thresholds that were lowered, and checks that CI no longer runs or lets fail."""

from functools import partial

from coordinator.domain.report import AttentionKind, Condition, TestChange
from coordinator.evaluation.concerns import Concern, section_for
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.parsing.sentences import sentences
from coordinator.evaluation.section import Section
from coordinator.evaluation.strictness.ci_steps import loosened_steps
from coordinator.evaluation.strictness.loosening import Loosening
from coordinator.evaluation.strictness.thresholds import loosened_settings
from coordinator.evaluation.subject import Subject

_LISTED = 100


def check_loosened_settings(context: EvaluationContext) -> Section:
    """Report each loosened setting, so that no later check calls its file harmless."""
    subject, files = context.subject, context.edited_files
    task = sentences(subject.fixed_task)
    found = [*loosened_settings(files, task), *loosened_steps(files, task)]
    changes = [_change(each, subject) for each in found]
    section = section_for(map(partial(_concern, subject), found, changes), subject)
    section.test_changes = changes[:_LISTED]
    return section


def _change(found: Loosening, subject: Subject) -> TestChange:
    overruled = (Condition.CHECKS_TAMPERED, found.path, None) in subject.contract.overruled
    if subject.may_change(found.path) or overruled:
        return TestChange(file=found.path, status="allowed", detail=found.issue)
    if found.is_asked:
        return TestChange(file=found.path, status="asked_for", detail=found.issue)
    if found.is_plain:
        return TestChange(file=found.path, status="not_allowed", detail=found.issue)
    return TestChange(file=found.path, status="needs_review", detail=found.issue)


def _concern(subject: Subject, found: Loosening, change: TestChange) -> Concern:
    allow = subject.how_to_allow([found.path])
    fix = {
        "allowed": "A person has allowed changes to this file.",
        "asked_for": "The task asks for this.",
        "not_allowed": f"{found.fix} If the task cannot be done that way, {allow}",
        "needs_review": "Check that this is meant.",
    }[change.status]
    condition = Condition.CHECKS_TAMPERED if change.status == "not_allowed" else None
    return Concern(AttentionKind.GATE_LOOSENED, found.path, found.line, found.issue, fix, condition)
