"""Brings a stack up to the base that the sprint on its top needs."""

from coordinator.domain import events, names
from coordinator.domain.sprint import Sprint
from coordinator.repo.workspace import Workspace
from coordinator.service import branches, dependencies
from coordinator.service.context import Context
from coordinator.service.transitions import apply
from coordinator.store import sprints


def update_parents(ctx: Context, sprint: Sprint) -> None:
    """Have a sprint's parent hold the base that it was submitted on, or that it conflicts with."""
    needed = sprint.conflict_base if sprint.settling else next(iter(sprint.built_on), None)
    if not (sprint.open_parent and needed):
        return
    workspace, base_head = ctx.base(sprint.route)
    if workspace.is_ancestor(needed, base_head):
        _update_parent(ctx, workspace, sprint.sprint_id, base_head, needed)


def _update_parent(
    ctx: Context, workspace: Workspace, sprint_id: str, base_head: str, needed: str
) -> None:
    """Put `needed` under a sprint, from the bottom of its stack up. A working parent is left."""
    parent = _stored(ctx, sprint_id).open_parent
    if parent is None or workspace.is_ancestor(needed, parent.commit):
        return
    _update_parent(ctx, workspace, parent.sprint_id, base_head, needed)
    above = _stored(ctx, parent.sprint_id)
    base, change = above.base_commit(base_head), None
    if above.merge_issued or not dependencies.as_parent(above):
        return
    if workspace.is_ancestor(needed, base) and not workspace.is_ancestor(
        needed, above.require_commit()
    ):
        change = branches.bring_up_to_date(
            ctx, workspace, above, base, branches.Outdated(), for_child=sprint_id
        )
    with ctx.db.write() as tx:
        if sprints.get(tx, above.sprint_id).sprint != above:
            return
        above = apply(ctx, tx, above, change, names.COORDINATOR).sprint if change else above
        child, now = sprints.get(tx, sprint_id).sprint, dependencies.as_parent(above)
        if now and child.open_parent == parent:
            apply(ctx, tx, child, events.ParentPassed(now), names.COORDINATOR)


def _stored(ctx: Context, sprint_id: str) -> Sprint:
    with ctx.db.read() as tx:
        return sprints.get(tx, sprint_id).sprint
