"""Builds and tests a batch: approved sprints of one queue, merged in turn onto the base."""

import uuid
from dataclasses import dataclass

from coordinator.domain.report import Finding
from coordinator.domain.sprint import POLICY, Sprint, State
from coordinator.jobs import combining
from coordinator.jobs.run import Run
from coordinator.queue import job_table
from coordinator.repo.checkout import Checkout
from coordinator.repo.uniting import MergeOutcome, merge_uniting
from coordinator.repo.workspace import Workspace
from coordinator.service import branches, dependencies
from coordinator.service.branch_updates import commit_author
from coordinator.store import sprints


@dataclass(frozen=True)
class Member:
    """A sprint in a batch, and the commit that holds it and all before it."""

    sprint: Sprint
    commit: str


def queue_behind(run: Run) -> list[Sprint]:
    """Return the other approved sprints of the run's queue, in the order of their jobs."""
    with run.ctx.db.read() as tx:
        found = {r.sprint.sprint_id: r.sprint for r in sprints.listing(tx, [State.MERGING])}
        jobs = job_table.matching(tx, job_table.j.kind == "merge")
    others = (found[job.sprint_id] for job in jobs if job.sprint_id in found)
    return [
        sprint
        for sprint in {other.sprint_id: other for other in others}.values()
        if sprint.sprint_id != run.sprint.sprint_id and dependencies.same_queue(run.sprint, sprint)
    ]


def is_unchanged(run: Run, workspace: Workspace, base: str, sprint: Sprint) -> bool:
    """Return whether another sprint is still approved as it was read, with nothing pushed to it."""
    with run.ctx.db.read() as tx:
        now = sprints.get(tx, sprint.sprint_id).sprint
    is_the_same = (now.step, now.commit) == (sprint.step, sprint.commit)
    return is_the_same and branches.observe(run.ctx, workspace, now, base) is None


class MergeBatch:
    """The run's sprint, and those behind it that merge cleanly, in a private clone."""

    def __init__(self, run: Run, workspace: Workspace, base: str) -> None:
        self._run, self._workspace, self.base = run, workspace, base
        self._clone: Checkout | None = None
        self.members: list[Member] = []

    @property
    def head(self) -> str:
        return self.members[-1].commit if self.members else self.base

    def add(self, sprint: Sprint) -> MergeOutcome:
        """Merge a sprint on top of the others. One that conflicts is left out."""
        workspace, commit, head = self._workspace, sprint.require_commit(), self.head
        if workspace.is_ancestor(head, commit):
            self.members.append(Member(sprint, commit))
            return MergeOutcome()
        if self._clone is None:
            folder = self._run.shell.folder / f"merge-{uuid.uuid4().hex[:8]}"
            self._clone = Checkout.create(workspace, folder, self.base)
        clone = self._clone
        workspace.fetch_missing(commit)
        clone.run("reset", "-q", "--hard", head)
        outcome = merge_uniting(clone, commit, combining.merge_message(sprint), self.base)
        if not outcome.conflicts:
            author = commit_author(self._run.ctx.settings, workspace, sprint)
            self.members.append(Member(sprint, author.reissue(clone, clone.head())))
        return outcome

    def fill(self, size: int) -> None:
        """Add the sprints that wait behind the first, up to `size` in all. A parent comes first."""
        run, waiting = self._run, queue_behind(self._run) if size > 1 else []
        while len(self.members) < size and (sprint := next(filter(self._fits, waiting), None)):
            waiting.remove(sprint)
            if is_unchanged(run, self._workspace, self.base, sprint):
                self.add(sprint)

    def _fits(self, sprint: Sprint) -> bool:
        """Return whether a sprint is tested as the first is, and needs nothing of its own job's."""
        parent, approval = sprint.open_parent, sprint.approval
        if approval is None or (approval.by == POLICY and not sprint.proven):
            return False
        if sprint.route.evaluator != self._run.sprint.route.evaluator or sprint.merge_issued:
            return False
        return parent is None or any(
            (m.sprint.sprint_id, m.sprint.commit) == (parent.sprint_id, parent.commit)
            for m in self.members
        )

    def test(self) -> tuple[Finding, ...]:
        """Halve the batch until it passes. Return the failures if its first sprint fails alone."""
        log = self._run.shell.log
        while True:
            last = self.members[-1]
            if last.commit == last.sprint.commit and not last.sprint.untested:
                # The base adds nothing to the work, so its evaluation has tested this very result.
                return ()
            if self.members[1:]:
                log.line(f"Testing together: {', '.join(m.sprint.sprint_id for m in self.members)}")
            repo = self._clone or self._workspace
            found = combining.failures(self._run, repo, self.base, self.head)
            if not found and self._clone:
                self._workspace.fetch_from(self._clone.path, last.sprint.sprint_id, self.head)
            if not (found and self.members[1:]):
                return found
            del self.members[(len(self.members) + 1) // 2 :]
