"""A shell for an evaluation that no sprint's run stands behind."""

import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from coordinator.repo.checkout import remove_tree
from coordinator.runners.environment import minimal_environment
from coordinator.runners.output import Log
from coordinator.runners.process import Shell


@contextmanager
def scratch_shell(env: Iterable[str] = ()) -> Iterator[Shell]:
    """`env` names the variables to pass on, beyond the minimal set."""
    folder = Path(tempfile.mkdtemp(prefix="ailang-evaluate-"))
    try:
        yield Shell(f"task-{uuid.uuid4().hex[:12]}", folder, Log(folder), minimal_environment(env))
    finally:
        remove_tree(folder)
