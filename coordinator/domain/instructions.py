"""What a person tells the executor: a text, and comments on lines of its work."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from coordinator.domain.report import Finding, Value

MOST_COMMENTS = 200


def asked_by(name: str) -> str:
    """Return the suggestion of a finding that is a person's request."""
    return f"Make that change. {name}, who reviews this work, asks for it."


class LineComment(Value):
    """A comment on a line of the sprint's commit, or on a whole file."""

    file: Annotated[str, Field(min_length=1, max_length=4096)]
    line: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    text: Annotated[str, Field(pattern=r"\S", max_length=20_000)]


@dataclass(frozen=True)
class Instructions:
    """A person's text and comments. Either may be empty."""

    text: str = ""
    comments: tuple[LineComment, ...] = ()

    def findings(self, by: str) -> tuple[Finding, ...]:
        """Return a finding for the text, and one for each comment with its place."""
        placed = [(c.file, c.line, c.text) for c in self.comments]
        return tuple(
            Finding(
                file=file,
                line=line,
                category="review",
                issue=text,
                suggestion=asked_by(by),
                severity="high",
            )
            for file, line, text in [(None, None, self.text), *placed]
            if text.strip()
        )

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings("")))
