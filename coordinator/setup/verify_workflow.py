"""The workflow that `init --workflow` writes, for GitHub Actions or Gitea Actions."""

import re

from coordinator.domain.errors import UsageError
from coordinator.setup.initial_files import scalar
from coordinator.setup.survey import Survey
from coordinator.verify.ci_event import ALLOWING_LABEL

_ACTION = re.compile(r"(https?://[\w.:/-]+/)?[\w.-]+/[\w./-]+@[\w./-]+")
# By a program that the checks run: the step that installs it, where a runner does not have it.
_TOOLS = {
    "uv": "run: pipx install uv",
    "poetry": "run: pipx install poetry",
    "pdm": "run: pipx install pdm",
    "pipenv": "run: pipx install pipenv",
    "pnpm": "run: corepack enable",
}
_WORKFLOW = """\
# Runs `ailang coordinator verify` on each pull request. It needs no secret, and can write nothing.
name: Verify
on:
  pull_request:
    # The label {label} counts only in the run that adding it starts.
    types: [opened, synchronize, reopened, labeled]
permissions:
  contents: read
jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      # Install here what the commands in .ailang/evaluation.yaml need.
{tools}      - uses: {action}
"""


def workflow_file(found: Survey, action: str) -> dict[str, str]:
    """Return the workflow's text by its path. `action` says where this project is hosted."""
    if not _ACTION.fullmatch(action):
        raise UsageError(
            f"--workflow {action!r} names no action. Give the repository that holds"
            " ailang-coordinator and a commit or tag of it, as OWNER/REPO@REF."
        )
    each = (project.checks for project in found.plan.projects)
    commands = " ".join(
        str(c) for checks in each for c in (checks.setup, checks.test, *checks.static())
    )
    used = set(re.findall(r"\w+", commands))
    tools = "".join(f"      - {step}\n" for tool, step in _TOOLS.items() if tool in used)
    folder = ".gitea" if found.forge and found.forge.type == "gitea" else ".github"
    text = _WORKFLOW.format(label=ALLOWING_LABEL, tools=tools, action=scalar(action))
    return {f"{folder}/workflows/verify.yml": text}
