"""Launches an agent that is a shell command."""

import os
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from coordinator.domain.documents import shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.times import format_duration
from coordinator.runners.agent_input import AgentInput, Answer
from coordinator.runners.process import CANNOT_START, ExitGrace, Finished, Shell
from coordinator.runners.sandbox import Access

_PROMPT = "prompt.md"


def run_script(shell: Shell, name: str, command: str, agent_input: AgentInput) -> Answer:
    shell.log.line(f"$ {command}")
    finished = run_with_input(shell, command, agent_input)
    return Answer(
        shell.log.secrets.mask_keys(finished.stdout),
        exit_failure(shell, name, finished, agent_input.timeout),
    )


def run_with_input(
    shell: Shell,
    command: str | Sequence[str],
    agent_input: AgentInput,
    env: Mapping[str, str] | None = None,
    reader: Callable[[str], None] | None = None,
    exit_grace: ExitGrace = lambda: None,
) -> Finished:
    """Run an agent's command, with the prompt on its standard input."""
    prompt = shell.folder / _PROMPT
    prompt.write_text(agent_input.prompt, encoding="utf-8", errors="replace")
    return shell_with_input(shell, agent_input).run(
        command,
        agent_input.folder,
        agent_input.timeout,
        env,
        stdin=prompt,
        reader=reader,
        exit_grace=exit_grace,
    )


def shell_with_input(shell: Shell, agent_input: AgentInput) -> Shell:
    """Return the shell with an agent's variables, its payload file and the `ailang` command."""
    given = shell.folder / "given"
    payload, launcher = given / "payload.json", given / "bin" / "ailang"
    # A folder with only `ailang` in it. Our own `bin` would shadow the project's `python`.
    launcher.parent.mkdir(parents=True, exist_ok=True)
    python = shlex.quote(sys.executable)
    launcher.write_text(f'#!/bin/sh\nexec {python} -P -m coordinator "$@"\n', encoding="utf-8")
    launcher.chmod(0o755)
    payload.write_text(agent_input.payload, encoding="utf-8")
    env = {
        **shell.env,
        **agent_input.variables,
        "AILANG_PAYLOAD_FILE": str(payload),
        "AILANG_WORKSPACE": str(agent_input.folder.resolve()),
        "PATH": f"{launcher.parent}{os.pathsep}{shell.env['PATH']}",
    }
    readable = (given, agent_input.folder) if agent_input.read_only else (given,)
    return replace(shell.granting(Access(readable=readable)), env=env)


def exit_failure(shell: Shell, name: str, finished: Finished, timeout: float) -> CouldNotRun | None:
    """Return the error that the exit code or a timeout implies, or None for a success."""
    if finished.ok:
        return None
    if finished.exit_code is None:
        return CouldNotRun(
            f"{name} did not finish within its timeout of {format_duration(timeout)}."
        )
    last_output = shorten(shell.log.secrets.mask(finished.tail(3)), 300) or "no output"
    return CouldNotRun(
        f"{name} exited with {finished.exit_code}: {last_output}",
        permanent=finished.exit_code in CANNOT_START,
    )
