"""Reads and writes a file of environment variables, with one `NAME=VALUE` on each line."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from coordinator.config.paths import write_atomically
from coordinator.domain.errors import UsageError

_ASSIGNMENT = re.compile(r"(?:export\s+)?([A-Za-z_]\w*)\s*=\s*([^\0]*)")
_HEADER = "# Variables for the coordinator's service, each as NAME=VALUE. Nothing is expanded.\n"


def read_env_file(file: Path) -> dict[str, str]:
    """Return the file's variables. A value may be in quotes, and a later line wins."""
    variables = {}
    lines = map(str.strip, file.read_text("utf-8-sig", "replace").split("\n"))
    for number, line in enumerate(lines, 1):
        if match := _ASSIGNMENT.fullmatch(line):
            variables[match[1]] = _unquoted(match[2])
        elif line and not line.startswith("#"):
            # The line itself may be a secret.
            raise UsageError(f"{file}, line {number}: write it as NAME=VALUE.")
    return variables


def _unquoted(value: str) -> str:
    if len(value) < 2 or value[0] != value[-1] or value[0] not in "'\"":
        return value
    with suppress(ValueError):
        return str(json.loads(value))
    return value[1:-1]


def update_env_file(file: Path, variables: Mapping[str, str]) -> None:
    """Set these variables, and keep the other lines. Only its owner can then read the file."""
    lines = (file.read_text("utf-8-sig") if file.exists() else _HEADER).splitlines()
    kept = [
        line
        for line in lines
        if not ((match := _ASSIGNMENT.fullmatch(line.strip())) and match[1] in variables)
    ]
    added = [f"{name}={json.dumps(value)}" for name, value in variables.items()]
    write_atomically(file, "".join(f"{line}\n" for line in (*kept, *added)), 0o600)
