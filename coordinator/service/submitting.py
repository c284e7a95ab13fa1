"""Handing a planned sprint to an executor."""

from pathlib import Path
from typing import Any

from coordinator.config.settings import Pair, inbox_of, is_url
from coordinator.domain import names
from coordinator.domain.access import Caller
from coordinator.domain.documents import dump_json, parse_object
from coordinator.domain.errors import BadInput, Conflict
from coordinator.domain.messages import Draft
from coordinator.domain.urls import without_credentials
from coordinator.repo.repository import read_inside
from coordinator.service import routing, sending
from coordinator.service.context import Context
from coordinator.service.incoming_message import Sent
from coordinator.service.origins import Origin
from coordinator.store import sprints

_PATH_KEYS = ("sprint_json_path", "design_doc_path")


def submit(
    ctx: Context,
    caller: Caller,
    fields: dict[str, Any],
    agent: str | None,
    origin: Origin,
    by: str | None,
) -> Sent:
    """Submit a sprint, by sending its executor `plan_ready` with `fields`."""
    caller.require_person("submit a sprint")
    pair, folder = routing.pair_for_submission(ctx, agent, origin), origin.folder
    _refuse_taken_id(ctx, fields["sprint_id"], pair)
    payload = {"type": "plan_ready", **{key: value for key, value in fields.items() if value}}
    # A worktree or clone of the workspace has the same paths, and its own uncommitted files.
    is_copy = folder != pair.workspace and (
        origin.is_at(pair.workspace) or origin.represents(pair.workspace, pair.forge_address)
    )
    for key in _PATH_KEYS:
        if key in payload and folder:
            payload[key] = _relative(payload[key], folder, folder if is_copy else pair.workspace)
    if is_copy and origin.root and not payload.keys() & {"sprint", *_PATH_KEYS}:
        usual = names.default_sprint_path(fields["sprint_id"])
        if text := read_inside(origin.root, usual):
            payload["sprint"] = parse_object(text, usual)
    if pair.workspace and folder == pair.workspace and payload.get("sprint_json_path"):
        # The file itself is at hand, so its layout need not be lost.
        payload.pop("sprint", None)
    draft = Draft(
        from_agent=caller.acting_as(by, "cli"),
        to_inbox=inbox_of(pair.executor),
        title=f"Sprint {fields['sprint_id']} is ready",
        payload=dump_json(payload),
    )
    work = sending.accept(ctx, caller, draft)
    assert isinstance(work, sending.SendRequest), "plan_ready is a typed message"
    return sending.send_work(ctx, work)


def _refuse_taken_id(ctx: Context, sprint_id: str, pair: Pair) -> None:
    with ctx.db.read() as tx:
        record = sprints.find(tx, sprint_id)
    theirs = record.sprint.route.workspace if record else None
    if theirs and pair.workspace not in (None, theirs):
        raise Conflict(
            f"The id {sprint_id} is taken by a sprint in {without_credentials(theirs)}. Choose "
            "another: one daemon's sprints share their ids, whatever their repository."
        )


def _relative(path: str, folder: str, workspace: str | None) -> str | None:
    """Return a path from the user's machine relative to the workspace."""
    root = Path(workspace if workspace and not is_url(workspace) else folder)
    file = Path(folder) / path
    if file.is_relative_to(root):
        return str(file.relative_to(root))
    if workspace is None:
        return None
    raise BadInput(f"The path {path!r} leaves the repository {root}. Put the file inside it.")
