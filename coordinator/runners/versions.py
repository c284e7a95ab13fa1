"""Checks whether a coding program is the version that its provider was tested with."""

import re
from pathlib import Path

from coordinator.config.schema import Agent
from coordinator.runners.process import Shell
from coordinator.runners.program import locate_program
from coordinator.runners.providers.registry import PROGRAMS

_TIMEOUT = 60
# Keyed by the program's file and its modification time, so that an upgrade is noticed.
_version_cache: dict[tuple[Path, int], str] = {}


def untested_version(shell: Shell, agent: Agent) -> str | None:
    """Return a warning if the agent's program is not the tested version, or else None."""
    path, tested = locate_program(agent, shell.env["PATH"]), PROGRAMS[agent.provider or ""].TESTED
    version = _version(shell, path)
    if version == tested:
        return None
    found = f"is version {version}" if version else "does not say its version"
    return (
        f"{path} {found}, and the coordinator was tested with {agent.provider} {tested}. If its "
        "runs fail or report no cost, install that version, and give its path as `program`."
    )


def _version(shell: Shell, path: str) -> str | None:
    file = Path(path).resolve()
    key = (file, file.stat().st_mtime_ns)
    if key not in _version_cache:
        folder = shell.folder / "given"
        folder.mkdir(exist_ok=True)
        finished = shell.run([path, "--version"], folder, _TIMEOUT, logged=False)
        if finished.ok and (match := re.search(r"\d+\.\d+\.\d+[\w.+-]*", finished.stdout)):
            _version_cache[key] = match[0]
    return _version_cache.get(key)
