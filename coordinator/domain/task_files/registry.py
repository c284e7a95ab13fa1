"""The table of task file formats."""

from coordinator.domain.task_files import (
    backlog,
    checklist,
    kiro,
    openspec,
    plain_plan,
    ralph,
    spec_kit,
    taskmaster,
)
from coordinator.domain.task_files.interface import TaskFile, TaskFormat

# A file has the first format that matches it. Stored sprints are read again by their format's
# name, so a reader that would find other criteria in the same text needs a new name.
FORMATS: dict[str, TaskFormat] = {
    each.name: each
    for each in (
        ralph.PRD,
        taskmaster.TASKS,
        backlog.TASK,
        openspec.TASKS,
        kiro.TASKS,
        spec_kit.TASKS,
        openspec.SPEC,
        kiro.REQUIREMENTS,
        spec_kit.SPEC,
        checklist.CHECKLIST,
        plain_plan.PLAIN_PLAN,
    )
}


def format_of(file: TaskFile, *, is_json: bool) -> TaskFormat | None:
    """Return the file's format. JSON that has none is a sprint file."""
    return next((f for f in FORMATS.values() if f.is_json == is_json and f.matches(file)), None)
