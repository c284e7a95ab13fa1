"""Reads a Markdown checklist, whatever marks its boxes have."""

import re
from collections.abc import Iterable

from coordinator.domain.task_files.blocks import Block, blocks
from coordinator.domain.task_files.interface import TaskFile, TaskFormat, TaskList, listing

# What a person would take for a task, at the start of a line or of a table's cell.
_LOOKS_LIKE_A_TASK = re.compile(
    r"(?:^[\s>#]*+(?:(?:[-*+•]|\d+[.)])\s*+)?|\|\s*+)[*_~`]*+(?:\[[ xX~/-]\](?![(\[])|[☐☑☒⬜])"
    r"|^\s*+[-*+]\s++\[[A-OQ-Za-z]\]\s"
    r"|^#.*\[[ xX]\]|^\s*+[-*+]\s++\**T\d{3}\b"
)

TICK = "Tick the box of each finished task in {path}, as `[x]`, and leave its wording as it is."


def tasks(text: str) -> list[Block]:
    """Return the blocks that have a box and some words."""
    return [block for block in blocks(text) if block.mark is not None and block.text]


def read(file: TaskFile) -> TaskList:
    """Return a criterion for each box that is not optional."""
    return task_list(file.text, tasks(file.text))


def task_list(text: str, boxes: list[Block]) -> TaskList:
    """Return `boxes` as criteria, with warnings about those and any other boxes in `text`."""
    required = [box for box in boxes if not box.optional]
    optional = [box for box in boxes if box.optional]
    return TaskList(
        criteria=tuple(box.criterion() for box in required),
        uncounted=tuple(box.criterion() for box in optional),
        warnings=(
            *listing(
                "Tasks with another mark than `[ ]` or `[x]` count as open",
                (f"`[{box.mark}]` on line {box.line}" for box in required if _is_unusual(box)),
            ),
            *listing(
                f"Optional tasks ({len(optional)}), marked `[ ]*`, are left out. Remove the star "
                "to require one. Their lines are",
                (box.line for box in optional),
            ),
            *unread_boxes(text, boxes),
        ),
    )


def _is_unusual(box: Block) -> bool:
    return bool(box.mark) and not box.done


def unread_boxes(text: str, counted: Iterable[Block]) -> tuple[str, ...]:
    """Return warnings about the boxes in `text` that are not among `counted`."""
    read_lines = {block.line for block in counted}
    others = [box for box in tasks(text) if box.line not in read_lines]
    read_lines |= {box.line for box in others}
    return (
        *listing(
            f"Boxes ({len(others)}) in these sections are not criteria, and are left out",
            (box.section for box in others),
        ),
        *listing(
            "Some lines look like tasks and are left out, since they are in code, a comment or a "
            "table, or do not have the form `- [ ] TASK`. Their numbers are",
            (
                number
                for number, line in enumerate(text.split("\n"), 1)
                if number not in read_lines and _LOOKS_LIKE_A_TASK.search(line)
            ),
        ),
    )


CHECKLIST = TaskFormat(
    name="checklist",
    title="a checklist",
    matches=lambda file: bool(tasks(file.text)),
    read=read,
    instructions="Tick each finished item of the checklist in {path}.",
    needs_status=True,
)
