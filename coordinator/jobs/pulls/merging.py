"""Lands the approved commit through a forge, once the required checks have passed on it."""

from dataclasses import asdict

from coordinator.domain.errors import CouldNotRun
from coordinator.domain.pull_record import QueueEntry
from coordinator.domain.sprint import POLICY
from coordinator.forge.interface import PullMerged, PullQueued
from coordinator.jobs import combining
from coordinator.jobs.landing import Candidate
from coordinator.jobs.pulls.ci_waits import await_checks, await_green_ci
from coordinator.jobs.pulls.pending_merge import PendingMerge
from coordinator.jobs.pulls.queue_waits import await_queue, await_turn
from coordinator.jobs.run import Run
from coordinator.repo.workspace import Workspace
from coordinator.service.merges import Landed


class PullLanding:
    """Lands work by having the forge merge the sprint's pull request."""

    def __init__(self, run: Run) -> None:
        self._merge = PendingMerge(run)
        self._number: int | None = None
        # A check is red for a fault that the base has fixed since, so CI must run with that fix.
        self._lacks_fix = False
        # The forge replays the branch's commits, so the branch must not get a merge commit.
        self.rebases = self._merge.options.merge_method == "rebase"

    def prepare(self) -> tuple[Workspace, str]:
        """Sync the pull request, wait for its required checks, and fetch the base."""
        merge = self._merge
        with merge.waiting_out_outages():
            await_queue(merge)
            pull = merge.sync_pull()
            self._number = pull.number
            await_turn(merge)
            self._lacks_fix = bool(merge.record().checks_on(merge.commit).fixed_on_base)
            if not self._lacks_fix:
                await_checks(merge)
                if (approval := merge.run.sprint.approval) and approval.by == POLICY:
                    await_green_ci(merge, pull)
            merge.mirror.refresh(strictly=True)
        return merge.mirror, merge.mirror.base_head(merge.base_branch)

    def needs_update(self, *, united: bool) -> bool:
        """Return whether the branch must be put on the base. A forge unites no conflict."""
        return united or self._lacks_fix or self._requires_up_to_date()

    def _requires_up_to_date(self) -> bool:
        """Return whether the forge merges only a branch that contains the head of its base."""
        merge = self._merge
        assert self._number, "`prepare` has found the pull request"
        with merge.waiting_out_outages():
            required = merge.forge.requires_up_to_date(self._number)
        return merge.record().refused_as_behind if required is None else required

    def land(self, workspace: Workspace, candidate: Candidate) -> Landed | None:
        """Ask the forge to merge the approved commit, and compare its result with `candidate`.

        Return None if the branch has to be updated first.
        """
        merge = self._merge
        assert self._number, "`prepare` has found the pull request"
        if self._lacks_fix:
            return None
        title, _, message = combining.merge_message(merge.run.sprint).partition("\n\n")
        title, method = f"{title} (#{self._number})", merge.options.merge_method
        with merge.waiting_out_outages():
            outcome = merge.forge.merge(self._number, merge.commit, method, title, message)
            if isinstance(outcome, PullMerged):
                return Landed(
                    outcome.commit, self._difference_from_tested(outcome.commit, candidate.commit)
                )
            if isinstance(outcome, PullQueued):
                entry = QueueEntry(step=merge.run.sprint.step, **asdict(outcome))
                merge.update_record(queued=entry)
                await_queue(merge)
                return None
            # The refusal may mean that the head has moved, or that someone else was quicker.
            merge.sync_pull()
            if outcome.behind and self._learn_that_it_is_behind(candidate):
                return None
        if outcome.permanent:
            raise CouldNotRun(f"The forge refuses the merge: {outcome.reason}", permanent=True)
        return merge.postpone_refused(outcome.reason)

    def _learn_that_it_is_behind(self, candidate: Candidate) -> bool:
        """Record a refusal for being behind. Return whether the merge loop did not know that."""
        merge = self._merge
        knew = merge.record().refused_as_behind
        merge.update_record(refused_as_behind=True)
        base = merge.fetch_base()
        if merge.mirror.is_ancestor(base, merge.commit):
            # The forge has not yet noticed the push that updated the branch.
            return False
        return not knew or base != candidate.base

    def _difference_from_tested(self, merged: str, tested: str) -> str | None:
        """Return a warning if the forge's merge is not what was tested, or not on the base.

        No forge lets a merge name its base commit, so a push just before it shows only afterwards.
        """
        merge = self._merge
        try:
            merge.mirror.refresh(strictly=True)
        except CouldNotRun:
            return None
        if not merge.mirror.is_ancestor(merged, f"refs/heads/{merge.base_branch}"):
            return f"The merge, {merged[:12]}, is not on {merge.base_branch}. Look at its target."
        if merge.mirror.tree(merged) != merge.mirror.tree(tested):
            return (
                f"{merge.base_branch} moved during the merge, so the tests have not run on exactly "
                f"{merged[:12]}."
            )
        return None
