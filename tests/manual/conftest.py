import shutil
from pathlib import Path

import pytest

from tests.support.daemon import AILANG

_TOOLS = [
    "sh",
    "bash",
    "env",
    "git",
    "make",
    "python3",
    "cat",
    "cp",
    "rm",
    "mkdir",
    "grep",
    "find",
    "sed",
    "chmod",
    "sleep",
    "curl",
    "bwrap",
]


@pytest.fixture
def own_path(tmp_path, monkeypatch):
    """A PATH of ordinary tools, on which `init` finds no coding program of the machine's."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in _TOOLS:
        if found := shutil.which(name):
            (folder / name).symlink_to(found)
    (folder / "ailang").symlink_to(Path(AILANG))
    monkeypatch.setenv("PATH", str(folder))
    return folder
