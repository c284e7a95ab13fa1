"""Reads Kiro's `requirements.md` and `tasks.md`."""

import re
from collections import Counter

from coordinator.domain.sprint_file import Criterion
from coordinator.domain.task_files import checklist, requirements
from coordinator.domain.task_files.blocks import Block, blocks, title_of, with_details
from coordinator.domain.task_files.interface import TaskFile, TaskFormat, TaskList, folder_name

# "Requirement 3: Export", in any language.
_REQUIREMENT = re.compile(r"[^\W\d]+[ -]?(\d+)(?![\d.]*\d)")
_ACCEPTANCE = re.compile(r"(?i)\W*acceptance criteria")
# Kiro keeps this word in every language.
_SHALL = re.compile(r"(?<![A-Za-z])SHALL(?![A-Za-z])")
_CITATION = re.compile(
    r"(?im)^[ \t*-]*+(?:_[^_:\uff1a\n]+[:\uff1a]|_?(?:validates\W+)?requirements?\b)(.*)"
)
_NUMBERS = re.compile(r"(\d{1,4})(?:\.(\d{1,3})(?:\s*[-\u2013~〜]\s*\1\.(\d{1,3}))?)?")


def _requirement(block: Block) -> re.Match[str] | None:
    return next(filter(None, map(_REQUIREMENT.match, reversed(block.headings))), None)


def _is_criterion(block: Block) -> bool:
    if block.kind != "heading" and _SHALL.search(block.text):
        return True
    is_listed = _ACCEPTANCE.match(block.section) or _ACCEPTANCE.match(block.label)
    return block.is_outer_item and bool(is_listed or (block.number and _requirement(block)))


def read_requirements(file: TaskFile) -> TaskList:
    """Return the acceptance criteria of each requirement."""
    found = with_details(blocks(file.text))
    counted = list(filter(_is_criterion, found))
    if not counted:
        # Requirements that were rewritten by hand may be bare lists.
        counted = [block for block in found if block.is_outer_item]
    places: Counter[str] = Counter()
    criteria: list[Criterion] = []
    labels = {}
    for block in counted:
        requirement = _requirement(block)
        criteria.append(block.criterion(requirement[0] if requirement else None))
        if requirement:
            places[requirement[0]] += 1
            place = places[requirement[0]]
            labels[criteria[-1]] = frozenset([requirement[1], f"{requirement[1]}.{place}"])
    return TaskList(
        tuple(criteria), labels=labels, warnings=requirements.left_out(file.text, counted)
    )


def _cited(task: str) -> set[str]:
    """Return the numbers in a line such as `_Requirements: 1.1, 2.1-2.3, 4_`."""
    cited: set[str] = set()
    for whole, first, last in _NUMBERS.findall(" ".join(_CITATION.findall(task))):
        parts = range(int(first), int(last or first) + 1) if first else ()
        cited |= {f"{whole}.{part}" for part in parts} or {whole}
    return cited


def _is_requirements(file: TaskFile) -> bool:
    has_its_name = file.path.name.lower() == "requirements.md"
    if not (has_its_name and ".kiro" in file.path.parts):
        has_its_parts = re.search(r"(?im)^#+ requirement \d", file.text)
        if not has_its_parts or (checklist.tasks(file.text) and not has_its_name):
            return False
    return bool(read_requirements(file).criteria)


def _is_tasks(file: TaskFile) -> bool:
    return (
        file.path.name.lower() == "tasks.md"
        and (".kiro" in file.path.parts or "_Requirements:" in file.text)
        and bool(checklist.tasks(file.text))
    )


def _task(file: TaskFile) -> str:
    return folder_name(file) if ".kiro" in file.path.parts else title_of(file.text)


REQUIREMENTS = TaskFormat(
    name="kiro-requirements",
    title="Kiro requirements",
    matches=_is_requirements,
    read=read_requirements,
    task=_task,
    instructions=requirements.MARK_IN_PLACE,
    how_to_claim=requirements.HOW_TO_CLAIM,
    references=("design.md",),
    task_list="tasks.md",
    cited=_cited,
)
TASKS = TaskFormat(
    name="kiro-tasks",
    title="a Kiro task list",
    matches=_is_tasks,
    read=checklist.read,
    task=_task,
    instructions=(
        f"{checklist.TICK} Tick a parent task too when its subtasks are done. `[-]` means in "
        "progress, and counts as not done. A task marked `[ ]*` is optional."
    ),
    references=("requirements.md", "design.md"),
)
