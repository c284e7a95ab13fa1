"""The protocol that the module of each coding program implements."""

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

# The seconds that a program has to exit after its result, before it is ended.
EXIT_GRACE = 5.0


@dataclass(frozen=True)
class Home:
    """The user's files that belong to a program. In the sandbox it sees no others of theirs."""

    # The folders that it writes to. Each is replaced by a folder of ours.
    folders: tuple[Path, ...]
    # Its login files, each directly in one of `folders`. A token that it refreshes is kept. They
    # are hidden from every other command.
    logins: tuple[Path, ...]
    # Its settings. They are read-only, so that nothing can be planted for the user's next session.
    settings: tuple[Path, ...] = ()
    # Files that it reads and rewrites, directly in the home folder or in one of `folders`.
    copied: tuple[Path, ...] = ()


def user_folder(env: Mapping[str, str], variable: str, usual: str = "") -> Path:
    """Return the folder that `variable` names, or else `usual` in the home folder."""
    return Path(env.get(variable) or Path(env.get("HOME") or Path.home(), usual))


@dataclass(frozen=True)
class LaunchRequest:
    """All that a provider needs in order to start its program for one run."""

    agent: Agent
    agent_input: AgentInput
    # The variables that the program will have.
    env: Mapping[str, str]
    # Whether it runs in our sandbox.
    sandboxed: bool
    # A folder for files that the program must read, such as settings written for this run.
    input_folder: Path
    # Each folder of its home that is replaced, and where we find what it writes there.
    backing_folders: Mapping[Path, Path]
    # The value of the variable that `api_key_env` names.
    key: str | None
    # Whether the program succeeds with these arguments, where the run itself will be.
    succeeds: Callable[[Sequence[str]], bool]


@dataclass(frozen=True)
class Launch:
    """The arguments and the extra variables that a program is started with."""

    arguments: list[str]
    env: Mapping[str, str] = field(default_factory=dict)
    # Where it starts, if not in the folder of the `AgentInput`.
    folder: Path | None = None
    # What the run's log must say about how it was started.
    warnings: tuple[str, ...] = ()


class Stream(Protocol):
    """Reads the JSON lines that the program prints during one run."""

    # Its final answer, so far.
    text: str
    # The usage of this run alone, also when it resumes a session.
    usage: Usage
    # None until the program has opened a conversation. Its `id` is the program's name for that.
    session: Session | None
    # While the last that it reported is its result: the seconds that it has to exit. Else None.
    exit_grace: float | None

    def feed(self, event: dict[str, Any]) -> Iterable[Step]:
        """Read one line's event, and return the steps of the transcript that it holds."""

    def failure(self, finished: Finished) -> CouldNotRun | None:
        """Return the failure that the program reported in its fields, never in a model's text."""


class Provider(Protocol):
    """The members that the module of a coding program must have."""

    # The variables that it gets without being named in `env`: its keys, its server and its login.
    @property
    def VARIABLES(self) -> tuple[str, ...]: ...

    # The files and folders, at any depth, by which a tree instructs it or hides things from it.
    @property
    def INSTRUCTION_FILES(self) -> tuple[str, ...]: ...

    # The version that `.ci/agents` pins.
    @property
    def TESTED(self) -> str: ...

    # Whether it reports what a run cost, and not only its tokens.
    @property
    def REPORTS_COST(self) -> bool: ...

    def accounts(self, agent: Agent, env: Mapping[str, str]) -> list[Account]:
        """Return the accounts that the program can find, starting with the one that it uses.

        It is only called for an agent that has no `api_key_env`.
        """

    def home(self, env: Mapping[str, str]) -> Home:
        """Return where the program keeps its logins and settings."""

    def launch(self, request: LaunchRequest) -> Launch:
        """Return how to start the program."""

    def stream(self, request: LaunchRequest) -> Stream:
        """Return a reader for the program's output."""
