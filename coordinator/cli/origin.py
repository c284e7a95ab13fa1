"""Tells the coordinator which repository a command was typed in, and by whom."""

import getpass
import os
from pathlib import Path
from typing import Any

from coordinator.cli.arguments import Args
from coordinator.cli.client import Client
from coordinator.cli.terminal import warn
from coordinator.config.paths import config_in, git_folder, identify_config, repository_root
from coordinator.domain.errors import UsageError


def current_repository(purpose: str) -> Path:
    """Return the root of the repository here. `purpose` ends "Run it in the one to"."""
    root = repository_root(Path.cwd())
    if root is None:
        raise UsageError(f"This folder is not in a git repository. Run it in the one to {purpose}.")
    return root


def origin_fields(client: Client, args: Args, root: Path | None = None) -> dict[str, Any]:
    """Return the fields of a request that say which repository the command was typed in."""
    root = root or repository_root(Path.cwd())
    if client.local:
        config = identify_config(Path(args.config).expanduser()) if args.config else None
        return {"folder": str(root or Path.cwd()), "config": config and str(config)}
    if root is None:
        return {}
    from coordinator.domain.urls import without_credentials
    from coordinator.repo.repository import Repository
    from coordinator.repo.upstream import remote_urls

    return {"remotes": [without_credentials(url) for url in remote_urls(Repository(root))]}


def recorded_name(args: Args) -> str | None:
    """Return the name to record for a decision, or None if the token already has one."""
    if args.by or os.environ.get("AILANG_TOKEN"):
        return args.by or None
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return None


def note_other_repository(sprint: dict[str, Any]) -> None:
    """Print a sprint's workspace, if the command was typed in a repository that is not set up."""
    root, workspace = repository_root(Path.cwd()), sprint["workspace"]
    if (
        root
        and workspace
        and not config_in(root)
        and git_folder(root) != git_folder(Path(workspace))
    ):
        warn(f"{sprint['sprint_id']} is a sprint of {workspace}.", "note")
