"""Lets a failed check run again while no other check runs on this machine.

Two suites that run at once can take each other's port, file or processor time.
"""

import fcntl
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar

from coordinator.domain.errors import Interrupted

Outcome = TypeVar("Outcome")
_POLL = 0.05


@dataclass(frozen=True)
class MachineLock:
    """A file lock that checks hold together, or that one holds alone for a second try."""

    # Shared by all who run checks. With None, nobody else is known of.
    folder: Path | None
    stop: threading.Event
    log: Callable[[str], None]

    def shared(self, attempt: Callable[[], Outcome]) -> Outcome:
        """Run `attempt`, which is meant to fail and may run beside others."""
        return self.confirmed(attempt, lambda _: False)

    def confirmed(
        self, attempt: Callable[[], Outcome], failed: Callable[[Outcome], bool]
    ) -> Outcome:
        """Run `attempt`. If it fails beside another check, run it again alone."""
        if self.folder is None:
            return attempt()
        self.folder.mkdir(parents=True, exist_ok=True)
        latest, own = self.folder / "latest-start", uuid.uuid4().hex
        with (self.folder / "running.lock").open("a") as running:
            with self._entrance():
                first = _take(running, fcntl.LOCK_EX)
                self._wait_for(running, fcntl.LOCK_SH)
                latest.write_text(own)
            outcome = attempt()
            if not failed(outcome) or (first and latest.read_text() == own):
                return outcome
            fcntl.flock(running, fcntl.LOCK_UN)
            self.log("That failed beside another check, so it runs again alone.")
            with self._entrance():
                self._wait_for(running, fcntl.LOCK_EX)
                return attempt()

    @contextmanager
    def _entrance(self) -> Iterator[None]:
        """Hold the lock that keeps new checks from starting while one waits to be alone."""
        assert self.folder
        with (self.folder / "entrance.lock").open("a") as entrance:
            self._wait_for(entrance, fcntl.LOCK_EX)
            yield

    def _wait_for(self, file: IO[str], kind: int) -> None:
        while not _take(file, kind):
            if self.stop.wait(_POLL):
                raise Interrupted


def _take(file: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
