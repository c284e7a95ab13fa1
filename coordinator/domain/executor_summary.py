"""The executor's last message: how much of it is kept, and how it is set off in plain text."""

from coordinator.domain.documents import printable

LONGEST = 4000
_GAP = "\n[…]\n"


def bounded(text: str, *, end_only: bool = False) -> str:
    """Return at most `LONGEST` printable characters of `text`: its end, and by default its start.

    Mask secrets first, since a secret that is cut in two is no longer recognised.
    """
    text = printable(text).strip()
    if len(text) <= LONGEST:
        return text
    start = "" if end_only else text[: LONGEST // 2]
    return f"{start}{_GAP}{text[len(start) + len(_GAP) - LONGEST :]}".lstrip()


def quoted_lines(summary: str) -> list[str]:
    """Return its lines behind a bar, so that none can pass for a marker or for our own text."""
    return [f"| {line}".rstrip() for line in summary.splitlines()]
