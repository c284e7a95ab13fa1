"""The AILANG compiler is also called `ailang`. A command that is not ours goes to it."""

import json
import os
import shutil
import sys
from pathlib import Path

# The programs that this very command has been through. A version manager's shim may lead back here.
_TRIED_VARIABLE = "AILANG_COORDINATOR_PASSED"


def exec_compiler(argv: list[str]) -> None:
    """Become the compiler. Returns if there is none."""
    tried = [*_already_tried(argv), str(Path(sys.argv[0]).resolve())]
    for folder in os.get_exec_path():
        program = shutil.which("ailang", path=folder) if folder else None
        if program and (real := str(Path(program).resolve())) not in tried:
            record = json.dumps({"argv": argv, "tried": [*tried, real]})
            os.execve(program, [program, *argv], {**os.environ, _TRIED_VARIABLE: record})


def _already_tried(argv: list[str]) -> list[str]:
    try:
        record = json.loads(os.environ.get(_TRIED_VARIABLE, ""))
        return list(record["tried"]) if record["argv"] == argv else []
    except (ValueError, KeyError, TypeError):
        return []
