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


def work_at(
    workspace: Workspace, sprint: Sprint, terms: tuple[Contract, Progress], base: str, head: str
) -> Work:
    """Pin what someone pushed to a sprint's branch."""
    workspace.keep(sprint.sprint_id, head)
    return sprint_documents.describe_work(workspace, *terms, base, head)


def observe(
    ctx: Context, workspace: Workspace, sprint: Sprint, base: str
) -> merges.Landed | events.BranchMoved | events.BaseRewritten | None:
    """What has happened to the sprint in the repository, if anything has."""
    if sprint.commit is None:
        return None
    if workspace.is_ancestor(sprint.commit, base):
        return merges.Landed(base)
    if sprint.state not in (State.AWAITING_APPROVAL, State.MERGING):
        return None
    head = workspace.heads().get(sprint.branch or "", sprint.commit)
    if head == sprint.commit:
        if rewrite := rewrite_of(ctx, workspace, sprint, base, head):
            return events.BaseRewritten(wording.base_rewritten(sprint, rewrite.dropped))
        return None
    with ctx.db.read() as tx:
        terms = sprints.contract(tx, sprint.sprint_id)
    work = work_at(workspace, sprint, terms, base, head)
    return events.BranchMoved(work, _only_brings_in_base(workspace, sprint.commit, head, base))


def rewrite_of(
    ctx: Context, workspace: Workspace, sprint: Sprint, base: str, commit: str
) -> Rewrite | None:
    """None unless `commit` builds on a commit that the sprint's base has dropped."""
    with ctx.db.read() as tx:
        judged_on = [
            reports.get(tx, sprint.sprint_id, outcome.number).get("base_commit")
            for outcome in sprint.rounds
        ]
    built_on = [*sprint.built_on, *filter(None, judged_on)]
    own = [*sprint.seen_commits, *filter(None, [sprint.submitted_head])]
    base_branch = sprint.route.base_branch or ""
    own += workspace.taken_up(sprint.branch or "", base_branch)
    return find_rewrite(workspace, base_branch, base, commit, built_on, own)


def _only_brings_in_base(workspace: Workspace, commit: str, head: str, base: str) -> bool:
    """Whether `head` has the very tree that merging more of the base into `commit` gives."""
    brought = workspace.fork_point(base, head)
    if workspace.is_ancestor(brought, commit):
        return False
    with tempfile.TemporaryDirectory() as folder:
        clone = Checkout.create(workspace, Path(folder) / "clone", commit)
        return not clone.merge(brought, "Trial") and clone.tree("HEAD") == workspace.tree(head)


def reconcile(ctx: Context, sprint: Sprint, workspace: Workspace, base: str) -> None:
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
