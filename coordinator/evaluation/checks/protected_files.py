"""Tells the approver of each changed protected file that no other check has reported."""

from coordinator.domain.documents import shorten
from coordinator.domain.report import Attention, AttentionKind, TestChange
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.protected import Reason
from coordinator.evaluation.section import Section

_LISTED, _SHOWN = 300, 10
_SAME_SUBJECT = (AttentionKind.GATE_LOOSENED, AttentionKind.TEST_CHANGED)
# Honest work adds to these all the time, and their own checks report the edits that matter.
_REPORTED_ELSEWHERE = (Reason.TESTS, Reason.TEST_SUPPORT, Reason.EVAL, Reason.EVAL_BASELINE)


def check_protected_files(context: EvaluationContext) -> Section:
    """List the changes. They cost no points, but they stop `auto_merge`."""
    protected, subject = context.protected, context.subject
    reasons = [reason for reason in Reason if reason not in _REPORTED_ELSEWHERE]
    known = context.reported_files | subject.contract.document_paths
    paths = protected.base_copies(p for p in protected.changed(*reasons) if p not in known)
    changes = [
        TestChange(
            file=path,
            status="allowed" if subject.may_change(path) else "needs_review",
            detail=f"{reason.value}, and it was changed.",
        )
        for path in paths
        if (reason := protected.reason(path, reasons))
    ]
    return Section(test_changes=changes[:_LISTED], attention=_attention(context, changes))


def _attention(context: EvaluationContext, own: list[TestChange]) -> list[Attention]:
    """Return entries for the files whose change no check has shown to be harmless or asked for."""
    sections = context.sections
    shown = {entry.file for s in sections for entry in s.attention if entry.kind in _SAME_SUBJECT}
    unchecked = {
        change.file: change.detail
        for change in (*(change for section in sections for change in section.test_changes), *own)
        if change.status in ("allowed", "needs_review") and change.file not in shown
    }
    alike: dict[str, list[str]] = {}
    for file, detail in unchecked.items():
        alike.setdefault(detail, []).append(file)
    entries = [
        Attention(
            kind=AttentionKind.TEST_CHANGED,
            file=first,
            detail=f"{detail} The same holds for {shorten(', '.join(others), 300)}."
            if others
            else detail,
        )
        for detail, (first, *others) in alike.items()
    ]
    if left_out := entries[_SHOWN:]:
        more = f"{len(left_out)} more kinds of change to protected files are in `test_changes`."
        entries[_SHOWN:] = [Attention(kind=AttentionKind.TEST_CHANGED, detail=more)]
    return entries
