"""Connects to the configured forges."""

import threading
from pathlib import Path

from coordinator.config import schema
from coordinator.config.settings import Settings, is_url
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.sprint import ForgeAddress, Route
from coordinator.forge.interface import Forge
from coordinator.forge.registry import FORGES
from coordinator.repo.forge_mirror import ForgeMirror, GitAccess
from coordinator.repo.mirror import mirror_path
from coordinator.repo.workspace import Workspace, local_workspace
from coordinator.service.forge_tokens import ForgeToken
from coordinator.store.database import Clock


class Forges:
    """The adapters and git mirrors of the configured forges."""

    def __init__(self, settings: Settings, mirrors: Path, clock: Clock, *, shared: bool) -> None:
        self._shared = shared
        self._settings = settings
        self._mirrors = mirrors
        self._clock = clock
        self._lock = threading.Lock()
        # One for each, since it remembers what it has read and how long it was told to wait.
        self._adapters: dict[ForgeAddress, Forge] = {}
        self._tokens: dict[ForgeAddress, ForgeToken] = {}
        # The forges whose webhooks have told of a pull request or a branch that is no sprint's.
        self.with_other_changes: set[ForgeAddress] = set()
        # The forges whose webhooks have told of an issue.
        self.with_issue_changes: set[ForgeAddress] = set()

    def use(self, settings: Settings) -> None:
        """Switch to other settings, and keep the adapters that are open."""
        self._settings = settings

    def with_settings(self, settings: Settings) -> "Forges":
        """Return a separate instance for other settings."""
        return Forges(settings, self._mirrors, self._clock, shared=self._shared)

    def options(self, address: ForgeAddress) -> schema.ForgeConfig:
        """Return a forge's configuration. Raises if these settings do not have it."""
        if found := self._settings.forges.get(address):
            return found
        raise CouldNotRun(
            f"The sprint lives on {address.type} in {address.repo}, and this configuration has no "
            "such `forge`. Use the one that it was submitted under.",
            permanent=True,
        )

    def _token(self, address: ForgeAddress) -> ForgeToken:
        """Return a forge's token source. Raises at once if its variable is not set."""
        token = self._tokens.setdefault(address, ForgeToken(lambda: self.options(address)))
        if not self.options(address).token_command:
            token.current()
        return token

    def printed_tokens(self) -> list[str]:
        """Return the tokens that a `token_command` has printed, so that they can be masked."""
        return [token for source in list(self._tokens.values()) for token in source.printed]

    def adapter(self, address: ForgeAddress) -> Forge:
        """Return a forge's adapter, which is created on first use."""
        with self._lock:
            if address not in self._adapters:
                self._adapters[address] = FORGES[address.type].connect(
                    address.url, address.repo, self._token(address), self._clock
                )
            return self._adapters[address]

    def mirror(self, route: Route) -> ForgeMirror:
        """Return the git mirror of a sprint's repository on its forge."""
        address, location = route.forge, route.workspace
        assert address and location
        folder = None if is_url(location) else local_workspace(location)
        remote = None if folder or location == address.home else location
        return self.mirror_of(address, folder, remote)

    def mirror_of(
        self, address: ForgeAddress, folder: Workspace | None = None, remote: str | None = None
    ) -> ForgeMirror:
        """Return a forge's git mirror. It fetches from `remote`, or else from the forge's URL."""
        forge_type = FORGES[address.type]
        url = forge_type.git_url(address.url, address.repo)
        token = self._token(address)
        access = GitAccess(url, forge_type.git_header, token.current, token.renew)
        path = mirror_path(self._mirrors, f"forge {url}")
        return ForgeMirror(path, remote or url, access, folder, shared=self._shared)

    def close(self) -> None:
        with self._lock:
            while self._adapters:
                self._adapters.popitem()[1].close()
