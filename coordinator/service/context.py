"""What every use case works with."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from coordinator.config.places import StateFolder
from coordinator.config.settings import Settings, is_url, load_settings
from coordinator.domain import names
from coordinator.domain.sprint import Route
from coordinator.repo.workspace import Workspace, open_workspace
from coordinator.store.database import Clock, Database


@dataclass(frozen=True)
class Context:
    settings: Settings
    state: StateFolder
    db: Database

    @classmethod
    def open(cls, config: Path | None, state: StateFolder, clock: Clock = time.time) -> "Context":
        settings = load_settings(config)
        state.create()
        return cls(settings, state, Database(state.database, clock))

    def secrets(self) -> list[str]:
        """Those whose variables may have any name."""
        named = (agent.api_key_env or "" for agent in self.settings.agents)
        return [self.state.admin_token(), *(os.environ.get(name, "") for name in named)]

    def workspace(self, route: Route) -> Workspace:
        assert route.workspace, "a relayed sprint has no workspace"
        return open_workspace(route.workspace, self.state.mirrors)

    def base(self, route: Route) -> tuple[Workspace, str]:
        """The workspace, and the commit that its merge branch is at now."""
        workspace = self.workspace(route)
        return workspace, workspace.base_head(route.base_branch or "")

    def reports_folder(self, route: Route) -> Path:
        folder = Path(route.workspace) if route.workspace and not is_url(route.workspace) else None
        if folder and (folder / ".git").exists():
            return folder / names.REPORTS_FOLDER
        return self.state.reports
