"""Remembers what each open issue said at the last poll, for a forge that keeps no history of it."""

from collections.abc import Sequence

from coordinator.domain.issue_text import Sighting
from coordinator.domain.issues import Issue
from coordinator.domain.label_rules import is_in
from coordinator.forge.interface import Forge

# Between two polls, a text can be changed for the approver and then changed back. After a gap of
# this many seconds beyond the usual, what was seen before it proves too little.
_LONGEST_DELAY = 300


class Sightings:
    """The descriptions of one repository's open issues. They are lost with the process."""

    def __init__(self) -> None:
        self._seen: dict[int, Sighting] = {}
        # The forge's time of the newest change that was seen.
        self._newest: float | None = None
        self._valid_until = 0.0

    def of(self, number: int, now: float) -> Sighting | None:
        """Return what was last seen of an issue, unless that is too long ago."""
        return self._seen.get(number) if now <= self._valid_until else None

    def note(self, issue: Issue) -> None:
        """Remember an issue whose labels have all been dealt with."""
        self._seen[issue.number] = Sighting.of(issue)

    def poll(self, forge: Forge, labels: Sequence[str], now: float, interval: float) -> None:
        """Read the issues that changed since the last poll, and remember the unlabelled ones."""
        if now > self._valid_until:
            self._seen, self._newest = {}, None
        for issue in forge.open_issues(since=self._newest):
            self._newest = max(issue.updated_at, self._newest or 0)
            if not any(is_in(label, issue.labels) for label in labels):
                self.note(issue)
        self._valid_until = now + interval + _LONGEST_DELAY
