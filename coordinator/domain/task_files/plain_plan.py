"""Reads a plan that has no boxes: its steps, and the criteria that it lists."""

import re

from coordinator.domain.task_files import checklist, requirements
from coordinator.domain.task_files.blocks import Block, blocks, with_details
from coordinator.domain.task_files.interface import TaskFile, TaskFormat, TaskList

_CRITERIA = re.compile(
    r"(?i)[\W\d]*((acceptance|success|exit) criteria|definition of done|done when)\b"
)
_STEP_HEADINGS = [
    re.compile(rf"(?i)\W*{name}") for name in (r"(task |T)\d", r"step \d", r"(phase|milestone) \d")
]
_STEP_LIST = re.compile(r"(?i)[\W\d]*(implementation )?(tasks|steps|plan|to[- ]?dos?)\W*")


def _under(found: list[Block], name: re.Pattern[str]) -> list[Block]:
    """Return the list items that a heading or label with that name introduces."""
    return [b for b in found if b.is_outer_item and (name.match(b.section) or name.match(b.label))]


def _steps(found: list[Block]) -> list[Block]:
    # The first heading of the top level is the title, even if it reads "Task 7: ...".
    headings = [b for n, b in enumerate(found) if b.kind == "heading" and (n or b.depth > 1)]
    candidates = (
        *([b for b in headings if name.match(b.text)] for name in _STEP_HEADINGS),
        [b for b in found if b.is_outer_item and _STEP_LIST.fullmatch(b.section)],
        [b for b in found if b.is_outer_item and b.number and not headings],
    )
    return next(filter(None, candidates), [])


def read(file: TaskFile) -> TaskList:
    found = with_details(blocks(file.text))
    # Criteria that only some of the steps have would leave the other steps out.
    counted = sorted({*_under(found, _CRITERIA), *_steps(found)}, key=lambda block: block.line)
    lines = {block.line for block in counted}
    note = "There are no boxes, so the plan's steps and its listed criteria are counted."
    if not counted:
        return TaskList((), warnings=checklist.unread_boxes(file.text, ()))
    return TaskList(
        criteria=tuple(block.criterion() for block in counted),
        uncounted=tuple(block.criterion() for block in found if block.line not in lines),
        warnings=(note, *requirements.left_out(file.text, counted)),
    )


PLAIN_PLAN = TaskFormat(
    name="plain-plan",
    title="a plain plan",
    matches=lambda _file: True,
    read=read,
    instructions=requirements.MARK_IN_PLACE,
    how_to_claim=requirements.HOW_TO_CLAIM,
    needs_status=True,
)
