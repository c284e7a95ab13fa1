"""Inspects a repository for `init`. It runs git and nothing else."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from coordinator.domain.sprint import ForgeAddress
from coordinator.evaluation.parsing.project_folder import ProjectFolder
from coordinator.evaluation.rules import CheckCommands
from coordinator.repo.workspace import Workspace
from coordinator.runners.providers.registry import PROGRAMS
from coordinator.setup.check_plan import CheckPlan, plan_checks
from coordinator.setup.remotes import forge_of


@dataclass(frozen=True)
class Survey:
    """What `init` found: the base branch, the checks, the coding programs and the forge."""

    base_branch: str
    plan: CheckPlan
    # The installed coding programs, in the order of preference.
    providers: list[str]
    forge: ForgeAddress | None
    # What a person must say before `forge` can be used. Empty if it is certain.
    forge_question: str = ""

    @property
    def checks(self) -> CheckCommands:
        """The commands of the root project."""
        return self.plan.projects[0].checks


def survey(root: Path, forge_type: str | None = None, forge_url: str | None = None) -> Survey:
    """Inspect the repository at `root`. The other arguments are what a person said of its forge."""
    workspace, search_path = Workspace(root), os.environ.get("PATH", os.defpath)
    base_branch = workspace.base_branch(None)
    base = workspace.base_head(base_branch)
    remote = workspace.attempt("remote", "get-url", "origin").text
    # GitHub's folder and variable say nothing, since Gitea reads the one and many have the other.
    is_gitea = (root / ".gitea").is_dir() or "GITEA_TOKEN" in os.environ
    forge = forge_of(remote, forge_type, forge_url, "gitea" if is_gitea else None)
    return Survey(
        base_branch,
        plan_checks(ProjectFolder(workspace, base, search_path), base_branch),
        [name for name in PROGRAMS if shutil.which(name, path=search_path)],
        forge.address if forge else None,
        forge.question if forge else "",
    )
