"""One checkout in which a repository's commands run."""

import os
import shlex
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

from coordinator.domain.documents import printable
from coordinator.evaluation import file_kinds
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
    # How long the set-up took that this checkout uses.
    setup_seconds: float = 0.0
    # What commands may reach here, beyond the checkout.
    access: Access = field(default_factory=Access)
    # Tells this checkout from the others that take turns at its path.
    name: str = ""
    # Returns the checkout of this commit with its files in place, if it takes turns with others.
    resume: Callable[[], "CheckDirectory"] | None = None
    # The files whose contents were replaced for a while.
    edited: set[str] = field(default_factory=set)

    def enter(self) -> None:
        """Make sure that the files at `path` are this commit's. `path` may change."""
        if self.resume:
            now = self.resume()
            self.path, self.activations, self.edited = now.path, now.activations, now.edited
            self.failed_setup = now.failed_setup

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
        self.enter()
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
        self.enter()
        variables = {**self.env, **(env or {})}
        return self.shell.run(command, self.path, self.timeout, variables, logged=False).stdout

    def relative(self, text: str) -> str:
        """Return `text` without the checkout's own path, so that checkouts can be compared."""
        for root in _spellings(self.path):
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
        self.enter()
        self.edited.update(sources)
        files = {self.path / path: data for path, data in sources.items()}
        before = {file: file.read_bytes() for file in files if self.contains_file(file)}
        for file in before:
            _rewrite(file, files[file])
        try:
            yield
        finally:
            self.enter()
            for file in filter(self.contains_file, before):
                _rewrite(file, before[file])

    def contains_file(self, file: Path) -> bool:
        """Return whether this is a file inside the checkout.

        A command may have put a link in a file's place, and we are outside its sandbox.
        """
        return file.is_file() and file.resolve().is_relative_to(self.path.resolve())


@lru_cache(maxsize=16)
def _spellings(path: Path) -> tuple[str, ...]:
    return tuple(dict.fromkeys((str(path.resolve()), str(path))))


def _rewrite(file: Path, data: bytes) -> None:
    earlier = file.stat().st_mtime
    file.write_bytes(data)
    mark_as_changed(file, earlier)


def mark_as_changed(file: Path, earlier: float) -> None:
    """Date a file after its `earlier` version, and after all that was built from that.

    Source is dated in the next second, since Python's bytecode and some versions of make compare
    whole seconds. A build file is not, since one from the future makes some tools start over.
    """
    now = time.time()
    date = int(max(now, earlier)) + 1 if file_kinds.is_code(file.name) else now
    os.utime(file, (date, date))
