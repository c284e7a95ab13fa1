"""Sprints, rounds and reports as text."""

from collections.abc import Sequence
from typing import Any

from coordinator.cli.terminal import table
from coordinator.domain.documents import shorten
from coordinator.domain.rubric import POINTS

Fields = dict[str, Any]


def _short(commit: str | None) -> str | None:
    return commit and commit[:12]


def _indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in text.split("\n"))


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {number}" for name, number in counts.items()) or "none"


def cost(spent: Fields) -> str:
    """Return the cost of some runs in words, saying for how many of them it is unknown."""
    runs, unknown, dollars = spent["runs"], spent["runs_of_unknown_cost"], spent["known_cost_usd"]
    if unknown == runs:
        return "cost unknown"
    known = "under $0.01" if 0 < dollars < 0.005 else f"${dollars:,.2f}"
    return f"{known}, and unknown for {unknown} of {runs} runs" if unknown else known


def spend(spent: Fields) -> str:
    """Return the cost and the tokens of some runs in words."""
    if not spent["runs"]:
        return "no agent was launched"
    uncounted = spent["runs_of_unknown_tokens"]
    if uncounted == spent["runs"]:
        return f"{cost(spent)}; tokens unknown"
    tokens = f"{spent['input_tokens']:,} tokens in, {spent['output_tokens']:,} out"
    return f"{cost(spent)}; {'at least ' if uncounted else ''}{tokens}"


def status(found: Fields) -> str:
    daemon = f"running at {found['url']}, process {found['pid']}, workers {found['workers']}"
    return table(
        [
            ("Daemon:", daemon if found["running"] else "not running"),
            ("Mode:", found["mode"]),
            ("Configuration:", found["config"] or "none"),
            ("State:", found["state_folder"]),
            *(("Workspace:", workspace) for workspace in found["workspaces"]),
            ("Sprints:", _counts(found["sprints"])),
            ("Jobs:", _counts(found["jobs"])),
            ("Spent today:", found["spend_today"] and spend(found["spend_today"])),
            ("Unread:", _counts(found["unread"])),
        ]
    )


def sprint_table(sprints: Sequence[Fields]) -> str:
    rows = [
        (
            s["sprint_id"],
            s["state"],
            f"{s['round']}/{s['max_rounds']}",
            " ".join(map(str, s["scores"])) or None,
            s["waiting_for"] and shorten(s["waiting_for"], 80),
        )
        for s in sprints
    ]
    return table([("SPRINT", "STATE", "ROUND", "SCORES", "WAITING FOR"), *rows]) if rows else ""


def standing(s: Fields) -> str:
    """Where a sprint stands, in a line or two."""
    if s["state"] == "merged":
        line = f"{s['sprint_id']} is merged into {s['base_branch']}: {_short(s['merged_commit'])}."
        return f"{line} {s['reason']}" if s["reason"] else line
    line = f"{s['sprint_id']} is {s['state']} (round {s['round']} of {s['max_rounds']})."
    return f"{line}\nWaiting for {s['waiting_for'].rstrip('.')}." if s["waiting_for"] else line


def outcome(number: int, found: Fields) -> str:
    hard_fails = f" ({', '.join(found['hard_fails'])})" if found["hard_fails"] else ""
    return f"Round {number}: {found['result']}, {found['score']}/100{hard_fails}"


def finding(found: Fields) -> str:
    place = ":".join(str(found[key]) for key in ("file", "line") if found[key])
    since = f" (since round {found['since_round']})" if "since_round" in found else ""
    lines = [f"- {f'{place}: ' if place else ''}{shorten(found['issue'], 1000)}{since}"]
    if found["suggestion"]:
        lines.append(f"  Fix: {shorten(found['suggestion'], 1000)}")
    return "\n".join(lines)


def test_change(found: Fields) -> str:
    return f"- {found['file']} ({found['status']}): {shorten(found['detail'], 300)}"


def event(entry: Fields) -> str:
    """A line of a sprint's history."""
    what = f"{entry['event']} by {entry['by']}" + (" (override)" if entry.get("override") else "")
    if "outcome" in entry:
        what = outcome(entry["outcome"]["number"], entry["outcome"])
    detail = f". {shorten(entry['detail'], 300)}" if entry["detail"] else ""
    return f"{what} -> {entry['state']}{detail}"


def sprint(s: Fields, history: Sequence[Fields] = ()) -> str:
    approval = s["approval"]
    facts = [
        ("Labels:", ", ".join(s["labels"])),
        ("Branch:", s["branch"] and " -> ".join(filter(None, (s["branch"], s["base_branch"])))),
        ("Pull request:", s["pull_request"] and s["pull_request"]["url"]),
        ("Commit:", _short(s["commit"])),
        ("Judged:", s["judged_commit"] != s["commit"] and _short(s["judged_commit"])),
        (
            "Approved:",
            approval
            and f"by {approval['by']} at {approval['at']}"
            + (", an override" * approval["override"]),
        ),
        ("Spent:", s["spend"]["runs"] and spend(s["spend"])),
        ("Last report:", s["rounds"] and s["rounds"][-1]["report_path"]),
    ]
    sections = {
        "Rounds:": [outcome(found["round"], found) for found in s["rounds"]],
        "Open findings:": [finding(found) for found in s["open_findings"]],
        "Changes to existing tests:": [test_change(found) for found in s["test_changes"]],
        "History:": [f"{entry['at'][:19]}Z  {event(entry)}" for entry in history],
        "Next:": s["next_commands"],
    }
    parts = [standing(s), table([(label, value) for label, value in facts if value])]
    parts += [
        f"{title}\n{_indented(chr(10).join(lines))}" for title, lines in sections.items() if lines
    ]
    return "\n".join(filter(None, parts))


def run_heading(found: Fields) -> str:
    return f"== Round {found['round']}, {found['kind']}, attempt {found['attempt']}"


def run_outcome(found: Fields) -> str:
    spent = f" ({spend(found['spend'])})" if found["spend"]["runs"] else ""
    return f"{found['outcome'] or 'running'}{spent}"


def run(found: Fields) -> str:
    return f"{run_heading(found)}: {run_outcome(found)}\n{found['log'].rstrip()}"


def score_card(report: Fields) -> str:
    notes = {"design_fidelity": shorten(report["design_fidelity"]["notes"], 200)}
    rows = [
        (name, f"{report['score_breakdown'][name]:>2}/{most}", notes.get(name, ""))
        for name, most in POINTS.items()
    ]
    criteria = [
        (found["basis"], f"{found['feature_id']}: {shorten(found['criterion'], 100)}")
        for found in report["acceptance_criteria"]
    ]
    heading = f"{report['sprint_id']}, round {report['evaluation_round']}"
    sections = {
        f"{heading}, commit {_short(report['commit'])}": table(rows),
        "Criteria:": table(criteria),
        "Hard fails:": "\n".join(
            f"- {f['condition']}: {shorten(f['details'], 500)}" for f in report["hard_fails"]
        ),
        "Changes to existing tests:": "\n".join(map(test_change, report["test_changes"])),
        "Findings:": "\n".join(map(finding, report["feedback"])),
        "Notes:": report["notes"],
    }
    return "\n\n".join(f"{title}\n{_indented(body)}" for title, body in sections.items() if body)
