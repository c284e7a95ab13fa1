"""Places for the short-lived clones that belong to no run, such as a trial merge."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from coordinator.config.folder_locks import is_occupied, occupying
from coordinator.repo.checkout import remove_tree

_PREFIX = "ailang-clone-"


@contextmanager
def scratch_clone_path() -> Iterator[Path]:
    """Yield a private path that does not exist yet, and delete it afterwards."""
    folder = Path(tempfile.gettempdir(), f"{_PREFIX}{uuid.uuid4().hex}")
    with occupying(folder, 0o700):
        try:
            yield folder / "clone"
        finally:
            remove_tree(folder)


def remove_abandoned_clones() -> None:
    """Delete the clones of this user's processes that were killed."""
    # A folder gets its clone only once it is locked.
    for clone in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/clone"):
        with suppress(OSError):
            is_ours = clone.parent.lstat().st_uid == os.getuid()
            if is_ours and not is_occupied(clone.parent):
                remove_tree(clone.parent)
