"""A temporary shell for commands that run outside any sprint."""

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
    """Yield a shell in a temporary folder. `env` names extra variables to pass on."""
    folder = Path(tempfile.mkdtemp(prefix="ailang-evaluate-"))
    try:
        task_id = f"task-{uuid.uuid4().hex[:12]}"
        yield Shell(task_id, folder, Log(folder), minimal_environment(env), sandbox=sandbox)
    finally:
        remove_tree(folder)
