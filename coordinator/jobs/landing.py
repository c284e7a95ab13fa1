"""The steps in which the ways to merge differ, and the way that moves the branch itself.

The other way, through a forge, is `pulls.merging.PullLanding`.
"""

from dataclasses import dataclass
from typing import Protocol

from coordinator.jobs.run import Run
from coordinator.repo.workspace import Workspace
from coordinator.service.merges import Landed


@dataclass(frozen=True)
class Candidate:
    """A tested commit that has the approved work on top of one head of the base branch."""

    base: str
    commit: str


class Landing(Protocol):
    """A way to get a candidate onto the base branch.

    Either step may raise `Postponed` if it must wait, and `Interrupted` if the sprint has moved on.
    """

    # Whether it makes the sprint's commits again on the base, and so cannot take a merge commit.
    rebases: bool

    def needs_update(self, *, united: bool) -> bool:
        """Return whether a branch that is behind must first be put on the base.

        `united` says that the two conflict in a way that only the coordinator settles.
        """

    def prepare(self) -> tuple[Workspace, str]:
        """Check that nothing bars the merge. Return the workspace and its base's current head."""

    def land(self, workspace: Workspace, candidate: Candidate) -> Landed | None:
        """Put `candidate` on the base branch. Return None if the base has moved meanwhile."""


class BranchLanding:
    """Lands work without a forge, by moving the base branch to the candidate."""

    rebases = False

    def __init__(self, run: Run) -> None:
        self._run = run

    def needs_update(self, *, united: bool) -> bool:
        return False

    def prepare(self) -> tuple[Workspace, str]:
        return self._run.ctx.base(self._run.sprint.route)

    def land(self, workspace: Workspace, candidate: Candidate) -> Landed | None:
        branch = self._run.sprint.route.require_base_branch()
        moved = workspace.advance(branch, candidate.base, candidate.commit)
        return Landed(candidate.commit) if moved else None
