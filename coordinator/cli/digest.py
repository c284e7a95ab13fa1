"""The digest as text or Markdown."""

from collections.abc import Callable

from coordinator.cli import render
from coordinator.cli.render import Fields
from coordinator.domain.documents import shorten
from coordinator.domain.pull_wording import escaped
from coordinator.domain.sprint import NEEDS_PERSON

_SECTIONS = {
    "needs_person": "Needs you",
    "running": "Running",
    "merged": "Merged",
    "cancelled": "Cancelled",
}


def _facts(sprint: Fields) -> list[str]:
    """Return a sprint's state and scores, and then what a person should know to decide."""
    scores = " -> ".join(map(str, sprint["scores"]))
    spent = sprint["spend"]["runs"] and render.cost(sprint["spend"])
    summary = [sprint["state"], f"round {sprint['round']} of {sprint['max_rounds']}"]
    summary += filter(None, (scores and f"score {scores}", spent))
    working = sprint["waiting_for"] and sprint["state"] not in NEEDS_PERSON
    changed = len(sprint["test_changes"])
    facts = [
        ", ".join(summary),
        f"Waiting for {sprint['waiting_for']}" if working else sprint["reason"],
        sprint["state"] in NEEDS_PERSON and sprint.get("proof"),
        changed and f"Changes to existing tests and checks: {changed}.",
        sprint["publishing_problem"],
    ]
    return [fact for fact in facts if fact]


def _commands(sprint: Fields) -> list[str]:
    return sprint["next_commands"] or [f"ailang coordinator show {sprint['sprint_id']}"]


def _text_item(sprint: Fields) -> list[str]:
    first, *rest = _facts(sprint)
    link = [sprint["pull_request"]["url"]] if sprint["pull_request"] else []
    lines = [*(shorten(fact, 400) for fact in rest), *link, *(f"$ {c}" for c in _commands(sprint))]
    return [f"  {sprint['sprint_id']}: {first}", *(f"    {line}" for line in lines)]


def _markdown_item(sprint: Fields) -> list[str]:
    name, pull = f"**{escaped(sprint['sprint_id'])}**", sprint["pull_request"]
    name = f"[{name}](<{pull['url']}>)" if pull else name
    facts = ". ".join(escaped(fact, 400).rstrip(".") for fact in _facts(sprint))
    return [
        f"- {name}: {facts}.",
        "",
        *(f"      {shorten(c, 1000)}" for c in _commands(sprint)),
        "",
    ]


def digest_text(found: Fields, *, markdown: bool) -> str:
    """Return the reply of `/api/digest` as text or as Markdown."""
    item: Callable[[Fields], list[str]] = _markdown_item if markdown else _text_item
    blocks = [] if found["needs_person"] else ["Nothing needs you."]
    for key, title in _SECTIONS.items():
        if sprints := found[key]:
            heading = f"## {title} ({len(sprints)})\n" if markdown else f"{title} ({len(sprints)}):"
            blocks.append(
                "\n".join([heading, *(line for s in sprints for line in item(s))]).rstrip()
            )
    since = found["since"][:16].replace("T", " ")
    return "\n\n".join([*blocks, f"Spent since {since} UTC: {render.spend(found['spend'])}."])
