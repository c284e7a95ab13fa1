"""Compares sprints with their repositories: a branch may have moved, or been merged by hand."""

import tempfile
from pathlib import Path

from coordinator.domain import events, names
from coordinator.domain.contract import Contract, Progress
from coordinator.domain.sprint import Sprint, State, Work
from coordinator.repo import papers
from coordinator.repo.checkout import Checkout
from coordinator.repo.workspace import Workspace
from coordinator.service import report_files
from coordinator.service.context import Context
from coordinator.service.transitions import apply
from coordinator.store import sprints


def work_at(
    workspace: Workspace, sprint: Sprint, terms: tuple[Contract, Progress], base: str, head: str
) -> Work:
    """Pin what someone pushed to a sprint's branch."""
    workspace.keep(sprint.sprint_id, head)
    return papers.describe_work(workspace, *terms, base, head)


def observe(ctx: Context, workspace: Workspace, sprint: Sprint, base: str) -> events.Event | None:
    """What has happened to the sprint in the repository, if anything has."""
    if sprint.commit is None:
        return None
    if workspace.is_ancestor(sprint.commit, base):
        return events.Merged(base)
    head = workspace.heads().get(sprint.branch or "", sprint.commit)
    if head == sprint.commit or sprint.state not in (State.AWAITING_APPROVAL, State.MERGING):
        return None
    with ctx.db.read() as tx:
        terms = sprints.contract(tx, sprint.sprint_id)
    work = work_at(workspace, sprint, terms, base, head)
    return events.BranchMoved(work, _only_brings_in_base(workspace, sprint.commit, head, base))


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
    with ctx.db.write() as tx:
        if sprints.get(tx, sprint.sprint_id).sprint != sprint:
            return
        apply(ctx, tx, sprint, event, names.COORDINATOR)
    if isinstance(event, events.Merged):
        workspace.release_merged(sprint.sprint_id, base)
    report_files.write_pending(ctx)
