"""Syncs the pull requests that are marked, and marks those that changed on the forge."""

import logging
import threading
from contextlib import suppress

from coordinator.domain.errors import CouldNotRun
from coordinator.domain.sprint import ForgeAddress
from coordinator.jobs.pulls.sync import fingerprint, sync
from coordinator.service import hints
from coordinator.service.context import Context
from coordinator.store import pull_records, signals

logger = logging.getLogger(__name__)

# A mark that another process made sends no signal.
_LONGEST_SLEEP = 5.0


class PullWatcher:
    """One for each forge, so that one that hangs holds up no other."""

    def __init__(self, ctx: Context, forge: ForgeAddress) -> None:
        self._ctx = ctx
        self._forge = forge
        self._closing = threading.Event()
        self._wake = threading.Event()
        self._next_poll = 0.0

    def serve(self) -> None:
        with self._ctx.db.signals.listening(signals.PULLS, self._wake.set):
            while not self._closing.is_set():
                self._wake.clear()
                try:
                    self._wake.wait(self.run_due())
                except Exception:
                    logger.exception("Publishing failed, and goes on in a moment")
                    self._closing.wait(1)

    def close(self) -> None:
        self._closing.set()
        self._wake.set()

    def run_due(self) -> float:
        """Returns the seconds until more is due."""
        ctx = self._ctx
        if ctx.db.clock() >= self._next_poll:
            self._next_poll = ctx.db.clock() + ctx.forges.options(self._forge).poll_interval
            try:
                self._poll()
            except CouldNotRun as error:
                logger.warning("Cannot poll %s: %s", self._forge.repo, error)
        with ctx.db.read() as tx:
            rows = pull_records.behind(tx, [self._forge])
        for row in rows:
            if (row.due_at or 0) <= tx.now and not self._closing.is_set():
                with suppress(CouldNotRun):
                    sync(ctx, row.sprint_id)
        later = [row.due_at for row in rows if row.due_at and row.due_at > tx.now]
        return max(0, min(self._next_poll, tx.now + _LONGEST_SLEEP, *later) - ctx.db.clock())

    def _poll(self) -> None:
        """One listing, however many sprints are open. Most of the time it has not changed."""
        with self._ctx.db.read() as tx:
            rows = [row for row in pull_records.of_open_sprints(tx, self._forge) if row.data.number]
        if not rows:
            return
        pulls = self._ctx.forges.adapter(self._forge).open_pulls()
        seen = {pull.number: fingerprint(pull) for pull in pulls}
        changed = [row.sprint_id for row in rows if seen.get(row.data.number or 0) != row.data.seen]
        hints.look_again(self._ctx, self._forge, changed)
