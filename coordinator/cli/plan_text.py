"""Formats the API's plans as text."""

from collections.abc import Sequence

from coordinator.cli.render import Fields, spend
from coordinator.cli.terminal import table
from coordinator.domain.documents import shorten
from coordinator.domain.plan import STATE_WORDS


def plan_table(plans: Sequence[Fields]) -> str:
    """Return a table with a row for each plan, or an empty string if there is none."""
    rows = [(plan["plan_id"], plan["state"], shorten(plan["request"], 70)) for plan in plans]
    return table([("PLAN", "STATE", "REQUEST"), *rows]) if rows else ""


def plan(fields: Fields) -> str:
    """Return a plan as a person reads it before starting it, with the next commands."""
    opening = f"The plan {fields['plan_id']} {STATE_WORDS[fields['state']]}."
    parts = [" ".join(filter(None, (opening, fields["activity"])))]
    parts += [fields["reason"]] if fields["reason"] else []
    several = len(fields["sprints"]) > 1
    parts += [_sprint(each, named=several) for each in fields["sprints"]]
    parts += ["\n".join(_checks(fields))] if fields["sprints"] else []
    if commands := _next_commands(fields):
        parts.append("\n  ".join(["Next:", *table(commands).splitlines()]))
    return "\n\n".join(parts)


def _sprint(sprint: Fields, *, named: bool) -> str:
    after = f" (after {', '.join(sprint['depends_on'])})" if sprint["depends_on"] else ""
    title = shorten(sprint["description"], 300)
    lines = [f"== {sprint['sprint_id']}{after}: {title}" if named else title]
    lines += [f"  {shorten(task, 1500)}" for task in sprint["tasks"]]
    tests = {test["name"]: test for test in sprint["acceptance_tests"]}
    lines.append("Criteria:")
    for number, criterion in enumerate(sprint["criteria"], 1):
        lines.append(f"  {number}. {shorten(criterion['criterion'], 500)}")
        lines += [f"     {_test(tests[name])}" for name in criterion["tests"]] or [
            f"     The evaluator {shorten(criterion['verification'], 300)}."
        ]
    shown = {name for criterion in sprint["criteria"] for name in criterion["tests"]}
    sections = {
        "Further acceptance tests:": [_test(t) for name, t in tests.items() if name not in shown],
        "Existing tests that may change:": sprint["allowed_test_changes"],
        "Open questions:": [f"- {shorten(each, 600)}" for each in sprint["open_questions"]],
    }
    for heading, items in sections.items():
        lines += [heading, *(f"  {item}" for item in items)] if items else []
    return "\n".join(filter(None, lines))


def _test(test: Fields) -> str:
    variant = ", and a held-out variant" if test["has_held_out_variant"] else ""
    return f"Shown by {test['name']} ({test['file']}:{test['line']}){variant}."


def _checks(fields: Fields) -> list[str]:
    """Return what the check of the draft has shown, and what the planning cost."""
    lines = [fields["checked"]]
    if not any(sprint["allowed_test_changes"] for sprint in fields["sprints"]):
        lines.append("No existing test may change.")
    if fields["spend"]["runs"] > fields["spend"]["runs_of_unknown_tokens"]:
        lines.append(f"Spent: {spend(fields['spend'])}.")
    if fields["written"] and fields["state"] == "ready":
        lines.append(f"You may edit {', '.join(fields['written'])} before you submit it.")
    return lines


def _next_commands(fields: Fields) -> list[tuple[str, str]]:
    name = fields["plan_id"]
    revise, discard = f"ailang sprint plan --revise {name}", f"ailang sprint discard {name}"
    has_tests = any(sprint["acceptance_tests"] for sprint in fields["sprints"])
    commands = {
        "ready": [
            (f"ailang sprint submit {name}", "starts it"),
            *([(f"ailang sprint tests {name}", "prints its tests")] if has_tests else []),
            (f'{revise} "..."', "has it changed"),
            (discard, "drops it"),
        ],
        "needs_answer": [(f'{revise} "..."', "answers the question"), (discard, "drops it")],
        "failed": [
            (f"ailang sprint plans {name} --log", "shows what happened"),
            (revise, "tries again, with any advice that you add"),
            (discard, "drops it"),
        ],
    }
    return [(command, f"# {what}") for command, what in commands.get(fields["state"], ())]
