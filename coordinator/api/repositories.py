"""Routes that add and remove the repositories which are served."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter

from coordinator.api import schemas
from coordinator.api.host import CurrentCaller, CurrentHost
from coordinator.config.repositories import load_served, read_added
from coordinator.domain.urls import without_credentials
from coordinator.service import repositories, rerouting

router = APIRouter(tags=["system"])


@router.post("/api/repositories")
def add_repository(
    host: CurrentHost, caller: CurrentCaller, body: schemas.RepositoryPath
) -> dict[str, Any]:
    """Serve the configuration file at `path`, on the daemon's machine, from now on."""
    ctx, config = host.ctx, Path(body.path)
    repositories.add(ctx, caller, config, running=host.daemon is not None)
    if host.daemon:
        host.daemon.settings_changed()
    else:
        # This command's own file may be the added one, whose agents have their new names now.
        ctx.use(load_served(ctx.settings.source, read_added(ctx.state)))
    rerouting.follow_configuration(ctx)
    pairs = [
        {
            "workspace": without_credentials(pair.workspace),
            "executor": pair.executor.id,
            "evaluator": pair.evaluator.id,
        }
        for pair in ctx.settings.pairs
        if pair.file == config and pair.workspace
    ]
    return {"config": str(config), "pairs": pairs}


@router.post("/api/repositories/remove")
def remove_repository(
    host: CurrentHost, caller: CurrentCaller, body: schemas.RepositoryPath
) -> dict[str, str]:
    """Forget an added repository. `path` is its folder or its configuration file."""
    config = repositories.remove(host.ctx, caller, Path(body.path))
    if host.daemon:
        host.daemon.settings_changed()
    return {"config": str(config)}
