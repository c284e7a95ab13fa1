"""What a task file is read into, and what each format provides."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from coordinator.domain.sprint_file import Criterion, Feature
from coordinator.domain.task_files.blocks import title_of

_MOST_NAMED = 12


@dataclass(frozen=True)
class TaskFile:
    """A file to read. `tag` chooses a task list in a file that holds several."""

    path: PurePosixPath
    text: str
    tag: str | None = None


@dataclass(frozen=True)
class TaskList:
    """The content of a task file."""

    criteria: tuple[Criterion, ...]
    # What the file lists and the sprint does not ask for. A criterion that the executor has
    # deferred is found here, so it is open and not removed.
    uncounted: tuple[Criterion, ...] = ()
    # What was left out, or read in a way that the author may not expect.
    warnings: tuple[str, ...] = ()
    # The name that the file gives to the work, from which the sprint's id is made.
    name: str | None = None
    features: tuple[Feature, ...] = ()
    # For a criterion, the labels by which a task in the tool's task list may cite it.
    labels: Mapping[Criterion, frozenset[str]] = field(default_factory=dict)


def folder_name(file: TaskFile) -> str:
    """Return the file's folder as words, for a tool that gives every file the same heading."""
    words = re.sub(r"[-_]+", " ", file.path.parent.name).strip()
    return words[:1].upper() + words[1:] or title_of(file.text)


@dataclass(frozen=True)
class TaskFormat:
    """One kind of task file. Its `name` is stored with each sprint, so it never changes."""

    name: str
    title: str
    matches: Callable[[TaskFile], bool]
    read: Callable[[TaskFile], TaskList]
    # Tells the executor how to record progress in `{path}`.
    instructions: str
    # Ends the sentence "Implement it, then ...".
    how_to_claim: str = "tick its box"
    # Says in one line what the work is.
    task: Callable[[TaskFile], str] = lambda file: title_of(file.text)
    is_json: bool = False
    # Whether the file is a design doc like any other, which needs a status line.
    needs_status: bool = False
    # The paths below are relative to the file's folder.
    # The tool's other documents about the same work.
    references: tuple[str, ...] = ()
    # The task list in which the tool records progress, and the labels that a task's text cites.
    task_list: str | None = None
    cited: Callable[[str], set[str]] = lambda _task: set()
    # The file that holds the tool's current tag, and the choice of a tag, given that file's text.
    tag_file: str | None = None
    choose_tag: Callable[[TaskFile, str | None], str | None] = lambda _file, _state: None


def listing(sentence: str, names: Iterable[object]) -> tuple[str, ...]:
    """Return one warning that ends with `names`, or no warning if there are none."""
    found = [str(name) for name in dict.fromkeys(names)]
    more = f" and {len(found) - _MOST_NAMED} more" if len(found) > _MOST_NAMED else ""
    return (f"{sentence}: {', '.join(found[:_MOST_NAMED])}{more}.",) if found else ()
