"""The executor's last message: how much of it is kept, and how it is set off in plain text."""

import re

from coordinator.domain.documents import printable, shorten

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


def closing_question(summary: str) -> str | None:
    """Return the message from the start of its last question on, if it ends on that.

    A list of choices, or one short line such as a request for an answer, may follow the question.
    """
    lines = [line.strip() for line in summary.splitlines() if line.strip()]
    asking = [n for n, line in enumerate(lines) if re.search(r"[?\uff1f][*_\"')]*(\s|$)", line)]
    after = lines[asking[-1] + 1 :] if asking else []
    prose = [line for line in after if not re.match(r"[-*•]|\(?\w[.)]\s", line)]
    return shorten(" ".join(lines[asking[-1] :]), 1000) if asking and len(prose) <= 1 else None


def quoted_lines(summary: str) -> list[str]:
    """Return its lines behind a bar, so that none can pass for a marker or for our own text."""
    return [f"| {line}".rstrip() for line in summary.splitlines()]
