"""The sprint id that the path or the content of a task file implies."""

import hashlib
import re
from pathlib import PurePosixPath

from coordinator.domain.contract import Contract
from coordinator.domain.sprint_file import id_from_name

# Tools give these names to the files of every feature, so only the folder tells two apart.
_COMMON_NAMES = {"tasks", "spec", "requirements", "prd", "plan", "todo"}
_LONGEST = 120


def sprint_id_of(contract: Contract, path: PurePosixPath) -> str:
    """Return the id of the sprint that starts from `path`, which is relative to its repository."""
    sprint, stated = contract.sprint_file(), contract.task_list()
    if sprint and sprint.sprint_id:
        return sprint.sprint_id
    # A sprint file does not take its id from the design doc that it names.
    name = stated.name if stated and (contract.has_foreign_sprint or not sprint) else None
    return _as_id(name or "") or id_from_path(path)


def id_from_path(path: PurePosixPath) -> str:
    """Return the id that a file's name implies, led by its folders if the name is a common one."""
    name = id_from_name(path.name)
    if path.stem.lower() not in _COMMON_NAMES:
        return name
    return _as_id("/".join([*path.parent.parts, name]))


def _as_id(name: str) -> str:
    words = re.sub(r"(?:[^\w.+]|(?<!\w)\.|\.(?!\w))+", "-", name).strip("-+")
    if len(words.encode()) <= _LONGEST:
        return words
    end = words.encode()[-_LONGEST:].decode(errors="ignore")
    return f"{hashlib.sha256(name.encode()).hexdigest()[:8]}-{end}"
