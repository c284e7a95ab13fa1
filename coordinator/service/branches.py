"""Compares sprints with their repositories: a branch may have moved, or been merged by hand."""

import tempfile
from pathlib import Path

from coordinator.domain import events, names, wording
from coordinator.domain.contract import Contract, Progress
from coordinator.domain.sprint import Sprint, State, Work
from coordinator.repo import sprint_documents
from coordinator.repo.checkout import Checkout
from coordinator.repo.replay import Rewrite, find_rewrite
from coordinator.repo.workspace import Workspace
from coordinator.service import merges, report_files
from coordinator.service.context import Context
from coordinator.service.transitions import apply
from coordinator.store import reports, sprints


def pin_work(
    workspace: Workspace,
    sprint: Sprint,
    contract: Contract,
    progress: Progress,
    base: str,
    head: str,
) -> Work:
    """Keep `head`, which someone pushed to the sprint's branch, and describe it as work."""
    workspace.keep(sprint.sprint_id, head)
    return sprint_documents.describe_work(workspace, contract, progress, base, head)


def observe(
    ctx: Context, workspace: Workspace, sprint: Sprint, base: str
) -> merges.Landed | events.BranchMoved | events.BaseRewritten | None:
    """Return what has happened to the sprint in its repository, without applying it."""
    if sprint.commit is None:
        return None
    if workspace.is_ancestor(sprint.commit, base):
        return merges.Landed(base)
    if sprint.state not in (State.AWAITING_APPROVAL, State.MERGING):
        return None
    head = workspace.heads().get(sprint.require_branch(), sprint.commit)
    if head == sprint.commit:
        if rewrite := find_base_rewrite(ctx, workspace, sprint, base, head):
            return events.BaseRewritten(wording.base_rewritten(sprint, rewrite.dropped))
        return None
    with ctx.db.read() as tx:
        contract, progress = sprints.contract(tx, sprint.sprint_id)
    work = pin_work(workspace, sprint, contract, progress, base, head)
    return events.BranchMoved(work, _only_brings_in_base(workspace, sprint.commit, head, base))


def find_base_rewrite(
    ctx: Context, workspace: Workspace, sprint: Sprint, base: str, commit: str
) -> Rewrite | None:
    """Return the rewrite of the base if `commit` builds on a commit that the base has dropped."""
    with ctx.db.read() as tx:
        judged_on = [
            reports.get(tx, sprint.sprint_id, outcome.number).get("base_commit")
            for outcome in sprint.rounds
        ]
    built_on = [*sprint.built_on, *filter(None, judged_on)]
    own = [*sprint.seen_commits, *filter(None, [sprint.submitted_head])]
    base_branch = sprint.route.require_base_branch()
    own += workspace.moved_off_base(sprint.require_branch(), base_branch)
    return find_rewrite(workspace, base_branch, base, commit, built_on, own)


def _only_brings_in_base(workspace: Workspace, commit: str, head: str, base: str) -> bool:
    """Return whether `head` has exactly the tree that merging the base into `commit` gives."""
    brought = workspace.fork_point(base, head)
    if workspace.is_ancestor(brought, commit):
        return False
    with tempfile.TemporaryDirectory() as folder:
        clone = Checkout.create(workspace, Path(folder) / "clone", commit)
        return not clone.merge(brought, "Trial") and clone.tree("HEAD") == workspace.tree(head)


def reconcile(ctx: Context, sprint: Sprint, workspace: Workspace, base: str) -> None:
    """Apply what `observe` finds to the sprint, unless that has changed since it was read."""
    event = observe(ctx, workspace, sprint, base)
    if event is None:
        return
    if isinstance(event, merges.Landed):
        merges.record_landed(ctx, workspace, sprint, event)
        return
    with ctx.db.write() as tx:
        if sprints.get(tx, sprint.sprint_id).sprint != sprint:
            return
        apply(ctx, tx, sprint, event, names.COORDINATOR)
    report_files.write_pending(ctx)
