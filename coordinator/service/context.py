"""The context that every use case and job is given."""

import os
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from coordinator.config.alternatives import all_of
from coordinator.config.paths import StateFolder
from coordinator.config.repositories import load_served, read_added
from coordinator.config.settings import Settings, is_url
from coordinator.domain import names
from coordinator.domain.sprint import Route
from coordinator.queue import job_queue
from coordinator.repo.marker import another_repository, read_marker
from coordinator.repo.mirror import Mirror, mirror_path
from coordinator.repo.workspace import Workspace, local_workspace
from coordinator.runners.masking import Secrets
from coordinator.service.forges import Forges
from coordinator.store.database import Clock, Database
from coordinator.store.opening import open_database


@dataclass
class Context:
    """The settings, the state folder, the database and the forges of this process."""

    settings: Settings
    state: StateFolder
    db: Database
    forges: Forges
    # Nobody reads a worker's disk, so a worker leaves the report files to the daemons.
    writes_reports: bool = True
    # Why edits of the configuration are not in use.
    config_problems: tuple[str, ...] = ()
    # What the daemon's own log masks. A reload adds the secrets that the new settings name.
    log_secrets: Secrets = field(default_factory=Secrets)

    @classmethod
    def open(
        cls,
        config: Path | None,
        state: StateFolder,
        clock: Clock = time.time,
        *,
        without_added: bool = False,
    ) -> "Context":
        """Load the settings and open the database. `without_added` skips added repositories."""
        settings = load_served(config, [] if without_added else read_added(state))
        state.create()
        db = open_database(state, clock)
        job_queue.prepare(db)
        return cls(settings, state, db, Forges(settings, state.mirrors, clock, shared=db.shared))

    def use(self, settings: Settings) -> None:
        """Switch to other settings. A job that is running keeps those that it began with."""
        self.forges.use(settings)
        self.settings = settings

    def within(self, route: Route) -> "Context":
        """Return a context with the options and agents of the file that has a sprint's pair."""
        return replace(self, settings=self.settings.of(self.settings.pair_of(route)))

    def close(self) -> None:
        self.forges.close()
        self.db.close()

    def secrets(self) -> list[str]:
        """Return the secrets to mask that cannot be recognised by their variables' names."""
        named = [a.agent.api_key_env for each in self.settings.agents for a in all_of(each)]
        for forge in self.settings.forges.values():
            named += [forge.token_variable, forge.webhook_secret_env]
        named.append("AILANG_DATABASE_URL")
        values = [os.environ.get(name or "", "") for name in named]
        return [self.state.admin_token(), *values, *self.forges.printed_tokens()]

    def locate(self, route: Route) -> Workspace:
        """Return a sprint's workspace, without fetching."""
        assert route.workspace, "a relayed sprint has no workspace"
        if route.forge:
            return self.forges.mirror(route)
        if is_url(route.workspace):
            path = mirror_path(self.state.mirrors, route.workspace)
            return Mirror(path, route.workspace, shared=self.db.shared)
        workspace = local_workspace(route.workspace)
        if route.marker and read_marker(workspace.path) not in (None, route.marker):
            raise another_repository(route.workspace)
        return workspace

    def workspace(self, route: Route, *, strictly: bool = False) -> Workspace:
        """Return a sprint's workspace, after fetching it if it is remote."""
        workspace = self.locate(route)
        workspace.refresh(strictly=strictly)
        return workspace

    def base(self, route: Route, *, strictly: bool = False) -> tuple[Workspace, str]:
        """Return a sprint's workspace, and the commit that its base branch is at now."""
        workspace = self.workspace(route, strictly=strictly)
        base = workspace.base_head(route.base_branch or "")
        if isinstance(workspace, Mirror):
            workspace.note_base(route.base_branch or "", base)
        return workspace, base

    def reports_folder(self, route: Route) -> Path:
        """Return the folder for a sprint's reports: in its checkout, or in the state folder."""
        folder = Path(route.workspace) if route.workspace and not is_url(route.workspace) else None
        if folder and (folder / ".git").exists():
            return folder / names.REPORTS_FOLDER
        return self.state.reports
