"""Clean checkouts in which a repository's commands run."""

import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from coordinator.domain.documents import printable
from coordinator.domain.times import format_duration
from coordinator.evaluation import detect
from coordinator.evaluation.languages.python_imports import (
    FIND_INSTALLED,
    distributions,
    normalized,
    python_packages,
)
from coordinator.evaluation.rules import Rules, load_rules
from coordinator.repo.checkout import Checkout
from coordinator.repo.ignored_files import copy_ignored
from coordinator.repo.repository import Repository
from coordinator.runners.environment import mirror_logins, without_mirror_logins
from coordinator.runners.output import KEPT, LARGEST_REPORT
from coordinator.runners.process import Finished, Shell
from coordinator.runners.sandbox import Access

# These choose a toolchain's version, and many people keep them out of git.
_VERSION_FILES = (".python-version", ".tool-versions", ".nvmrc", ".node-version")


def in_folder(folder: str, command: str) -> str:
    """A project's command, as it is typed at the repository's root."""
    return f"cd {shlex.quote(folder)} && {command}" if folder else command


class CheckRunner:
    """The base's rules and commands, and a checkout of each commit that they are tried on."""

    def __init__(
        self,
        repo: Repository,
        base: str,
        base_branch: str,
        shell: Shell,
        rules: Rules | None = None,
    ) -> None:
        self.repo = repo
        self.base = base
        self.base_branch = base_branch
        self.shell = shell.granting(Access(readable=repo.object_folders))
        self.rules = rules or load_rules(repo, base)
        self.env = {"CI": "true", **mirror_logins(), **self.rules.env}
        self.search_path = self.env.get("PATH", shell.env["PATH"])
        # Each project's commands, by the folder that they run in. The root is "".
        self.projects = detect.projects(repo, base, self.rules, self.search_path)
        self.commands = self.projects[""]
        self._directories: dict[str, CheckDirectory] = {}
        self._trees: dict[str, str] = {}
        self._packages: dict[str, dict[str, str]] = {}

    def tree(self, commit: str) -> str:
        if commit not in self._trees:
            self._trees[commit] = self.repo.tree(commit)
        return self._trees[commit]

    def packages(self, commit: str) -> dict[str, str]:
        if commit not in self._packages:
            self._packages[commit] = python_packages(self.repo.files(commit))
        return self._packages[commit]

    def directory(self, commit: str) -> "CheckDirectory":
        """The checkout of `commit`, made and set up on first use."""
        if commit not in self._directories:
            self._directories[commit] = self.new_directory(commit, "check")
        return self._directories[commit]

    def new_directory(self, commit: str, purpose: str) -> "CheckDirectory":
        path = self.shell.folder / f"{purpose}-{commit[:12]}"
        Checkout.create(self.repo, path, commit, {self.base_branch: self.base})
        return self.set_up(path, commit)

    def set_up(self, path: Path, commit: str, shell: Shell | None = None) -> "CheckDirectory":
        """Make the checkout of `commit` at `path` ready for the projects' commands."""
        directory = CheckDirectory(self, commit, path, shell or self.shell)
        copy_ignored(self.repo, Checkout(path), [*_VERSION_FILES, *self.rules.copied])
        for folder, checks in self.projects.items():
            if checks.setup and not (finished := directory.in_project(folder).run(checks.setup)).ok:
                directory.failed_setup = FailedSetup(in_folder(folder, checks.setup), finished)
                return directory
        for folder in self.projects:
            directory.added[folder] = directory.in_project(folder).virtual_environment()
            directory.added[folder] |= directory.in_project(folder).import_path()
        return directory

    def project_of(self, path: str) -> str:
        """The folder of the innermost project that holds `path`."""
        return max((f for f in self.projects if path.startswith(f"{f}/")), key=len, default="")

    def describe_exit(self, exit_code: int | None) -> str:
        if exit_code is None:
            return f"did not finish within {format_duration(self.rules.timeout)}"
        return f"exited with {exit_code}"


@dataclass(frozen=True)
class FailedSetup:
    command: str
    finished: Finished


