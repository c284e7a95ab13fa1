"""Reads a Backlog.md task: its front matter, acceptance criteria and definition of done."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from coordinator.domain.documents import first_text
from coordinator.domain.errors import BadInput
from coordinator.domain.sprint_file import Criterion, says_done
from coordinator.domain.task_files import checklist
from coordinator.domain.task_files.blocks import FRONT_MATTER, blocks
from coordinator.domain.task_files.interface import TaskFile, TaskFormat, TaskList, listing
from coordinator.domain.yaml_documents import parse_yaml

_CRITERIA = re.compile(r"(?i)\W*(acceptance criteria|definition of done)")
# The tool numbers the criteria anew whenever it writes the file.
_NUMBER = re.compile(r"^#\d+\s+")


def _front_matter(text: str) -> dict[str, Any]:
    """Return the fields that can be read. Each is parsed alone: `assignee: @ada` is not YAML."""
    found = FRONT_MATTER.match(text)
    fields: dict[str, Any] = {}
    for entry in re.split(r"\n(?=\w+:)", found[1]) if found else ():
        name, _, value = entry.strip().partition(":")
        fields[name] = value.strip()
        with suppress(BadInput):
            if isinstance(parsed := parse_yaml(entry, name), dict):
                fields |= parsed
    return fields


def read(file: TaskFile) -> TaskList:
    """Return the task's criteria. A task that lists none is itself one, which `status` claims."""
    fields = _front_matter(file.text)
    name = first_text(fields, "id") or file.path.stem
    listed = [
        replace(block, text=_NUMBER.sub("", block.text))
        for block in blocks(file.text)
        if any(map(_CRITERIA.match, block.headings)) and block.text
        if block.mark is not None or block.is_outer_item
    ]
    boxes = [block for block in listed if block.mark is not None]
    found = checklist.task_list(file.text, boxes)
    done = says_done(fields)
    whole = Criterion(name, first_text(fields, "title") or name, done)
    # An item without a box has no progress of its own.
    unboxed = tuple(Criterion(b.section, b.text, done) for b in listed if b.mark is None)
    has_own = any(heading.lower().startswith("accept") for b in listed for heading in b.headings)
    return TaskList(
        criteria=(*(() if has_own else (whole,)), *found.criteria, *unboxed),
        uncounted=(*found.uncounted, *((whole,) if has_own else ())),
        name=name,
        warnings=(
            *(
                ()
                if has_own
                else ("The task has no acceptance criteria, so its title is counted.",)
            ),
            *found.warnings,
            *listing(
                "The sprint does not wait for the tasks that this one depends on",
                (first_text(fields, "dependencies") or "").split(),
            ),
        ),
    )


def _matches(file: TaskFile) -> bool:
    has_its_place = {"backlog", ".backlog"} & set(file.path.parts) or re.match(
        r"[A-Za-z]+-[\d.]+ - ", file.path.name
    )
    is_its_own = has_its_place or "<!-- AC:BEGIN -->" in file.text
    return bool(is_its_own) and {"id", "title", "status"} <= _front_matter(file.text).keys()


TASK = TaskFormat(
    name="backlog-task",
    title="a Backlog.md task",
    matches=_matches,
    read=read,
    task=lambda file: first_text(_front_matter(file.text), "title") or "",
    instructions=(
        "In {path}, tick each acceptance criterion and each item of the definition of done that "
        "you have met, and set `status` to `Done` when all are. Edit the file, or use `backlog "
        "task edit` if it is installed. You may add a plan, notes and a summary. Leave the "
        "wording of the criteria as it is, and do not move or rename the file."
    ),
    how_to_claim="tick its box, or set `status` to `Done` if it has none",
)
