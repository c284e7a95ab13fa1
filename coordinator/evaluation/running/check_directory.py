"""One checkout in which a repository's commands run."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from coordinator.domain.documents import printable
from coordinator.evaluation.languages.interface import Activation
from coordinator.repo.repository import Repository
from coordinator.runners.environment import without_mirror_logins
from coordinator.runners.output import Capture
from coordinator.runners.process import Finished, Shell
from coordinator.runners.sandbox import Access


def in_folder(folder: str, command: str) -> str:
    """Return a project's command as it would be typed at the repository's root."""
    return f"cd {shlex.quote(folder)} && {command}" if folder else command


def project_of(path: str, folders: Iterable[str]) -> str | None:
    """Return the innermost of the projects' folders that holds `path`. The root is ""."""
    return max((f for f in folders if not f or path.startswith(f"{f}/")), key=len, default=None)


@dataclass(frozen=True)
class FailedSetup:
    """A set-up command that failed, and how it ended."""

    command: str
    finished: Finished


@dataclass
class CheckDirectory:
    """A checkout of one commit, seen from one of its projects."""

    repo: Repository
    commit: str
    path: Path
    shell: Shell
    # The variables that the repository's rules give every command, and its time limit.
    variables: Mapping[str, str]
    timeout: float
    # What the set-up has made necessary, for the folder of each project.
    activations: dict[str, Activation]
    # The project whose commands run here, and to whose folder their output's paths are relative.
    folder: str = ""
    failed_setup: FailedSetup | None = None
    # What commands may reach here, beyond the checkout.
    access: Access = field(default_factory=Access)

    def in_project(self, folder: str) -> "CheckDirectory":
        return replace(self, folder=folder) if folder != self.folder else self

    @property
    def own_variables(self) -> dict[str, str]:
        """The variables that make the project's toolchain and environment work in this checkout."""
        # mise reads a folder's settings only once they are trusted, and each checkout is new.
        trusted = {"MISE_TRUSTED_CONFIG_PATHS": str(self.path.resolve())}
        return trusted | self.activations[""].variables | self.activations[self.folder].variables

    @property
    def env(self) -> dict[str, str]:
        return {**self.shell.env, **self.variables, **self.own_variables}

    @property
    def packages(self) -> dict[str, str]:
        """The repository's packages whose imports are recorded, each with its path."""
        return self.activations[self.folder].packages

    def run(
        self, command: str, env: Mapping[str, str] | None = None, capture: Capture | None = None
    ) -> Finished:
        """Run one of the project's commands. The paths in its output are made relative."""
        self.shell.log.line(f"[{self.commit[:12]}] $ {in_folder(self.folder, command)}")
        # The whole checkout stays writable, since a project may build the one beside it.
        enter = f"cd {shlex.quote('./' + self.folder)} || exit\n" if self.folder else ""
        finished = self.shell.granting(self.access).run(
            enter + command, self.path, self.timeout, {**self.env, **(env or {})}, capture=capture
        )
        # Excerpts are cut from this, and half of a password could no longer be recognised.
        output = without_mirror_logins(printable(finished.output))
        return replace(finished, output=self.relative(output))

    def run_unlogged(self, command: str, env: Mapping[str, str] | None = None) -> str:
        """Run a command of our own at the checkout's root, and return its standard output."""
        variables = {**self.env, **(env or {})}
        return self.shell.run(command, self.path, self.timeout, variables, logged=False).stdout

    @cached_property
    def _roots(self) -> list[str]:
        return list(dict.fromkeys((str(self.path.resolve()), str(self.path))))

    def relative(self, text: str) -> str:
        """Return `text` without the checkout's own path, so that checkouts can be compared."""
        for root in self._roots:
            text = text.replace(f"file://{root}/", "").replace(f"{root}/", "").replace(root, ".")
        return text

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in self.repo.files(self.commit):
            index.setdefault(path.rpartition("/")[2], []).append(path)
        return index

    def locate(self, name: str) -> str | None:
        """Return the tracked file that a tool means by a name, which may be the end of its path."""
        name, files = name.removeprefix("./"), self.repo.files(self.commit)
        for path in (os.path.normpath(Path(self.folder, name)), name):
            if path in files:
                return path
        same_name = self._by_file_name.get(name.rpartition("/")[2], ())
        found = [path for path in same_name if path.endswith(f"/{name}")]
        return min(
            found, key=lambda p: project_of(p, self.activations) != self.folder, default=None
        )

    @contextmanager
    def with_contents(self, sources: Mapping[str, bytes]) -> Iterator[None]:
        """Replace the contents of some files for the length of the block."""
        files = {self.path / path: data for path, data in sources.items()}
        before = {file: file.read_bytes() for file in files if self.contains_file(file)}
        for file in before:
            file.write_bytes(files[file])
        try:
            yield
        finally:
            for file in filter(self.contains_file, before):
                file.write_bytes(before[file])

    def contains_file(self, file: Path) -> bool:
        """Return whether this is a file inside the checkout.

        A command may have put a link in a file's place, and we are outside its sandbox.
        """
        return file.is_file() and file.resolve().is_relative_to(self.path.resolve())