@dataclass
class CheckDirectory:
    runner: CheckRunner
    commit: str
    path: Path
    shell: Shell
    # The project whose commands run here, and to whose folder their output's paths are relative.
    folder: str = ""
    failed_setup: FailedSetup | None = None
    # The variables that set-up has made necessary, for each project.
    added: dict[str, dict[str, str]] = field(default_factory=dict)
    # Python modules of the repository that only share a name with another project's package.
    namesakes: set[str] = field(default_factory=set)
    # What commands may reach here, beyond the checkout.
    access: Access = field(default_factory=Access)

    def in_project(self, folder: str) -> "CheckDirectory":
        return replace(self, folder=folder) if folder != self.folder else self

    @property
    def own_variables(self) -> dict[str, str]:
        """The variables that make the project's toolchain and environment work in this checkout."""
        # mise reads a folder's settings only once they are trusted, and each checkout is new.
        trusted = {"MISE_TRUSTED_CONFIG_PATHS": str(self.path.resolve())}
        return trusted | self.added.get("", {}) | self.added.get(self.folder, {})

    @property
    def env(self) -> dict[str, str]:
        return {**self.shell.env, **self.runner.env, **self.own_variables}

    def run(
        self, command: str, env: Mapping[str, str] | None = None, *, whole_output: bool = False
    ) -> Finished:
        self.shell.log.line(f"[{self.commit[:12]}] $ {in_folder(self.folder, command)}")
        # The whole checkout stays writable, since a project may build the one beside it.
        enter = f"cd {shlex.quote('./' + self.folder)} || exit\n" if self.folder else ""
        finished = self.shell.granting(self.access).run(
            enter + command,
            self.path,
            self.runner.rules.timeout,
            {**self.env, **(env or {})},
            kept=LARGEST_REPORT // 2 if whole_output else KEPT,
        )
        # Excerpts are cut from this, and half of a password could no longer be recognised.
        output = without_mirror_logins(printable(finished.output))
        return replace(finished, output=self.relative(output))

    def run_unlogged(self, command: str | list[str]) -> Finished:
        """Run a command of our own at the checkout's root, and keep it out of the log."""
        return self.shell.run(command, self.path, self.runner.rules.timeout, self.env, logged=False)

    def virtual_environment(self) -> dict[str, str]:
        """The variables that activate the project's `.venv`, if set-up has made one."""
        marker = f"{self.folder}/.venv/pyvenv.cfg".lstrip("/")
        if marker in self.runner.repo.files(self.commit) or not (self.path / marker).is_file():
            return {}
        venv = self.path.resolve() / self.folder / ".venv"
        return {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin{os.pathsep}{self.env['PATH']}"}

    def import_path(self) -> dict[str, str]:
        """A PYTHONPATH that puts this checkout's packages before copies installed elsewhere."""
        if not (packages := self.packages):
            return {}
        asked = self.run_unlogged(shlex.join(["python3", "-c", FIND_INSTALLED, *packages]))
        found = {
            name: owners
            for name, *owners in map(str.split, filter(str.strip, asked.stdout.splitlines()))
        }
        own = distributions(self.runner.repo, self.commit) if any(found.values()) else set()
        self.namesakes |= {
            name
            for name, owners in found.items()
            if owners and own.isdisjoint(map(normalized, owners))
        }
        installed = [place for name, place in self.packages.items() if name in found]
        folders = [str((self.path.resolve() / place).parent) for place in installed]
        folders += filter(None, [self.env.get("PYTHONPATH")])
        return {"PYTHONPATH": os.pathsep.join(dict.fromkeys(folders))} if installed else {}

    @property
    def packages(self) -> dict[str, str]:
        found = self.runner.packages(self.commit)
        return {name: place for name, place in found.items() if name not in self.namesakes}

    @cached_property
    def _roots(self) -> list[str]:
        return list(dict.fromkeys((str(self.path.resolve()), str(self.path))))

    def relative(self, text: str) -> str:
        """`text` with the checkout's own path taken out, so that two checkouts can be compared."""
        for root in self._roots:
            text = text.replace(f"file://{root}/", "").replace(f"{root}/", "").replace(root, ".")
        return text

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in self.runner.repo.files(self.commit):
            index.setdefault(path.rpartition("/")[2], []).append(path)
        return index

    def locate(self, name: str) -> str | None:
        """The tracked file that a tool means by `name`, which may be relative to a subfolder."""
        name, files = name.removeprefix("./"), self.runner.repo.files(self.commit)
        for path in (os.path.normpath(Path(self.folder, name)), name):
            if path in files:
                return path
        namesakes = self._by_file_name.get(name.rpartition("/")[2], ())
        found = [path for path in namesakes if path.endswith(f"/{name}")]
        return min(found, key=lambda p: self.runner.project_of(p) != self.folder, default=None)

    @contextmanager
    def with_contents(self, sources: Mapping[str, bytes]) -> Iterator[None]:
        """The checkout with other contents in some files, for the length of the block."""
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
        """A command may have put a link in a file's place, and we are outside its sandbox."""
        return file.is_file() and file.resolve().is_relative_to(self.path.resolve())
