"""Routes for forges. A signature stands in for a token."""

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool

from coordinator.api.host import Host, TheHost
from coordinator.api.schemas import Count
from coordinator.forge.interface import ForgeType
from coordinator.service import hints

router = APIRouter(tags=["webhooks"])


async def _take(host: Host, kind: ForgeType, request: Request) -> Count:
    body = await request.body()
    return Count(
        count=await run_in_threadpool(hints.take_webhook, host.ctx, kind, request.headers, body)
    )


@router.post("/github/webhook", openapi_extra={"security": []})
async def github(host: TheHost, request: Request) -> Count:
    """Signed with X-Hub-Signature-256. `count` sprints will have their pull request read again."""
    return await _take(host, "github", request)


@router.post("/gitea/webhook", openapi_extra={"security": []})
async def gitea(host: TheHost, request: Request) -> Count:
    """Signed with X-Gitea-Signature. `count` sprints will have their pull request read again."""
    return await _take(host, "gitea", request)
