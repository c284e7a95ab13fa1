"""A webhook route for each registered forge. It needs a signature in place of a token."""

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool

from coordinator.api.host import CurrentHost
from coordinator.api.schemas import Count
from coordinator.forge.base import ForgeType
from coordinator.forge.registry import FORGES
from coordinator.service import hints

router = APIRouter(tags=["webhooks"])

PATHS = {name: f"/{name}/webhook" for name in FORGES}


def _add_route(name: str, forge_type: ForgeType) -> None:
    @router.post(
        PATHS[name],
        name=name,
        description=f"Signed with {forge_type.signature_header}. `count` sprints will have their "
        "pull request read again.",
        openapi_extra={"security": []},
    )
    async def receive(host: CurrentHost, request: Request) -> Count:
        headers, body = request.headers, await request.body()
        return Count(
            count=await run_in_threadpool(hints.handle_webhook, host.ctx, name, headers, body)
        )


for _name, _forge_type in FORGES.items():
    _add_route(_name, _forge_type)
