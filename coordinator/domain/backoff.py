"""The delay before something is tried again. It grows from a first value up to a longest one."""

from dataclasses import dataclass

# Keeps the power finite however many failures were counted.
_MOST_DOUBLINGS = 20


@dataclass(frozen=True)
class Backoff:
    """The bounds of a growing delay, in seconds."""

    first: float
    longest: float

    def after_failures(self, failures: int) -> float:
        """Return the delay after `failures` in a row: none, then `first`, doubled each time."""
        if failures < 1:
            return 0
        return self._bounded(self.first * 2.0 ** min(failures - 1, _MOST_DOUBLINGS))

    def after_waiting(self, seconds: float) -> float:
        """Return the delay for a wait whose tries are not counted: half of its length so far."""
        return self._bounded(seconds / 2)

    def _bounded(self, delay: float) -> float:
        return min(max(delay, self.first), self.longest)
