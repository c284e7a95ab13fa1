"""Routes for sprints and a person's decisions on them."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import StreamingResponse

from coordinator.api import schemas
from coordinator.api.host import CurrentCaller, CurrentHost, Host
from coordinator.api.messages import Position, Wait
from coordinator.api.schemas import SprintList, SubmittedSprint
from coordinator.domain.access import Caller
from coordinator.domain.documents import parse_object
from coordinator.domain.errors import BadInput, Conflict
from coordinator.domain.instructions import Instructions
from coordinator.domain.sprint import NEEDS_PERSON, State
from coordinator.domain.urls import without_credentials
from coordinator.jobs import worker
from coordinator.jobs.issues.sync import catch_up_issue
from coordinator.jobs.pulls.sync import catch_up
from coordinator.planning.corrections import corrected
from coordinator.queue.kinds import JOBS_BEFORE_ASSIGNMENT, PRIORITY_JOBS
from coordinator.service import decisions, diffs, run_logs, submitting, views
from coordinator.service.digest import Digest, digest
from coordinator.service.views import SprintView
from coordinator.store import signals

router = APIRouter(tags=["sprints"])

_LARGEST_PAGE = 1000
# How many sprints are in memory at a time while the whole list is written.
_BATCH = 200
_CHUNK_BYTES = 256 * 1024

Limit = Annotated[
    int | None,
    Query(ge=0, description="At most 1000, which 0 also means. Without it, the list is whole."),
]
Cursor = Annotated[str | None, Query(max_length=500, description="A reply's `next_cursor`.")]


@router.get("/api/sprints", response_model=SprintList)
def listing(
    host: CurrentHost,
    caller: CurrentCaller,
    state: Annotated[list[State] | None, Query()] = None,
    limit: Limit = None,
    cursor: Cursor = None,
) -> SprintList | Response:
    """List the sprints, newest first. With `limit`, the reply is one page."""
    if limit is None:
        return _whole_list(host, caller, state, cursor)
    size = min(limit or _LARGEST_PAGE, _LARGEST_PAGE)
    found, next_cursor = views.page(host.ctx, caller, state, cursor, size)
    return SprintList(sprints=found, count=len(found), next_cursor=next_cursor)


def _whole_list(
    host: Host, caller: Caller, states: list[State] | None, cursor: str | None
) -> Response:
    """Return a reply with every page in it, written through a file so that memory is bounded.

    A program that knows nothing of pages would take a cut list for the whole one. The reply is not
    sent as it is read, because the CLI needs its length first.
    """
    with ExitStack() as cleanup:
        body, count = cleanup.enter_context(SpooledTemporaryFile(4 * _CHUNK_BYTES)), 0
        body.write(b'{"sprints":[')
        while True:
            found, cursor = views.page(host.ctx, caller, states, cursor, _BATCH)
            for view in found:
                body.write(b"," * (count > 0) + view.model_dump_json().encode())
                count += 1
            if cursor is None:
                break
        body.write(b'],"count":%d,"next_cursor":null}' % count)
        headers = {"Content-Length": str(body.tell())}
        cleanup.pop_all()

    def chunks() -> Iterator[bytes]:
        with body:
            body.seek(0)
            yield from iter(lambda: body.read(_CHUNK_BYTES), b"")

    return StreamingResponse(chunks(), headers=headers, media_type="application/json")


@router.get("/pending", response_model=SprintList)
def pending(
    host: CurrentHost, caller: CurrentCaller, limit: Limit = None, cursor: Cursor = None
) -> SprintList | Response:
    """List the sprints that wait for a person."""
    return listing(host, caller, list(NEEDS_PERSON), limit, cursor)


@router.post("/api/sprints", status_code=201, responses={200: {"description": "A repeat"}})
def submit(
    host: CurrentHost, caller: CurrentCaller, body: schemas.Submission, response: Response
) -> SubmittedSprint:
    """Hand a planned sprint to its executor."""
    content = parse_object(body.sprint, "`sprint`") if isinstance(body.sprint, str) else body.sprint
    sprint_id = body.sprint_id or (content or {}).get("sprint_id") or (content or {}).get("id")
    if not sprint_id:
        raise BadInput("sprint_id: Field required")
    fields = {
        **body.model_dump(include={"sprint_json_path", "design_doc_path"}),
        "sprint_id": sprint_id,
        "branch_name": body.branch,
        "sprint": content,
    }
    sent = submitting.submit(host.ctx, caller, fields, body.agent, body.origin, body.by)
    response.status_code = 201 if sent.created else 200
    view = views.sprint(host.ctx, caller, sprint_id)
    return SubmittedSprint(**dict(view), warnings=sent.warnings)


@router.get("/api/sprints/{id}")
def get(host: CurrentHost, caller: CurrentCaller, id: str) -> SprintView:
    """Return a sprint."""
    return views.sprint(host.ctx, caller, id)


@router.get("/api/sprints/{id}/reports/{round}")
def report(
    host: CurrentHost, caller: CurrentCaller, id: str, round: Annotated[int, Path(ge=0, lt=2**31)]
) -> dict[str, Any]:
    """Return the evaluation report of a round."""
    return views.report(host.ctx, caller, id, round)


@router.get("/api/sprints/{id}/history")
async def history(
    host: CurrentHost,
    caller: CurrentCaller,
    request: Request,
    id: str,
    after: Position = None,
    wait: Wait = 0,
) -> dict[str, Any]:
    """Return what happened to the sprint, when, and by whom."""
    found = await host.wait_for(
        request, signals.sprint(id), wait, lambda: views.events(host.ctx, caller, after or 0, id)
    )
    return {"events": found}


@router.get("/api/sprints/{id}/logs")
def logs(
    host: CurrentHost,
    caller: CurrentCaller,
    id: str,
    run: str | None = None,
    offset: Position = None,
) -> dict[str, Any]:
    """Return the logs of the sprint's runs.

    To follow them, ask again with the last run's `id` as `run`, and its `offset`.
    """
    return run_logs.logs(host.ctx, caller, id, run, offset or 0)


@router.get("/api/sprints/{id}/diff")
def diff(
    host: CurrentHost,
    caller: CurrentCaller,
    id: str,
    round: Annotated[int | None, Query(ge=1, description="Default: the current work.")] = None,
    since: Annotated[str | None, Query(description="A round's number, or `approval`.")] = None,
) -> dict[str, Any]:
    """Return what the sprint's commit changes, without what its base has brought in."""
    return diffs.diff(host.ctx, caller, id, round, diffs.read_since(since))


