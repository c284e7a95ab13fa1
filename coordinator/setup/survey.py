"""Inspects a repository for `init`. It runs git and nothing else."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from coordinator.domain.sprint import GITHUB_URL, ForgeAddress
from coordinator.evaluation.parsing.project_folder import ProjectFolder
from coordinator.evaluation.rules import CheckCommands
from coordinator.forge.registry import FORGES
from coordinator.repo.workspace import Workspace
from coordinator.runners.providers.registry import PROGRAMS
from coordinator.setup.check_plan import CheckPlan, plan_checks

_REMOTE = re.compile(
    r"(?:(?P<scheme>https?)://|ssh://)?(?:[^@/]+@)?(?P<host>[\w.-]+)(?P<port>:\d+(?=/))?"
    r"[:/](?P<prefix>(?:[\w.-]+/)*?)(?P<repo>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)


@dataclass(frozen=True)
class Survey:
    """What `init` found: the base branch, the checks, the coding programs and the forge."""

    base_branch: str
    plan: CheckPlan
    # The installed coding programs, in the order of preference.
    providers: list[str]
    forge: ForgeAddress | None

    @property
    def checks(self) -> CheckCommands:
        """The commands of the root project."""
        return self.plan.projects[0].checks


def survey(root: Path) -> Survey:
    workspace, search_path = Workspace(root), os.environ.get("PATH", os.defpath)
    base_branch = workspace.base_branch(None)
    base = workspace.base_head(base_branch)
    return Survey(
        base_branch,
        plan_checks(ProjectFolder(workspace, base, search_path), base_branch),
        [name for name in PROGRAMS if shutil.which(name, path=search_path)],
        _forge(workspace.attempt("remote", "get-url", "origin").text),
    )


def _forge(remote: str) -> ForgeAddress | None:
    found = _REMOTE.fullmatch(remote)
    if not found or found["host"].startswith("."):
        return None
    name = next((n for n, forge in FORGES.items() if forge.recognises_host(found["host"])), None)
    if name is None:
        return None
    if f"https://{found['host']}" == GITHUB_URL:
        return ForgeAddress(type=name, url=None, repo=found["repo"])
    # The port of an SSH address is not the web server's.
    place = f"{found['port'] or ''}/{found['prefix']}" if found["scheme"] else ""
    return ForgeAddress(
        type=name,
        url=f"{found['scheme'] or 'https'}://{found['host']}{place}".rstrip("/"),
        repo=found["repo"],
    )
