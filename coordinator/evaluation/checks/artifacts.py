"""Phase 3.5: whether the sprint file and the plan were brought up to date."""

from coordinator.domain import markdown
from coordinator.domain.documents import shorten
from coordinator.domain.errors import BadInput
from coordinator.domain.report import Finding
from coordinator.domain.sprint_file import SprintFile
from coordinator.evaluation.subject import Section, Subject, line_of

_INCOMPLETE_SPRINT_FILE, _PENDING_PLAN = 3, 2


def check_artifacts(subject: Subject) -> Section:
    section = Section()
    for cost, finding in (
        (_INCOMPLETE_SPRINT_FILE, _sprint_file(subject)),
        (_PENDING_PLAN, _plan(subject)),
    ):
        if finding:
            section.points -= cost
            section.findings.append(finding)
    return section


def _sprint_file(subject: Subject) -> Finding | None:
    copy, document = subject.sprint_file, subject.contract.sprint
    if copy is None or document is None:
        return None
    if isinstance(copy, BadInput):
        fix = "Repair the file. No progress can be read from it."
        return Finding(file=document.path, category="sprint_file", issue=str(copy), suggestion=fix)
    gaps = _gaps(copy)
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
    """What to look for in the file, and what is wrong there."""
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
    if document is None:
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
