"""Drives a coding program: starts it, follows its events, and says how the run ended."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from coordinator.config.schema import Agent
from coordinator.domain.documents import shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.transcript import Notice, Step
from coordinator.runners.briefing import Answer, Briefing
from coordinator.runners.process import Shell
from coordinator.runners.providers.catalogue import PROGRAMS
from coordinator.runners.providers.interface import Home, Request, Stream
from coordinator.runners.recorder import Recorder
from coordinator.runners.sandbox import Access, Private
from coordinator.runners.script import exit_failure, run_briefed


def locate_program(agent: Agent, search_path: str) -> str:
    name = str(Path(agent.program).expanduser()) if agent.program else agent.provider or ""
    if found := shutil.which(name, path=search_path):
        return str(Path(found).absolute())
    raise CouldNotRun(
        f"{agent.id} needs the program {name}, which was not found. Install it, or give its path as"
        " `program`.",
        permanent=True,
    )


def logins(env: Mapping[str, str]) -> Iterator[Path]:
    for program in PROGRAMS.values():
        yield from program.home(env).logins


def run_program(shell: Shell, agent: Agent, briefing: Briefing) -> Answer:
    program, path = PROGRAMS[agent.provider or ""], locate_program(agent, shell.env["PATH"])
    passed = {name: os.environ[name] for name in program.VARIABLES if name in os.environ}
    env = {**passed, **shell.env}
    given = shell.folder / "given"
    given.mkdir(exist_ok=True)
    request = Request(agent, briefing, env, shell.sandbox is not None, given)
    launch, stream, recorder = program.launch(request), program.stream(request), Recorder(shell.log)
    memory = briefing.memory or shell.folder / "memory"
    shell = replace(shell, env=env).granting(_access(program.home(env), memory))

    def follow(lines: str) -> None:
        before = (stream.usage, stream.session)
        for line in lines.split("\n"):
            recorder.add(*_steps(stream, line))
        if (stream.usage, stream.session) != before:
            briefing.meter(stream.usage, stream.session)

    shell.log.line(f"$ {shorten(' '.join([path, *launch.arguments]), 600)}")
    finished = run_briefed(shell, [path, *launch.arguments], briefing, launch.env, follow)
    failure = exit_failure(agent.id, finished, briefing.timeout)
    if finished.exit_code is not None and (reported := stream.failure(finished)):
        message = shell.log.secrets.mask(f"{agent.id}: {reported}")
        failure = CouldNotRun(message, permanent=reported.permanent, until=reported.until)
    briefing.meter(stream.usage, stream.session)
    return Answer(shell.log.secrets.mask(stream.text), failure, recorder.steps)


def _access(home: Home, memory: Path) -> Access:
    private = (Private(folder, memory / str(n)) for n, folder in enumerate(home.folders))
    return Access(home.settings, home.logins, tuple(private), home.copied)


def _steps(stream: Stream, line: str) -> list[Step]:
    try:
        event = json.loads(line)
        if isinstance(event, dict):
            return list(stream.feed(event))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        # A warning, or an event of a shape that a newer version has. The run goes on.
        pass
    return [Notice(shorten(line, 2000))] if line.strip() else []
