"""Checks a judge's citations against the tree."""

from collections.abc import Iterable

from coordinator.domain.documents import decode
from coordinator.evaluation.judge.opinion import Citation
from coordinator.evaluation.judge.tools import JudgeTools
from coordinator.evaluation.subject import Subject

# Models miscount lines a little, so the quote decides.
_SLACK = 2


def one_line(text: str) -> str:
    return " ".join(text.split())


def standing(citations: Iterable[Citation], tools: JudgeTools) -> list[Citation]:
    """Return the citations whose quote stands at their line, outside the sprint's documents."""
    documents = tools.subject.contract.document_paths

    def stands(citation: Citation) -> bool:
        lines, quote = tools.lines(citation.file) or [], one_line(citation.quote)
        last = citation.line + _SLACK + citation.quote.count("\n")
        near = "\n".join(lines[max(0, citation.line - 1 - _SLACK) : last])
        return 1 <= citation.line <= len(lines) and len(quote) >= 3 and quote in one_line(near)

    return [each for each in citations if each.file not in documents and stands(each)]


def written_since(citation: Citation, subject: Subject, earlier: str) -> bool:
    """Return whether the cited file has the quote more often than it had at `earlier`."""
    repo, quote = subject.repo, one_line(citation.quote)
    change = next(
        (c for c in repo.changes(earlier, subject.commit) if c.path == citation.file), None
    )
    if change is None:
        return False
    before = repo.content(earlier, change.old_path) if change.old_path else b""
    after = repo.content(subject.commit, citation.file)
    return one_line(decode(after)).count(quote) > one_line(decode(before)).count(quote)


def places(citations: list[Citation]) -> str:
    """Return the first citations as `file:line`, for a report."""
    return ", ".join(f"{citation.file}:{citation.line}" for citation in citations[:5])
