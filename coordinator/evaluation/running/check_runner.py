"""Makes and sets up the clean checkouts in which a repository's commands run."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

from coordinator.domain.times import format_duration
from coordinator.evaluation import detect
from coordinator.evaluation.languages.interface import Activation, ProjectCheckout
from coordinator.evaluation.languages.registry import LANGUAGES
from coordinator.evaluation.rules import Rules, load_rules
from coordinator.evaluation.running.check_directory import CheckDirectory, FailedSetup, in_folder
from coordinator.evaluation.running.setup_record import SetupWatch
from coordinator.evaluation.running.shared_setup import SharedSetup
from coordinator.repo.checkout import Checkout, remove_tree
from coordinator.repo.ignored_files import copy_ignored
from coordinator.repo.repository import Repository
from coordinator.runners.environment import mirror_logins
from coordinator.runners.process import Shell
from coordinator.runners.sandbox import Access

# These choose a toolchain's version, and many people keep them out of git.
_VERSION_FILES = (".python-version", ".tool-versions", ".nvmrc", ".node-version")


class CheckRunner:
    """The base's rules and commands, and a checkout of each commit that they are run on."""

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
        self._has_setup = any(checks.setup for checks in self.projects.values())
        # By commit and purpose: each checkout, and the set-up that it shares with others.
        self._directories: dict[tuple[str, str], tuple[CheckDirectory, SharedSetup | None]] = {}
        self._setups: list[SharedSetup] = []
        self._paths: set[Path] = set()
        self._numbers = count()
        self._trees: dict[str, str] = {}

    def tree(self, commit: str) -> str:
        if commit not in self._trees:
            self._trees[commit] = self.repo.tree(commit)
        return self._trees[commit]

    def directory(self, commit: str) -> CheckDirectory:
        """Return the checkout of `commit` that the checks share, set up and in place.

        Its `path` holds another commit's files once that one is asked for.
        """
        return self._in_place(commit, "check")

    @contextmanager
    def temporary_directory(self, commit: str, purpose: str) -> Iterator[CheckDirectory]:
        """Yield a checkout of `commit` that no other check uses, and delete it afterwards."""
        try:
            yield self._in_place(commit, purpose)
        finally:
            directory, setup = self._directories.pop((commit, purpose), (None, None))
            if directory and setup:
                setup.discard(directory)
            elif directory:
                remove_tree(directory.path)

    def set_up(self, path: Path, commit: str, shell: Shell | None = None) -> CheckDirectory:
        """Make the checkout of `commit` at `path` ready for the projects' commands."""
        directory = self._describe(path, commit, shell)
        self._copy_ignored(path)
        self._install(directory)
        self._activate(directory)
        return directory

    def _in_place(self, commit: str, purpose: str) -> CheckDirectory:
        directory, setup = self._directories.get((commit, purpose), (None, None))
        if directory and (setup is None or setup.resume(directory)):
            return directory
        name = f"{purpose}-{commit[:12]}"
        directory, setup = self._sharing_a_setup(commit) or self._with_new_setup(commit, name)
        self._activate(directory)
        directory.resume = partial(self._in_place, commit, purpose)
        self._directories[commit, purpose] = directory, setup
        return directory

    def _sharing_a_setup(self, commit: str) -> tuple[CheckDirectory, SharedSetup] | None:
        """Return a checkout of `commit` around an earlier set-up, if one holds for it."""
        objection = None
        for setup in self._setups:
            path = setup.current.path
            directory = self._describe(path, commit)
            directory.setup_seconds = setup.current.setup_seconds
            objection = setup.admit(directory, partial(self._create, path, commit))
            if objection is None:
                return directory, setup
        if objection and self._has_setup:
            self.shell.log.line(f"[{commit[:12]}] needs a set-up of its own: {objection}.")
        return None

    def _with_new_setup(self, commit: str, name: str) -> tuple[CheckDirectory, SharedSetup | None]:
        """Return a checkout with its own set-up, and that set-up if other commits may use it."""
        paths = (self.shell.folder / (f"{name}-{n}" if n else name) for n in count())
        path = next(p for p in paths if not (p.exists() or p in self._paths))
        self._paths.add(path)
        self._create(path, commit)
        directory = self._describe(path, commit)
        watch = SetupWatch(self.repo, commit, path) if self._has_setup else None
        self._install(directory)
        if directory.failed_setup:
            return directory, None
        projects = [_checkout(directory.in_project(folder)) for folder in self.projects]
        for checkout, checks in zip(projects, self.projects.values(), strict=True):
            for language in LANGUAGES:
                if language.installs_elsewhere(checkout, checks):
                    return directory, None
                if checks.setup:
                    language.warm_up(checkout)
        try:
            self._setups.append(SharedSetup.of(directory, watch.record() if watch else None))
        except OSError:
            # The set-up has left something that cannot be read, such as a database's folder.
            return directory, None
        return directory, self._setups[-1]

    def _create(self, path: Path, commit: str) -> None:
        Checkout.create(self.repo, path, commit, {self.base_branch: self.base})
        self._copy_ignored(path)

    def _copy_ignored(self, path: Path) -> None:
        copy_ignored(self.repo, Checkout(path), [*_VERSION_FILES, *self.rules.copied])

    def _describe(self, path: Path, commit: str, shell: Shell | None = None) -> CheckDirectory:
        activations = {folder: Activation() for folder in self.projects}
        directory = CheckDirectory(
            self.repo, commit, path, shell or self.shell, self.env, self.rules.timeout, activations
        )
        directory.name = str(next(self._numbers))
        return directory

    def _install(self, directory: CheckDirectory) -> None:
        """Run each project's set-up command, until one fails."""
        started = time.monotonic()
        for folder, checks in self.projects.items():
            if checks.setup and not (ended := directory.in_project(folder).run(checks.setup)).ok:
                directory.failed_setup = FailedSetup(in_folder(folder, checks.setup), ended)
                break
        directory.setup_seconds = time.monotonic() - started

    def _activate(self, directory: CheckDirectory) -> None:
        """Record what each language needs for the commands of each project."""
        for folder in () if directory.failed_setup else self.projects:
            own = directory.activations[folder]
            for language in LANGUAGES:
                added = language.activate(_checkout(directory.in_project(folder)))
                own.variables.update(added.variables)
                own.packages.update(added.packages)

    def describe_exit(self, exit_code: int | None) -> str:
        """Return how a command ended, as the predicate of a sentence."""
        if exit_code is None:
            return f"did not finish within {format_duration(self.rules.timeout)}"
        return f"exited with {exit_code}"


def _checkout(project: CheckDirectory) -> ProjectCheckout:
    root = project.path.resolve()
    return ProjectCheckout(
        project.repo, project.commit, root, project.folder, project.env, project.run_unlogged
    )
