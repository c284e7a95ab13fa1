"""Lands the approved commit through a forge, once the required checks have passed on it."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, NoReturn

from coordinator.domain import events
from coordinator.domain.backoff import Backoff
from coordinator.domain.errors import CouldNotRun, Interrupted, Postponed
from coordinator.domain.pull_record import PullRecord, QueueEntry
from coordinator.domain.sprint import POLICY, MergeWait, MergeWaitKind
from coordinator.domain.times import format_duration
from coordinator.forge.interface import Pull, PullMerged, PullQueued
from coordinator.jobs import combining
from coordinator.jobs.batch import queue_behind
from coordinator.jobs.landing import Candidate
from coordinator.jobs.pulls.display import STATUS_CONTEXT
from coordinator.jobs.pulls.red_checks import ci_checks, names_in
from coordinator.jobs.pulls.sync import try_sync
from coordinator.jobs.pulls.sync_state import try_update_record
from coordinator.jobs.run import Run
from coordinator.repo.workspace import Workspace
from coordinator.service.merges import Landed
from coordinator.store import pull_records

_LONGEST_OUTAGE = 86400
_LONGEST_REFUSAL = 7 * 86400
_LONGEST_PAUSE = 900
_LONGEST_IN_QUEUE = 86400
_LONGEST_PAUSE_FOR_QUEUE_REQUEST = 10
# How long after a push CI may take to report that it has started.
_CI_START = 120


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
        # A check is red for a fault that the base has fixed since, so CI must run with that fix.
        self._lacks_fix = False
        # The forge replays the branch's commits, so the branch must not get a merge commit.
        self.rebases = self._options.merge_method == "rebase"

    @property
    def _commit(self) -> str:
        """The approved commit. It changes when the merge loop updates the branch."""
        return self._run.sprint.require_commit()

    def prepare(self) -> tuple[Workspace, str]:
        """Sync the pull request, wait for its required checks, and fetch the base."""
        with self._waiting_out_outages():
            self._await_queue()
            pull = self._sync_pull()
            self._number = pull.number
            self._await_turn()
            self._lacks_fix = bool(self._record().checks_on(self._commit).fixed_on_base)
            if not self._lacks_fix:
                self._await_checks()
                if (approval := self._run.sprint.approval) and approval.by == POLICY:
                    self._await_green_ci(pull)
            self._mirror.refresh(strictly=True)
        return self._mirror, self._mirror.base_head(self._base_branch)

    def needs_update(self, *, united: bool) -> bool:
        """Return whether the branch must be put on the base. A forge unites no conflict."""
        return united or self._lacks_fix or self._requires_up_to_date()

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
        if self._lacks_fix:
            return None
        title, _, message = combining.merge_message(self._run.sprint).partition("\n\n")
        title, method = f"{title} (#{self._number})", self._options.merge_method
        with self._waiting_out_outages():
            outcome = self._forge.merge(self._number, self._commit, method, title, message)
            if isinstance(outcome, PullMerged):
                return Landed(
                    outcome.commit, self._difference_from_tested(outcome.commit, candidate.commit)
                )
            if isinstance(outcome, PullQueued):
                entry = QueueEntry(step=self._run.sprint.step, **asdict(outcome))
                self._update_record(queued=entry)
                self._await_queue()
                return None
            # The refusal may mean that the head has moved, or that someone else was quicker.
            self._sync_pull()
            if outcome.behind and self._learn_that_it_is_behind(candidate):
                return None
        if outcome.permanent:
            raise CouldNotRun(f"The forge refuses the merge: {outcome.reason}", permanent=True)
        return self._postpone_refused(outcome.reason)

    def _postpone_refused(self, reason: str) -> NoReturn:
        # Only a person can supply what is missing, such as a review, so it may take days.
        self._postpone(
            "refusal", f"The forge refuses the merge for now: {reason}", _LONGEST_REFUSAL
        )

    def _await_queue(self) -> None:
        """Postpone the merge while the forge's queue has it, and fail it if the queue drops it.

        The merge stays issued meanwhile, since the forge may make it at any moment.
        """
        record = self._record()
        if not (record.number and record.queued and record.queued.step == self._run.sprint.step):
            return
        entry = PullQueued(record.queued.request, record.queued.last_event)
        state = self._forge.queue_state(record.number, entry)
        pull = self._read_pull()
        if (pull.state, pull.head) == ("open", self._commit):
            if state.stage == "queued":
                self._postpone("checks", "It is in the forge's merge queue.", _LONGEST_IN_QUEUE)
            if state.stage == "requested":
                reason = "The forge is adding it to its merge queue."
                longest = _LONGEST_PAUSE_FOR_QUEUE_REQUEST
                self._postpone("refusal", reason, _LONGEST_REFUSAL, longest_pause=longest)
        self._sync_pull()
        self._update_record(queued=None)
        if state.stage == "removed":
            raise CouldNotRun(
                f"{state.detail or 'Someone'} removed the pull request from the merge queue. Its"
                " page says why. Approve it again to put it back.",
                permanent=True,
            )
        if state.stage == "refused":
            self._postpone_refused(state.detail)

    def _await_turn(self) -> None:
        """Postpone the merge while another sprint is in the forge's queue.

        The two are not tested together yet, and that queue would drop one that conflicts.
        """
        for other in queue_behind(self._run):
            entry = self._record(other.sprint_id).queued
            if entry and entry.step == other.step:
                self._postpone("turn", f"{other.sprint_id} is in the merge queue first.", math.inf)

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

    def _record(self, sprint_id: str | None = None) -> PullRecord:
        with self._run.ctx.db.read() as tx:
            row = pull_records.find(tx, sprint_id or self._run.sprint.sprint_id)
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
            self._await_sending_back(red)
            raise CouldNotRun(
                f"Required checks failed on {self._commit[:12]}: {', '.join(red)}.", permanent=True
            )
        if pending := sorted(name for name, state in checks.items() if state == "pending"):
            reason = f"Required checks have not finished: {', '.join(pending)}."
            self._postpone("checks", reason, self._options.checks_timeout)

    def _await_sending_back(self, red: Sequence[str]) -> None:
        """Postpone the merge if a sync is still to send one of these red checks to the executor."""
        seen = self._record().checks_on(self._commit)
        if self._options.fix_red_ci and set(red) - {*seen.sent, *seen.red_on_base}:
            reason = f"Checks failed: {', '.join(red)}. They go to the executor once CI has ended."
            self._postpone("checks", reason, self._options.checks_timeout)

    def _await_green_ci(self, pull: Pull) -> None:
        """Hold a merge by policy until every check has passed. If one does not, ask a person."""
        checks, waited = ci_checks(self._forge, self._commit), self._waited_for("checks")
        pending = names_in("pending", checks)
        if red := names_in("failure", checks):
            self._await_sending_back(red)
            problem = f"Checks failed: {', '.join(red)}."
        elif pending or pull.unstable:
            problem = f"Checks have not passed: {', '.join(pending) or 'see the pull request'}."
            if waited < self._options.checks_timeout:
                self._postpone("checks", problem, math.inf)
        elif not checks and waited < _CI_START and self._has_ci():
            self._postpone("checks", "CI has not started yet.", math.inf)
        else:
            return
        self._run.report(events.Withdrawn(f"`auto_merge` takes only green CI. {problem}"))
        raise Interrupted

    def _has_ci(self) -> bool:
        """Return whether a check has reported on the base, or on the sprint's commits before."""
        self._mirror.refresh(strictly=True)
        base = self._mirror.base_head(self._base_branch)
        pushed = [commit for commit in self._record().statuses if commit != self._commit]
        return any(ci_checks(self._forge, commit) for commit in (base, *pushed[-2:]))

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

    def _wait_began(self, kind: MergeWaitKind) -> float | None:
        # A wait for an updated branch is a new one.
        earlier = self._run.sprint.held if self._commit == self._first_commit else None
        return earlier.since if earlier and earlier.kind == kind else None

    def _waited_for(self, kind: MergeWaitKind) -> float:
        began = self._wait_began(kind)
        return 0 if began is None else self._run.ctx.db.clock() - began

    def _postpone(
        self,
        kind: MergeWaitKind,
        reason: str,
        limit: float,
        until: float | None = None,
        longest_pause: float = _LONGEST_PAUSE,
    ) -> NoReturn:
        """Record what the merge waits for, and raise `Postponed`. Give up after `limit` seconds."""
        run, now = self._run, self._run.ctx.db.clock()
        since = self._wait_began(kind) or now
        if now - since >= limit:
            raise CouldNotRun(f"{reason} That has lasted {format_duration(limit)}.", permanent=True)
        is_usual = kind in ("checks", "turn")
        long = not is_usual and now - since >= _LONGEST_PAUSE
        run.report(events.MergeWaits(MergeWait(kind=kind, since=since, long=long), reason))
        # Soon at first, since a forge needs a moment after a push, and then less and less often.
        longest = self._options.poll_interval if is_usual else longest_pause
        pause = Backoff(1, longest).after_waiting(now - since)
        raise Postponed(reason, max(until or 0, now + pause))