def _views_after_decision(host: Host, caller: Caller, sprint_ids: list[str]) -> list[SprintView]:
    """Run the jobs that a decision must not leave waiting, and return the sprints.

    With no daemon, or only that of `sprint run`, nothing else would merge or publish. The design
    doc is always moved back before the reply.
    """
    has_full_daemon = host.daemon and host.daemon.only is None
    pending = list(sprint_ids)
    for sprint_id in pending:
        kinds = JOBS_BEFORE_ASSIGNMENT if has_full_daemon else PRIORITY_JOBS
        worker.run_now(host.ctx, sprint_id, kinds)
        if not has_full_daemon:
            pending += decisions.approved_children(host.ctx, sprint_id)
        if not host.daemon:
            catch_up(host.ctx, sprint_id)
            catch_up_issue(host.ctx, sprint_id)
    return [views.sprint(host.ctx, caller, sprint_id) for sprint_id in sprint_ids]


def _view_after_decision(host: Host, caller: Caller, sprint_id: str) -> SprintView:
    return _views_after_decision(host, caller, [sprint_id])[0]


@router.post("/api/sprints/{id}/run")
def run(host: CurrentHost, caller: CurrentCaller, id: str, body: schemas.Placed) -> SprintView:
    """Have this daemon take the sprint's jobs, also if it was started for another sprint alone."""
    caller.require_person("run a sprint")
    ctx = host.ctx
    sprint = decisions.check_origin(ctx, caller, id, body.origin)
    workspace = sprint.route.workspace
    unserved = workspace and workspace not in ctx.settings.workspaces and not ctx.db.shared
    if unserved and sprint.state in (State.IMPLEMENTING, State.EVALUATING):
        raise Conflict(
            f"The daemon does not serve {without_credentials(workspace or '')}, where {id} is. Run "
            "`ailang coordinator add` there."
        )
    if host.daemon and host.daemon.only is not None:
        host.daemon.only.add(id)
        ctx.db.signals.publish_all()
    return views.sprint(ctx, caller, id)


