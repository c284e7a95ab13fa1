"""Disables the instruction files of a judged tree, for programs that cannot ignore them all."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from coordinator.runners.providers.interface import LaunchRequest

# All four programs search with ripgrep, which skips whatever these files list.
SEARCH_FILTERS = (".ignore", ".rgignore")
_SUFFIX = ".inert"


def without_instruction_files(request: LaunchRequest, names: Iterable[str]) -> Path:
    """Return the agent's folder, or a copy with `names` renamed if it contains any of them."""
    # The usual file system of macOS opens `agents.md` when it is asked for `AGENTS.md`.
    folded = {name.casefold() for name in names}
    folder = request.agent_input.folder
    if not _paths_named(folder, folded):
        return folder
    copy = request.input_folder / "tree"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(folder, copy, symlinks=True)
    for path in _paths_named(copy, folded):
        inert = path
        while os.path.lexists(inert):
            inert = inert.with_name(inert.name + _SUFFIX)
        path.rename(inert)
    return copy


def _paths_named(folder: Path, folded: set[str]) -> list[Path]:
    """Return the paths with these names, deepest first, so that renaming one moves no other."""
    return [
        Path(parent, name)
        for parent, folders, files in os.walk(folder, topdown=False)
        for name in (*folders, *files)
        if name.casefold() in folded
    ]
