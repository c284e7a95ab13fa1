"""Keeps a judged tree from instructing a program that has no switch to ignore all of it."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from coordinator.runners.providers.interface import LaunchRequest

# ripgrep, with which all four search, passes over whatever these list.
SEARCH_FILTERS = (".ignore", ".rgignore")
_SUFFIX = ".inert"


def unsteered(request: LaunchRequest, names: Iterable[str]) -> Path:
    """The briefing's folder if it has none of `names`, or else a copy in which they are renamed."""
    # The usual file system of macOS opens `agents.md` when it is asked for `AGENTS.md`.
    folded = {name.casefold() for name in names}
    folder = request.agent_input.folder
    if not _named(folder, folded):
        return folder
    copy = request.given / "tree"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(folder, copy, symlinks=True)
    for path in _named(copy, folded):
        inert = path
        while os.path.lexists(inert):
            inert = inert.with_name(inert.name + _SUFFIX)
        path.rename(inert)
    return copy


def _named(folder: Path, folded: set[str]) -> list[Path]:
    """The deepest first, so that renaming one does not move the next."""
    return [
        Path(parent, name)
        for parent, folders, files in os.walk(folder, topdown=False)
        for name in (*folders, *files)
        if name.casefold() in folded
    ]
