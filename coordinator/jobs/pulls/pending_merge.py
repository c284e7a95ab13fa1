"""The state of one attempt to merge a pull request, and how that attempt is postponed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from coordinator.domain import events
from coordinator.domain.backoff import Backoff
from coordinator.domain.errors import CouldNotRun, Interrupted, Postponed
from coordinator.domain.pull_record import PullRecord
from coordinator.domain.sprint import MergeWait, MergeWaitKind
from coordinator.domain.times import format_duration
from coordinator.forge.interface import Pull
from coordinator.jobs.pulls.sync import try_sync
from coordinator.jobs.pulls.sync_state import try_update_record
from coordinator.jobs.run import Run
from coordinator.store import pull_records

LONGEST_REFUSAL = 7 * 86400
_LONGEST_OUTAGE = 86400
_LONGEST_PAUSE = 900


class PendingMerge:
    """An approved sprint's pull request, as its merge job reads it and waits for it."""

    def __init__(self, run: Run) -> None:
        address = run.sprint.route.forge
        assert address
        self.run = run
        self.forge = run.ctx.forges.adapter(address)
        self.options = run.ctx.forges.options(address)
        self.mirror = run.ctx.forges.mirror(run.sprint.route)
        self.base_branch = run.sprint.route.require_base_branch()
        self._first_commit = run.sprint.require_commit()

    @property
    def commit(self) -> str:
        """The approved commit. It changes when the merge loop updates the branch."""
        return self.run.sprint.require_commit()

    def record(self, sprint_id: str | None = None) -> PullRecord:
        with self.run.ctx.db.read() as tx:
            row = pull_records.find(tx, sprint_id or self.run.sprint.sprint_id)
        return row.data if row else PullRecord()

    def update_record(self, **changes: Any) -> None:
        while not try_update_record(self.run.ctx, self.run.sprint.sprint_id, **changes):
            if self.run.shell.stop.wait(0.05):
                raise Interrupted

    def sync_pull(self) -> Pull:
        """Sync the pull request and return it. Raises `Interrupted` if the sprint has moved on."""
        run = self.run
        if run.sprint.merge_issued and self.read_pull().state != "merged":
            run.report(events.MergeLapsed())
        # A worker that is syncing it may have read an older state, or be frozen for a whole lease.
        while not try_sync(run.ctx, run.sprint.sprint_id):
            if run.shell.stop.wait(0.05):
                raise Interrupted
        run.reload()
        pull = self.read_pull()
        if pull.base != self.base_branch:
            raise CouldNotRun(
                f"The pull request now targets {pull.base}, but the work was judged against "
                f"{self.base_branch}. Change it back, and approve again.",
                permanent=True,
            )
        return pull

    def read_pull(self) -> Pull:
        if not (number := self.record().number):
            raise CouldNotRun(
                f"There is no pull request, and no branch {self.run.sprint.branch} to open one "
                f"from. Push {self.commit[:12]} to it, and approve again.",
                permanent=True,
            )
        return self.forge.pull(number)

    @contextmanager
    def waiting_out_outages(self) -> Iterator[None]:
        """Postpone the merge if the forge is down, so that no attempt is spent."""
        try:
            yield
        except CouldNotRun as error:
            if error.permanent:
                raise
            self.postpone(
                "outage", f"The forge cannot be used. {error}", _LONGEST_OUTAGE, error.until
            )

    def postpone_refused(self, reason: str) -> NoReturn:
        # Only a person can supply what is missing, such as a review, so it may take days.
        self.postpone("refusal", f"The forge refuses the merge for now: {reason}", LONGEST_REFUSAL)

    def _wait_began(self, kind: MergeWaitKind) -> float | None:
        # A wait for an updated branch is a new one.
        earlier = self.run.sprint.held if self.commit == self._first_commit else None
        return earlier.since if earlier and earlier.kind == kind else None

    def waited_for(self, kind: MergeWaitKind) -> float:
        began = self._wait_began(kind)
        return 0 if began is None else self.run.ctx.db.clock() - began

    def postpone(
        self,
        kind: MergeWaitKind,
        reason: str,
        limit: float,
        until: float | None = None,
        longest_pause: float = _LONGEST_PAUSE,
    ) -> NoReturn:
        """Record what the merge waits for, and raise `Postponed`. Give up after `limit` seconds."""
        run, now = self.run, self.run.ctx.db.clock()
        since = self._wait_began(kind) or now
        if now - since >= limit:
            raise CouldNotRun(f"{reason} That has lasted {format_duration(limit)}.", permanent=True)
        is_usual = kind in ("checks", "turn")
        long = not is_usual and now - since >= _LONGEST_PAUSE
        run.report(events.MergeWaits(MergeWait(kind=kind, since=since, long=long), reason))
        # Soon at first, since a forge needs a moment after a push, and then less and less often.
        longest = self.options.poll_interval if is_usual else longest_pause
        pause = Backoff(1, longest).after_waiting(now - since)
        raise Postponed(reason, max(until or 0, now + pause))

    def fetch_base(self) -> str:
        """Fetch from the forge, and return the head of the base branch."""
        self.mirror.refresh(strictly=True)
        return self.mirror.base_head(self.base_branch)
