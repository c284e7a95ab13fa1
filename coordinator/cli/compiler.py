"""The AILANG compiler is also called `ailang`. A command that is not ours goes to it."""

import json
import os
import shutil
import sys
from pathlib import Path

# The programs that this very command has been through. A version manager's shim may lead back here.
_TRAIL = "AILANG_COORDINATOR_PASSED"


def pass_on(argv: list[str]) -> None:
    """Become the compiler. Returns if there is none."""
    tried = [*_trail(argv), str(Path(sys.argv[0]).resolve())]
    for folder in os.get_exec_path():
        program = shutil.which("ailang", path=folder) if folder else None
        if program and (real := str(Path(program).resolve())) not in tried:
            trail = json.dumps({"argv": argv, "tried": [*tried, real]})
            os.execve(program, [program, *argv], {**os.environ, _TRAIL: trail})


def _trail(argv: list[str]) -> list[str]:
    try:
        trail = json.loads(os.environ.get(_TRAIL, ""))
        return list(trail["tried"]) if trail["argv"] == argv else []
    except (ValueError, KeyError, TypeError):
        return []
