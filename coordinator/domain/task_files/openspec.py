"""Reads an OpenSpec change's `tasks.md`, and a `spec.md` with its scenarios."""

import re
from dataclasses import replace

from coordinator.domain.sprint_file import Criterion
from coordinator.domain.task_files import checklist, requirements
from coordinator.domain.task_files.blocks import Block, blocks, title_of, with_details
from coordinator.domain.task_files.interface import TaskFile, TaskFormat, TaskList, folder_name

_REQUIREMENT = re.compile(r"(?i)requirement:\s*(.*)")
_CHANGE = re.compile(r"(?i)(REMOVED|RENAMED) Requirements")
_NO_ARCHIVE = "Do not archive the change, since the evaluator reads the file where it is."


def _sections(text: str) -> list[tuple[Block, list[Block]]]:
    """Return each heading with the blocks that follow it."""
    sections: list[tuple[Block, list[Block]]] = []
    for block in with_details(blocks(text)):
        if block.kind == "heading":
            sections.append((block, []))
        elif sections:
            sections[-1][1].append(block)
    return sections


def read_spec(file: TaskFile) -> TaskList:
    """Return each scenario, each requirement that has none, and each removal and renaming."""
    sections = _sections(file.text)
    with_scenarios = {heading.headings for heading, _ in sections}
    criteria, counted = [], []
    for heading, body in sections:
        names = (*heading.headings, heading.text)
        requirement = next(filter(None, map(_REQUIREMENT.match, names)), None)
        change = next(filter(None, map(_CHANGE.match, names)), None)
        is_requirement = _REQUIREMENT.match(heading.text)
        if not (requirement or (change and body)) or (is_requirement and names in with_scenarios):
            continue
        words = " ".join(block.text for block in body)
        text = f"{heading.text}: {words}" if words else heading.text
        text = f"{change[1].upper()} {text}" if change and requirement else text
        criteria.append(Criterion(requirement[1] if requirement else names[-1], text, heading.done))
        counted += [heading, *body]
    return TaskList(tuple(criteria), warnings=requirements.left_out(file.text, counted))


def _is_spec(file: TaskFile) -> bool:
    has_its_parts = re.search(
        r"(?m)^(#### (\[.\] )?Scenario:|## (ADDED|MODIFIED|REMOVED|RENAMED) Requirements)",
        file.text,
    )
    is_no_checklist = file.path.name.lower() == "spec.md" or not checklist.tasks(file.text)
    return bool(has_its_parts and is_no_checklist and read_spec(file).criteria)


def _is_tasks(file: TaskFile) -> bool:
    return (
        file.path.name.lower() == "tasks.md"
        and "openspec" in file.path.parts
        and bool(checklist.tasks(file.text))
    )


def read_tasks(file: TaskFile) -> TaskList:
    found = checklist.read(file)
    note = (
        "The scenarios under specs/ are not criteria. The executor sees them if they are committed."
    )
    return replace(found, warnings=(*found.warnings, note))


def _change_of_spec(file: TaskFile) -> str:
    """Return the name of the change in `changes/NAME/specs/PART/spec.md`, with the part."""
    part = file.path.parent
    if "changes" not in part.parts[:-3]:
        return title_of(file.text) or folder_name(file)
    return f"{folder_name(replace(file, path=part.parent))} ({part.name})"


SPEC = TaskFormat(
    name="openspec-spec",
    title="an OpenSpec specification",
    matches=_is_spec,
    read=read_spec,
    task=_change_of_spec,
    instructions=f"{requirements.MARK_IN_PLACE} {_NO_ARCHIVE}",
    how_to_claim="put `[x]` before the words of its heading",
    references=("../../proposal.md", "../../design.md"),
    task_list="../../tasks.md",
)
TASKS = TaskFormat(
    name="openspec-tasks",
    title="an OpenSpec task list",
    matches=_is_tasks,
    read=read_tasks,
    task=folder_name,
    instructions=(
        f"{checklist.TICK} The change's requirements are under specs/ in the same folder. "
        f"{_NO_ARCHIVE}"
    ),
    references=("proposal.md", "design.md"),
)
