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
from coordinator.runners.sandbox import Sandbox


@contextmanager
def scratch_shell(env: Iterable[str] = (), sandbox: Sandbox | None = None) -> Iterator[Shell]:
    """`env` names the variables to pass on, beyond the minimal set."""
    folder = Path(tempfile.mkdtemp(prefix="ailang-evaluate-"))
    try:
        task_id = f"task-{uuid.uuid4().hex[:12]}"
        yield Shell(task_id, folder, Log(folder), minimal_environment(env), sandbox=sandbox)
    finally:
        remove_tree(folder)
