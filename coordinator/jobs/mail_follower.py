"""Watches AILANG's own database for new mail."""

import logging
from pathlib import Path

from coordinator.domain.errors import CoordinatorError
from coordinator.jobs.scheduler import Scheduler
from coordinator.service import importing
from coordinator.service.context import Context

logger = logging.getLogger(__name__)

_INTERVAL = 0.5
_AFTER_A_FAILURE = 10


class MailFollower:
    """Imports new mail whenever AILANG's database file changes."""

    def __init__(self, ctx: Context, file: Path) -> None:
        """Import the present mail at once, before the daemon says that it is ready."""
        self._ctx = ctx
        self._file = file
        self._seen: object = None
        self._poll()

    def schedule(self, scheduler: Scheduler) -> None:
        scheduler.every(_INTERVAL, "Following AILANG's mail", self._poll)

    def _poll(self) -> float | None:
        """Import the new mail. After a failure, return the seconds until the next try."""
        try:
            self._import_if_changed()
        except (CoordinatorError, OSError) as error:
            logger.warning("Cannot follow %s, and will try again: %s", self._file, error)
            return _AFTER_A_FAILURE
        return None

    def _import_if_changed(self) -> None:
        files = (self._file, self._file.with_name(f"{self._file.name}-wal"))
        state = [(s.st_mtime_ns, s.st_size) for s in (f.stat() for f in files if f.exists())]
        # A commit is written a moment before it can be read, so each change is looked at twice.
        if self._seen != (state, True):
            importing.follow(self._ctx, self._file)
            self._seen = (state, self._seen == (state, False))
