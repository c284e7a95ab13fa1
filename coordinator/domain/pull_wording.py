"""The texts written on a pull request. Any text that an agent can influence is `escaped`."""

import re
from collections.abc import Sequence

from coordinator.domain import wording
from coordinator.domain.documents import printable, shorten
from coordinator.domain.evidence_summary import (
    GROUP_TITLES,
    LAST_MESSAGE,
    SIZE,
    EvidenceSummary,
    evidence_lists,
    summarize,
)
from coordinator.domain.label_rules import LabelEvent, RefusalReason
from coordinator.domain.names import report_name
from coordinator.domain.pull_record import CommitChecks
from coordinator.domain.report import Finding, Report
from coordinator.domain.rubric import POINTS
from coordinator.domain.sprint import OPEN, REVISION_LABEL, Sprint, State, WaitingGroup

MARK = "<!-- ailang-coordinator"
# GitHub takes 65,536 characters.
LONGEST_COMMENT = 60_000
_LONGEST_PATCH = 4000
_ZERO_WIDTH_SPACE = "\u200b"
# Where a mention, a reference to an issue or a bare link would start. The break is invisible.
_LINKS = re.compile(r"(?i)(?<=[@#])|(?<=!)(?=\d)|(?<=\bgh)(?=-\d)|(?<=:)(?=//)|(?<=www)(?=\.)")
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_BASIS_ICONS = {"verified": "✅", "judged": "☑️", "claimed": "❔", "failed": "❌"}


def unlinked(text: str) -> str:
    """Return `text` with an invisible break wherever a forge would make a mention or a link."""
    return _LINKS.sub(_ZERO_WIDTH_SPACE, text)


def escaped(text: str, limit: int = 500) -> str:
    """Return one line of Markdown that shows `text` literally. It must not start a line."""
    text = unlinked(shorten(text, limit))
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _MARKUP.sub(r"\\\g<0>", text)


def code_block(text: str, language: str) -> list[str]:
    """Return the lines of a block of code that no line of `text` can end."""
    shown = unlinked(printable(text))
    fence = max(["``", *re.findall("`+", shown)], key=len) + "`"
    return [f"{fence}{language}", *shown.splitlines(), fence]


def verdict_mark(sprint: Sprint) -> str:
    """Return the hidden first line by which the sprint's verdict comment is found again."""
    return f"{MARK} verdict {sprint.sprint_id.encode().hex()} -->"


def note_mark(labelling: int) -> str:
    """Return the hidden first line of the comment about the label event `labelling`."""
    return f"{MARK} label {labelling} -->"


def title(sprint: Sprint) -> str:
    """Return the title of the sprint's pull request."""
    name = f"Sprint {unlinked(sprint.sprint_id)}"
    return f"{name}: {unlinked(shorten(sprint.task, 100))}" if sprint.task else name


def description(sprint: Sprint) -> str:
    """Return the description of the sprint's pull request."""
    doc = f" Its design is in {escaped(sprint.design_doc_path)}." if sprint.design_doc_path else ""
    issue = f"\n\nRefs #{sprint.refers_to_issue}" if sprint.refers_to_issue else ""
    issue = f"\n\nCloses #{sprint.closes_issue}" if sprint.closes_issue else issue
    return (
        f"The work of {escaped(sprint.route.executor.id)} on sprint"
        f" {escaped(sprint.sprint_id)}.{doc}\n\nThe evaluator's verdict is in a comment below,"
        f" which is kept up to date.{issue}"
    )


def label_refusal(
    added: LabelEvent, reason: RefusalReason, sprint: Sprint, approvers: Sequence[str]
) -> str:
    """Return the comment that says why a label was ignored and removed."""
    why = {
        RefusalReason.NOT_AN_APPROVER: (
            f"Only an approver may add it: {escaped(', '.join(approvers))}."
        ),
        RefusalReason.BEFORE_THE_VERDICT: (
            "It was added before the verdict on the current head was shown here. Add it again "
            "once you have read that verdict."
        ),
        RefusalReason.HEAD_NOT_JUDGED: (
            "The head of the branch has not been judged. To have it judged, run "
            f"ailang coordinator retry {escaped(sprint.sprint_id)}."
        ),
        RefusalReason.MERGE_FAILED: (
            "The merge that it approved did not go through: see the verdict."
        ),
    }[reason]
    actor = added.actor or "someone whom the forge does not name"
    return (
        f"{note_mark(added.id)}\nThe label {escaped(added.label)}, added by {escaped(actor)}, was "
        f"ignored and removed. {why}"
    )


