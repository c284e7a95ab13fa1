"""Reads Ralph's `prd.json`."""

import re
from typing import Any

from coordinator.domain.documents import first_text, parse_object
from coordinator.domain.sprint_file import (
    Criterion,
    Feature,
    members,
    read_features,
    read_sprint_file,
)
from coordinator.domain.task_files.interface import TaskFile, TaskFormat, TaskList, listing

_STORIES = ("userStories", "user_stories", "stories")
_CRITERIA = ("acceptanceCriteria", "acceptance_criteria", "acceptance", "criteria")
_READ_AS_IN_A_SPRINT_FILE = ("allowed_test_changes", "depends_on", "github_issues")


def _stories_key(fields: dict[str, Any]) -> str | None:
    return next((key for key in _STORIES if isinstance(fields.get(key), list | dict)), None)


def _priority(story: dict[str, Any]) -> float:
    number = re.search(r"\d+(\.\d+)?", first_text(story, "priority") or "")
    return float(number[0] if number else "inf")


def _as_feature(story: dict[str, Any]) -> dict[str, Any]:
    """Return a story with the keys of a sprint file's feature."""
    criteria = next((story[key] for key in _CRITERIA if story.get(key)), None)
    return {**story, "acceptance_criteria": criteria, "context": story.get("notes")}


def _criteria(story: Feature) -> tuple[Criterion, ...]:
    return story.criteria or (Criterion(story.id, story.title, story.done),)


def read(file: TaskFile) -> TaskList:
    """Return the criteria of the stories, in the order of their priority."""
    fields = parse_object(file.text, str(file.path))
    key = _stories_key(fields) or ""
    stories = read_features(
        [_as_feature(s) for s in sorted(members(fields.get(key)), key=_priority)]
    )
    return TaskList(
        criteria=tuple(criterion for story in stories for criterion in _criteria(story)),
        features=stories,
        name=first_text(fields, "branchName"),
        warnings=(
            *listing(
                "These stories have no acceptance criteria, so each counts as one",
                (story.id for story in stories if not story.criteria),
            ),
            *listing(
                f"Only `{key}` is read, and these lists are left out",
                (
                    k
                    for k, value in fields.items()
                    if isinstance(value, list) and k not in (key, *_READ_AS_IN_A_SPRINT_FILE)
                ),
            ),
        ),
    )


def _matches(file: TaskFile) -> bool:
    fields = parse_object(file.text, str(file.path))
    return (
        _stories_key(fields) is not None
        and not read_sprint_file(file.text, str(file.path)).criteria
    )


PRD = TaskFormat(
    name="ralph-prd",
    title="a Ralph PRD",
    matches=_matches,
    read=read,
    instructions=(
        'Take the open stories in the order above. In {path}, set `"passes": true` on each story '
        "that you finish. You may write in its `notes`. If there is a progress.txt in the same "
        "folder, read it first and add to its end. Stay on your branch, whatever `branchName` "
        "says. The criteria are fixed: editing them fails the round."
    ),
    how_to_claim='set its story\'s `"passes": true`',
    is_json=True,
)
