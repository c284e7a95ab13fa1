"""Formats the API's sprints, rounds and reports as text."""

from collections.abc import Sequence
from typing import Any

from coordinator.cli.terminal import table
from coordinator.domain.documents import shorten
from coordinator.domain.evidence_summary import (
    ATTENTION,
    LAST_MESSAGE,
    SIZE,
    EvidenceSummary,
    evidence_lists,
)
from coordinator.domain.executor_summary import quoted_lines
from coordinator.domain.rubric import POINTS

Fields = dict[str, Any]
_TEST_CHANGES = "Changes to existing tests and checks:"


def _short_commit(commit: str | None) -> str | None:
    return commit and commit[:12]


def _indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in text.split("\n"))


def _place(fields: Fields) -> str:
    return ":".join(str(fields[key]) for key in ("file", "line") if fields[key])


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


def status(fields: Fields) -> str:
    """Return the reply of `/status` as a table."""
    daemon = f"running at {fields['url']}, process {fields['pid']}, workers {fields['workers']}"
    return table(
        [
            ("Daemon:", daemon if fields["running"] else "not running"),
            ("Mode:", fields["mode"]),
            ("Configuration:", fields["config"] or "none"),
            ("State:", fields["state_folder"]),
            *(("Workspace:", workspace) for workspace in fields["workspaces"]),
            *(("Not applied:", problem) for problem in fields.get("config_problems", ())),
            *(
                ("Paused:", f"{p['provider']}, until {p['until']} ({p['cause']})")
                for p in fields.get("paused", ())
            ),
            ("Sprints:", _counts(fields["sprints"])),
            ("Jobs:", _counts(fields["jobs"])),
            ("Spent today:", fields["spend_today"] and spend(fields["spend_today"])),
            ("Unread:", _counts(fields["unread"])),
        ]
    )


def sprint_table(sprints: Sequence[Fields]) -> str:
    """Return a table with a row for each sprint, or an empty string if there is none."""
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


def state_summary(s: Fields) -> str:
    """Return a sprint's state and what it waits for, in a line or two."""
    if s["state"] == "merged":
        commit = _short_commit(s["merged_commit"])
        line = f"{s['sprint_id']} is merged into {s['base_branch']}: {commit}."
        return f"{line} {s['reason']}" if s["reason"] else line
    line = f"{s['sprint_id']} is {s['state']} (round {s['round']} of {s['max_rounds']})."
    return f"{line}\nWaiting for {s['waiting_for'].rstrip('.')}." if s["waiting_for"] else line


def outcome(number: int, fields: Fields) -> str:
    """Return a round's result, score and hard fails on one line."""
    hard_fails = f" ({', '.join(fields['hard_fails'])})" if fields["hard_fails"] else ""
    return f"Round {number}: {fields['result']}, {fields['score']}/100{hard_fails}"


def finding(fields: Fields) -> str:
    """Return a finding as a list item, with its suggested fix."""
    place = _place(fields)
    since = f" (since round {fields['since_round']})" if "since_round" in fields else ""
    lines = [f"- {f'{place}: ' if place else ''}{shorten(fields['issue'], 1000)}{since}"]
    if fields["suggestion"]:
        lines.append(f"  Fix: {shorten(fields['suggestion'], 1000)}")
    return "\n".join(lines)


def test_change(fields: Fields) -> str:
    """Return a change to a protected file as a list item."""
    return f"- {fields['file']} ({fields['status']}): {shorten(fields['detail'], 300)}"


def _attention(fields: Fields) -> str:
    return shorten(
        ": ".join(filter(None, (fields["kind"], _place(fields), fields["detail"]))), 1000
    )


def evidence_of(s: Fields) -> Fields:
    """Return a sprint's evidence summary. A daemon of an earlier release sends only parts of it."""
    group = {"awaiting_approval": "look", "needs_human_review": "decision"}.get(s["state"])
    verdict = s["reason"] or s.get("proof") or ""
    known = {"group": group, "task": "", "verdict": verdict, "claimed": (), "unmet": (), "size": ""}
    return s.get("evidence") or known


def evidence_items(s: Fields) -> dict[str, Sequence[str]]:
    """Return what is not met, only claimed or in need of attention, by heading."""
    summary = EvidenceSummary.model_validate(evidence_of(s))
    return evidence_lists(summary, [_attention(entry) for entry in s.get("attention", ())])


def _requests(fields: Fields) -> list[str]:
    return [f"- {r['status']}: {shorten(r['request'], 300)}" for r in fields.get("requests", ())]


def _for_the_approver(report: Fields) -> dict[str, list[str]]:
    """Return a report's sections for the approver. Those of earlier releases lack them."""
    return {
        f"{ATTENTION}:": [f"- {_attention(entry)}" for entry in report.get("attention", ())],
        "Requests:": _requests(report),
        f"{LAST_MESSAGE}:": quoted_lines(report.get("executor_summary", "")),
    }


def event(entry: Fields) -> str:
    """Return an entry of a sprint's history on one line."""
    what = f"{entry['event']} by {entry['by']}" + (" (override)" if entry.get("override") else "")
    if "outcome" in entry:
        what = outcome(entry["outcome"]["number"], entry["outcome"])
    detail = f". {shorten(entry['detail'], 300)}" if entry["detail"] else ""
    return f"{what} -> {entry['state']}{detail}"


