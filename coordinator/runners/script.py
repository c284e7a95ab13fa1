"""Launches an agent that is a shell command."""

import os
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from coordinator.domain.documents import shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.times import spoken
from coordinator.runners.process import CANNOT_START, Finished, Shell


@dataclass(frozen=True)
class Briefing:
    """What any launched agent is given."""

    prompt: str
    payload: str
    clone: Path
    variables: Mapping[str, str]


@dataclass(frozen=True)
class Answer:
    """What any launched agent leaves: its final text, and why it failed if it did."""

    text: str
    failure: CouldNotRun | None


def run_script(shell: Shell, name: str, command: str, timeout: float, briefing: Briefing) -> Answer:
    prompt, payload = shell.folder / "prompt.md", shell.folder / "payload.json"
    prompt.write_text(briefing.prompt, encoding="utf-8")
    payload.write_text(briefing.payload, encoding="utf-8")
    env = {
        **briefing.variables,
        "AILANG_PAYLOAD_FILE": str(payload),
        "AILANG_WORKSPACE": str(briefing.clone),
        "PATH": f"{_own_command(shell.folder)}{os.pathsep}{shell.env['PATH']}",
    }
    shell.log.line(f"$ {command}")
    finished = shell.run(command, briefing.clone, timeout, env, stdin=prompt)
    return Answer(finished.stdout, _failure(name, finished, timeout))


def _own_command(folder: Path) -> Path:
    """A folder with only `ailang` in it. Our own `bin` would shadow the project's `python`."""
    launcher = folder / "bin" / "ailang"
    launcher.parent.mkdir(exist_ok=True)
    python = shlex.quote(sys.executable)
    launcher.write_text(f'#!/bin/sh\nexec {python} -P -m coordinator "$@"\n', encoding="utf-8")
    launcher.chmod(0o755)
    return launcher.parent


def _failure(name: str, finished: Finished, timeout: float) -> CouldNotRun | None:
    if finished.ok:
        return None
    if finished.exit_code is None:
        return CouldNotRun(f"{name} did not finish within its timeout of {spoken(timeout)}.")
    last_words = shorten(finished.tail(3), 300) or "no output"
    return CouldNotRun(
        f"{name} exited with {finished.exit_code}: {last_words}",
        permanent=finished.exit_code in CANNOT_START,
    )
