"""Polls for the checks and reviews that a listing of pull requests does not show."""

from collections.abc import Sequence
from dataclasses import dataclass

from coordinator.domain.backoff import Backoff
from coordinator.domain.pull_record import PullRecord
from coordinator.domain.sprint import ForgeAddress, Sprint
from coordinator.jobs.pulls.label_commands import new_change_requests, takes_a_review
from coordinator.jobs.pulls.red_checks import awaits_merge, ci_checks, names_in
from coordinator.service import hints
from coordinator.service.context import Context
from coordinator.store import sprints
from coordinator.store.pull_records import PullRecordRow

# Each takes three conditional requests, however many sprints are open.
_SPRINTS_A_MINUTE = 4
_MOST_AT_ONCE = 20
_LONGEST_PAUSE = 600


@dataclass(frozen=True)
class _Turn:
    """When a sprint is next read, and since when it has been at `step`."""

    step: int
    since: float
    due: float = 0


class QuietChanges:
    """Reads a few sprints at each poll, in turn. One whose CI has ended is read less and less."""

    def __init__(self, ctx: Context, forge: ForgeAddress) -> None:
        self._ctx = ctx
        self._forge = forge
        self._turns: dict[str, _Turn] = {}

    def poll(self, rows: Sequence[PullRecordRow]) -> None:
        """Request a sync of those among `rows` whose turn it is, and that have changed."""
        with self._ctx.db.read() as tx:
            found = [(sprints.get(tx, row.sprint_id).sprint, row.data) for row in rows]
        now, interval = tx.now, self._ctx.forges.options(self._forge).poll_interval
        waiting = {s.sprint_id: (s, record) for s, record in found if takes_a_review(s)}
        self._turns = {
            name: turn
            if (turn := self._turns.get(name)) and turn.step == sprint.step
            else _Turn(sprint.step, now)
            for name, (sprint, _) in waiting.items()
        }
        most = min(max(1, round(_SPRINTS_A_MINUTE * interval / 60)), _MOST_AT_ONCE)
        due = sorted((turn.due, name) for name, turn in self._turns.items() if turn.due <= now)
        for _, name in due[:most]:
            (sprint, record), turn = waiting[name], self._turns[name]
            pause = Backoff(1, _LONGEST_PAUSE).after_waiting(now - turn.since)
            pause = 0 if record.checks_on(sprint.commit).pending else pause
            self._turns[name] = _Turn(turn.step, turn.since, now + pause)
            if self._has_changed(sprint, record):
                hints.request_sync(self._ctx, self._forge, [name])

    def _has_changed(self, sprint: Sprint, record: PullRecord) -> bool:
        forge, options = (
            self._ctx.forges.adapter(self._forge),
            self._ctx.forges.options(self._forge),
        )
        if new_change_requests(forge, record, options.approvers):
            return True
        if not awaits_merge(sprint):
            return False
        seen = record.checks_on(sprint.commit)
        if options.fix_red_ci and set(seen.red) - set(seen.sent):
            # Whether it goes to the executor depends on the base's checks too.
            return True
        checks = ci_checks(forge, sprint.require_commit())
        return (names_in("failure", checks), names_in("pending", checks)) != (
            seen.red,
            seen.pending,
        )
