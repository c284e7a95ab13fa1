"""What a person asks for when rejecting a sprint, divided into requests that can be checked."""

import re
from collections.abc import Iterable

from coordinator.domain.documents import shorten
from coordinator.domain.report import Attention, AttentionKind, Finding, RequestResult, Value

MOST_REQUESTS = 30
_LONGEST = 1000

_VERBS = (
    "add|avoid|change|check|cover|delete|describe|document|drop|explain|extract|fix|handle|keep|log"
    "|make|mention|move|put|raise|remove|rename|replace|restore|return|revert|split|update|use|write"
)
_BOUNDARY = re.compile(
    r"(?:^|\n)[ \t]*(?:[-*•]|\(?\d{1,2}[.)])[ \t]+"
    r"|\n[ \t]*\n"
    r"|(?<=[ ])\(?\d{1,2}\)[ ]"
    r"|(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!etc\.)(?<!vs\.)\s+(?:\d{1,2}\.[ ])?"
    r"|;\s+"
    rf"|(?i:(?:,? and |, |\n)(?=(?:also |please |then )?(?:{_VERBS}) )|,? and (?=also ))"
)
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_COURTESY = re.compile(
    r"(?i)\W*(thanks?( you)?|lgtm|(looks? )?(good|fine|great|nice)( work| job| overall| so far)?"
    r"|almost( there)?|not yet|no|(two|three|a few) (things|changes|requests))?\W*"
)


class ReviewRequest(Value):
    """One thing that a person asked for."""

    text: str
    # The commit that they rejected, or None if no work was handed in yet.
    commit: str | None = None
    # The place of a review comment.
    file: str | None = None
    line: int | None = None

    def result(self, detail: str, *, checked: bool = False) -> RequestResult:
        """Return this request's entry in a report."""
        return RequestResult(
            request=self.text,
            status="checked" if checked else "unchecked",
            detail=detail,
            file=self.file,
            line=self.line,
        )


def split_feedback(feedback: str) -> list[str]:
    """Return the list items, sentences and joined commands of `feedback`. Code is never divided."""
    without_code = _CODE.sub(lambda code: "x" * len(code[0]), feedback)
    parts, start = [], 0
    for boundary in _BOUNDARY.finditer(without_code):
        parts.append(feedback[start : boundary.start()])
        start = boundary.end()
    parts = [part for part in [*parts, feedback[start:]] if not _COURTESY.fullmatch(part[:200])]
    if len(parts) > MOST_REQUESTS:
        parts[MOST_REQUESTS - 1 :] = [" ".join(parts[MOST_REQUESTS - 1 :])]
    return [shorten(part, _LONGEST) for part in parts or [feedback]]


def with_new_requests(
    earlier: tuple[ReviewRequest, ...], feedback: Iterable[Finding], commit: str | None
) -> tuple[ReviewRequest, ...]:
    """Return the latest requests, with those in `feedback`. A repeated one counts from `commit`."""
    new = [
        ReviewRequest(text=text, commit=commit, file=finding.file, line=finding.line)
        for finding in feedback
        for text in split_feedback(finding.issue)
    ]
    latest = {(request.text, request.file, request.line): request for request in (*earlier, *new)}
    return tuple(latest.values())[-2 * MOST_REQUESTS :]


def attention_for(results: Iterable[RequestResult]) -> list[Attention]:
    """Return an entry for each request that is unchecked."""
    return [
        Attention(
            kind=AttentionKind.REQUEST_UNCHECKED,
            file=result.file,
            line=result.line,
            detail=f'A person asked: "{shorten(result.request, 200)}" {result.detail}',
        )
        for result in results
        if result.status == "unchecked"
    ]
