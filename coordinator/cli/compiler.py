"""The AILANG compiler is also called `ailang`. A command that is not ours goes to it."""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import NoReturn

from coordinator.domain import names
from coordinator.domain.errors import UsageError

# The programs that this very command has been through. A version manager's shim may lead back here.
_TRAIL = "AILANG_COORDINATOR_PASSED"


def pass_on(argv: list[str], ours: list[str]) -> NoReturn:
    tried = [*_trail(argv), str(Path(sys.argv[0]).resolve())]
    for folder in os.get_exec_path():
        program = shutil.which("ailang", path=folder) if folder else None
        if program and (real := str(Path(program).resolve())) not in tried:
            trail = json.dumps({"argv": argv, "tried": [*tried, real]})
            os.execve(program, [program, *argv], {**os.environ, _TRAIL: trail})
    meant = names.nearest(argv[0], ours, cutoff=0.7)
    hint = f"Did you mean '{meant}'?" if meant else "See `ailang --help`."
    raise UsageError(f"'{argv[0]}' is not a command, and no AILANG compiler is on PATH. {hint}")


def _trail(argv: list[str]) -> list[str]:
    try:
        trail = json.loads(os.environ.get(_TRAIL, ""))
        return list(trail["tried"]) if trail["argv"] == argv else []
    except (ValueError, KeyError, TypeError):
        return []
