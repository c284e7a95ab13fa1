"""Merging exactly the approved commit."""

from coordinator.domain import events
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.report import Report
from coordinator.domain.sprint import POLICY
from coordinator.jobs import combining
from coordinator.jobs.pulls.merging import PullMerge
from coordinator.jobs.run import Run
from coordinator.service import branches
from coordinator.store import reports


def merge(run: Run) -> None:
    route = run.sprint.route
    if _policy_lacks_evidence(run):
        return run.report(events.Withdrawn("Not every criterion is met, and verified or judged."))
    if route.forge:
        return PullMerge(run).merge()
    tested: dict[str, str] = {}
    for _ in range(2 * combining.RACES):
        # Read again after each test run: the branch or the base may have moved during it.
        workspace, base = run.ctx.base(route)
        commit = run.sprint.commit or ""
        if happened := branches.observe(run.ctx, workspace, run.sprint, base):
            return combining.conclude(run, workspace, happened)
        result = commit if workspace.is_ancestor(base, commit) else tested.get(base)
        if result is None:
            combined = combining.combine(run, workspace, base, commit)
            if isinstance(combined, events.SentBack):
                return run.report(combined)
            tested[base] = combined
            continue
        run.report(events.MergeIssued())
        if workspace.advance(route.base_branch or "", base, result):
            run.shell.log.line(f"{route.base_branch} is now at {result}.")
            return combining.conclude(run, workspace, events.Merged(result))
    raise CouldNotRun(f"{route.base_branch} moved each time that the merge was tested.")


def _policy_lacks_evidence(run: Run) -> bool:
    """An earlier release let `auto_merge` approve a pass with a criterion that was not met."""
    sprint = run.sprint
    if not sprint.approval or sprint.approval.by != POLICY or sprint.merge_issued:
        return False
    with run.ctx.db.read() as tx:
        return not Report.model_validate(reports.get(tx, sprint.sprint_id, sprint.spent)).all_shown
