"""A random id in a repository's git folder. It moves with the repository, and is not cloned."""

import uuid
from contextlib import suppress
from pathlib import Path

from coordinator.config.paths import git_folder, write_atomically
from coordinator.domain.errors import CouldNotRun

_FILE = "ailang-coordinator-id"


def read_marker(root: Path) -> str | None:
    folder = git_folder(root)
    with suppress(OSError):
        return (folder / _FILE).read_text("utf-8").strip() if folder else None
    return None


def mark(root: Path) -> str | None:
    """Return the repository's id, creating it if needed, or None if it cannot be written."""
    folder = git_folder(root)
    if folder and not (folder / _FILE).exists():
        with suppress(OSError):
            write_atomically(folder / _FILE, f"{uuid.uuid4()}\n", replace=False)
    return read_marker(root)


def another_repository(location: str) -> CouldNotRun:
    """Return the error for a path that now has a different repository."""
    return CouldNotRun(
        f"{location} now holds another repository than the one that the sprint began in. Point "
        "`workspace` to where that one is now.",
        permanent=True,
    )
