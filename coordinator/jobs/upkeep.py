"""Periodic work. APScheduler only ticks; every deadline lives in the database."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime

from apscheduler.schedulers.background import BackgroundScheduler

from coordinator.config.settings import is_url
from coordinator.domain.errors import CoordinatorError, CouldNotRun
from coordinator.domain.sprint import OPEN, Sprint, State
from coordinator.jobs import recovery
from coordinator.jobs.sleep import SleepWatch
from coordinator.repo.mirror import Mirror
from coordinator.service import branches, hints, mailboxes, report_files
from coordinator.service.context import Context
from coordinator.store import retention, sprints

logger = logging.getLogger(__name__)


class Upkeep:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._stopping = False
        self._sleep = SleepWatch(ctx.db.clock)
        self._scheduler = BackgroundScheduler(timezone=UTC)
        # For each sprint, the step and the two heads with which it was last compared.
        self._compared: dict[str, tuple[int, str | None, str | None]] = {}

    def start(self) -> None:
        self._every(1, self.deadlines)
        self._every(2, lambda: self.follow_branches(remote=False))
        self._every(20, lambda: self.follow_branches(remote=True))
        self._every(30, self.leftovers)
        self._every(3600, self.retention)
        self._scheduler.start()

    def stop(self) -> None:
        self._stopping = True
        self._scheduler.shutdown()

    def _every(self, seconds: float, task: Callable[[], None]) -> None:
        def tick() -> None:
            try:
                task()
            except (CouldNotRun, OSError) as error:
                logger.warning("Upkeep failed, and is tried again: %s", error)

        self._scheduler.add_job(
            tick,
            "interval",
            seconds=seconds,
            coalesce=True,
            misfire_grace_time=None,
            next_run_time=datetime.now(UTC),
        )

    def deadlines(self) -> None:
        # Other machines were awake.
        if (slept := self._sleep.slept()) and not self._ctx.db.shared:
            mailboxes.postpone(self._ctx, slept)
        mailboxes.expire(self._ctx)
        recovery.free_lost_jobs(self._ctx)

    def leftovers(self) -> None:
        report_files.write_pending(self._ctx)
        recovery.close_abandoned_runs(self._ctx)
        recovery.clear_orphaned_folders(self._ctx)
        recovery.forget_ended_sprints(self._ctx)

    def retention(self) -> None:
        age = self._ctx.settings.options.retention
        while age and not self._stopping:
            with self._ctx.db.write() as tx:
                if not retention.expire(tx, age):
                    return

    def follow_branches(self, *, remote: bool) -> None:
        # A sprint that is merging is its job's to compare.
        watched = [state for state in OPEN if state is not State.MERGING]
        with self._ctx.db.read() as tx:
            found = [record.sprint for record in sprints.listing(tx, watched)]
        self._compared = {
            s.sprint_id: seen for s in found if (seen := self._compared.get(s.sprint_id))
        }
        groups: dict[str, list[Sprint]] = {}
        for sprint in found:
            location = sprint.route.workspace
            elsewhere = bool(sprint.route.forge or is_url(location or ""))
            # An external executor may merge in a base that only this look will ever have seen.
            unseen = elsewhere and sprint.route.executor.kind == "external"
            if location and (sprint.commit or unseen) and elsewhere == remote:
                groups.setdefault(location, []).append(sprint)
        for group in groups.values():
            try:
                self._follow(group)
            except CoordinatorError as error:
                logger.warning("Cannot follow the branch of %s: %s", group[0].sprint_id, error)

    def _follow(self, group: list[Sprint]) -> None:
        workspace = self._ctx.workspace(group[0].route)
        heads = workspace.heads()
        for sprint in group:
            base = heads.get(sprint.route.base_branch or "")
            seen = (sprint.step, base, heads.get(sprint.branch or ""))
            if base and self._compared.get(sprint.sprint_id) != seen:
                # Noted first, so one sprint whose branch cannot be read holds up no other.
                self._compared[sprint.sprint_id] = seen
                if isinstance(workspace, Mirror):
                    workspace.note_base(sprint.route.base_branch or "", base)
                if sprint.route.forge is None:
                    branches.reconcile(self._ctx, sprint, workspace, base)
                elif branches.observe(self._ctx, workspace, sprint, base):
                    # The pull request knows more: who merged it, and which head.
                    hints.look_again(self._ctx, sprint.route.forge, [sprint.sprint_id])
