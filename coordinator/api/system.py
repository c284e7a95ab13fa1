"""Routes about the coordinator itself: health, status, events, tokens and stopping."""

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from coordinator import __version__
from coordinator.api import schemas
from coordinator.api.host import CurrentCaller, CurrentHost
from coordinator.domain.errors import Conflict, Unauthorized
from coordinator.domain.times import timestamp
from coordinator.service import credentials, provider_pauses, views
from coordinator.store import signals

router = APIRouter(tags=["system"])

_KEEP_ALIVE = 15


@router.get("/health", openapi_extra={"security": []})
def health(host: CurrentHost) -> dict[str, str]:
    """Return the version, or 503 if the database cannot be read."""
    views.latest_event(host.ctx)
    return {"status": "ok", "version": __version__}


@router.get("/status")
def status(host: CurrentHost, caller: CurrentCaller) -> dict[str, Any]:
    """Return whether a daemon runs, and the counts of sprints, jobs and unread mail."""
    daemon = host.daemon
    return {
        "running": daemon is not None,
        "version": __version__,
        "url": daemon and daemon.url,
        "pid": daemon and daemon.pid,
        "workers": daemon and daemon.workers,
        "started_at": daemon and timestamp(daemon.started_at),
        "only": sorted(daemon.only) if daemon and daemon.only is not None else None,
        **views.status(host.ctx, caller),
        "paused": provider_pauses.listing(host.ctx) if caller.is_person else [],
        "config_problems": list(host.ctx.config_problems) if caller.is_person else [],
    }


@router.get("/api/me")
def me(host: CurrentHost, caller: CurrentCaller) -> dict[str, str | None]:
    """Return who this token acts as."""
    return credentials.describe(host.ctx, caller)


@router.get("/api/spend")
def spend(
    host: CurrentHost, caller: CurrentCaller, days: Annotated[int, Query(ge=1, le=366)] = 7
) -> dict[str, Any]:
    """Return what agents used on each UTC day, newest first."""
    return {"days": views.spend_by_day(host.ctx, caller, days)}


@router.get("/api/events", response_class=StreamingResponse)
async def events(
    host: CurrentHost,
    caller: CurrentCaller,
    request: Request,
    after: Annotated[str, Query(pattern=r"^([0-9]{1,18}|now)$")] = "0",
    last_event_id: Annotated[int | None, Header(ge=0, lt=2**63)] = None,
) -> StreamingResponse:
    """Stream `sprint`, `message` and `pause` events, from `Last-Event-ID` or `after` on."""
    caller.require_person("follow all events")
    start = await run_in_threadpool(views.latest_event, host.ctx) if after == "now" else int(after)
    host.require_waiter_slot()

    async def stream(position: int) -> AsyncIterator[str]:
        with host.waiting(), suppress(Unauthorized):
            yield ": connected\n\n"
            while not host.closing.is_set() and not await request.is_disconnected():
                poll = partial(views.events, host.ctx, caller, position, None)
                found = await host.follow(request, signals.EVENTS, _KEEP_ALIVE, poll)
                for event in found or ():
                    position = event["id"]
                    yield f"id: {position}\nevent: {event['type']}\ndata: {json.dumps(event)}\n\n"
                if not found:
                    yield ": still here\n\n"

    return StreamingResponse(
        stream(start if last_event_id is None else last_event_id),
        media_type="text/event-stream",
        headers={"Cache-Control": "no-cache"},
    )


@router.post("/api/tokens", status_code=201)
def issue_token(
    host: CurrentHost, caller: CurrentCaller, body: schemas.TokenHolder
) -> schemas.NewToken:
    """Issue a token for an agent or a person."""
    token = credentials.issue(host.ctx, caller, body.kind, body.name)
    return schemas.NewToken(kind=body.kind, name=body.name, token=token)


@router.post("/api/tokens/revoke")
def revoke_tokens(
    host: CurrentHost, caller: CurrentCaller, body: schemas.TokenHolder
) -> schemas.Count:
    """Revoke all tokens of an agent or a person."""
    return schemas.Count(count=credentials.revoke(host.ctx, caller, body.kind, body.name))


@router.post("/api/providers/resume")
def resume_providers(host: CurrentHost, caller: CurrentCaller) -> schemas.Count:
    """End the pauses of all providers, so that the sprints that wait for one go on."""
    return schemas.Count(count=provider_pauses.resume(host.ctx, caller))


@router.post("/api/stop", status_code=202)
def stop(host: CurrentHost, caller: CurrentCaller) -> dict[str, int]:
    """Stop the daemon."""
    caller.require_admin("stop the daemon")
    if host.daemon is None:
        raise Conflict("No daemon is running.")
    host.daemon.stop()
    return {"pid": host.daemon.pid}
