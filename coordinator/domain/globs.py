"""Matches paths against globs."""

import re
from collections.abc import Callable, Iterable

from pathspec import GitIgnoreSpec


def matcher(globs: Iterable[str]) -> Callable[[str], bool]:
    """Return a test for paths that matches as `.gitignore` does, but in any letter case."""
    spec = GitIgnoreSpec.from_lines(glob.lower() for glob in globs if _is_valid(glob))
    return lambda path: spec.match_file(path.lower())


def _is_valid(glob: str) -> bool:
    """Return whether the glob is well formed. As in git, a malformed one matches nothing."""
    try:
        GitIgnoreSpec.from_lines([glob])
    except (ValueError, re.error):
        return False
    return True
