"""Has a stacked pull request target its parent's branch, and the base once the parent has ended."""

from coordinator.domain.errors import CouldNotRun
from coordinator.domain.sprint import OPEN
from coordinator.forge.interface import Pull
from coordinator.jobs.pulls.sync_state import PullRequestSync
from coordinator.repo.forge_mirror import ForgeMirror


def follow_parent(sync: PullRequestSync, pull: Pull, mirror: ForgeMirror) -> Pull | None:
    """Return the pull request with its right target, or None if a new one must take its place.

    A forge closes a pull request whose target is deleted, and lets nobody open it again.
    """
    sprint, parent = sync.sprint, sync.sprint.parent
    if parent is None or sprint.state not in OPEN or pull.state == "merged":
        return pull
    stacked_on = (parent.branch, *parent.earlier_branches)
    if pull.state == "closed" and pull.base in stacked_on:
        mirror.refresh(strictly=True)
        if pull.base in mirror.heads():
            return pull
        if pull.base == sprint.target_branch:
            raise CouldNotRun(f"{pull.base}, the branch of {parent.sprint_id}, is deleted.")
        return None
    is_ours = pull.base in (sprint.route.base_branch, *stacked_on)
    if pull.state == "open" and is_ours and pull.base != sprint.target_branch:
        sync.forge.retarget(pull.number, sprint.target_branch or "")
        return sync.forge.pull(pull.number)
    return pull
