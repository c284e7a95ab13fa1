"""Syncs the issues that are marked, marks those that changed, and runs `github_sync`."""

import logging
from collections.abc import Callable
from contextlib import ExitStack

from coordinator.domain.errors import CouldNotRun
from coordinator.domain.issues import Issue
from coordinator.domain.sprint import ForgeAddress
from coordinator.jobs.issues.display import issue_label
from coordinator.jobs.issues.sightings import Sightings
from coordinator.jobs.issues.sync import fingerprint, try_sync
from coordinator.jobs.scheduler import Scheduler
from coordinator.service import issue_mail, issue_plans
from coordinator.service.context import Context
from coordinator.store import issues, signals

logger = logging.getLogger(__name__)

# A mark that another process made sends no signal.
_LONGEST_SLEEP = 5.0


class IssueWatcher:
    """Polls and syncs the issues of one forge. Without `polls`, it syncs only marked ones."""

    def __init__(self, ctx: Context, forge: ForgeAddress, *, polls: bool = True) -> None:
        self._ctx = ctx
        self._forge = forge
        self._polls = polls
        self._closing = False
        self._next_poll = self._next_import = 0.0
        self._sightings = Sightings()
        self._listed: set[int] = set()
        self._created_label: str | None = None
        self._cleanup = ExitStack()

    def schedule(self, scheduler: Scheduler) -> None:
        """Run whenever an issue is marked or something is due, until `close`."""
        task = scheduler.every(_LONGEST_SLEEP, "Following issues", self.run_due)
        self._cleanup.callback(task.cancel)
        self._cleanup.enter_context(self._ctx.db.signals.listening(signals.ISSUES, task.wake))
        # The first run may have read the marks before the listener was there.
        task.wake()

    def close(self) -> None:
        """Stop after the issue that is being synced."""
        self._closing = True
        self._cleanup.close()

    def run_due(self) -> float:
        """Poll, import and sync what is due, and return the seconds until more is due."""
        ctx, forge = self._ctx, self._forge
        later = self._poll_and_import() if self._polls else []
        with ctx.db.read() as tx:
            rows = issues.out_of_date(tx, forge)
        for row in rows:
            if (row.due_at or 0) <= tx.now and not self._closing:
                self._sync(row.number)
        later += [row.due_at for row in rows if row.due_at and row.due_at > tx.now]
        return max(0, min([tx.now + _LONGEST_SLEEP, *later]) - ctx.db.clock())

    def _poll_and_import(self) -> list[float]:
        """Do each of the two if it is due, and return when they are due next."""
        ctx, forge, now = self._ctx, self._forge, self._ctx.db.clock()
        options = issue_mail.sync_options(ctx.settings, forge)
        interval = ctx.forges.options(forge).poll_interval
        interval = min(interval, options.interval_secs) if options.enabled else interval
        if now >= self._next_poll or forge in ctx.forges.with_issue_changes:
            ctx.forges.with_issue_changes.discard(forge)
            self._next_poll = now + interval
            self._logging_failure(lambda: self._poll(interval))
        if not options.enabled:
            return [self._next_poll]
        if now >= self._next_import:
            self._next_import = now + options.interval_secs
            labels, inbox = options.watch_labels, options.target_inbox
            self._logging_failure(lambda: issue_mail.import_from(ctx, forge, labels, inbox))
        return [self._next_poll, self._next_import]

    def _logging_failure(self, read: Callable[[], object]) -> None:
        try:
            read()
        except CouldNotRun as error:
            logger.warning("Cannot read the issues of %s: %s", self._forge.repo, error)

    def _sync(self, number: int) -> None:
        sighting = self._sightings.of(number, self._ctx.db.clock())
        try:
            if issue := try_sync(self._ctx, self._forge, number, sighting):
                self._sightings.note(issue)
        except CouldNotRun as error:
            logger.warning("Cannot sync issue #%s of %s: %s", number, self._forge.repo, error)

    def _poll(self, interval: float) -> None:
        """Mark the issues that changed, with one listing for each label however many there are."""
        ctx, forge = self._ctx, self._forge
        wanted = issue_plans.policy(ctx, forge).labels
        with ctx.db.read() as tx:
            followed = issues.followed_or_among(tx, forge)
        # A plan that waits stays with its label, also if the configuration now names another.
        labels = {*wanted, *(row.data.taken.label for row in followed if row.data.taken)}
        if not labels:
            return
        adapter = ctx.forges.adapter(forge)
        self._mark_changed({i.number: i for name in labels for i in adapter.open_issues(name)})
        if wanted and not adapter.keeps_body_history:
            self._sightings.poll(adapter, wanted, ctx.db.clock(), interval)
        if (name := ctx.forges.options(forge).issue_label) and name != self._created_label:
            adapter.ensure_labels([issue_label(name)])
            self._created_label = name

    def _mark_changed(self, listed: dict[int, Issue]) -> None:
        gone, self._listed = self._listed - listed.keys(), set(listed)
        with self._ctx.db.read() as tx:
            rows = issues.followed_or_among(tx, self._forge, list(listed))
        changed = listed.keys() - {row.number for row in rows}
        changed |= {row.number for row in rows if _has_changed(row, listed.get(row.number), gone)}
        if changed:
            with self._ctx.db.write() as tx:
                for number in sorted(changed):
                    issues.mark(tx, self._forge, number)


def _has_changed(row: issues.IssueRow, listed: Issue | None, gone: set[int]) -> bool:
    """Return whether an issue needs a sync. `gone` has those that have just left the listing."""
    record = row.data
    # One whose sync fails has its own, growing delay.
    if record.failures or (record.started and not row.followed):
        return False
    is_same = listed is not None and record.settled and record.seen == fingerprint(listed)
    return not is_same or not gone.isdisjoint(record.blockers)
