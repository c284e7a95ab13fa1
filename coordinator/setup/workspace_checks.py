"""Whether the base branch is up to date, and whether the running daemon serves the repository."""

from collections.abc import Iterator

import httpx

from coordinator.domain.errors import CoordinatorError
from coordinator.domain.sprint import Route
from coordinator.domain.urls import without_credentials
from coordinator.repo.upstream import behind_warnings
from coordinator.repo.workspace import Workspace
from coordinator.service.context import Context
from coordinator.setup.diagnosis import Diagnosis

_TIMEOUT = 10


def diagnoses(ctx: Context, route: Route, workspace: Workspace, base: str) -> Iterator[Diagnosis]:
    for warning in behind_warnings(workspace, route.base_branch or "", base):
        yield Diagnosis("base branch", "warning", warning)
    if unserved := _daemon_warning(ctx, without_credentials(route.workspace or "")):
        yield Diagnosis("daemon", "warning", unserved)


def _daemon_warning(ctx: Context, location: str) -> str | None:
    """Return a warning if a daemon is running that does not serve `location`, or else None."""
    try:
        daemon = ctx.state.daemon()
        if daemon is None:
            return None
        headers = {"Authorization": f"Bearer {ctx.state.admin_token()}"}
        reply = httpx.get(
            f"{daemon['url']}/status", headers=headers, timeout=_TIMEOUT, trust_env=False
        )
        served = reply.raise_for_status().json()["workspaces"]
    except (CoordinatorError, httpx.HTTPError) as error:
        return f"A daemon is running, but does not say which repositories it serves: {error}"
    if location in served:
        return None
    return (
        f"The running daemon, process {daemon['pid']}, does not serve {location}, so it refuses "
        "sprints from there. Run `ailang coordinator add` in this repository."
    )