def sprint(s: Fields, history: Sequence[Fields] = ()) -> str:
    """Return a sprint in full: its state, rounds, findings, history and next commands."""
    approval = s["approval"]
    facts = [
        ("Labels:", ", ".join(s["labels"])),
        ("Branch:", s["branch"] and " -> ".join(filter(None, (s["branch"], s["base_branch"])))),
        ("Stacked on:", s.get("stacked_on")),
        ("Conflict in:", s.get("settling") and ", ".join(s["conflict_files"])),
        ("Pull request:", s["pull_request"] and s["pull_request"]["url"]),
        ("Red checks:", shorten(", ".join((s["pull_request"] or {}).get("red_checks", ())), 300)),
        ("Commit:", _short_commit(s["commit"])),
        ("Judged:", s["judged_commit"] != s["commit"] and _short_commit(s["judged_commit"])),
        (
            "Approved:",
            approval
            and f"by {approval['by']} at {approval['at']}"
            + (", an override" * approval["override"]),
        ),
        ("Spent:", s["spend"]["runs"] and spend(s["spend"])),
        ("Last report:", s["rounds"] and s["rounds"][-1]["report_path"]),
    ]
    evidence = evidence_of(s)
    leading = {
        "Dispute:": s.get("dispute_lines", []),
        **{
            f"{heading}:": [f"- {shorten(item, 1000)}" for item in items]
            for heading, items in evidence_items(s).items()
        },
        "Requests:": _requests(s),
        "Changed since your approval:": quoted_lines(s.get("changed_since_approval", "")),
        f"{LAST_MESSAGE}:": quoted_lines(s.get("executor_summary", "")),
    }
    following = {
        "Rounds:": [outcome(fields["round"], fields) for fields in s["rounds"]],
        "Open findings:": [finding(fields) for fields in s["open_findings"]],
        _TEST_CHANGES: [test_change(fields) for fields in s["test_changes"]],
        "History:": [f"{entry['at'][:19]}Z  {event(entry)}" for entry in history],
        "Next:": s["next_commands"],
    }
    # The verdict has the reason for which a sprint waits for a person.
    state = state_summary({**s, "waiting_for": None} if evidence["group"] else s)
    head = [("Task:", evidence["task"]), ("Verdict:", evidence["verdict"])]
    head.append((f"{SIZE}:", evidence["size"]))
    parts = [state, _facts(head), *_sections(leading), _facts(facts), *_sections(following)]
    return "\n".join(filter(None, parts))


def _facts(rows: Sequence[tuple[str, object]]) -> str:
    return table([(label, value) for label, value in rows if value])


def _sections(sections: dict[str, list[str]]) -> list[str]:
    return [
        f"{title}\n{_indented(chr(10).join(lines))}" for title, lines in sections.items() if lines
    ]


def run_heading(fields: Fields) -> str:
    """Return the heading of a run's log."""
    return f"== Round {fields['round']}, {fields['kind']}, attempt {fields['attempt']}"


def run_outcome(fields: Fields) -> str:
    """Return how a run ended, and what it cost."""
    spent = f" ({spend(fields['spend'])})" if fields["spend"]["runs"] else ""
    return f"{fields['outcome'] or 'running'}{spent}"


def run(fields: Fields) -> str:
    """Return a run's heading, outcome and log."""
    return f"{run_heading(fields)}: {run_outcome(fields)}\n{fields['log'].rstrip()}"


def with_last_lines(runs: Sequence[Fields], count: int) -> list[Fields]:
    """Return the runs that have the last `count` lines of log, with only those lines."""
    kept: list[Fields] = []
    for each in reversed(runs):
        if count > 0:
            lines = each["log"].splitlines(keepends=True)[-count:]
            kept.insert(0, {**each, "log": "".join(lines)})
            count -= len(lines)
    return kept


def score_card(report: Fields) -> str:
    """Return a report's points, criteria, hard fails and findings."""
    notes = {"design_fidelity": shorten(report["design_fidelity"]["notes"], 200)}
    rows = [
        (name, f"{report['score_breakdown'][name]:>2}/{most}", notes.get(name, ""))
        for name, most in POINTS.items()
    ]
    criteria = []
    for fields in report["acceptance_criteria"]:
        wording = shorten(fields["criterion"], 100)
        criteria.append((fields["basis"], f"{fields['feature_id']}: {wording}"))
        if fields["basis"] == "claimed":
            criteria.append(("", f"  {shorten(fields['evidence'], 300)}"))
    heading = f"{report['sprint_id']}, round {report['evaluation_round']}"
    sections = {
        f"{heading}, commit {_short_commit(report['commit'])}": table(rows),
        "Criteria:": table(criteria),
        "Proven:": ("yes" if report.get("proven") else "no") * (report["result"] == "pass"),
        **{title: "\n".join(lines) for title, lines in _for_the_approver(report).items()},
        "Hard fails:": "\n".join(
            f"- {f['condition']}: {shorten(f['details'], 500)}" for f in report["hard_fails"]
        ),
        _TEST_CHANGES: "\n".join(map(test_change, report["test_changes"])),
        "Findings:": "\n".join(map(finding, report["feedback"])),
        "Notes:": report["notes"],
    }
    return "\n\n".join(f"{title}\n{_indented(body)}" for title, body in sections.items() if body)
