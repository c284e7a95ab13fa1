"""The `invoke` types `skill` and `prompt`, which add the user's own text to the role's prompt."""

import re
from collections.abc import Mapping
from pathlib import Path

from coordinator.config.schema import Agent, Invoke
from coordinator.domain.documents import read_document
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.markers import quoted
from coordinator.runners.prompts import Prompts

_SKILL_FOLDERS = (".claude/skills", ".agents/skills", ".codex/skills", ".gemini/skills")
# AILANG's placeholder names, and ours in the same style.
PLACEHOLDERS = (
    *("TaskID", "Stage", "GithubIssue", "OutputMarkers", "SprintID", "Round", "Branch"),
    *("DesignDocPath", "SprintPlanPath"),
)
_PLACEHOLDER = re.compile(r"\{\{\s*\.(\w+)\s*\}\}")


def apply_invoke(agent: Agent, prompts: Prompts, task: str, values: Mapping[str, str]) -> str:
    """Combine `task`, the role's prompt, with the agent's skill or template.

    Files come from the base, which the executor cannot write.
    """
    invoke = agent.invoke
    if invoke and invoke.type == "skill":
        path, text = _skill(agent.id, invoke.name, prompts)
        return prompts.render("skill", name=invoke.name, path=path, text=text) + task
    if invoke and invoke.type == "prompt":
        return _fill_template(
            agent.id, _template(agent.id, invoke, prompts), {**values, "Content": task}
        )
    return task


def _read(path: str, prompts: Prompts) -> str | None:
    file = Path(path).expanduser()
    if not file.is_absolute():
        return prompts.on_base(file.as_posix())
    return read_document(file.read_bytes(), path) if file.is_file() else None


def _skill(agent: str, name: str, prompts: Prompts) -> tuple[str, str]:
    for root in ("", "~/"):
        for folder in _SKILL_FOLDERS:
            if text := _read(path := f"{root}{folder}/{name}/SKILL.md", prompts):
                return path, text
    raise CouldNotRun(
        f"{agent}: the skill {name} was not found. Commit it to the base branch as "
        f"{_SKILL_FOLDERS[0]}/{name}/SKILL.md, or put it there under your home folder.",
        permanent=True,
    )


def _template(agent: str, invoke: Invoke, prompts: Prompts) -> str:
    if text := invoke.template or _read(invoke.template_file, prompts):
        return text
    raise CouldNotRun(
        f"{agent}: the template {invoke.template_file} is empty or missing. Commit it to the base "
        "branch, or give its absolute path.",
        permanent=True,
    )


def _fill_template(agent: str, template: str, values: Mapping[str, str]) -> str:
    names = set(_PLACEHOLDER.findall(template))
    if unknown := sorted(names - values.keys()):
        raise CouldNotRun(
            f"{agent}: its template has the unknown placeholder {{{{.{unknown[0]}}}}}. Use "
            f"{', '.join(values)}.",
            permanent=True,
        )
    # The criteria, the findings and how to declare `blocked` reach the agent with any template.
    whole = template if "Content" in names else f"{template.rstrip()}\n\n{{{{.Content}}}}"
    return _PLACEHOLDER.sub(
        lambda found: values[found[1]] if found[1] == "Content" else quoted(values[found[1]]), whole
    )