def verdict(
    sprint: Sprint,
    report: Report | None,
    approvers: Sequence[str],
    checks: CommitChecks | None = None,
) -> str:
    """Return the verdict comment: the sprint's state, its rounds, and the last report."""
    summary = summarize(sprint)
    head = [verdict_mark(sprint), *_status_lines(sprint, summary, approvers)]
    head += [*_landing_lines(sprint), *(_red_checks(checks) if checks else [])]
    if report is None:
        return "\n".join([*head, *_rounds(sprint)]).rstrip()
    # An earlier release stored these in the report alone.
    summary = summary.model_copy(update={"claimed": report.only_claimed, "unmet": report.unmet})
    attention = [f"{entry.kind.replace('_', ' ')}: {entry}" for entry in report.attention]
    leading = {
        **{
            heading: [f"- {_ZERO_WIDTH_SPACE}{escaped(item, 700)}" for item in items]
            for heading, items in evidence_lists(summary, attention).items()
        },
        # The invisible character keeps a line from starting a heading, a list or a bot's command.
        LAST_MESSAGE: [
            f"> {_ZERO_WIDTH_SPACE}{escaped(line, 1000)}"
            for line in sprint.executor_summary.splitlines()
        ],
    }
    lists = {
        **leading,
        "Hard fails": [
            f"- **{escaped(fail.condition, 60)}**: {escaped(fail.details)}"
            for fail in report.hard_fails
        ],
        "Requests": [
            f"- **{each.status}**: {escaped(each.request, 300)} — {escaped(each.detail, 300)}"
            for each in report.requests
        ],
        "Changes to existing tests and checks": [
            f"- **{change.status.replace('_', ' ')}**: {escaped(change.file)}:"
            f" {escaped(change.detail)}"
            for change in report.test_changes
        ],
        "Criteria": [
            f"- {_BASIS_ICONS[c.basis if c.met or c.basis == 'claimed' else 'failed']}"
            f" **{c.basis}**{'' if c.met or c.basis == 'failed' else ', not met'}:"
            f" {escaped(c.criterion)} — {escaped(c.evidence, 300)}"
            for c in report.acceptance_criteria
        ],
        "Findings that never closed" if sprint.state is State.NEEDS_HUMAN_REVIEW else "Findings": [
            _finding(finding, since) for finding, since in sprint.open_findings()
        ],
    }
    lines, scores = head, ["", "### Score", *_rounds(sprint), *_breakdown(report)]
    name = escaped(report_name(sprint.sprint_id, report.evaluation_round))
    # Each list has a share of its own, so that a flood in one cannot push another out of sight.
    filled = max(4, sum(map(bool, lists.values())))
    share = (LONGEST_COMMENT - len("\n".join([*lines, *scores]).encode())) // filled - 1000
    for heading, items in lists.items():
        lines += _section(heading, items, share, name)
    if not report.test_changes and report.evaluator == "built-in":
        lines += ["", "The report lists no change to an existing test."]
    return "\n".join([*lines, *scores, "", f"The full report is {name}."])


def _status_lines(sprint: Sprint, summary: EvidenceSummary, approvers: Sequence[str]) -> list[str]:
    """Return the heading, the task and the verdict, and what a person can do next."""
    label, commit = escaped(sprint.route.approved_label), (sprint.commit or "")[:12]
    who = ", ".join(escaped(name) for name in approvers)
    revise = (
        f"To send it back, request changes in a review, or comment and add **{REVISION_LABEL}**."
    )
    facts = {"Task": summary.task, "Verdict": summary.verdict, SIZE: summary.size}
    evidence = [f"- **{name}**: {escaped(text, 1500)}" for name, text in facts.items() if text]
    if summary.group and sprint.state is State.AWAITING_APPROVAL:
        return [
            f"## {'✅' if sprint.proven else '👀'} {GROUP_TITLES[summary.group]}",
            *evidence,
            "",
            f"Add the label **{label}** to merge `{commit}`. {revise} Approvers: {who}.",
        ]
    if sprint.state is State.NEEDS_HUMAN_REVIEW:
        override = "" if sprint.last_passed else ", as a recorded override"
        approve = f"The label **{label}** merges `{commit}`{override}. " if sprint.judged else ""
        commands = "\n".join(f"    {shorten(c, 1000)}" for c in wording.next_commands(sprint))
        return [
            f"## ⚠️ {GROUP_TITLES[WaitingGroup.DECISION]}",
            *evidence,
            "",
            *(_patch("\n".join(side), "") if (side := wording.planners_side(sprint)) else []),
            *([escaped(wording.how_to_decide(sprint), 1000), ""] if sprint.open_dispute else []),
            f"{approve}{revise} Approvers: {who}. Or, from a terminal:",
            "",
            commands,
        ]
    stage = f"Round {sprint.round} of {sprint.max_rounds}"
    stage = "Settling a conflict" if sprint.settling else stage
    heading = {
        State.WAITING: f"⏳ Waiting for {escaped(', '.join(sprint.awaits))}",
        State.IMPLEMENTING: f"🔧 {stage}: with the executor",
        State.EVALUATING: f"🔎 {stage}: evaluating `{commit}`",
        State.MERGING: f"⏳ Merging `{commit}`",
        State.MERGED: "🎉 Merged",
    }.get(sprint.state, "🚫 Cancelled")
    lines = [f"## {heading}", *evidence, ""]
    if approval := sprint.approval:
        override = ", overriding the evaluator" if approval.override else ""
        lines.append(f"Commit `{commit}` was approved by {escaped(approval.by)}{override}.")
    if sprint.reason:
        lines += ["", f"Note: {escaped(sprint.reason, 1500)}"]
    return lines


