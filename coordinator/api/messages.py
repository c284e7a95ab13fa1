"""Routes for messages and inboxes."""

from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from coordinator.api import schemas
from coordinator.api.host import CurrentCaller, CurrentHost, caller_of, client_disconnected, host_of
from coordinator.api.schemas import Count, MessagePage, MessageView
from coordinator.domain.documents import dump_json
from coordinator.domain.messages import MAIL, Draft, Status
from coordinator.service import issue_mail, mailboxes, sending
from coordinator.store import signals
from coordinator.store.inbox import MessageFilter

router = APIRouter(prefix="/api", tags=["messages"])

Wait = Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for something new.")]
Lease = Annotated[float | None, Query(gt=0, le=86400, description="Seconds.")]
Delivery = Annotated[int | None, Query(description="Refuse unless `deliveries` is still this.")]
Position = Annotated[int | None, Query(ge=0, lt=2**63)]

# A field that is not set is left out of a message.
_MESSAGE: dict[str, Any] = {"response_model": MessageView, "response_model_exclude_none": True}
_TITLE_LENGTH = 50
_LARGEST_PAGE = 1000


@router.post("/messages", status_code=201, responses={200: {"description": "A repeat"}}, **_MESSAGE)
async def send(
    request: Request,
    body: schemas.NewMessage,
    idempotency_key: Annotated[str | None, Header(max_length=500)] = None,
) -> Response:
    """Send mail, or a typed message that moves a sprint."""
    # FastAPI's dependencies and its check of the reply would cost as much as storing the message.
    host, caller = await host_of(request), await caller_of(request)
    payload = body.content if isinstance(body.content, str) else dump_json(body.content)
    draft = Draft(
        from_agent=caller.acting_as(body.sender, "cli"),
        to_inbox=body.inbox,
        title=body.title or payload[:_TITLE_LENGTH],
        payload=payload,
        message_type=body.message_type or MAIL,
        correlation_id=body.correlation_id,
        parent_task_id=body.parent_task_id,
        github_repo=body.github_repo,
    )
    accepted = sending.accept(host.ctx, caller, draft, idempotency_key, force=body.force)
    if isinstance(accepted, sending.SendRequest):
        sent = await run_in_threadpool(sending.send_work, host.ctx, accepted, body.origin)
    else:
        sent = await host.mail.submit(accepted)
    reply = MessageView.of(sent.message, sent.warnings).model_dump_json(exclude_none=True)
    return Response(reply, 201 if sent.created else 200, media_type="application/json")


@router.get("/messages", response_model=MessagePage)
async def search(
    host: CurrentHost,
    caller: CurrentCaller,
    request: Request,
    inbox: str | None = None,
    status: Status | None = None,
    sender: Annotated[str | None, Query(alias="from")] = None,
    sprint_id: str | None = None,
    q: Annotated[str | None, Query(max_length=500, description="Words to find.")] = None,
    limit: Annotated[int, Query(ge=0, description="At most 1000, which 0 also means.")] = 50,
    cursor: Position = None,
    after: Position = None,
    wait: Wait = 0,
) -> Response:
    """List messages, newest first. With `after`, list those with a higher `seq`, oldest first."""
    limit = min(limit or _LARGEST_PAGE, _LARGEST_PAGE)
    wanted = MessageFilter(inbox or None, status, sender or None, sprint_id, q, cursor, after)
    found = await host.wait_for(
        request, signals.EVENTS, wait, lambda: mailboxes.search(host.ctx, caller, wanted, limit + 1)
    )
    page = [MessageView.of(message).model_dump(exclude_none=True) for message in found[:limit]]
    more = str(page[-1]["seq"]) if len(found) > limit and after is None else None
    return JSONResponse({"messages": page, "count": len(page), "limit": limit, "next_cursor": more})


@router.post("/inboxes/{inbox:path}/claim", responses={204: {"description": "No mail"}}, **_MESSAGE)
async def claim(
    host: CurrentHost,
    caller: CurrentCaller,
    request: Request,
    inbox: str,
    wait: Wait = 0,
    lease: Lease = None,
) -> MessageView | Response:
    """Lease the oldest unread message. It is delivered again unless it is acknowledged in time."""
    message = await host.wait_for(
        request, signals.inbox(inbox), wait, lambda: mailboxes.claim(host.ctx, caller, inbox, lease)
    )
    if message and await client_disconnected(request):
        await run_in_threadpool(mailboxes.undo_claim, host.ctx, message)
        message = None
    return MessageView.of(message) if message else Response(status_code=204)


@router.post("/messages/ack")
def ack_all(host: CurrentHost, caller: CurrentCaller, body: schemas.AckAll) -> Count:
    """Mark all unread messages as read."""
    return Count(count=mailboxes.ack_all(host.ctx, caller, body.inbox))


@router.post("/messages/cleanup")
def cleanup(host: CurrentHost, caller: CurrentCaller, body: schemas.Cleanup) -> Count:
    """Delete old messages. Unread mail and the messages of open sprints stay."""
    count = mailboxes.cleanup(host.ctx, caller, body.older_than, body.inbox, dry_run=body.dry_run)
    return Count(count=count)


@router.post("/messages/import-github")
def import_github(
    host: CurrentHost, caller: CurrentCaller, body: schemas.IssueSelection
) -> issue_mail.IssueImport:
    """Import the forge's open issues as mail, each once. It starts no work."""
    return issue_mail.import_issues(
        host.ctx, caller, body.repo, body.labels, body.inbox, force=body.force, dry_run=body.dry_run
    )


@router.get("/messages/{id}", **_MESSAGE)
def get(host: CurrentHost, caller: CurrentCaller, id: str) -> MessageView:
    """Return a message, by either of its ids or a unique prefix."""
    return MessageView.of(mailboxes.get(host.ctx, caller, id))


@router.post("/messages/{id}/ack", **_MESSAGE)
def ack(host: CurrentHost, caller: CurrentCaller, id: str) -> MessageView:
    """Mark a message as read, which also ends its lease."""
    return MessageView.of(mailboxes.ack(host.ctx, caller, id))


@router.post("/messages/{id}/unack", **_MESSAGE)
def unack(
    host: CurrentHost, caller: CurrentCaller, id: str, delivery: Delivery = None
) -> MessageView:
    """Mark a message as unread, so that it is delivered again."""
    return MessageView.of(mailboxes.unack(host.ctx, caller, id, delivery))


@router.post("/messages/{id}/extend", **_MESSAGE)
def extend(
    host: CurrentHost,
    caller: CurrentCaller,
    id: str,
    body: schemas.Extension,
    lease: Lease = None,
    delivery: Delivery = None,
) -> MessageView:
    """Extend the lease on a claimed message."""
    return MessageView.of(mailboxes.extend(host.ctx, caller, id, lease or body.lease, delivery))


@router.post("/messages/{id}/forward", **_MESSAGE)
def forward(
    host: CurrentHost, caller: CurrentCaller, id: str, body: schemas.Forward
) -> MessageView:
    """Move a message to another inbox, unread."""
    return MessageView.of(mailboxes.forward(host.ctx, caller, id, body.to, force=body.force))
