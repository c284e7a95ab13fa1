"""Passes commands that are not ours to the AILANG compiler, which is also called `ailang`."""

import json
import os
import shutil
import sys
from pathlib import Path

# Lists the programs that this command was passed to already, since a shim may lead back here.
_TRIED_VARIABLE = "AILANG_COORDINATOR_PASSED"


def exec_compiler(argv: list[str]) -> None:
    """Replace this process with the compiler. Returns only if no compiler is on PATH."""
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
