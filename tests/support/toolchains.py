"""The programs that trial projects need, found before any test clears the environment."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

# `.ci/tools` installs here what the machine lacks.
TOOLS = Path(__file__).parents[2] / ".tools"
_SEARCH = os.pathsep.join(
    [str(TOOLS / "bin"), str(TOOLS / "node_modules/.bin"), os.environ["PATH"]]
)
REQUIRED = bool(os.environ.get("REQUIRE_TOOLS"))
_FOUND = {
    name: shutil.which(name, path=_SEARCH)
    for name in ("git", "make", "go", "node", "npm", "jest", "vitest", "cargo", "bwrap")
}
if _FOUND["cargo"] and shutil.which("rustup"):
    # rustup's own `cargo` would look for its toolchains in the test's empty home.
    _FOUND["cargo"] = subprocess.run(
        ["rustup", "which", "cargo"], capture_output=True, text=True
    ).stdout.strip()

PATH = os.pathsep.join(
    dict.fromkeys(
        [
            str(Path(sys.executable).parent),
            *(
                str(Path(found).parent)
                for name, found in _FOUND.items()
                if found and name not in ("git", "make")
            ),
            *(str(Path(_FOUND[name]).parent) for name in ("git", "make")),
            *os.defpath.split(os.pathsep),
        ]
    )
)
# Go would otherwise compile its standard library again in each test's new home.
ENVIRONMENT = {"PATH": PATH, "GOCACHE": str(TOOLS / "go-cache"), "LANG": "C.UTF-8"}


def need(*programs):
    if missing := [name for name in programs if not _FOUND[name]]:
        (pytest.fail if REQUIRED else pytest.skip)(
            f"{missing[0]} is not installed; .ci/tools installs it"
        )
