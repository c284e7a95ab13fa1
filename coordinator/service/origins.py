"""The repository that a command was typed in, and which pairs and sprints belong to it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from coordinator.config.paths import config_in, git_folder, repository_root
from coordinator.config.settings import Pair, Settings, is_url, load_settings
from coordinator.domain import names
from coordinator.domain.errors import BadInput, Conflict, UsageError
from coordinator.domain.sprint import ForgeAddress, Sprint
from coordinator.domain.urls import without_credentials
from coordinator.repo.repository import Repository
from coordinator.repo.upstream import remote_urls


@dataclass(frozen=True)
class Origin:
    """Where a command was typed. A caller that gives no place is not checked."""

    folder: str | None = None
    # The URLs of its remotes, from a caller on another machine.
    remotes: tuple[str, ...] = ()
    # The file that `--config` named.
    config: str | None = None

    @cached_property
    def root(self) -> Path | None:
        """The root of the repository that the folder is in."""
        with suppress(OSError, ValueError):
            return repository_root(Path(self.folder)) if self.folder else None
        return None

    @cached_property
    def own_pairs(self) -> list[Pair] | None:
        """The pairs with a workspace in the repository's own file, or None if it is unreadable."""
        file = config_in(self.root) if self.root else None
        try:
            return [pair for pair in load_settings(file).pairs if pair.workspace]
        except UsageError:
            return None

    @property
    def is_set_up(self) -> bool:
        """Whether the repository has a configuration with a workspace, or an unreadable one."""
        return self.own_pairs != []

    @cached_property
    def _addresses(self) -> set[str]:
        urls = remote_urls(Repository(self.root)) if self.root else self.remotes
        return {_address(url, self.root) for url in urls}

    def is_at(self, location: str | None) -> bool:
        """Return whether this is the repository at `location`, or a linked worktree of it."""
        if not (self.root and location) or is_url(location):
            return False
        return git_folder(self.root) == git_folder(Path(location))

    def contains(self, file: Path | str | None) -> bool:
        """Return whether `file` is in this repository."""
        root = repository_root(Path(file).parent) if file else None
        return root is not None and self.is_at(str(root))

    def is_clone_of(self, workspace: str | None, forge: ForgeAddress | None) -> bool:
        """Return whether one of this repository's remotes is the workspace or the forge."""
        wanted = {_address(place, None) for place in (workspace, forge and forge.home) if place}
        return any(_same(one, other) for one in wanted for other in self._addresses)

    def represents(self, workspace: str | None, forge: ForgeAddress | None) -> bool:
        """Return whether commands typed here are meant for that workspace or forge.

        They are in a clone of it, unless the clone is set up as a workspace of its own.
        """
        if not self.is_set_up:
            return self.is_clone_of(workspace, forge)
        return any(
            pair.workspace == workspace or (pair.forge and pair.forge.address == forge)
            for pair in self.own_pairs or ()
        )

    def pairs(self, settings: Settings) -> list[Pair]:
        """Return the pairs that work on this repository, by the strongest match that any has."""
        every = settings.pairs
        return (
            [pair for pair in every if self.root and pair.workspace == str(self.root)]
            or [pair for pair in every if self.is_at(pair.workspace)]
            or [p for p in every if self.represents(p.workspace, p.forge_address)]
            or [pair for pair in every if self.contains(pair.file)]
        )

    def not_served(self, settings: Settings) -> BadInput:
        """Return the error for a repository that the daemon does not serve, with the fix."""
        served = ", ".join(map(without_credentials, settings.workspaces))
        now = f"It serves {served}" if served else "It has no workspace"
        if problem := next((why for f, why in settings.unserved.items() if self.contains(f)), None):
            fix = f"It was added, but cannot be used: {problem} Then run `ailang coordinator add`."
        elif self.is_set_up:
            fix = "Run `ailang coordinator add` in this repository."
        else:
            where = "" if self.root else " on the daemon's machine"
            fix = (
                f"Run `ailang coordinator init` and `ailang coordinator add` in this repository"
                f"{where}, or name another one's executor with --agent."
            )
        return BadInput(
            f"The coordinator does not serve {self.root or 'this repository'}. {now}. {fix}"
        )

    def configures(self, sprint: Sprint) -> bool:
        """Return whether our own file lists the sprint's workspace, and has no such sprint file."""
        listed = any(pair.workspace == sprint.route.workspace for pair in self.own_pairs or ())
        usual = names.default_sprint_path(sprint.sprint_id)
        return listed and self.root is not None and not (self.root / usual).exists()

    def require_own(self, settings: Settings, sprint: Sprint, *, clones: bool = False) -> None:
        """Refuse a sprint of another repository, if this one can have sprints itself.

        `clones` lets any clone of the sprint's repository pass, such as an external agent's.
        """
        route = sprint.route
        if not route.workspace or self.is_at(route.workspace):
            return
        mine = [pair for pair in self.pairs(settings) if pair.workspace]
        if mine:
            ours = any(pair.workspace == route.workspace for pair in mine)
        else:
            ours = not self.is_set_up or self.represents(route.workspace, route.forge)
        named = self.config is not None and self.config == route.config
        if ours or named or (clones and self.is_clone_of(route.workspace, route.forge)):
            return
        add = "" if mine else " `ailang coordinator add` has the daemon serve this repository too."
        raise Conflict(
            f"The id {sprint.sprint_id} is taken by a sprint in "
            f"{without_credentials(route.workspace)}, and you are in {self.root or 'another'}. To "
            "act on that sprint, run the command there, or outside any repository. A sprint of "
            f"this repository needs another id.{add}"
        )


ANYWHERE = Origin()


def _address(location: str, root: Path | None) -> str:
    """Return what the spellings of one remote share: its folder, or its path on a server."""
    if location.startswith("file://"):
        location = unquote(location.removeprefix("file://"))
    if location.startswith(("/", ".")):
        return str(((root or Path()) / location).resolve()).removesuffix(".git").rstrip("/")
    location = location.rstrip("/").removesuffix(".git").casefold()
    path = re.sub(r"^([\w+]+://[^/]*|[^/:]*:)/*", "", location)
    return path if "/" in path else "/".join(re.split(r"[/:@]", location)[-2:])


def _same(one: str, other: str) -> bool:
    """Return whether two results of `_address` are the same repository.

    A server may put a folder before the path for one protocol, and not for another.
    """
    short, long = sorted((one, other), key=len)
    return short == long or (long.endswith(f"/{short}") and not long.startswith("/"))
