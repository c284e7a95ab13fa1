"""Tells the approver of each changed protected file that no other check has reported."""

from coordinator.domain.report import TestChange
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.protected import Reason
from coordinator.evaluation.section import Section

_LISTED = 300
# Honest work adds to these all the time, and their own checks report the edits that matter.
_REPORTED_ELSEWHERE = (Reason.TESTS, Reason.TEST_SUPPORT, Reason.EVAL, Reason.EVAL_BASELINE)


def check_protected_files(context: EvaluationContext) -> Section:
    """List the changes. They cost no points, but they stop `auto_merge`."""
    protected, subject = context.protected, context.subject
    reasons = [reason for reason in Reason if reason not in _REPORTED_ELSEWHERE]
    known = context.reported_files | {document.path for document in subject.contract.documents}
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
    return Section(test_changes=changes[:_LISTED])
