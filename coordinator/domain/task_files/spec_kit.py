"""Reads Spec Kit's `spec.md` and `tasks.md`."""

import re

from coordinator.domain.task_files import checklist, requirements
from coordinator.domain.task_files.blocks import Block, blocks, title_of, with_details
from coordinator.domain.task_files.interface import TaskFile, TaskFormat, TaskList, listing

_ID = r"(?:N?FR|SC)-[A-Z]{0,4}-?\d+[a-z]?"
_STARTS_WITH_ID = re.compile(rf"[*_`]*({_ID})\b")
_STORY = re.compile(r"(?i)\b(?:user story|US)[ -]?(\d{1,4})")
_SCENARIOS = re.compile(r"(?i)\W*acceptance\b(?!.*checklist)")
_REQUIREMENTS = re.compile(r"(?i)\W*((non-)?functional requirements|success criteria|measurable)")
_SPEC_WORDS = rf"\b{_ID}\b|\*\*Acceptance|Acceptance Scenarios"
_GIVEN = re.compile(r"[*_]+Given\b")


def _is_criterion(block: Block) -> bool:
    if _STARTS_WITH_ID.match(block.text) or _GIVEN.match(block.text):
        return True
    names = (block.label, block.section)
    return block.is_outer_item and (
        any(map(_SCENARIOS.match, names)) or bool(_REQUIREMENTS.match(block.section))
    )


def _story(block: Block) -> str | None:
    found = next(filter(None, map(_STORY.search, reversed(block.headings[1:]))), None)
    return found and f"US{int(found[1])}"


def read_spec(file: TaskFile) -> TaskList:
    """Return the acceptance scenarios, the requirements and the success criteria."""
    counted = [block for block in with_details(blocks(file.text)) if _is_criterion(block)]
    criteria = tuple(block.criterion(_story(block)) for block in counted)
    ids = set(re.findall(rf"\b{_ID}\b", " ".join(block.text for block in counted)))
    return TaskList(
        criteria=criteria,
        labels={
            criterion: frozenset([own[1] if own else criterion.feature_id])
            for criterion in criteria
            for own in [_STARTS_WITH_ID.match(criterion.text)]
        },
        warnings=(
            *listing(
                "The criteria on these lines still need clarification",
                (block.line for block in counted if "[NEEDS CLARIFICATION" in block.text),
            ),
            *listing(
                "These are mentioned, but start no list item or paragraph, and are left out",
                (name for name in re.findall(rf"\b{_ID}\b", file.text) if name not in ids),
            ),
            *requirements.left_out(file.text, counted),
        ),
    )


def _cited(task: str) -> set[str]:
    return {*re.findall(rf"\b{_ID}\b", task), *(f"US{int(n)}" for n in _STORY.findall(task))}


def _is_spec(file: TaskFile) -> bool:
    has_its_parts = re.search(rf"\*\*{_ID}\b|Acceptance Scenarios", file.text)
    # A design doc of another name may number its requirements too, and keeps its checklist.
    signs = (
        bool(has_its_parts),
        file.path.name.lower() == "spec.md",
        not checklist.tasks(file.text),
    )
    return sum(signs) >= 2 and bool(re.search(_SPEC_WORDS, file.text) and read_spec(file).criteria)


def _is_tasks(file: TaskFile) -> bool:
    return file.path.name.lower() == "tasks.md" and any(
        re.match(r"\W*T\d{2}", task.text) for task in checklist.tasks(file.text)
    )


def _task(file: TaskFile) -> str:
    return re.sub(r"^(Feature Specification|(Implementation )?Tasks): *", "", title_of(file.text))


SPEC = TaskFormat(
    name="spec-kit-spec",
    title="a Spec Kit specification",
    matches=_is_spec,
    read=read_spec,
    task=_task,
    instructions=requirements.MARK_IN_PLACE,
    how_to_claim=requirements.HOW_TO_CLAIM,
    references=("plan.md", "data-model.md", "research.md"),
    task_list="tasks.md",
    cited=_cited,
)
TASKS = TaskFormat(
    name="spec-kit-tasks",
    title="a Spec Kit task list",
    matches=_is_tasks,
    read=checklist.read,
    task=_task,
    instructions=f"{checklist.TICK} Work through the phases in their order.",
    references=("spec.md", *SPEC.references),
)
