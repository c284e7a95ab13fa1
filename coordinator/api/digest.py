"""The route of the morning view."""

from typing import Annotated

from fastapi import APIRouter, Query

from coordinator.api.host import CurrentCaller, CurrentHost
from coordinator.service.digest import Digest, digest

router = APIRouter(tags=["sprints"])


@router.get("/api/digest")
def morning_view(
    host: CurrentHost,
    caller: CurrentCaller,
    since: Annotated[float, Query(ge=0, le=1e10, description="Seconds ago.")] = 86400,
) -> Digest:
    return digest(host.ctx, caller, since)
