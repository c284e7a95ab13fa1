"""What the formats share whose criteria are statements without boxes."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace

from coordinator.domain.sprint_file import Criterion
from coordinator.domain.task_files import checklist
from coordinator.domain.task_files.blocks import Block, blocks
from coordinator.domain.task_files.interface import TaskList, listing

MARK_IN_PLACE = (
    "In {path}, put `[x]` before the words of each criterion that you have met, after its "
    "bullet, its number or the `#` signs of its heading. Leave the wording as it is."
)
HOW_TO_CLAIM = "put `[x]` before its words"
THROUGH_TASKS = (
    "A criterion is claimed when the tasks that cite it are ticked. One that no task cites is "
    "claimed when all tasks are, apart from the optional ones."
)


def left_out(text: str, counted: Iterable[Block]) -> tuple[str, ...]:
    """Return warnings that name the lists and boxes of `text` that are not among `counted`."""
    lines = {block.line for block in counted}
    # What is nested in a counted item is a part of it.
    inside, covered = False, []
    for block in blocks(text):
        if block.kind == "heading" or block.depth == 0 or block.is_outer_item:
            inside = block.is_outer_item and block.line in lines
        if inside or block.line in lines:
            covered.append(block)
    lists = (
        block.section
        for block in blocks(text)
        if block.is_outer_item and block.mark is None and block.line not in lines
    )
    return (
        *listing("The lists in these sections are context, and are not criteria", lists),
        *checklist.unread_boxes(text, covered),
    )


def claimed_through_tasks(
    stated: TaskList, cited: Callable[[str], set[str]], fixed: str, current: str
) -> list[Criterion]:
    """Return the criteria of `stated`, claimed where the tasks that implement them are ticked.

    The tasks and what they cite come from `fixed`, so deleting a task claims nothing.
    """
    now = checklist.tasks(current)
    ticked = {key for key, task in zip(_task_keys(now), now, strict=True) if task.done}
    lines, tasks = fixed.split("\n"), checklist.tasks(fixed)
    ends = [*(task.line - 1 for task in tasks[1:]), len(lines)]
    progress = [
        (cited(_own_text(lines[task.line - 1 : end])), key in ticked)
        for task, key, end in zip(tasks, _task_keys(tasks), ends, strict=False)
        if not task.optional
    ]
    claims = []
    for criterion in stated.criteria:
        labels = stated.labels.get(criterion, frozenset())
        needed = [done for cites, done in progress if cites & labels] or [d for _, d in progress]
        claims.append(replace(criterion, claimed=all(needed or [False])))
    return claims


def numbered(keys: Iterable[Hashable]) -> list[tuple[Hashable, int]]:
    """Return each key with the count of its uses so far, which tells equal wordings apart."""
    uses: Counter[Hashable] = Counter()
    found = []
    for key in keys:
        uses[key] += 1
        found.append((key, uses[key]))
    return found


def _task_keys(tasks: Iterable[Block]) -> list[tuple[Hashable, int]]:
    return numbered((task.section, task.text) for task in tasks)


def _own_text(lines: list[str]) -> str:
    """Return a task's first line and the indented ones that follow it."""
    end = next((n for n, line in enumerate(lines) if n and line[:1].strip()), len(lines))
    return "\n".join(lines[:end])
