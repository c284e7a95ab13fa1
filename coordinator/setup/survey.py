"""What `init` finds out about a repository. It runs git and nothing else."""

import os
import re
import shlex
import shutil
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coordinator.domain.errors import CouldNotRun
from coordinator.domain.sprint import ForgeAddress
from coordinator.evaluation import detect
from coordinator.evaluation.rules import Checks
from coordinator.repo.workspace import Workspace
from coordinator.runners.providers.catalogue import PROGRAMS

_REMOTE = re.compile(
    r"(?:(?P<scheme>https?)://|ssh://)?(?:[^@/]+@)?(?P<host>[\w.-]+)(?P<port>:\d+(?=/))?"
    r"[:/](?P<prefix>(?:[\w.-]+/)*?)(?P<repo>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)
_TEST_GROUPS = ("test", "tests", "testing", "dev")


@dataclass(frozen=True)
class Survey:
    base_branch: str
    checks: Checks
    # Installed, in the order of preference.
    providers: list[str]
    forge: ForgeAddress | None


def survey(root: Path) -> Survey:
    workspace, search_path = Workspace(root), os.environ.get("PATH", os.defpath)
    base_branch = workspace.base_branch(None)
    base = workspace.base_head(base_branch)
    checks = detect.commands(workspace, base, Checks(), search_path)
    return Survey(
        base_branch,
        _with_own_packages(checks, workspace, base),
        [name for name in PROGRAMS if shutil.which(name, path=search_path)],
        _forge(workspace.attempt("remote", "get-url", "origin").text),
    )


def _forge(remote: str) -> ForgeAddress | None:
    found = _REMOTE.fullmatch(remote)
    if not found or re.search(r"gitlab|bitbucket|azure|^\.", found["host"]):
        return None
    if found["host"] == "github.com":
        return ForgeAddress(type="github", url=None, repo=found["repo"])
    # The port of an SSH address is not the web server's.
    place = f"{found['port'] or ''}/{found['prefix']}" if found["scheme"] else ""
    return ForgeAddress(
        type="github" if re.search(r"github|\bghe\b", found["host"]) else "gitea",
        url=f"{found['scheme'] or 'https'}://{found['host']}{place}".rstrip("/"),
        repo=found["repo"],
    )


def _with_own_packages(checks: Checks, workspace: Workspace, base: str) -> Checks:
    """A Python project with no lock file must not depend on which environment is active tonight."""
    runner = re.fullmatch(
        r'PYTHONPATH="[^"]*" (?:python3 -m )?(pytest|unittest.*)', checks.test or ""
    )
    if checks.setup or not runner:
        return checks
    packages = _packages(workspace, base)
    if runner[1] == "pytest":
        packages.append("pytest")
    if not packages:
        return checks
    lint = checks.lint
    if lint is None and "[tool.ruff" in (workspace.document(base, "pyproject.toml") or ""):
        packages, lint = [*packages, "ruff"], ".venv/bin/ruff check ."
    return checks.model_copy(
        update={
            "lint": lint,
            "setup": f"python3 -m venv .venv && .venv/bin/pip install -q {shlex.join(packages)}",
            "test": f".venv/bin/python -m {runner[1]}",
        }
    )


def _packages(workspace: Workspace, base: str) -> list[str]:
    files = workspace.files(base)
    try:
        manifest: dict[str, Any] = tomllib.loads(workspace.document(base, "pyproject.toml") or "")
    except tomllib.TOMLDecodeError as error:
        raise CouldNotRun(f"pyproject.toml cannot be read: {error}.") from None
    wanted = []
    if "project" in manifest or "build-system" in manifest or "setup.py" in files:
        extras = manifest.get("project", {}).get("optional-dependencies", {})
        wanted += ["-e", next((f".[{name}]" for name in _TEST_GROUPS if name in extras), ".")]
    groups = manifest.get("dependency-groups", {})
    group: list[object] = next((groups[name] for name in _TEST_GROUPS if name in groups), [])
    wanted += [item for item in group if isinstance(item, str) and item != "pytest"]
    lists = r"(requirements|(test|dev)[-_]requirements|requirements[-_/](tests?|dev))\.txt"
    return [
        *wanted,
        *(word for name in files if re.fullmatch(lists, name) for word in ("-r", name)),
    ]
