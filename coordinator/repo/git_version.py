"""The lowest version of git that the coordinator works with."""

import os
import re
from functools import cache
from pathlib import Path

from coordinator.domain.errors import CouldNotRun
from coordinator.repo.repository import Repository

# The first version that takes configuration from the environment, which is how it gets a forge's
# token.
LOWEST_GIT = (2, 31)


def require_git() -> str:
    """Return git's version. Raises `CouldNotRun` if it is too old."""
    return _checked_version(os.environ.get("PATH"))


@cache
def _checked_version(_search_path: str | None) -> str:
    version = Repository(Path(os.sep)).run("version").text.removeprefix("git version ")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < LOWEST_GIT:
        lowest = ".".join(map(str, LOWEST_GIT))
        raise CouldNotRun(f"git {version} is too old. Install {lowest} or later.", permanent=True)
    return version
