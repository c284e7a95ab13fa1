"""Clean checkouts in which a repository's commands run."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from coordinator.domain.documents import printable
from coordinator.domain.times import spoken
from coordinator.evaluation import detect
from coordinator.evaluation.rules import Rules, load_rules
from coordinator.repo.checkout import Checkout
from coordinator.repo.repository import Repository
from coordinator.runners.output import KEPT, LARGEST_REPORT
from coordinator.runners.process import Finished, Shell
from coordinator.runners.sandbox import Access


class Bench:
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
        self.env = {"CI": "true", **self.rules.env}
        self.search_path = self.env.get("PATH", shell.env["PATH"])
        self.commands = detect.commands(repo, base, self.rules.checks, self.search_path)
        self._sites: dict[str, Site] = {}
        self._trees: dict[str, str] = {}

    def tree(self, commit: str) -> str:
        if commit not in self._trees:
            self._trees[commit] = self.repo.tree(commit)
        return self._trees[commit]

    def at(self, commit: str) -> "Site":
        """The checkout of `commit`, made and set up on first use."""
        if commit not in self._sites:
            self._sites[commit] = self.fresh(commit, "check")
        return self._sites[commit]

    def fresh(self, commit: str, purpose: str) -> "Site":
        path = self.shell.folder / f"{purpose}-{commit[:12]}"
        Checkout.create(self.repo, path, commit, {self.base_branch: self.base})
        site = Site(self, commit, path)
        if self.commands.setup:
            site.setup = site.run(self.commands.setup)
        return site

    def ending(self, exit_code: int | None) -> str:
        if exit_code is None:
            return f"did not finish within {spoken(self.rules.timeout)}"
        return f"exited with {exit_code}"


@dataclass
class Site:
    bench: Bench
    commit: str
    path: Path
    setup: Finished | None = None
    # What commands may reach here, beyond the checkout.
    access: Access = field(default_factory=Access)

    def run(
        self, command: str, env: Mapping[str, str] | None = None, *, whole_output: bool = False
    ) -> Finished:
        bench = self.bench
        bench.shell.log.line(f"[{self.commit[:12]}] $ {command}")
        finished = bench.shell.granting(self.access).run(
            command,
            self.path,
            bench.rules.timeout,
            {**bench.env, **(env or {})},
            kept=LARGEST_REPORT // 2 if whole_output else KEPT,
        )
        return replace(finished, output=self.relative(printable(finished.output)))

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
        for path in self.bench.repo.files(self.commit):
            index.setdefault(path.rpartition("/")[2], []).append(path)
        return index

    def locate(self, name: str) -> str | None:
        """The tracked file that a tool means by `name`, which may be relative to a subfolder."""
        name = name.removeprefix("./")
        if name in self.bench.repo.files(self.commit):
            return name
        namesakes = self._by_file_name.get(name.rpartition("/")[2], ())
        return next((path for path in namesakes if path.endswith(f"/{name}")), None)

    @contextmanager
    def holding(self, sources: Mapping[str, bytes]) -> Iterator[None]:
        """The checkout with other contents in some files, for the length of the block."""
        files = {self.path / path: data for path, data in sources.items()}
        before = {file: file.read_bytes() for file in files if self.owns(file)}
        for file in before:
            file.write_bytes(files[file])
        try:
            yield
        finally:
            for file in filter(self.owns, before):
                file.write_bytes(before[file])

    def owns(self, file: Path) -> bool:
        """A command may have put a link in a file's place, and we are outside its sandbox."""
        return file.is_file() and file.resolve().is_relative_to(self.path.resolve())
