"""Lands the approved commit through a forge, once the required checks have passed on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from coordinator.domain import events
from coordinator.domain.backoff import Backoff
from coordinator.domain.errors import CouldNotRun, Interrupted, Postponed
from coordinator.domain.pull_record import PullRecord
from coordinator.domain.sprint import MergeWait, MergeWaitKind
from coordinator.domain.times import format_duration
from coordinator.forge.interface import Pull, PullMerged
from coordinator.jobs import combining
from coordinator.jobs.landing import Candidate
from coordinator.jobs.pulls.display import STATUS_CONTEXT
from coordinator.jobs.pulls.sync import try_sync
from coordinator.jobs.pulls.sync_state import try_update_record
from coordinator.jobs.run import Run
from coordinator.repo.workspace import Workspace
from coordinator.service.merges import Landed
from coordinator.store import pull_records

_LONGEST_OUTAGE = 86400
_LONGEST_REFUSAL = 7 * 86400
_LONGEST_PAUSE = 900


class PullLanding:
    """Lands work by having the forge merge the sprint's pull request."""

    def __init__(self, run: Run) -> None:
        address = run.sprint.route.forge
        assert address
        self._run = run
        self._forge = run.ctx.forges.adapter(address)
        self._options = run.ctx.forges.options(address)
        self._mirror = run.ctx.forges.mirror(run.sprint.route)
        self._base_branch = run.sprint.route.require_base_branch()
        self._first_commit = run.sprint.require_commit()
        self._number: int | None = None
        # The forge replays the branch's commits, so the branch must not get a merge commit.
        self.rebases = self._options.merge_method == "rebase"

    @property
    def _commit(self) -> str:
        """The approved commit. It changes when the merge loop updates the branch."""
        return self._run.sprint.require_commit()

    def prepare(self) -> tuple[Workspace, str]:
        """Sync the pull request, wait for its required checks, and fetch the base."""
        with self._waiting_out_outages():
            self._number = self._sync_pull().number
            self._await_checks()
            self._mirror.refresh(strictly=True)
        return self._mirror, self._mirror.base_head(self._base_branch)

    def needs_update(self, *, united: bool) -> bool:
        """Return whether the branch must be put on the base. A forge unites no conflict."""
        return united or self._requires_up_to_date()

    def _requires_up_to_date(self) -> bool:
        """Return whether the forge merges only a branch that contains the head of its base."""
        assert self._number, "`prepare` has found the pull request"
        with self._waiting_out_outages():
            required = self._forge.requires_up_to_date(self._number)
        return self._record().refused_as_behind if required is None else required

    def land(self, workspace: Workspace, candidate: Candidate) -> Landed | None:
        """Ask the forge to merge the approved commit, and compare its result with `candidate`.

        Return None if the branch has to be updated first.
        """
        assert self._number, "`prepare` has found the pull request"
        title, _, message = combining.merge_message(self._run.sprint).partition("\n\n")
        title, method = f"{title} (#{self._number})", self._options.merge_method
        with self._waiting_out_outages():
            outcome = self._forge.merge(self._number, self._commit, method, title, message)
            if isinstance(outcome, PullMerged):
                return Landed(
                    outcome.commit, self._difference_from_tested(outcome.commit, candidate.commit)
                )
            # The refusal may mean that the head has moved, or that someone else was quicker.
            self._sync_pull()
            if outcome.behind and self._learn_that_it_is_behind(candidate):
                return None
        if outcome.permanent:
            raise CouldNotRun(f"The forge refuses the merge: {outcome.reason}", permanent=True)
        # Only a person can supply what is missing, such as a review, so it may take days.
        return self._postpone(
            "refusal", f"The forge refuses the merge for now: {outcome.reason}", _LONGEST_REFUSAL
        )

    def _learn_that_it_is_behind(self, candidate: Candidate) -> bool:
        """Record a refusal for being behind. Return whether the merge loop did not know that."""
        knew = self._record().refused_as_behind
        self._update_record(refused_as_behind=True)
        self._mirror.refresh(strictly=True)
        base = self._mirror.base_head(self._base_branch)
        if self._mirror.is_ancestor(base, self._commit):
            # The forge has not yet noticed the push that updated the branch.
            return False
        return not knew or base != candidate.base

    def _record(self) -> PullRecord:
        with self._run.ctx.db.read() as tx:
            row = pull_records.find(tx, self._run.sprint.sprint_id)
        return row.data if row else PullRecord()

    def _update_record(self, **changes: Any) -> None:
        while not try_update_record(self._run.ctx, self._run.sprint.sprint_id, **changes):
            if self._run.shell.stop.wait(0.05):
                raise Interrupted

    @contextmanager
    def _waiting_out_outages(self) -> Iterator[None]:
        """Postpone the merge if the forge is down, so that no attempt is spent."""
        try:
            yield
        except CouldNotRun as error:
            if error.permanent:
                raise
            self._postpone(
                "outage", f"The forge cannot be used. {error}", _LONGEST_OUTAGE, error.until
            )

    def _sync_pull(self) -> Pull:
        """Sync the pull request and return it. Raises `Interrupted` if the sprint has moved on."""
        run = self._run
        if run.sprint.merge_issued and self._read_pull().state != "merged":
            run.report(events.MergeLapsed())
        # A worker that is syncing it may have read an older state, or be frozen for a whole lease.
        while not try_sync(run.ctx, run.sprint.sprint_id):
            if run.shell.stop.wait(0.05):
                raise Interrupted
        run.reload()
        pull = self._read_pull()
        if pull.base != self._base_branch:
            raise CouldNotRun(
                f"The pull request now targets {pull.base}, but the work was judged against "
                f"{self._base_branch}. Change it back, and approve again.",
                permanent=True,
            )
        return pull

    def _read_pull(self) -> Pull:
        if not (number := self._record().number):
            raise CouldNotRun(
                f"There is no pull request, and no branch {self._run.sprint.branch} to open one "
                f"from. Push {self._commit[:12]} to it, and approve again.",
                permanent=True,
            )
        return self._forge.pull(number)

    def _await_checks(self) -> None:
        """Postpone the merge while a required check is pending, and fail it if one is red."""
        checks = self._forge.required_checks(self._commit, self._base_branch)
        checks.pop(STATUS_CONTEXT, None)
        if red := sorted(name for name, state in checks.items() if state == "failure"):
            raise CouldNotRun(
                f"Required checks failed on {self._commit[:12]}: {', '.join(red)}.", permanent=True
            )
        if pending := sorted(name for name, state in checks.items() if state == "pending"):
            reason = f"Required checks have not finished: {', '.join(pending)}."
            self._postpone("checks", reason, self._options.checks_timeout)

    def _difference_from_tested(self, merged: str, tested: str) -> str | None:
        """Return a warning if the forge's merge is not what was tested, or not on the base.

        No forge lets a merge name its base commit, so a push just before it shows only afterwards.
        """
        try:
            self._mirror.refresh(strictly=True)
        except CouldNotRun:
            return None
        if not self._mirror.is_ancestor(merged, f"refs/heads/{self._base_branch}"):
            return f"The merge, {merged[:12]}, is not on {self._base_branch}. Look at its target."
        if self._mirror.tree(merged) != self._mirror.tree(tested):
            return (
                f"{self._base_branch} moved during the merge, so the tests have not run on exactly "
                f"{merged[:12]}."
            )
        return None

    def _postpone(
        self, kind: MergeWaitKind, reason: str, limit: float, until: float | None = None
    ) -> NoReturn:
        """Record what the merge waits for, and raise `Postponed`. Give up after `limit` seconds."""
        run, now = self._run, self._run.ctx.db.clock()
        # A wait for an updated branch is a new one.
        earlier = run.sprint.held if self._commit == self._first_commit else None
        since = earlier.since if earlier and earlier.kind == kind else now
        if now - since >= limit:
            raise CouldNotRun(f"{reason} That has lasted {format_duration(limit)}.", permanent=True)
        run.report(
            events.MergeWaits(
                MergeWait(
                    kind=kind, since=since, long=kind != "checks" and now - since >= _LONGEST_PAUSE
                ),
                reason,
            )
        )
        # Soon at first, since a forge needs a moment after a push, and then less and less often.
        longest = self._options.poll_interval if kind == "checks" else _LONGEST_PAUSE
        pause = Backoff(1, longest).after_waiting(now - since)
        raise Postponed(reason, max(until or 0, now + pause))
