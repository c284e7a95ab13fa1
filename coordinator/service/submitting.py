"""Handing a planned sprint to an executor."""

from pathlib import Path
from typing import Any

from coordinator.config.settings import inbox_of, is_url
from coordinator.domain.access import Caller
from coordinator.domain.documents import dump_json
from coordinator.domain.errors import BadInput
from coordinator.domain.messages import Draft
from coordinator.service import routing, sending
from coordinator.service.context import Context
from coordinator.service.letters import Sent

_PATHS = ("sprint_json_path", "design_doc_path")


def submit(
    ctx: Context,
    caller: Caller,
    fields: dict[str, Any],
    agent: str | None,
    folder: str | None,
    by: str | None,
) -> Sent:
    """Send `plan_ready` with `fields`. `folder` is the repository that the user is in."""
    caller.require_person("submit a sprint")
    pair = routing.pair_for_submission(ctx, agent, folder)
    payload = {"type": "plan_ready", **{key: value for key, value in fields.items() if value}}
    for key in _PATHS:
        if key in payload and folder:
            payload[key] = _relative(payload[key], folder, pair.workspace)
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
    assert isinstance(work, sending.Work), "plan_ready is a typed message"
    return sending.send_work(ctx, work)


def _relative(path: str, folder: str, workspace: str | None) -> str | None:
    """A path from the user's machine, as the workspace knows it."""
    root = Path(workspace if workspace and not is_url(workspace) else folder)
    file = Path(folder) / path
    if file.is_relative_to(root):
        return str(file.relative_to(root))
    if workspace is None:
        return None
    raise BadInput(f"The path {path!r} leaves the repository {root}. Put the file inside it.")
