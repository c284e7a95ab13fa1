"""Records that a sprint is merged. Nothing else creates the event `Merged`.

Three parties can notice a merge, in any order and at the same time: the merge job, the pull
request sync, and whatever compares a sprint with its repository. Each hands what it saw to this
module. The first one counts, and each function returns whether the sprint is merged afterwards.
"""

import logging
from dataclasses import dataclass

from coordinator.domain import events, names
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.sprint import Sprint, State
from coordinator.forge.interface import Pull
from coordinator.repo.workspace import Workspace
from coordinator.service import notices, report_files
from coordinator.service.context import Context
from coordinator.service.transitions import apply
from coordinator.store import sprints

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Landed:
    """A base branch that has the sprint's work, as `commit` or below it."""

    commit: str
    # What only the merge job can know, such as that the result differs from what it tested.
    warning: str | None = None


def record_landed(ctx: Context, workspace: Workspace, sprint: Sprint, landed: Landed) -> bool:
    """Record work that the merge job has landed, or that was found in the base branch."""
    merged = events.Merged(landed.commit, landed.warning)
    return _record(ctx, workspace, sprint, merged, names.COORDINATOR, landed.warning)


def record_pull(ctx: Context, workspace: Workspace, sprint: Sprint, pull: Pull) -> bool:
    """Record a merged pull request, with a note if it was not merged as it was approved."""
    notes = []
    if not sprint.merge_issued:
        notes.append(f"It was merged on the forge, by {pull.merged_by or 'someone'}.")
    if pull.head != sprint.commit or not sprint.judged:
        notes.append(f"The merged head, {pull.head[:12]}, was not judged.")
    if pull.base != sprint.route.base_branch:
        notes.append(f"It went into {pull.base}.")
    into_parent = sprint.open_parent is not None and pull.base == sprint.open_parent.branch
    merged = events.Merged(pull.merge_commit or pull.head, " ".join(notes) or None, into_parent)
    return _record(ctx, workspace, sprint, merged, pull.merged_by or names.COORDINATOR)


def _record(
    ctx: Context,
    workspace: Workspace,
    sprint: Sprint,
    merged: events.Merged,
    by: str,
    warning: str | None = None,
) -> bool:
    """Apply `Merged`, unless the stored sprint has moved on from `sprint`, which the caller saw."""
    with ctx.db.write() as tx:
        current = sprints.get(tx, sprint.sprint_id).sprint
        if current.state is State.MERGED:
            # The sync often sees the merge before the job that made it can record it.
            if warning:
                title = f"{sprint.sprint_id} is merged"
                notices.notify_user(tx, sprint.sprint_id, title, warning)
            return True
        if (current.step, current.merge_issued) != (sprint.step, sprint.merge_issued):
            return False
        apply(ctx, tx, current, merged, by)
    report_files.write_pending(ctx)
    try:
        if not workspace.resolve(merged.commit):
            workspace.refresh()
        _release_kept_refs(ctx, workspace)
    except CouldNotRun as error:
        logger.warning("%s: its kept refs stay until the next merge: %s", sprint.sprint_id, error)
    return True


def _release_kept_refs(ctx: Context, workspace: Workspace) -> None:
    """Release the refs of every merged sprint in `workspace`, and not only those of the last.

    This catches up on what a crash, another machine or an earlier release has left.
    """
    sprint_ids = workspace.sprints_with_kept_refs()
    with ctx.db.read() as tx:
        found = [record.sprint for name in sprint_ids if (record := sprints.find(tx, name))]
    merged = [sprint for sprint in found if sprint.state is State.MERGED]
    workspace.release_merged(
        {sprint.sprint_id: sprint.commit for sprint in merged},
        {sprint.route.require_base_branch() for sprint in merged},
    )
