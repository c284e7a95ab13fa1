"""Tells whether the held-out tests were repaired after they failed a sprint."""

import hashlib
from pathlib import Path

from coordinator.domain.sprint import Sprint
from coordinator.repo.sprint_documents import RULES_FILE
from coordinator.repo.workspace import Workspace
from coordinator.service import branches
from coordinator.service.context import Context


def holdout_digest(ctx: Context, sprint: Sprint, workspace: Workspace, base: str) -> str:
    """Return a digest of the held-out tests, and of the base's files that say how they are run."""
    digest = hashlib.sha256()
    rules = workspace.content(base, RULES_FILE).decode("utf-8", "replace")
    digest.update(rules.encode())
    for path, entry in workspace.files(base).items():
        if path in rules:
            digest.update(entry.blob.encode())
    pair = ctx.settings.pair_of(sprint.route)
    if pair and pair.holdout_dir:
        for file in sorted(pair.holdout_dir.rglob("*")):
            name = file.relative_to(pair.holdout_dir)
            if file.is_file() and not _is_cache(name):
                digest.update(bytes(name) + b"\0" + _file_digest(file))
    return digest.hexdigest()


def _is_cache(path: Path) -> bool:
    """Return whether the file is one that a run of the tests leaves beside them."""
    return any(
        part in ("__pycache__", "node_modules") or part.startswith(".") for part in path.parts[:-1]
    )


def _file_digest(file: Path) -> bytes:
    try:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").digest()
    except OSError:
        return b""


def was_repaired(ctx: Context, sprint: Sprint) -> bool:
    """Return whether the held-out tests failed the last round, and may have changed since."""
    if not (sprint.rounds and sprint.rounds[-1].failed_holdout):
        return False
    return holdout_digest(ctx, sprint, *branches.base_of(ctx, sprint)) != sprint.holdout_digest
