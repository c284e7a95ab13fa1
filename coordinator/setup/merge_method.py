"""Chooses the `merge_method` that `init` writes."""

import os
import re
from contextlib import closing, suppress

from coordinator.domain.errors import CoordinatorError
from coordinator.domain.sprint import ForgeAddress
from coordinator.forge.interface import MergeMethod
from coordinator.forge.registry import FORGES
from coordinator.repo.workspace import Workspace

_RECENT_COMMITS = 50


def choose_merge_method(workspace: Workspace, forge: ForgeAddress, base: str) -> MergeMethod:
    """Return a method that the forge allows. If it cannot be asked, follow the base's history."""
    if token := os.environ.get(f"{forge.type.upper()}_TOKEN"):
        with (
            suppress(CoordinatorError),
            closing(FORGES[forge.type].connect(forge.url, forge.repo, token)) as adapter,
        ):
            signed = workspace.is_on("commit.gpgsign")
            if working := adapter.merge_rules(base).working_methods(signed=signed):
                return working[0]
    log = workspace.run(
        *("log", "--first-parent", f"-{_RECENT_COMMITS}", "--no-show-signature"),
        *("--format=%P:%s", workspace.base_head(base)),
    )
    commits = [line.split(":", 1) for line in log.text.split("\n")]
    has_merges = any(" " in parents for parents, _ in commits)
    has_squashes = any(re.search(r"\(#\d+\)$", subject) for _, subject in commits)
    return "squash" if has_squashes and not has_merges else "merge"
