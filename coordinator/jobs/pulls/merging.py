"""Merging through a forge: the approved commit by its id, once its checks allow it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from coordinator.domain import events
from coordinator.domain.backoff import Backoff
from coordinator.domain.errors import CouldNotRun, Interrupted, Postponed
from coordinator.domain.sprint import Hold, HoldKind, State
from coordinator.domain.times import spoken
from coordinator.forge.interface import Pull, PullMerged
from coordinator.jobs import combining
from coordinator.jobs.pulls.display import CONTEXT
from coordinator.jobs.pulls.sync import sync
from coordinator.jobs.run import Run
from coordinator.service import branches, notices
from coordinator.store import pull_records, sprints

_LONGEST_OUTAGE = 86400
_LONGEST_REFUSAL = 7 * 86400
_LONGEST_PAUSE = 900


class PullMerge:
    def __init__(self, run: Run) -> None:
        address = run.sprint.route.forge
        assert address
        self._run = run
        self._forge = run.ctx.forges.adapter(address)
        self._options = run.ctx.forges.options(address)
        self._mirror = run.ctx.forges.mirror(run.sprint.route)
        self._base_branch = run.sprint.route.base_branch or ""
        self._commit = run.sprint.commit or ""

    def merge(self) -> None:
        run = self._run
        tested: dict[str, str] = {}
        for _ in range(2 * combining.RACES):
            # All is read again after a test run, which may have taken long.
            with self._patiently():
                pull = self._open_pull()
                self._await_checks()
                self._mirror.refresh(strictly=True)
            base = self._mirror.base_head(self._base_branch)
            if happened := branches.observe(run.ctx, self._mirror, run.sprint, base):
                return combining.conclude(run, self._mirror, happened)
            result = (
                self._commit if self._mirror.is_ancestor(base, self._commit) else tested.get(base)
            )
            if result:
                with self._patiently():
                    return self._issue(pull, result)
            combined = combining.combine(run, self._mirror, base, self._commit)
            if isinstance(combined, events.SentBack):
                return run.report(combined)
            tested[base] = combined
        raise CouldNotRun(f"{self._base_branch} moved each time that the merge was tested.")

    @contextmanager
    def _patiently(self) -> Iterator[None]:
        """A forge that is down spends no attempt."""
        try:
            yield
        except CouldNotRun as error:
            if error.permanent:
                raise
            self._hold("outage", f"The forge cannot be used. {error}", _LONGEST_OUTAGE, error.until)

    def _open_pull(self) -> Pull:
        """Raises `Interrupted` if what happened on the forge has moved the sprint on."""
        run = self._run
        if run.sprint.merge_issued and self._pull().state != "merged":
            run.report(events.MergeLapsed())
        # Whoever is at it may have read an older state, or be frozen for as long as its lease.
        while not sync(run.ctx, run.sprint.sprint_id):
            if run.shell.stop.wait(0.05):
                raise Interrupted
        run.reload()
        pull = self._pull()
        if pull.base != self._base_branch:
            raise CouldNotRun(
                f"The pull request now targets {pull.base}, but the work was judged against "
                f"{self._base_branch}. Change it back, and approve again.",
                permanent=True,
            )
        return pull

    def _pull(self) -> Pull:
        with self._run.ctx.db.read() as tx:
            row = pull_records.find(tx, self._run.sprint.sprint_id)
        if not (row and row.data.number):
            raise CouldNotRun(
                f"There is no pull request, and no branch {self._run.sprint.branch} to open one "
                f"from. Push {self._commit[:12]} to it, and approve again.",
                permanent=True,
            )
        return self._forge.pull(row.data.number)

    def _await_checks(self) -> None:
        checks = self._forge.required_checks(self._commit, self._base_branch)
        checks.pop(CONTEXT, None)
        if red := sorted(name for name, state in checks.items() if state == "failure"):
            raise CouldNotRun(
                f"Required checks failed on {self._commit[:12]}: {', '.join(red)}.", permanent=True
            )
        if pending := sorted(name for name, state in checks.items() if state == "pending"):
            reason = f"Required checks have not finished: {', '.join(pending)}."
            self._hold("checks", reason, self._options.checks_timeout)

    def _issue(self, pull: Pull, tested: str) -> None:
        run = self._run
        title, _, message = combining.merge_message(run.sprint).partition("\n\n")
        run.report(events.MergeIssued())
        outcome = self._forge.merge(
            pull.number,
            self._commit,
            self._options.merge_method,
            f"{title} (#{pull.number})",
            message,
        )
        if isinstance(outcome, PullMerged):
            run.shell.log.line(f"{self._base_branch} is now at {outcome.commit}.")
            self._conclude(events.Merged(outcome.commit, self._surprise(outcome.commit, tested)))
            return
        # The refusal may mean that the head has moved, or that someone else was quicker.
        self._open_pull()
        if outcome.permanent:
            raise CouldNotRun(f"The forge refuses the merge: {outcome.reason}", permanent=True)
        # What is missing is a person's to give, such as a review, so it may take days.
        self._hold(
            "refusal", f"The forge refuses the merge for now: {outcome.reason}", _LONGEST_REFUSAL
        )

    def _conclude(self, event: events.Merged) -> None:
        run, sprint_id = self._run, self._run.sprint.sprint_id
        try:
            combining.conclude(run, self._mirror, event)
        except Interrupted:
            # A publisher often sees the merge first, but only this job knows what was tested.
            with run.ctx.db.write() as tx:
                if sprints.get(tx, sprint_id).sprint.state is not State.MERGED:
                    raise
                if event.note:
                    notices.tell_user(tx, sprint_id, f"{sprint_id} is merged", event.note)
            if self._mirror.resolve(event.commit):
                self._mirror.release_merged(sprint_id, event.commit)

    def _surprise(self, merged: str, tested: str) -> str | None:
        """No forge lets a merge name its base, so a change just before it shows only now."""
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

    def _hold(
        self, kind: HoldKind, reason: str, limit: float, until: float | None = None
    ) -> NoReturn:
        run, now = self._run, self._run.ctx.db.clock()
        held = run.sprint.held
        since = held.since if held and held.kind == kind else now
        if now - since >= limit:
            raise CouldNotRun(f"{reason} That has lasted {spoken(limit)}.", permanent=True)
        run.report(
            events.Held(
                Hold(
                    kind=kind, since=since, long=kind != "checks" and now - since >= _LONGEST_PAUSE
                ),
                reason,
            )
        )
        # Soon at first, since a forge needs a moment after a push, and then less and less often.
        longest = self._options.poll_interval if kind == "checks" else _LONGEST_PAUSE
        pause = Backoff(1, longest).after_waiting(now - since)
        raise Postponed(reason, max(until or 0, now + pause))
