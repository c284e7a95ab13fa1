"""Notifies people, through Apprise, of each sprint that has come to need a person."""

import hashlib
import importlib.util
import logging
import os
from typing import TYPE_CHECKING

from coordinator.config.settings import Settings
from coordinator.domain import wording
from coordinator.domain.documents import printable
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.pull_wording import unlinked
from coordinator.domain.sprint import NEEDS_PERSON, Sprint, State
from coordinator.jobs.scheduler import Scheduler
from coordinator.service.context import Context
from coordinator.store import notifications, pull_records, sprints

if TYPE_CHECKING:
    from apprise import Apprise

logger = logging.getLogger(__name__)

_INTERVAL = 2.0
# A send that failed, or whose sender died, is tried again after this.
_RETRY_DELAY = 60


def targets(settings: Settings) -> dict[str, "Apprise"]:
    """Return the targets, each under a digest of its address, which may hold a secret."""
    if importlib.util.find_spec("apprise") is None:
        raise CouldNotRun("`notify` needs the extra `notify`. Install ailang-coordinator with it.")
    from apprise import Apprise

    found = {}
    for number, entry in enumerate(settings.options.notify, 1):
        address, target = os.path.expandvars(entry), Apprise()
        if not target.add(address):
            what = f"{entry} is unset or" if entry.startswith("$") else f"Entry {number} is"
            raise CouldNotRun(f"`notify`: {what} not an address that Apprise knows. Correct it.")
        found[hashlib.sha256(address.encode()).hexdigest()[:16]] = target
    return found


class Notifier:
    """Sends each step that needs a person to each target, until it has arrived."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._targets = targets(ctx.settings)

    def schedule(self, scheduler: Scheduler) -> None:
        scheduler.every(_INTERVAL, "Notifying", self.run_due)

    def run_due(self) -> None:
        with self._ctx.db.read() as tx:
            due = [
                (record.sprint, name)
                for record in sprints.listing(tx, NEEDS_PERSON)
                for name in self._targets
                if notifications.is_due(tx, record.sprint, name)
            ]
        for sprint, name in reversed(due):
            self._send(sprint, name)

    def _send(self, sprint: Sprint, name: str) -> None:
        with self._ctx.db.write() as tx:
            if not notifications.is_due(tx, sprint, name):
                return
            notifications.record(tx, sprint, name, again_at=tx.now + _RETRY_DELAY)
            row = pull_records.find(tx, sprint.sprint_id)
        passed = sprint.state is State.AWAITING_APPROVAL
        notice = wording.approval_request(sprint) if passed else wording.escalation(sprint)
        title, body = (
            unlinked(printable(text)) for text in (notice.title, notice.payload["summary"])
        )
        link = f"\n\n{row.data.url}" if row and row.data.url else ""
        kind = "success" if passed else "warning"
        if self._targets[name].notify(body + link, title, notify_type=kind, body_format="text"):
            with self._ctx.db.write() as tx:
                notifications.record(tx, sprint, name, again_at=None)
        else:
            logger.warning("%s: a notification failed, and is tried again", sprint.sprint_id)