@router.post("/api/sprints/{id}/approve")
def approve(host: CurrentHost, caller: CurrentCaller, id: str, body: schemas.Approve) -> SprintView:
    """Approve the sprint's commit. On an escalated sprint this is an override."""
    decisions.check_origin(host.ctx, caller, id, body.origin)
    decisions.approve(host.ctx, caller, id, body.commit, body.by)
    return _view_after_decision(host, caller, id)


@router.post("/api/approvals")
def approve_several(
    host: CurrentHost, caller: CurrentCaller, body: schemas.ApproveSeveral
) -> schemas.Approvals:
    """Approve several sprints, which are then tested and merged together. None is overridden."""
    proven = decisions.proven_sprints(host.ctx, caller, body.origin) if body.proven else []
    wanted = [*body.sprint_ids, *proven]
    refusals = decisions.approve_several(host.ctx, caller, wanted, body.by, body.origin)
    approved = [name for name, why in refusals.items() if why is None]
    return schemas.Approvals(
        sprints=_views_after_decision(host, caller, approved),
        refused={name: why for name, why in refusals.items() if why},
    )


@router.post("/api/sprints/{id}/reject")
def reject(host: CurrentHost, caller: CurrentCaller, id: str, body: schemas.Reject) -> SprintView:
    """Send the work back to the executor with feedback."""
    decisions.check_origin(host.ctx, caller, id, body.origin)
    decisions.reject(
        host.ctx, caller, id, body.feedback, body.rounds, body.by, comments=tuple(body.comments)
    )
    return _view_after_decision(host, caller, id)


@router.post("/api/sprints/{id}/retry")
def retry(host: CurrentHost, caller: CurrentCaller, id: str, body: schemas.Retry) -> SprintView:
    """Allow more rounds, or try the step that could not run again."""
    decisions.check_origin(host.ctx, caller, id, body.origin)
    corrections = (body.corrected_tests, body.corrected_held_out)
    changes = decisions.ContractChanges(
        body.reload_sprint,
        tuple(body.allow_test_changes),
        body.overrule,
        partial(corrected, *corrections) if any(corrections) else None,
    )
    said = Instructions(body.feedback, tuple(body.comments))
    decisions.retry(host.ctx, caller, id, body.rounds, body.by, changes, instructions=said)
    return _view_after_decision(host, caller, id)


@router.post("/api/sprints/{id}/cancel")
def cancel(host: CurrentHost, caller: CurrentCaller, id: str, body: schemas.Decision) -> SprintView:
    """End the sprint and stop its work. Its commits are kept."""
    decisions.check_origin(host.ctx, caller, id, body.origin)
    decisions.cancel(host.ctx, caller, id, body.by)
    return _view_after_decision(host, caller, id)


@router.get("/api/digest")
def morning_view(
    host: CurrentHost,
    caller: CurrentCaller,
    since: Annotated[float, Query(ge=0, le=1e10, description="Seconds ago.")] = 86400,
    limit: Annotated[
        int | None, Query(ge=1, le=1000, description="For each list or group.")
    ] = None,
) -> Digest:
    """Return the digest: the open sprints, and those that ended and the spend since `since`."""
    return digest(host.ctx, caller, since, limit)
