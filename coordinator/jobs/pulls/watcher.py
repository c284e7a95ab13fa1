"""Syncs the pull requests that are marked, and marks those that changed on the forge."""

import logging
from contextlib import ExitStack, suppress

from coordinator.domain.errors import CouldNotRun
from coordinator.domain.sprint import ForgeAddress
from coordinator.jobs.pulls.other_commits import OtherCommits
from coordinator.jobs.pulls.quiet_changes import QuietChanges
from coordinator.jobs.pulls.sync import fingerprint, try_sync
from coordinator.jobs.scheduler import Scheduler
from coordinator.service import hints
from coordinator.service.context import Context
from coordinator.store import pull_records, signals

logger = logging.getLogger(__name__)

# A mark that another process made sends no signal.
_LONGEST_SLEEP = 5.0


class PullWatcher:
    """Polls and syncs one forge. Each forge has its own, so one that hangs delays no other."""

    def __init__(self, ctx: Context, forge: ForgeAddress) -> None:
        self._ctx = ctx
        self._forge = forge
        self._closing = False
        self._next_poll = 0.0
        self._quiet_changes = QuietChanges(ctx, forge)
        self._other_commits = OtherCommits(ctx, forge)
        self._cleanup = ExitStack()

    def schedule(self, scheduler: Scheduler) -> None:
        """Run whenever a pull request is marked or something is due, until `close`."""
        task = scheduler.every(_LONGEST_SLEEP, "Publishing", self.run_due)
        self._cleanup.callback(task.cancel)
        self._cleanup.enter_context(self._ctx.db.signals.listening(signals.PULLS, task.wake))
        # The first run may have read the marks before the listener was there.
        task.wake()

    def close(self) -> None:
        """Stop after the pull request that is being synced."""
        self._closing = True
        self._cleanup.close()

    def run_due(self) -> float:
        """Poll and sync what is due, and return the seconds until more is due."""
        ctx = self._ctx
        is_time = ctx.db.clock() >= self._next_poll
        if is_time:
            self._next_poll = ctx.db.clock() + ctx.forges.options(self._forge).poll_interval
        if is_time or self._forge in ctx.forges.with_other_changes:
            ctx.forges.with_other_changes.discard(self._forge)
            try:
                self._poll(in_full=is_time)
            except CouldNotRun as error:
                logger.warning("Cannot poll %s: %s", self._forge.repo, error)
        with ctx.db.read() as tx:
            rows = pull_records.out_of_date(tx, [self._forge])
        for row in rows:
            if (row.due_at or 0) <= tx.now and not self._closing:
                with suppress(CouldNotRun):
                    try_sync(ctx, row.sprint_id)
        later = [row.due_at for row in rows if row.due_at and row.due_at > tx.now]
        return max(0, min(self._next_poll, tx.now + _LONGEST_SLEEP, *later) - ctx.db.clock())

    def _poll(self, *, in_full: bool) -> None:
        """Mark the pull requests that changed, with one listing however many sprints are open."""
        with self._ctx.db.read() as tx:
            rows = [row for row in pull_records.of_open_sprints(tx, self._forge) if row.data.number]
        pulls = self._ctx.forges.adapter(self._forge).open_pulls()
        seen = {pull.number: fingerprint(pull) for pull in pulls}
        changed = [row.sprint_id for row in rows if seen.get(row.data.number or 0) != row.data.seen]
        hints.request_sync(self._ctx, self._forge, changed)
        try:
            self._other_commits.poll(pulls, {row.data.number for row in rows})
        finally:
            if in_full:
                self._quiet_changes.poll([row for row in rows if row.sprint_id not in changed])
