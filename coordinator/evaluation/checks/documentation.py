"""Phase 5: changelog, examples and the design doc's status. A kind that the base lacks is free."""

from collections.abc import Iterable

from coordinator.domain import markdown
from coordinator.domain.report import Finding
from coordinator.domain.rubric import POINTS
from coordinator.evaluation.file_kinds import matcher
from coordinator.evaluation.rules import Docs
from coordinator.evaluation.subject import Section, Subject

_EACH = 5


def first_match(globs: list[str], files: Iterable[str]) -> str | None:
    """The file with the shortest path among those that match."""
    return min(filter(matcher(globs), files), key=len, default=None)


def check_documentation(docs: Docs, subject: Subject) -> Section:
    section = Section(POINTS["documentation"])

    def miss(file: str, issue: str, fix: str, line: int | None = None) -> None:
        section.points -= _EACH
        section.findings.append(
            Finding(file=file, line=line, category="documentation", issue=issue, suggestion=fix)
        )

    for key, globs, issue, fix in (
        (
            "changelog_updated",
            docs.changelog,
            "The changelog has no entry for this work.",
            "Add one.",
        ),
        (
            "examples_created",
            docs.examples,
            "No example was added or changed.",
            "Add one beside it.",
        ),
    ):
        matches = matcher(globs)
        existing = first_match(globs, subject.repo.files(subject.fork))
        touched = any(change.path and matches(change.path) for change in subject.changes)
        # None: the kind does not apply.
        section.details[key] = touched if existing or touched else None
        if existing and not touched:
            miss(existing, issue, fix)

    doc = subject.contract.design_doc
    status = markdown.find_status(subject.current(doc) or "")
    section.details["design_doc_status"] = status.value if status else None
    if doc and not status:
        miss(doc.path, "The design doc has no status.", "Add `**Status**: Planned` to it.", line=1)
    return section
