"""Clean checkouts in which a repository's commands run."""

from dataclasses import dataclass, replace
from pathlib import Path

from coordinator.domain.documents import printable
from coordinator.domain.times import spoken
from coordinator.evaluation import detect
from coordinator.evaluation.rules import load_rules
from coordinator.repo.checkout import Checkout
from coordinator.repo.repository import Repository
from coordinator.runners.process import Finished, Shell


class Bench:
    """The base's rules and commands, and a checkout of each commit that they are tried on."""

    def __init__(self, repo: Repository, base: str, base_branch: str, shell: Shell) -> None:
        self.repo = repo
        self.base = base
        self.base_branch = base_branch
        self.shell = shell
        self.rules = load_rules(repo, base)
        self.env = {"CI": "true", **self.rules.env}
        search_path = self.env.get("PATH", shell.env["PATH"])
        self.commands = detect.commands(repo, base, self.rules.checks, search_path)
        self._sites: dict[str, Site] = {}

    def at(self, commit: str) -> "Site":
        """The checkout of `commit`, made and set up on first use."""
        if commit not in self._sites:
            path = self.shell.folder / f"check-{commit[:12]}"
            Checkout.create(self.repo, path, commit, {self.base_branch: self.base})
            site = Site(self, commit, path)
            if self.commands.setup:
                site.setup = site.run(self.commands.setup)
            self._sites[commit] = site
        return self._sites[commit]

    def ending(self, finished: Finished) -> str:
        if finished.exit_code is None:
            return f"did not finish within {spoken(self.rules.timeout)}"
        return f"exited with {finished.exit_code}"


@dataclass
class Site:
    bench: Bench
    commit: str
    path: Path
    setup: Finished | None = None

    def run(self, command: str) -> Finished:
        """Paths in the output are made relative, so two checkouts' outputs can be compared."""
        shell = self.bench.shell
        shell.log.line(f"[{self.commit[:12]}] $ {command}")
        finished = shell.run(command, self.path, self.bench.rules.timeout, self.bench.env)
        output = printable(finished.output)
        for root in (self.path.resolve(), self.path):
            output = output.replace(f"file://{root}/", "").replace(f"{root}/", "")
            output = output.replace(str(root), ".")
        return replace(finished, output=output)

    def locate(self, name: str) -> str | None:
        """The tracked file that a tool means by `name`, which may be relative to a subfolder."""
        name = name.removeprefix("./")
        files = self.bench.repo.files(self.commit)
        if name in files:
            return name
        return next((path for path in files if path.endswith(f"/{name}")), None)
