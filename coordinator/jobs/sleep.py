"""Notices that the machine has slept: the wall clock went on, and the monotonic one did not."""

import time

from coordinator.store.database import Clock

# Less than this is a clock being set.
_SHORTEST_SLEEP = 30


class SleepDetector:
    """Measures how far the wall clock has run ahead of the monotonic clock."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._clock_offset = clock() - time.monotonic()

    def slept(self) -> float:
        """Return for how many seconds the machine has slept since the last call."""
        before, self._clock_offset = self._clock_offset, self._clock() - time.monotonic()
        return self._clock_offset - before if self._clock_offset - before >= _SHORTEST_SLEEP else 0
