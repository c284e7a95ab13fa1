"""Makes and sets up the clean checkouts in which a repository's commands run."""

from pathlib import Path

from coordinator.domain.times import format_duration
from coordinator.evaluation import detect
from coordinator.evaluation.languages.interface import Activation, ProjectCheckout
from coordinator.evaluation.languages.registry import LANGUAGES
from coordinator.evaluation.rules import Rules, load_rules
from coordinator.evaluation.running.check_directory import CheckDirectory, FailedSetup, in_folder
from coordinator.repo.checkout import Checkout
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
        self._directories: dict[str, CheckDirectory] = {}
        self._trees: dict[str, str] = {}

    def tree(self, commit: str) -> str:
        if commit not in self._trees:
            self._trees[commit] = self.repo.tree(commit)
        return self._trees[commit]

    def directory(self, commit: str) -> CheckDirectory:
        """Return the shared checkout of `commit`, which is made and set up on first use."""
        if commit not in self._directories:
            self._directories[commit] = self.new_directory(commit, "check")
        return self._directories[commit]

    def new_directory(self, commit: str, purpose: str) -> CheckDirectory:
        """Return a checkout of `commit` that no other check uses."""
        path = self.shell.folder / f"{purpose}-{commit[:12]}"
        Checkout.create(self.repo, path, commit, {self.base_branch: self.base})
        return self.set_up(path, commit)

    def set_up(self, path: Path, commit: str, shell: Shell | None = None) -> CheckDirectory:
        """Make the checkout of `commit` at `path` ready for the projects' commands."""
        activations = {folder: Activation() for folder in self.projects}
        directory = CheckDirectory(
            self.repo, commit, path, shell or self.shell, self.env, self.rules.timeout, activations
        )
        copy_ignored(self.repo, Checkout(path), [*_VERSION_FILES, *self.rules.copied])
        for folder, checks in self.projects.items():
            if checks.setup and not (ended := directory.in_project(folder).run(checks.setup)).ok:
                directory.failed_setup = FailedSetup(in_folder(folder, checks.setup), ended)
                return directory
        for folder in self.projects:
            _activate(directory.in_project(folder))
        return directory

    def describe_exit(self, exit_code: int | None) -> str:
        """Return how a command ended, as the predicate of a sentence."""
        if exit_code is None:
            return f"did not finish within {format_duration(self.rules.timeout)}"
        return f"exited with {exit_code}"


def _activate(project: CheckDirectory) -> None:
    """Record what each language needs for the commands of one project."""
    own, root = project.activations[project.folder], project.path.resolve()
    for language in LANGUAGES:
        checkout = ProjectCheckout(
            project.repo, project.commit, root, project.folder, project.env, project.run_unlogged
        )
        added = language.activate(checkout)
        own.variables.update(added.variables)
        own.packages.update(added.packages)
