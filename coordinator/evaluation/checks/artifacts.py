"""Whether there is any work, and whether the sprint file and the plan are up to date."""

from coordinator.domain import markdown, wording
from coordinator.domain.documents import shorten
from coordinator.domain.errors import BadInput
from coordinator.domain.report import Condition, Finding
from coordinator.domain.sprint_file import SprintFile
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.section import Section, line_of
from coordinator.evaluation.subject import Subject
from coordinator.repo import sprint_documents

_INCOMPLETE_SPRINT_FILE, _PENDING_PLAN = 3, 2


def check_commits(context: EvaluationContext) -> Section:
    """Fail a round that changes nothing but the sprint's own documents."""
    section, subject = Section(), context.subject
    if sprint_documents.changes_only_documents(subject.contract, subject.changes):
        problem, fix = wording.NO_COMMITS, "Implement the sprint and commit it."
        section.fail(Condition.NO_COMMITS, problem)
        section.findings.append(
            Finding(category=Condition.NO_COMMITS, issue=problem, suggestion=fix, severity="high")
        )
    return section


def check_artifacts(context: EvaluationContext) -> Section:
    """Deduct from code quality for an incomplete sprint file or plan."""
    section, subject = Section({"code_quality": 0}), context.subject
    for cost, finding in (
        (_INCOMPLETE_SPRINT_FILE, _sprint_file(subject)),
        (_PENDING_PLAN, _plan(subject)),
    ):
        if finding:
            section.points["code_quality"] -= cost
            section.findings.append(finding)
    return section


def _sprint_file(subject: Subject) -> Finding | None:
    copy, document = subject.sprint_file, subject.contract.sprint
    if copy is None or document is None:
        return None
    if isinstance(copy, BadInput):
        fix = "Repair the file. No progress can be read from it."
        return Finding(file=document.path, category="sprint_file", issue=str(copy), suggestion=fix)
    gaps = [] if subject.contract.has_foreign_sprint else _gaps(copy)
    if not gaps:
        return None
    return Finding(
        file=document.path,
        line=line_of(subject.current(document), gaps[0][0]),
        category="sprint_file",
        issue=shorten(f"The sprint file is incomplete: {'; '.join(gap for _, gap in gaps)}.", 600),
        suggestion=(
            'Give each finished feature `"passes": true`, `completed` and `notes`, and set the '
            'sprint\'s `status` to "completed".'
        ),
        severity="low",
    )


def _gaps(sprint: SprintFile) -> list[tuple[str, str]]:
    """Return, for each gap, the text that marks its place in the file and what is wrong there."""
    gaps = []
    for feature in sprint.features:
        wanted = {"completed": feature.completed, "notes": feature.has_notes}
        missing = [f"`{key}`" for key, present in wanted.items() if not present]
        if not feature.done and not feature.has_notes:
            gaps.append((f'"{feature.id}"', f"{feature.id} is neither done nor explained"))
        elif feature.done and sprint.has_milestones and missing:
            gaps.append((f'"{feature.id}"', f"{feature.id} has no {' or '.join(missing)}"))
    if not sprint.done:
        gaps.append(('"status"', "its status is not completed"))
    if sprint.empty_velocity:
        gaps.append(('"velocity"', "its velocity has no actual figures"))
    return gaps


def _plan(subject: Subject) -> Finding | None:
    document = subject.contract.plan
    # An open task in a tool's own task list already costs its criteria.
    if document is None or subject.contract.progress_in_plan:
        return None
    pending = markdown.pending_lines(subject.current(document) or document.text)
    if not pending:
        return None
    line, text = pending[0]
    return Finding(
        file=document.path,
        line=line,
        category="sprint_plan",
        issue=(
            f"The plan has open items or placeholders ({len(pending)}), from: {shorten(text, 120)}"
        ),
        suggestion="Finish each one and mark it as done, and replace the placeholders.",
        severity="low",
    )
