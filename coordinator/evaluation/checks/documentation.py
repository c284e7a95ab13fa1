"""The changelog, the examples and the design doc's status."""

from coordinator.domain import markdown
from coordinator.domain.globs import matcher
from coordinator.domain.report import Finding
from coordinator.domain.rubric import POINTS
from coordinator.evaluation.changelogs import changelog_to_update
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.parsing.file_names import first_match
from coordinator.evaluation.section import Section

_EACH = 5


def check_documentation(context: EvaluationContext) -> Section:
    """Score the documentation. A kind that the base lacks, or generates, costs nothing."""
    docs, subject = context.rules.docs, context.subject
    found: dict[str, bool | str | None] = {}
    section = Section(
        {"documentation": POINTS["documentation"]}, report_fields={"documentation_check": found}
    )

    def miss(file: str, issue: str, fix: str, line: int | None = None) -> None:
        section.points["documentation"] -= _EACH
        section.findings.append(
            Finding(file=file, line=line, category="documentation", issue=issue, suggestion=fix)
        )

    for key, globs, existing, issue, fix in (
        (
            "changelog_updated",
            docs.changelog,
            changelog_to_update(docs, subject.repo, subject.fork),
            "The changelog has no entry for this work.",
            "Add one.",
        ),
        (
            "examples_created",
            docs.examples,
            first_match(docs.examples, subject.repo.files(subject.fork)),
            "No example was added or changed.",
            "Add one beside it.",
        ),
    ):
        matches = matcher(globs)
        touched = any(change.path and matches(change.path) for change in subject.changes)
        # None: the kind does not apply.
        found[key] = touched if existing or touched else None
        if existing and not touched:
            miss(existing, issue, fix)

    doc = subject.contract.design_doc
    status = markdown.find_status(subject.current(doc) or "")
    found["design_doc_status"] = status.value if status else None
    if doc and subject.contract.needs_doc_status and not status:
        miss(doc.path, "The design doc has no status.", "Add `**Status**: Planned` to it.", line=1)
    return section
