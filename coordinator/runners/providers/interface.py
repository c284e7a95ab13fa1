"""What the driver needs to know about a coding program."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from coordinator.config.schema import Agent
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.spending import Usage
from coordinator.domain.transcript import Step
from coordinator.runners.agent_input import AgentInput, Session
from coordinator.runners.process import Finished
from coordinator.runners.providers.accounts import Account


@dataclass(frozen=True)
class Home:
    """A program's own files. In the sandbox it gets only these of the user's."""

    # Those that it writes to. Each is replaced by a folder of ours.
    folders: tuple[Path, ...]
    # Directly in one of `folders`. A refreshed token is kept. Hidden from everything else.
    logins: tuple[Path, ...]
    # Read-only, so that nothing can be planted for the user's own next use of the program.
    settings: tuple[Path, ...] = ()
    # Files that it reads and rewrites, directly in the home folder or in one of `folders`.
    copied: tuple[Path, ...] = ()


def user_folder(env: Mapping[str, str], variable: str, usual: str = "") -> Path:
    """The folder that `variable` names, or else `usual` in the home folder."""
    return Path(env.get(variable) or Path(env.get("HOME") or Path.home(), usual))


@dataclass(frozen=True)
class LaunchRequest:
    agent: Agent
    agent_input: AgentInput
    # The variables that the program will have.
    env: Mapping[str, str]
    # Whether our sandbox is around it.
    sandboxed: bool
    # For files that the program must be able to read, such as settings written for this run.
    input_folder: Path
    # Each folder of its home that is replaced, and where we find what it writes there.
    backing_folders: Mapping[Path, Path]
    # The value of the variable that `api_key_env` names.
    key: str | None
    # Whether the program succeeds with these arguments, where the run itself will be.
    succeeds: Callable[[Sequence[str]], bool]


@dataclass(frozen=True)
class Launch:
    arguments: list[str]
    env: Mapping[str, str] = field(default_factory=dict)
    # Where it starts, if not in the briefing's folder.
    folder: Path | None = None
    # What the run's log must say about how it was started.
    warnings: tuple[str, ...] = ()


class Stream(Protocol):
    """Follows one run through the JSON lines that the program prints."""

    # Its final answer, so far.
    text: str
    # Of this run alone, also after a resume.
    usage: Usage
    # None until the program has opened a conversation. Its `id` is the program's name for that.
    session: Session | None

    def feed(self, event: dict[str, Any]) -> Iterable[Step]: ...

    def failure(self, finished: Finished) -> CouldNotRun | None:
        """What the program itself reported, from its fields and never from the model's words."""


class Provider(Protocol):
    """A provider's module."""

    # Passed on without being named in `env`: its keys, and where it finds its server and login.
    @property
    def VARIABLES(self) -> tuple[str, ...]: ...

    # The files and folders, at any depth, by which a tree instructs it or hides things from it.
    @property
    def INSTRUCTION_FILES(self) -> tuple[str, ...]: ...

    # The version that `.ci/agents` pins.
    @property
    def TESTED(self) -> str: ...

    def accounts(self, agent: Agent, env: Mapping[str, str]) -> list[Account]:
        """Those that it finds, starting with the one that it uses. `api_key_env` is not set."""

    def home(self, env: Mapping[str, str]) -> Home: ...

    def launch(self, request: LaunchRequest) -> Launch: ...

    def stream(self, request: LaunchRequest) -> Stream: ...
