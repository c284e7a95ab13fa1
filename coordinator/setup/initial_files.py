"""The files that `init` writes."""

import json
import re

import yaml

from coordinator.config.providers import PROGRAM_NAMES
from coordinator.domain.documents import printable, shorten
from coordinator.domain.names import REPORTS_FOLDER
from coordinator.evaluation.rules import STATIC_CHECKS
from coordinator.setup.agent_checks import UNPRICED
from coordinator.setup.project_commands import ProjectCommands
from coordinator.setup.survey import Survey

CONFIG_FILE = ".ailang/config.yaml"
# It ignores itself too, so that reports never show in `git status` and nothing needs committing.
REPORTS_IGNORE_FILE = f"{REPORTS_FOLDER}/.gitignore"
REPORTS_IGNORE_TEXT = "*\n"


def scalar(text: str) -> str:
    """Return `text` as one line of YAML, unquoted where possible, for people to edit."""
    style = None if text.isprintable() else '"'
    line = yaml.safe_dump([text], default_style=style, allow_unicode=True, width=float("inf"))
    return line.removeprefix("- ").rstrip("\n")


def _comment(text: str) -> str:
    return "# " + shorten(
        re.sub(r"\s+", " ", "".join(filter(str.isprintable, printable(text)))), 200
    )


def _commented_unless(active: object, lines: list[str], indent: int) -> list[str]:
    return [" " * indent + ("" if active else "# ") + line for line in lines]


def config_text(found: Survey, approvers: list[str], merge_method: str = "merge") -> str:
    executor = found.providers[0] if found.providers else "claude"
    # A judge from another maker shares fewer of the executor's blind spots.
    judge = found.providers[1] if len(found.providers) > 1 else executor
    budget = "sprint_usd: 20, day_usd: 100"
    if {executor, judge} & set(UNPRICED):
        budget += ", sprint_tokens: 20000000, day_tokens: 100000000"
    lines = [
        "# Who works on this repository. `ailang coordinator doctor` tries all of it.",
        "coordinator:",
        f"  merge_branch: {scalar(found.base_branch)}",
        "  # A sprint starts on the passed work of the one that it depends on.",
        "  stack: true",
        "  # No agent is started once one of these is used up.",
        f"  budget: {{{budget}}}",
    ]
    if forge := found.forge:
        block = [
            "forge:",
            f"  type: {forge.type}",
            *([f"  url: {scalar(forge.url)}"] if forge.url else []),
            f"  repo: {scalar(forge.repo)}",
            f"  approvers: [{', '.join(map(json.dumps, approvers or ['your-login']))}]",
            f"  merge_method: {merge_method}",
            "  fix_red_ci: true   # a red check goes back to the executor",
            "  issue_label: agent-ready   # an approver's label has an issue planned",
        ]
        lines += [f"  # For pull requests. The token goes in {forge.type.upper()}_TOKEN."]
        if found.forge_question:
            lines.append("  # Its `type` and `url` are guesses. Check them.")
        lines += _commented_unless(approvers, block, 2)
    lines += [
        "  agents:",
        "    - id: sprint-executor",
        "      workspace: .",
        f"      # {', '.join(PROGRAM_NAMES)} or model. With none, it runs elsewhere.",
        *_commented_unless(
            found.providers, [f"provider: {executor}", "session_continuity: true"], 6
        ),
        "      # invoke: {type: script, command: ./my-agent.sh}   # any other agent",
        "    - id: sprint-evaluator",
        "      # The judge. Without one, only the checks count and the best score is 90.",
        *_commented_unless(found.providers, [f"provider: {judge}"], 6),
        "    - id: sprint-planner",
        "      # Turns a sentence or an issue into a sprint with tests: `ailang sprint plan`.",
        *_commented_unless(found.providers, [f"provider: {executor}"], 6),
    ]
    return "\n".join(lines) + "\n"


def rules_text(found: Survey) -> str:
    root, *inner = found.plan.projects
    lines = [
        "# How work on this repository is judged. Only the base branch's copy counts: commit it.",
        "checks:",
        *(f"  {line}" for line in _checks(root)),
    ]
    if not any(project.checks.test for project in found.plan.projects):
        lines.append("  # test: make test   # none was found, and one is needed")
    lines += ["projects:"] * bool(inner)
    for project in inner:
        lines += [f"  {scalar(project.folder)}:", "    checks:"]
        lines += [f"      {line}" for line in _checks(project)]
    lines += [
        "require_clean: true   # a new lint, type or lock-file error fails the round",
        "criteria_needed: all   # with `half`, a sprint that is half done can pass",
        "pass_score: 70",
        "# require_evidence: true   # a criterion that is only claimed is then not met",
    ]
    return "\n".join(lines) + "\n"


def _checks(project: ProjectCommands) -> list[str]:
    def line(prefix: str, command: str) -> str:
        origin = project.origins.get(command)
        return f"{prefix} {scalar(command)}" + (f"   {_comment(origin)}" if origin else "")

    lines = []
    for name in ("setup", "test", *STATIC_CHECKS, "file_sizes"):
        given = getattr(project.checks, name)
        if isinstance(given, list):
            lines += [f"{name}:", *(line("  -", command) for command in given)]
        elif given is not None:
            lines.append(line(f"{name}:", given))
    return lines
