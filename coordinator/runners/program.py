"""Drives a coding program: starts it, follows its events, and says how the run ended."""

import json
import os
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from coordinator.config.schema import Agent
from coordinator.domain.documents import shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.transcript import Notice, Step
from coordinator.runners.agent_input import AgentInput, Answer, Session
from coordinator.runners.process import Finished, Shell
from coordinator.runners.providers.homes import furnished
from coordinator.runners.providers.interface import LaunchRequest, Stream
from coordinator.runners.providers.registry import PROGRAMS
from coordinator.runners.recorder import Recorder
from coordinator.runners.sandbox import Access
from coordinator.runners.script import exit_failure, run_briefed

_PROBE_TIMEOUT = 60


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
        home = program.home(env)
        # A file of settings may hold a key too.
        yield from (*home.logins, *home.copied)


def program_environment(shell: Shell, agent: Agent) -> dict[str, str]:
    wanted = PROGRAMS[agent.provider or ""].VARIABLES
    return {**{name: os.environ[name] for name in wanted if name in os.environ}, **shell.env}


@contextmanager
def signed_in(shell: Shell, agent: Agent, agent_input: AgentInput) -> Iterator[tuple[Shell, str]]:
    """The shell with the login of the agent's provider, and the path of its program."""
    program, path = PROGRAMS[agent.provider or ""], locate_program(agent, shell.env["PATH"])
    shell = replace(shell, env=program_environment(shell, agent))
    memory = (None if agent_input.read_only else agent_input.memory) or shell.folder / "memory"
    with furnished(shell, program.home(shell.env), memory, Path(path)) as at_home:
        yield at_home, path


def run_program(shell: Shell, agent: Agent, agent_input: AgentInput) -> Answer:
    """Raises `CouldNotRun` if the program cannot even be started."""
    with signed_in(shell, agent, agent_input) as (at_home, path):
        return _converse(at_home, path, agent, agent_input)


def launch_warnings(shell: Shell, agent: Agent, agent_input: AgentInput) -> tuple[str, ...]:
    """What a run with this briefing would warn of. No model is asked."""
    with signed_in(shell, agent, agent_input) as (at_home, path):
        request = _request(at_home, path, agent, agent_input)
        return PROGRAMS[agent.provider or ""].launch(request).warnings


def _converse(shell: Shell, path: str, agent: Agent, agent_input: AgentInput) -> Answer:
    recorder, provider, earlier = Recorder(shell.log), agent.provider, agent_input.session
    if agent_input.read_only or (earlier or {}).get("provider") != provider:
        earlier = None

    def remember(session: Session) -> None:
        if not agent_input.read_only:
            agent_input.remember({**session, "provider": provider})

    going_on = replace(agent_input, session=earlier, remember=remember)
    stream, finished = _follow(shell, path, _request(shell, path, agent, going_on), recorder)
    if earlier and stream.session is None and finished.exit_code not in (0, None):
        # Any other reason not to open a conversation will show again, and has cost nothing.
        recorder.add(Notice("the earlier conversation cannot be resumed, so a new one starts"))
        afresh = replace(going_on, session=None)
        stream, finished = _follow(shell, path, _request(shell, path, agent, afresh), recorder)
    going_on.report_usage(stream.usage, stream.session)
    failure = exit_failure(shell, agent.id, finished, agent_input.timeout)
    if finished.exit_code is not None and (reported := stream.failure(finished)):
        message = shell.log.secrets.mask(f"{agent.id}: {reported}")
        failure = CouldNotRun(message, permanent=reported.permanent, until=reported.until)
    return Answer(shell.log.secrets.mask_keys(stream.text), failure, recorder.steps)


def own_key(agent: Agent) -> str | None:
    key = os.environ.get(agent.api_key_env) if agent.api_key_env else None
    if agent.api_key_env and not key:
        raise CouldNotRun(
            f"{agent.id} takes its key from {agent.api_key_env}, which is not set. Set it where the"
            " coordinator starts.",
            permanent=True,
        )
    return key


def _request(shell: Shell, path: str, agent: Agent, agent_input: AgentInput) -> LaunchRequest:
    key = own_key(agent)
    shell.log.secrets.add([key or ""])
    given = shell.folder / "given"
    given.mkdir(exist_ok=True)

    def works(arguments: Sequence[str]) -> bool:
        return shell.run([path, *arguments], given, _PROBE_TIMEOUT).ok

    contained = shell.sandbox is not None
    backing = {each.path: each.backing for each in shell.access.private if contained}
    return LaunchRequest(agent, agent_input, shell.env, contained, given, backing, key, works)


def _follow(
    shell: Shell, path: str, request: LaunchRequest, recorder: Recorder
) -> tuple[Stream, Finished]:
    program, agent_input = PROGRAMS[request.agent.provider or ""], request.agent_input
    launch, stream = program.launch(request), program.stream(request)

    def follow(lines: str) -> None:
        before = (stream.usage, stream.session)
        for line in lines.split("\n"):
            recorder.add(*_steps(stream, line))
        if (stream.usage, stream.session) != before:
            agent_input.report_usage(stream.usage, stream.session)

    command = [path, *launch.arguments]
    for warning in launch.warnings:
        shell.log.line(f"warning: {warning}")
    shell.log.line(f"$ {shorten(shell.log.secrets.mask(shlex.join(command)), 2000)}")
    if launch.folder not in (None, agent_input.folder):
        shell = shell.granting(Access(readable=(agent_input.folder,)))
    placed = replace(agent_input, folder=launch.folder or agent_input.folder)
    return stream, run_briefed(shell, command, placed, launch.env, follow)


def _steps(stream: Stream, line: str) -> list[Step]:
    try:
        event = json.loads(line)
        if isinstance(event, dict):
            return list(stream.feed(event))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        # A warning, or an event of a shape that a newer version has. The run goes on.
        pass
    return [Notice(line)] if line.strip() else []
