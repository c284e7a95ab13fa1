"""Compares the file that a command names with the sprints that the daemon has already."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from coordinator.cli.client import Client, RequestRefused, sprint_path
from coordinator.cli.targets import Target, path_in_repository
from coordinator.config.paths import git_folder, repository_root
from coordinator.domain import names
from coordinator.domain.errors import BadInput

_FINAL = ("merged", "approved", "cancelled")


def matched_to_sprint(client: Client, target: Target) -> Target:
    """Return the target under its former id, if an open sprint of the same file has that id.

    Raises if the id that a task file states belongs to the sprint of another file.
    """
    if target.file is None:
        return target
    path = str(path_in_repository(target.file))
    if target.former_id and target.former_id != target.sprint_id:
        former = replace(target, sprint_id=target.former_id)
        known = _find(client, former.sprint_id)
        is_open = known and known["state"] not in _FINAL
        if is_open and path in _paths(known, path) and not is_elsewhere(client, known, former):
            return former
    known = _find(client, target.sprint_id) if target.id_may_repeat else None
    if known and (paths := _paths(known, path)) and path not in paths:
        raise BadInput(
            f"The id {target.sprint_id} is taken by the sprint of {paths[0]}. Choose another with "
            "--id."
        )
    return target


def _find(client: Client, sprint_id: str) -> Any:
    try:
        return client.get(sprint_path(sprint_id))
    except RequestRefused as error:
        if error.status in (400, 404):
            return None
        raise


def _paths(known: Any, default: str) -> list[str]:
    """Return the paths of a sprint's files. A daemon of an earlier release does not send them."""
    paths = (known.get(key, default) for key in ("sprint_json_path", "design_doc_path"))
    return list(filter(None, paths))


def is_elsewhere(client: Client, known: Any, target: Target) -> bool:
    """Return whether a known sprint belongs to another repository than the target's."""
    workspace, root = known["workspace"], target.root or repository_root(Path.cwd())
    has_its_own = root and (
        target.file or (root / names.default_sprint_path(target.sprint_id)).exists()
    )
    return bool(
        client.local
        and has_its_own
        and workspace
        and workspace[0] == "/"
        and root
        and git_folder(Path(workspace)) != git_folder(root)
    )
