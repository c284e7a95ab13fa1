"""Reads Taskmaster's `tasks.json`, with or without tags."""

from contextlib import suppress
from typing import Any

from coordinator.domain.documents import first_text, parse_object
from coordinator.domain.errors import BadInput
from coordinator.domain.sprint_file import Criterion, Feature, members, read_sprint_file, says_done
from coordinator.domain.task_files.interface import TaskFile, TaskFormat, TaskList, listing

_DEFAULT_TAG = "master"
_SET_ASIDE = ("cancelled", "deferred")
_PROSE = {
    "description": "",
    "details": "",
    "acceptanceCriteria": "Acceptance criteria: ",
    "testStrategy": "How to test it: ",
}

TaskFields = dict[str, Any]


def _tags(file: TaskFile) -> dict[str, list[TaskFields]]:
    """Return the tasks of each tag. A file from before tags has only the default one."""
    fields = parse_object(file.text, str(file.path))
    owners = {_DEFAULT_TAG: fields} if isinstance(fields.get("tasks"), list) else fields
    return {
        tag: members(owner["tasks"])
        for tag, owner in owners.items()
        if isinstance(owner, dict) and isinstance(owner.get("tasks"), list)
    }


def choose_tag(file: TaskFile, state: str | None) -> str | None:
    """Return the current tag of `state.json`, or else `master`, or else the first with tasks."""
    tags, current = _tags(file), None
    with suppress(BadInput):
        current = first_text(parse_object(state or "{}", "state.json"), "currentTag")
    if current in tags:
        return current
    return next((tag for tag in (_DEFAULT_TAG, *tags) if tags.get(tag)), None)


def _is_set_aside(task: TaskFields) -> bool:
    return (first_text(task, "status") or "").lower() in _SET_ASIDE


def _title(number: str, task: TaskFields) -> str:
    return f"{number} {first_text(task, 'title', 'description') or 'has no title'}"


def _prose(number: str, task: TaskFields) -> str:
    parts = [lead + text for key, lead in _PROSE.items() if (text := first_text(task, key))]
    if isinstance(needed := task.get("dependencies"), list) and needed:
        parts.append(f"It depends on: {', '.join(map(str, needed))}.")
    return "\n\n".join([_title(number, task), *parts])


def _with_subtasks(number: str, task: TaskFields) -> list[tuple[str, TaskFields]]:
    """Return the task and its subtasks, each with its number."""
    return [
        (number, task),
        *(
            (f"{number}.{first_text(subtask, 'id') or place}", subtask)
            for place, subtask in enumerate(members(task.get("subtasks")), 1)
        ),
    ]


def read(file: TaskFile) -> TaskList:
    """Return a criterion for each task and subtask of one tag."""
    tags = _tags(file)
    tag = file.tag or _DEFAULT_TAG
    features, set_aside = [], []
    for place, task in enumerate(tags.get(tag, ()), 1):
        name, criteria, prose = first_text(task, "id") or f"#{place}", [], []
        for number, part in _with_subtasks(name, task):
            # As in Taskmaster, a task that is done makes its subtasks done.
            done = says_done(part) or (says_done(task) and not _is_set_aside(part))
            criterion = Criterion(name, _title(number, part), done)
            if _is_set_aside(task) or _is_set_aside(part):
                set_aside.append((number, criterion))
                continue
            criteria.append(criterion)
            # The details of finished work can run to hundreds of kilobytes.
            prose += [] if done else [_prose(number, part)]
        if criteria:
            title, done = first_text(task, "title") or name, says_done(task)
            features.append(
                Feature(name, title, done, done, False, tuple(criteria), (), "\n\n".join(prose))
            )
    return TaskList(
        criteria=tuple(criterion for feature in features for criterion in feature.criteria),
        uncounted=tuple(criterion for _, criterion in set_aside),
        features=tuple(features),
        name=f"taskmaster-{tag}",
        warnings=(
            *listing(
                "These tasks are cancelled or deferred, and are left out",
                (number for number, _ in set_aside),
            ),
            *listing(
                f"The tag {tag} is read. `task-master use-tag` chooses one of those left out",
                (f"{other} ({len(tasks)})" for other, tasks in tags.items() if other != tag),
            ),
        ),
    )


def _matches(file: TaskFile) -> bool:
    tasks = [task for listed in _tags(file).values() for task in listed]
    has_its_fields = any(task.keys() & {"testStrategy", "subtasks"} for task in tasks)
    if not (has_its_fields or (tasks and ".taskmaster" in file.path.parts)):
        return False
    # A sprint file may list tasks too.
    sprint = read_sprint_file(file.text, str(file.path))
    return not (sprint.sprint_id or any(feature.criteria for feature in sprint.features))


TASKS = TaskFormat(
    name="taskmaster-tasks",
    title="a Taskmaster task list",
    matches=_matches,
    read=read,
    instructions=(
        'In {path}, set `"status": "done"` on each task and subtask that you finish, under the '
        "tag {tag} if the file has tags. Edit the file, or use `task-master set-status` if it is "
        "installed. Any other status counts as not done. You may add to `details`. The ids and "
        "titles are fixed: editing them fails the round."
    ),
    how_to_claim='set its `"status": "done"`',
    is_json=True,
    tag_file="../state.json",
    choose_tag=choose_tag,
)
