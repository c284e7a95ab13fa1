"""Template filters that link to a sprint's rounds, to its diffs and to places in them."""

from typing import Protocol
from urllib.parse import urlencode

from coordinator.service.diffs import SprintDiff
from coordinator.web.diff_marks import anchor
from coordinator.web.filters import sprint_url


class ReportedPlace(Protocol):
    """An attention entry or a finding."""

    @property
    def file(self) -> str | None: ...

    @property
    def line(self) -> int | None: ...


def diff_url(sprint_id: str, **query: object) -> str:
    """Return the URL of a sprint's diff. None values are left out."""
    given = urlencode({k: v for k, v in query.items() if v is not None}, errors="replace")
    return f"{sprint_url(sprint_id)}/diff{'?' * bool(given)}{given}"


def part_url(diff: SprintDiff, **query: object) -> str:
    """Return the URL of another part of the same diff. It is refused once the commit is another."""
    sprint_id = diff.sprint.sprint_id
    return diff_url(sprint_id, commit=diff.commit, round=diff.round, since=diff.since, **query)


def place_url(place: ReportedPlace, sprint_id: str, round_number: int | None = None) -> str:
    """Return the URL of the mark for an entry of the last round's report, or of that round's.

    It holds whatever page of the diff the mark is on, and wherever its line has moved to.
    """
    url = diff_url(sprint_id, round=round_number, path=place.file, line=place.line)
    return f"{url}#{anchor(place.file or '', place.line)}"


def round_url(sprint_id: str, round_number: int) -> str:
    return f"{sprint_url(sprint_id)}/rounds/{round_number}"
