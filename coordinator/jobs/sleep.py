"""Notices that the machine has slept: the wall clock went on, and the monotonic one did not."""

import time

from coordinator.store.database import Clock

# Less than this is a clock being set.
_SHORTEST = 30


class SleepWatch:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lead = clock() - time.monotonic()

    def slept(self) -> float:
        """For how many seconds, since the last look."""
        before, self._lead = self._lead, self._clock() - time.monotonic()
        return self._lead - before if self._lead - before >= _SHORTEST else 0
