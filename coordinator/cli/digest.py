"""The digest as text or Markdown."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from coordinator.cli import render
from coordinator.cli.render import Fields
from coordinator.domain.documents import shorten
from coordinator.domain.evidence_summary import GROUP_TITLES, LAST_MESSAGE, SIZE
from coordinator.domain.plan import STATE_WORDS
from coordinator.domain.pull_wording import escaped
from coordinator.domain.sprint import NEEDS_PERSON

# How many of each section the digest shows, unless it is asked for all.
DEFAULT_LIMIT = 10
NO_DAEMON = "No daemon is running, so no work goes on. Start one: ailang coordinator start"
_ITEMS_OF_A_LIST = 3
_OTHER_SECTIONS = {"running": "Running", "merged": "Merged", "cancelled": "Cancelled"}


@dataclass(frozen=True)
class _Entry:
    """A sprint or a plan in the digest."""

    name: str
    title: str
    facts: list[str]
    commands: list[str]
    url: str | None = None


@dataclass(frozen=True)
class _DigestSection:
    title: str
    count: int
    entries: list[_Entry]
    # A command for the whole section.
    commands: list[str] = field(default_factory=list)


def _sprint_entry(sprint: Fields) -> _Entry:
    name, pull = sprint["sprint_id"], sprint["pull_request"]
    waits, evidence = sprint["state"] in NEEDS_PERSON, render.evidence_of(sprint)
    if waits:
        facts = [*_evidence(sprint), _score(sprint)]
        commands = [f"ailang coordinator show {name}", *_decisions(sprint)]
    elif sprint["waiting_for"]:
        facts = [f"Waiting for {sprint['waiting_for'].rstrip('.')}.", _score(sprint)]
        commands = sprint["next_commands"]
    else:
        facts, commands = [sprint["reason"]], []
    facts.append(sprint["publishing_problem"])
    return _Entry(name, evidence["task"], list(filter(None, facts)), commands, pull and pull["url"])


def _evidence(sprint: Fields) -> Iterator[str]:
    evidence = render.evidence_of(sprint)
    yield evidence["verdict"]
    for heading, items in render.evidence_items(sprint).items():
        yield from (f"{heading}: {item}" for item in items[:_ITEMS_OF_A_LIST])
        if more := len(items[_ITEMS_OF_A_LIST:]):
            yield f"{heading}: and {more} more."
    if red := (sprint["pull_request"] or {}).get("red_checks"):
        yield f"Red checks: {', '.join(red)}"
    if parent := sprint.get("stacked_on"):
        yield f"It is stacked on {parent}, and merges after that."
    if evidence["size"]:
        yield f"{SIZE}: {evidence['size']}"
    if said := sprint.get("executor_summary"):
        yield f"{LAST_MESSAGE}: {said}"


def _score(sprint: Fields) -> str:
    scores = " -> ".join(map(str, sprint["scores"]))
    spent = sprint["spend"]["known_cost_usd"] and render.cost(sprint["spend"])
    parts = (
        f"Round {sprint['round']} of {sprint['max_rounds']}",
        scores and f"score {scores}",
        spent,
    )
    return ", ".join(filter(None, parts)) + "."


def _decisions(sprint: Fields) -> list[str]:
    """Return the likeliest of the next commands. `show` lists the rest."""
    if sprint.get("question"):
        return [command for command in sprint["next_commands"] if "--feedback" in command.split()]
    wanted = "retry" if sprint["reason"] else "approve"
    return [
        command
        for command in sprint["next_commands"]
        if command.split()[2] == wanted or "--since" in command.split()
    ]


def _plan_entry(plan: Fields) -> _Entry:
    facts = [f"It {STATE_WORDS[plan['state']]}.", *filter(None, [plan["reason"]])]
    commands = [f"ailang sprint plans {plan['plan_id']}"]
    return _Entry(plan["plan_id"], plan["request"], facts, commands, plan["issue_url"])


def _sections(found: Fields) -> Iterator[_DigestSection]:
    # A daemon of an earlier release sends every sprint, and no counts or plans.
    counts = found.get("counts", {})
    for group, title in GROUP_TITLES.items():
        sprints = [s for s in found["needs_person"] if render.evidence_of(s)["group"] == group]
        count = counts.get(group, len(sprints))
        together = ["ailang coordinator approve --proven"] * (group == "proven" and count > 1)
        yield _DigestSection(title, count, list(map(_sprint_entry, sprints)), together)
    yield _DigestSection(
        "Plans", counts.get("plans", 0), [*map(_plan_entry, found.get("plans", ()))]
    )
    for key, title in _OTHER_SECTIONS.items():
        entries = list(map(_sprint_entry, found[key]))
        yield _DigestSection(title, counts.get(key, len(entries)), entries)


def _text(entry: _Entry) -> list[str]:
    lines = [*(shorten(fact, 300) for fact in entry.facts), *filter(None, [entry.url])]
    lines += [f"$ {command}" for command in entry.commands]
    title = f": {shorten(entry.title, 120)}" if entry.title else ""
    return [f"  {entry.name}{title}", *(f"    {line}" for line in lines)]


def _markdown(entry: _Entry) -> list[str]:
    name = f"**{escaped(entry.name)}**"
    name = f"[{name}](<{entry.url}>)" if entry.url else name
    title = f": {escaped(entry.title, 120)}" if entry.title else ""
    commands = [f"      {shorten(command, 1000)}" for command in entry.commands]
    facts = [f"  - {escaped(fact, 300)}" for fact in entry.facts]
    return [f"- {name}{title}", *facts, *(["", "  Next:", "", *commands] if commands else []), ""]


def _section_text(section: _DigestSection, *, markdown: bool) -> str:
    heading = f"{section.title} ({section.count})"
    lines = [f"## {heading}\n" if markdown else f"{heading}:"]
    lines += [
        line for entry in section.entries for line in (_markdown if markdown else _text)(entry)
    ]
    indent = "" if markdown else "  "
    if (more := section.count - len(section.entries)) > 0:
        lines.append(f"{indent}And {more} more, which `digest --all` shows.")
    lines += [f"{indent}To approve all of these: `{command}`" for command in section.commands]
    return "\n".join(lines).rstrip()


def digest_text(found: Fields, *, markdown: bool, has_daemon: bool = True) -> str:
    """Return the reply of `/api/digest` as text or as Markdown."""
    waits = found["needs_person"] or any(p["state"] != "planning" for p in found.get("plans", ()))
    blocks = [NO_DAEMON] * (not has_daemon) + ["Nothing needs you."] * (not waits)
    blocks += [_section_text(s, markdown=markdown) for s in _sections(found) if s.count]
    since = found["since"][:16].replace("T", " ")
    return "\n\n".join([*blocks, f"Spent since {since} UTC: {render.spend(found['spend'])}."])
