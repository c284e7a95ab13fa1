"""Runs a coding program: starts it, reads its events, and reports how the run ended."""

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
from coordinator.runners.providers.failures import prefixed
from coordinator.runners.providers.homes import private_home
from coordinator.runners.providers.interface import LaunchRequest, Stream
from coordinator.runners.providers.registry import PROGRAMS
from coordinator.runners.recorder import Recorder
from coordinator.runners.sandbox import Access
from coordinator.runners.script import exit_failure, run_with_input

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


def login_files(env: Mapping[str, str]) -> Iterator[Path]:
    """Yield the files of every coding program that may contain a login."""
    for program in PROGRAMS.values():
        home = program.home(env)
        # A file of settings may hold a key too.
        yield from (*home.logins, *home.copied)


def program_environment(shell: Shell, agent: Agent) -> dict[str, str]:
    wanted = PROGRAMS[agent.provider or ""].VARIABLES
    return {**{name: os.environ[name] for name in wanted if name in os.environ}, **shell.env}


@contextmanager
def signed_in(shell: Shell, agent: Agent, agent_input: AgentInput) -> Iterator[tuple[Shell, str]]:
    """Yield a shell that has the login of the agent's provider, and the path of its program."""
    program, path = PROGRAMS[agent.provider or ""], locate_program(agent, shell.env["PATH"])
    shell = replace(shell, env=program_environment(shell, agent))
    # One run may start several providers, and none may find another's files.
    for_this_run = shell.folder / "memory" / (agent.provider or "")
    memory = (None if agent_input.read_only else agent_input.memory) or for_this_run
    with private_home(shell, program.home(shell.env), memory, Path(path)) as login_shell:
        yield login_shell, path


def run_program(shell: Shell, agent: Agent, agent_input: AgentInput) -> Answer:
    """Run the agent's coding program. Raises `CouldNotRun` if it cannot be started."""
    with signed_in(shell, agent, agent_input) as (login_shell, path):
        return _run_or_resume(login_shell, path, agent, agent_input)


def launch_warnings(shell: Shell, agent: Agent, agent_input: AgentInput) -> tuple[str, ...]:
    """Return the warnings that a run with this input would log. No model is called."""
    with signed_in(shell, agent, agent_input) as (login_shell, path):
        request = _request(login_shell, path, agent, agent_input)
        return PROGRAMS[agent.provider or ""].launch(request).warnings


def _run_or_resume(shell: Shell, path: str, agent: Agent, agent_input: AgentInput) -> Answer:
    """Run the program, in a new conversation if the previous one cannot be resumed."""
    recorder, provider, previous_session = Recorder(shell.log), agent.provider, agent_input.session
    if agent_input.read_only or (previous_session or {}).get("provider") != provider:
        previous_session = None

    def remember(session: Session) -> None:
        if not agent_input.read_only:
            agent_input.remember({**session, "provider": provider})

    resumed = replace(agent_input, session=previous_session, remember=remember)
    stream, finished = _run_once(shell, path, _request(shell, path, agent, resumed), recorder)
    if previous_session and stream.session is None and finished.exit_code not in (0, None):
        # If the failure had another cause, it will happen again, and it has cost nothing.
        recorder.add(Notice("the earlier conversation cannot be resumed, so a new one starts"))
        restarted = replace(resumed, session=None)
        stream, finished = _run_once(shell, path, _request(shell, path, agent, restarted), recorder)
    resumed.report_usage(stream.usage, stream.session)
    failure = exit_failure(shell, agent.id, finished, agent_input.timeout)
    if finished.exit_code is not None and (reported := stream.failure(finished)):
        failure = prefixed(agent.id, reported, shell.log.secrets.mask)
    return Answer(shell.log.secrets.mask_keys(stream.text), failure, recorder.steps)


def configured_key(agent: Agent) -> str | None:
    """Return the key in the agent's `api_key_env`. Raise if that variable is not set."""
    key = os.environ.get(agent.api_key_env) if agent.api_key_env else None
    if agent.api_key_env and not key:
        raise CouldNotRun(
            f"{agent.id} takes its key from {agent.api_key_env}, which is not set. Set it where the"
            " coordinator starts.",
            permanent=True,
        )
    return key


def _request(shell: Shell, path: str, agent: Agent, agent_input: AgentInput) -> LaunchRequest:
    key = configured_key(agent)
    shell.log.secrets.add([key or ""])
    given = shell.folder / "given"
    given.mkdir(exist_ok=True)

    def works(arguments: Sequence[str]) -> bool:
        return shell.run([path, *arguments], given, _PROBE_TIMEOUT).ok

    contained = shell.sandbox is not None
    backing = {each.path: each.backing for each in shell.access.private if contained}
    return LaunchRequest(agent, agent_input, shell.env, contained, given, backing, key, works)


def _run_once(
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
    in_launch_folder = replace(agent_input, folder=launch.folder or agent_input.folder)
    return stream, run_with_input(
        shell, command, in_launch_folder, launch.env, follow, lambda: stream.exit_grace
    )


def _steps(stream: Stream, line: str) -> list[Step]:
    try:
        event = json.loads(line)
        if isinstance(event, dict):
            return list(stream.feed(event))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        # A warning, or an event of a shape that a newer version has. The run goes on.
        pass
    return [Notice(line)] if line.strip() else []
