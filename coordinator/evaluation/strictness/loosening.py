"""One way in which the work made a configuration file less strict."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Loosening:
    """A lowered threshold, a switch that is turned off, or a check that no longer counts."""

    path: str
    line: int | None
    # What was found, and what would put it right. Both are complete sentences.
    issue: str
    fix: str
    # It has no innocent reading, such as a setting that moved or a tool that was replaced.
    is_plain: bool
    # The fixed task asks for it.
    is_asked: bool