def _landing_lines(sprint: Sprint) -> list[str]:
    """Return the sprint's parent, its open conflict, and what has changed since its approval."""
    lines: list[str] = []
    if sprint.state not in OPEN:
        return lines
    if parent := sprint.open_parent:
        lines += ["", f"It is stacked on **{escaped(parent.sprint_id)}**, and merges after that."]
    if sprint.settling:
        target, files = escaped(sprint.target_branch or ""), ", ".join(sprint.conflict_files)
        what = f"conflicts with {target} in {escaped(files)}" if files else f"fails with {target}"
        lines += ["", f"The work has passed, but now {what}. Settling that spends no round."]
    elif sprint.approved_before and sprint.changed_since_approval:
        lines += ["", "### Changed since the approval", wording.since_approval(sprint), ""]
        lines += _patch(sprint.changed_since_approval)
    return lines


def _patch(patch: str, language: str = "diff") -> list[str]:
    """Return a patch, or other lines, as a block of code."""
    cut = ["", "It is cut here. `ailang coordinator show` has more of it."]
    is_cut = len(patch) > _LONGEST_PATCH
    return [*code_block(patch[:_LONGEST_PATCH], language), *(cut if is_cut else [])]


def _red_checks(checks: CommitChecks) -> list[str]:
    named = [
        escaped(name, 100) + (" (red on the base too)" if name in checks.red_on_base else "")
        for name in checks.red[:20]
    ]
    return ["", f"❌ **CI is red on this commit**: {', '.join(named)}."] if named else []


def _rounds(sprint: Sprint) -> list[str]:
    rows = [
        f"| {r.number} | {r.result} | {r.score} | `{(r.commit or 'none')[:12]}` |"
        f" {escaped(', '.join(r.hard_fails), 200)} |"
        for r in sprint.rounds[-50:]
    ]
    heading = ["", "| Round | Result | Score | Commit | Hard fails |", "|--:|---|--:|---|---|"]
    return [*heading, *rows] if rows else []


def _breakdown(report: Report) -> list[str]:
    rows = [
        f"| {name} | {points}/{most} |"
        for name, most in POINTS.items()
        if (points := report.score_breakdown.get(name)) is not None
    ]
    total = f"| **Total** ({report.pass_threshold} passes) | **{report.total_score}/100** |"
    fidelity = ["", f"Design fidelity: {escaped(report.design_fidelity.notes, 1000)}"]
    heading = [f"| Round {report.evaluation_round} | Points |", "|---|--:|"]
    return ["", *heading, *rows, total, *fidelity]


def _finding(finding: Finding, since: int) -> str:
    fix = f" Fix: {escaped(finding.suggestion, 300)}" if finding.suggestion else ""
    return f"- Since round {since}: {escaped(str(finding))}{fix}"


def _section(heading: str, items: list[str], room: int, report: str) -> list[str]:
    """Return a list under a heading, cut to `room` bytes with a pointer to the report."""
    shown: list[str] = []
    for item in items:
        room -= len(item.encode()) + 1
        if room < 0:
            shown.append(f"- …and {len(items) - len(shown)} more, in the report {report}.")
            break
        shown.append(item)
    return ["", f"### {heading}", *shown] if shown else []
