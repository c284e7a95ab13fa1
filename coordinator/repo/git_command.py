"""Runs git with no hooks and no prompts, and returns what it printed."""

import os
import re
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coordinator.domain.documents import shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.urls import without_credentials

# Hooks may be part of the code under judgement, and these commands have the daemon's environment.
NO_HOOKS = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false")
_TIMEOUT = 900


class GitError(CouldNotRun):
    """A git command failed."""


@dataclass(frozen=True)
class GitResult:
    """The exit status and the output of a git command."""

    status: int
    output: bytes
    errors: str

    @property
    def text(self) -> str:
        return self.output.decode("utf-8", "replace").strip()

    @property
    def paths(self) -> list[str]:
        """The paths that a command with `-z` printed, decoded as the file system names them."""
        return os.fsdecode(self.output).split("\0")[:-1]

    @property
    def problem(self) -> str:
        """Git's error output, on one line of bounded length and without credentials."""
        return shorten(without_credentials(" ".join(self.errors.split())), 2000)


def identity(name: str = "ailang-coordinator") -> dict[str, str]:
    """Return the environment variables that make `name` git's author and committer."""
    email = f"{re.sub(r'[^A-Za-z0-9._-]', '-', name)}@localhost"
    return {
        f"GIT_{who}_{part}": value
        for who in ("AUTHOR", "COMMITTER")
        for part, value in (("NAME", name), ("EMAIL", email))
    }


class GitRunner:
    """Runs git commands in the folder `path`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def attempt(
        self, *args: str, stdin: bytes | None = None, env: Mapping[str, str] | None = None
    ) -> GitResult:
        """Run git and return the result, whatever its exit status."""
        # `git.Repo` keeps processes and descriptors open; `Git.execute` keeps none.
        try:
            from git import Git
        except ImportError:
            raise CouldNotRun("git is not on PATH. Install it.", permanent=True) from None
        execute: Any = Git(os.sep).execute
        # `safe.bareRepository` guards against a bare repository that is entered by accident.
        bare = (self.path / "HEAD").is_file() and not (self.path / ".git").exists()
        options = (*NO_HOOKS, *(("-c", "safe.bareRepository=all") if bare else ()))
        with ExitStack() as stack:
            source = None
            if stdin is not None:
                source = stack.enter_context(tempfile.TemporaryFile())
                source.write(stdin)
                source.seek(0)
            result = execute(
                ["git", "-C", str(self.path), *options, *args],
                istream=source,
                env={"GIT_TERMINAL_PROMPT": "0", "GIT_NO_REPLACE_OBJECTS": "1", **(env or {})},
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
                kill_after_timeout=_TIMEOUT,
                # Ctrl-C reaches the daemon alone, so git is never cut off halfway through a merge.
                start_new_session=True,
            )
        return GitResult(*result)

    def run(
        self, *args: str, stdin: bytes | None = None, env: Mapping[str, str] | None = None
    ) -> GitResult:
        """Run git, and raise `GitError` if it fails."""
        outcome = self.attempt(*args, stdin=stdin, env=env)
        if outcome.status != 0:
            raise GitError(f"git {args[0]} failed in {self.path}: {outcome.problem}")
        return outcome
