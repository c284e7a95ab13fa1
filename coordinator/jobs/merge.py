"""The merge job: check the approved commit, test it with the base as that is now, and land it."""

from coordinator.domain import events
from coordinator.domain.errors import CouldNotRun, Interrupted
from coordinator.domain.report import Report
from coordinator.domain.sprint import POLICY
from coordinator.jobs import combining
from coordinator.jobs.landing import BranchLanding, Candidate, Landing
from coordinator.jobs.pulls.merging import PullLanding
from coordinator.jobs.run import Run
from coordinator.repo.workspace import Workspace
from coordinator.service import branches, merges
from coordinator.store import reports

# How often the base may move under a merge within one attempt.
_MOST_BASE_MOVES = 5


def merge(run: Run) -> None:
    """Merge exactly the approved commit, or report why the sprint cannot be merged."""
    if _policy_lacks_evidence(run):
        return run.report(events.Withdrawn("`auto_merge` takes only work that is proven."))
    return _merge_with(run, PullLanding(run) if run.sprint.route.forge else BranchLanding(run))


def _merge_with(run: Run, landing: Landing) -> None:
    """Run the merge loop. A pass either tests a candidate or lands one, and never does both.

    A test run takes long, so the approval, the branch and the base are all read again after it.
    """
    commit, base_branch = run.sprint.require_commit(), run.sprint.route.require_base_branch()
    tested: dict[str, Candidate] = {}
    for _ in range(2 * _MOST_BASE_MOVES):
        workspace, base = landing.prepare()
        change = branches.observe(run.ctx, workspace, run.sprint, base)
        if isinstance(change, merges.Landed):
            return _record(run, workspace, change)
        if change:
            return run.report(change)
        if workspace.is_ancestor(base, commit):
            # The base adds nothing to the work, so its evaluation has tested this very result.
            tested[base] = Candidate(base, commit)
        if base not in tested:
            combined = combining.combine(run, workspace, base, commit)
            if isinstance(combined, events.SentBack):
                return run.report(combined)
            tested[base] = Candidate(base, combined)
            continue
        # From here on the sprint cannot be cancelled, nor its approval withdrawn.
        run.report(events.MergeIssued())
        if landed := landing.land(workspace, tested[base]):
            run.shell.log.line(f"{base_branch} is now at {landed.commit}.")
            return _record(run, workspace, landed)
    raise CouldNotRun(f"{base_branch} moved each time that the merge was tested.")


def _record(run: Run, workspace: Workspace, landed: merges.Landed) -> None:
    if not merges.record_landed(run.ctx, workspace, run.sprint, landed):
        raise Interrupted


def _policy_lacks_evidence(run: Run) -> bool:
    """Return whether `auto_merge` approved a pass that is not proven.

    An earlier release allowed that, and its approvals may still be waiting for their merge.
    """
    sprint = run.sprint
    if not sprint.approval or sprint.approval.by != POLICY or sprint.merge_issued:
        return False
    with run.ctx.db.read() as tx:
        return not Report.model_validate(reports.get(tx, sprint.sprint_id, sprint.spent)).proven
