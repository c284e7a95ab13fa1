"""The two files that `init` writes."""

import json
import re

from coordinator.setup.survey import Survey

CONFIG_FILE = ".ailang/config.yaml"


def _scalar(text: str) -> str:
    """Plain where YAML reads it as written, since people will edit it."""
    plain = re.fullmatch(r"[A-Za-z./][\w./&=:,()$ -]*", text) and not re.search(r": |[: ]$", text)
    word = (
        text.lower() in ("true", "false", "yes", "no", "on", "off", "null") or text[1:2].isdigit()
    )
    return text if plain and not word else json.dumps(text, ensure_ascii=False)


def _unless(active: object, lines: list[str], indent: int) -> list[str]:
    return [" " * indent + ("" if active else "# ") + line for line in lines]


def config_text(found: Survey, approvers: list[str]) -> str:
    executor = found.providers[0] if found.providers else "claude"
    # A judge from another maker shares fewer of the executor's blind spots.
    judge = found.providers[1] if len(found.providers) > 1 else executor
    lines = [
        "# Who works on this repository. `ailang coordinator doctor` tries all of it.",
        "coordinator:",
        f"  merge_branch: {_scalar(found.base_branch)}",
        "  # budget: {sprint_usd: 20, day_usd: 100}",
    ]
    if forge := found.forge:
        block = [
            "forge:",
            f"  type: {forge.type}",
            *([f"  url: {_scalar(forge.url)}"] if forge.url else []),
            f"  repo: {_scalar(forge.repo)}",
            f"  approvers: [{', '.join(map(_scalar, approvers or ['your-login']))}]",
        ]
        lines += [f"  # For pull requests. The token goes in {forge.type.upper()}_TOKEN."]
        lines += _unless(approvers, block, 2)
    lines += [
        "  agents:",
        "    - id: sprint-executor",
        "      workspace: .",
        "      # claude, codex, gemini, opencode or model. With none, it runs elsewhere.",
        *_unless(found.providers, [f"provider: {executor}", "session_continuity: true"], 6),
        "      # invoke: {type: script, command: ./my-agent.sh}   # any other agent",
        "    - id: sprint-evaluator",
        "      # The judge. Without one, only the checks count and the best score is 90.",
        *_unless(found.providers, [f"provider: {judge}"], 6),
    ]
    return "\n".join(lines) + "\n"


def rules_text(found: Survey) -> str:
    checks = found.checks.model_dump(include={"setup", "test", "lint", "file_sizes"})
    lines = [
        (
            "# How work on this repository is judged. Only the base branch's copy counts, so"
            " commit it."
        ),
        "checks:",
        *(f"  {name}: {_scalar(command)}" for name, command in checks.items() if command),
        *([] if checks["test"] else ["  # test: make test   # none was found, and one is needed"]),
        *([] if checks["lint"] else ["  # lint: make lint"]),
        "pass_score: 70",
        "# require_evidence: true   # a criterion that is only claimed is then not met",
    ]
    return "\n".join(lines) + "\n"
