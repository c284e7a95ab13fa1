"""A command that a project's CI runs, and the job that it belongs to."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Command:
    """A command of a project's CI, with its folder, variables and packages."""

    # Shell text. The readers of CI files give a whole script, which is then split.
    text: str
    # The working directory, relative to the repository's root.
    folder: str
    # Where a person finds it, such as "ci.yml, job test, step Lint".
    origin: str
    env: Mapping[str, str] = field(default_factory=dict)
    # The Python packages that it runs with, as pip's arguments: "ruff==0.9", "-r dev.txt",
    # ".[test]" and "--group dev", and also uv's "--all-extras" and "--all-groups".
    packages: tuple[str, ...] = ()
    # Whether its packages are installed apart from the project's, as a pre-commit hook's are.
    isolated: bool = False
    # Why the coordinator cannot run it, as a clause: "it needs a secret".
    obstacle: str | None = None
    # The kind of check, if the file that defines the command says so.
    kind: str | None = None


@dataclass(frozen=True)
class CiJob:
    """One CI job, for one combination of its matrix."""

    name: str
    commands: list[Command]
