"""Periodic housekeeping: deadlines, lost jobs, moved branches, leftover files and retention."""

import gc
import logging
from functools import partial
from typing import NamedTuple

from coordinator.config.settings import is_url
from coordinator.domain.errors import CoordinatorError
from coordinator.domain.sprint import OPEN, Sprint, State
from coordinator.jobs import recovery
from coordinator.jobs.plans.worker import remove_abandoned_plan_folders
from coordinator.jobs.scheduler import Scheduler
from coordinator.jobs.sleep import SleepDetector
from coordinator.queue import job_queue
from coordinator.repo.mirror import Mirror
from coordinator.repo.scratch_clones import remove_abandoned_clones
from coordinator.repo.workspace import Workspace
from coordinator.service import branches, hints, mailboxes, report_files
from coordinator.service.context import Context
from coordinator.store import retention, sprints

logger = logging.getLogger(__name__)

# A git query that fails can look like the answer "no", so each change is compared once more.
_COMPARISONS = 2


def collect_garbage() -> None:
    """Free the reference cycles of ended jobs, which hold their file lists and test results.

    Python starts a full collection by the number of objects, so these would stay for hundreds of
    jobs. An idle daemon has moved nothing to the oldest generation, and is spared the work.
    """
    if gc.get_count()[2]:
        gc.collect()


class _BranchState(NamedTuple):
    """A sprint, and the commits that its base and its branch are at."""

    sprint: Sprint
    base: str
    head: str | None


class Upkeep:
    """The periodic housekeeping of a daemon. It remembers what it saw from one run to the next."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._closing = False
        self._sleep = SleepDetector(ctx.db.clock)
        # For each sprint, the state that was last compared without an error, and how many times.
        self._compared: dict[str, tuple[_BranchState, int]] = {}
        # For each sprint, the error that was last logged, so that a lasting one is logged once.
        self._logged: dict[str, str] = {}

    def schedule(self, scheduler: Scheduler) -> None:
        for seconds, function in (
            (1, self.deadlines),
            (2, partial(self.follow_branches, remote=False)),
            (20, partial(self.follow_branches, remote=True)),
            (30, self.leftovers),
            (30, collect_garbage),
            (3600, self.retention),
        ):
            scheduler.every(seconds, "Upkeep", function)
        if self._ctx.db.shared:
            # While the daemon runs, a backup may be restored or an earlier version may take jobs.
            scheduler.every(5, "Upkeep", partial(job_queue.prepare, self._ctx.db))

    def close(self) -> None:
        """Make a long task return at its next step."""
        self._closing = True

    def deadlines(self) -> None:
        """Expire the leases and deadlines of messages, and release the jobs of lost workers."""
        # With a shared database, other machines were awake and their deadlines stand.
        if (slept := self._sleep.slept()) and not self._ctx.db.shared:
            mailboxes.postpone(self._ctx, slept)
        mailboxes.expire(self._ctx)
        job_queue.release_lost(self._ctx.db, self._ctx.settings.options.lease)

    def leftovers(self) -> None:
        """Write missing report files, and clean up after dead runs and ended sprints."""
        report_files.write_pending(self._ctx)
        recovery.close_abandoned_runs(self._ctx)
        recovery.remove_orphaned_folders(self._ctx)
        recovery.remove_ended_conversations(self._ctx)
        remove_abandoned_clones()
        remove_abandoned_plan_folders(self._ctx)

    def retention(self) -> None:
        """Delete what is past the configured retention, in batches."""
        age = self._ctx.settings.options.retention
        while age and not self._closing:
            with self._ctx.db.write() as tx:
                if not retention.expire(tx, age):
                    return

    def follow_branches(self, *, remote: bool) -> None:
        """Compare open sprints with their branches, in the remote workspaces or the local ones."""
        # A sprint that is merging is its job's to compare.
        watched = [state for state in OPEN if state is not State.MERGING]
        with self._ctx.db.read() as tx:
            found = [record.sprint for record in sprints.listing(tx, watched)]
        # Local and remote branches are followed at once, so these change in place.
        for remembered in (self._compared, self._logged):
            for sprint_id in set(remembered) - {sprint.sprint_id for sprint in found}:
                remembered.pop(sprint_id, None)
        groups: dict[str, list[Sprint]] = {}
        for sprint in found:
            location = sprint.route.workspace
            is_remote = bool(sprint.route.forge or is_url(location or ""))
            # An external executor may merge in a base that only this fetch will ever have seen.
            external_and_remote = is_remote and sprint.route.executor.kind == "external"
            if location and (sprint.commit or external_and_remote) and is_remote == remote:
                groups.setdefault(location, []).append(sprint)
        for group in groups.values():
            if not self._closing:
                self._follow_workspace(group)

    def _follow_workspace(self, group: list[Sprint]) -> None:
        """Compare the sprints of one workspace. An error in one delays no other."""
        try:
            workspace = self._ctx.workspace(group[0].route)
            heads = workspace.heads()
        except (CoordinatorError, OSError) as error:
            return self._log_once(group[0], error)
        for sprint in group:
            try:
                if base := heads.get(sprint.route.base_branch or ""):
                    state = _BranchState(sprint, base, heads.get(sprint.branch or ""))
                    self._compare_if_changed(workspace, state)
                self._logged.pop(sprint.sprint_id, None)
            except (CoordinatorError, OSError) as error:
                self._log_once(sprint, error)
        return None

    def _compare_if_changed(self, workspace: Workspace, state: _BranchState) -> None:
        sprint, base, _ = state
        last, times = self._compared.get(sprint.sprint_id, (None, 0))
        times = times if last == state else 0
        if times >= _COMPARISONS:
            return
        if isinstance(workspace, Mirror):
            workspace.note_base(sprint.route.base_branch or "", base)
        if sprint.route.forge is None:
            branches.reconcile(self._ctx, sprint, workspace, base)
        elif branches.observe(self._ctx, workspace, sprint, base):
            # The pull request knows more: who merged it, and which head.
            hints.request_sync(self._ctx, sprint.route.forge, [sprint.sprint_id])
        self._compared[sprint.sprint_id] = (state, times + 1)

    def _log_once(self, sprint: Sprint, error: Exception) -> None:
        if self._logged.get(sprint.sprint_id) != str(error):
            self._logged[sprint.sprint_id] = str(error)
            logger.warning("Cannot follow the branch of %s: %s", sprint.sprint_id, error)
