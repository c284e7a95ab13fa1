"""Completes a sprint that an earlier release stored with what its evidence summary needs."""

from coordinator.domain.evidence_summary import EvidenceSummary, summarize, task_line
from coordinator.domain.report import Report
from coordinator.domain.sprint import Sprint
from coordinator.store import reports, sprints
from coordinator.store.database import Transaction


def evidence_of(tx: Transaction, sprint: Sprint) -> EvidenceSummary:
    """Return a sprint's evidence summary."""
    if sprint.task is None:
        contract = sprints.find_contract(tx, sprint.sprint_id)
        sprint = sprint.but(task=task_line(contract.task() if contract else None))
    if sprint.rounds and (last := sprint.rounds[-1]).only_claimed is None:
        report = Report.model_validate(reports.get(tx, sprint.sprint_id, last.number))
        known = last.model_copy(update={"only_claimed": report.only_claimed, "unmet": report.unmet})
        sprint = sprint.but(rounds=(*sprint.rounds[:-1], known))
    return summarize(sprint)
