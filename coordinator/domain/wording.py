"""Every message that the coordinator writes to an agent or a person."""

import shlex
from typing import Any

from coordinator.domain.documents import shorten
from coordinator.domain.effects import Assign, Notify
from coordinator.domain.names import literal_glob
from coordinator.domain.report import Condition, Finding, HardFail, Report
from coordinator.domain.sprint import Round, Sprint, State

NO_COMMITS = "The branch changes nothing but the sprint's own documents."

_SUMMARY_FINDINGS = 20


def _location_fields(sprint: Sprint) -> dict[str, Any]:
    fields = {
        "sprint_id": sprint.sprint_id,
        "branch_name": sprint.branch,
        "base_branch": sprint.route.base_branch,
        "commit": sprint.commit,
        "sprint_json_path": sprint.sprint_json_path,
        "design_doc_path": sprint.design_doc_path,
        "max_rounds": sprint.max_rounds,
    }
    return {key: value for key, value in fields.items() if value is not None}


def _correlation(sprint: Sprint, round_number: int) -> str:
    return f"eval_{sprint.sprint_id}_round_{round_number}"


def for_executor(sprint: Sprint) -> Assign:
    """Return the executor's assignment: the plan until a round has a result, then feedback."""
    last = sprint.rounds[-1] if sprint.rounds else None
    issues = [f.model_dump() for f in sprint.guidance + (last.findings if last else ())]
    if last is None:
        payload = {
            "type": "plan_ready",
            "correlation_id": f"sprint_{sprint.sprint_id}",
            **_location_fields(sprint),
            "evaluation_round": sprint.round,
            **({"issues": issues} if issues else {}),
        }
        return Assign("executor", f"Sprint {sprint.sprint_id} is ready", payload)
    payload = {
        "type": "evaluation_feedback",
        "correlation_id": _correlation(sprint, last.number),
        **_location_fields(sprint),
        "evaluation_round": last.number,
        "next_round": sprint.round,
        "score": last.score,
        "hard_fails": list(last.hard_fails),
        "issues": issues,
    }
    what = "Evaluation Failed" if last.result == "fail" else "Changes Requested"
    return Assign("executor", f"{what} (Round {last.number}/{sprint.max_rounds})", payload)


def for_evaluator(sprint: Sprint) -> Assign:
    """Return the evaluator's assignment for the current round."""
    payload = {
        "type": "implementation_complete",
        "correlation_id": _correlation(sprint, sprint.round),
        **_location_fields(sprint),
        "evaluation_round": sprint.round,
    }
    title = f"Evaluate {sprint.sprint_id} (Round {sprint.round}/{sprint.max_rounds})"
    return Assign("evaluator", title, payload)


def next_commands(sprint: Sprint) -> list[str]:
    """Return the commands that a person can run on a sprint that waits for one."""
    name = sprint.sprint_id
    pinned = f" --commit {sprint.commit[:12]}" if sprint.commit else ""
    commands = []
    if sprint.managed and sprint.commit:
        commands.append(f"diff {name}")
    if sprint.state is State.NEEDS_HUMAN_REVIEW:
        commands.append(f"retry {name}")
        refused = {change.file for change in sprint.test_changes if change.status == "not_allowed"}
        if refused:
            flags = " ".join(
                f"--allow-test-change {shlex.quote(literal_glob(file))}" for file in sorted(refused)
            )
            commands.append(f"retry {name} {flags}")
    if sprint.judged or not sprint.managed:
        commands.append(f"approve {name}{pinned}")
    commands += [f'reject {name} --feedback "..."', f"cancel {name}"]
    return [f"ailang coordinator {command}" for command in commands]


def round_line(outcome: Round) -> str:
    """Return one line with a round's result, score and hard fails."""
    hard_fails = f" ({', '.join(outcome.hard_fails)})" if outcome.hard_fails else ""
    return f"Round {outcome.number}: {outcome.result}, {outcome.score}/100{hard_fails}"


def _notice(sprint: Sprint, kind: str, opening: list[str]) -> dict[str, Any]:
    """Return the payload of a message to a person: `opening`, the rounds, and what to do next."""
    findings = sprint.open_findings()
    lines = [*opening, "", *(round_line(outcome) for outcome in sprint.rounds)]
    if findings:
        lines += ["", "Findings that never closed:"]
        lines += [
            f"- {shorten(str(finding), 400)} (since round {since})"
            for finding, since in findings[:_SUMMARY_FINDINGS]
        ]
    if len(findings) > _SUMMARY_FINDINGS:
        lines.append(f"- and {len(findings) - _SUMMARY_FINDINGS} more, in the last report")
    if changes := sprint.test_changes:
        lines += ["", "Changes to existing tests and checks:"]
        lines += [
            f"- {c.file} ({c.status}): {shorten(c.detail, 300)}"
            for c in changes[:_SUMMARY_FINDINGS]
        ]
    lines += ["", "Next:", *(f"  {command}" for command in next_commands(sprint))]
    return {
        "type": kind,
        **_location_fields(sprint),
        "labels": sprint.labels,
        "evaluation_round": sprint.round,
        "scores": sprint.scores,
        "reason": sprint.reason,
        "test_changes": [change.model_dump() for change in sprint.test_changes],
        "open_findings": [{**f.model_dump(), "since_round": since} for f, since in findings],
        "summary": "\n".join(lines).replace("\n\n\n", "\n\n"),
    }


def approval_request(sprint: Sprint) -> Notify:
    """Return the message that asks a person to approve a pass."""
    last = sprint.rounds[-1]
    opening = [f"Sprint {sprint.sprint_id} passed round {last.number} with {last.score}/100."]
    if sprint.commit:
        opening.append(f"The commit to approve is {sprint.commit}.")
    if last.unproven:
        opening.append(f"Criteria that rest on the executor's word alone: {last.unproven}.")
    if sprint.route.auto_merge and last.all_shown is False:
        opening.append("`auto_merge` needs every criterion to be met, and verified or judged.")
    if sprint.unfinished:
        opening.append(f"Features that are not marked as done: {', '.join(sprint.unfinished)}.")
    if sprint.dropped:
        opening.append(f"{base_rewritten(sprint, sprint.dropped)} The work no longer holds that.")
    title = f"{sprint.route.needs_label}: {sprint.sprint_id} passed with {last.score}/100"
    return Notify(title, _notice(sprint, "approval_request", opening))


def escalation(sprint: Sprint) -> Notify:
    """Return the message that says why a sprint needs a person."""
    opening = [f"Sprint {sprint.sprint_id} needs a person. {sprint.reason}"]
    title = f"{sprint.labels[0]}: {sprint.sprint_id}: {shorten(sprint.reason or '', 80)}"
    return Notify(title, _notice(sprint, "escalation", opening))


def merge_note(sprint: Sprint) -> Notify:
    """Return the message that says why a merge waits, or what was unusual about it."""
    payload = {"type": "merge_note", **_location_fields(sprint), "summary": sprint.reason}
    title = f"{sprint.sprint_id} is {sprint.state}: {shorten(sprint.reason or '', 80)}"
    return Notify(title, payload)


def nothing_new(sprint: Sprint, earlier: Round | None, now: str) -> Report:
    """Return the report of a round in which nothing was handed in, or `earlier`'s work again."""
    if earlier is None:
        condition, problem = Condition.NO_COMMITS, NO_COMMITS
    else:
        condition = Condition.NO_PROGRESS
        problem = f"The work is the same as in round {earlier.number}."
    finding = Finding(
        category=condition,
        issue=problem,
        suggestion="Make the changes that are asked for, or declare `blocked` with the reason.",
        severity="high",
    )
    repeated = [f for f in earlier.findings if f.category != condition] if earlier else []
    blank = sprint.blank_report(now)
    return blank.decided(
        total_score=earlier.score if earlier else 0,
        score_breakdown=earlier.breakdown if earlier else dict.fromkeys(blank.score_breakdown, 0),
        hard_fails=(HardFail(condition=condition, details=problem),),
        feedback=(finding, *repeated),
        test_changes=earlier.test_changes if earlier else (),
        notes=f"Not evaluated. {problem}",
    )


def conflicts(sprint: Sprint, files: list[str]) -> tuple[Finding, ...]:
    """Return a finding for each file that conflicts with the base."""
    base = sprint.route.base_branch
    return tuple(
        Finding(
            file=file,
            category="merge",
            issue=f"This file conflicts with what {base} has gained since.",
            suggestion=f"Merge {base} into the branch, and resolve the conflict.",
            severity="high",
        )
        for file in files[:50]
    )


def base_rewritten(sprint: Sprint, dropped: tuple[str, ...]) -> str:
    """Return the sentence that names the commits that the base has dropped."""
    more = f" and {len(dropped) - 5} more" if len(dropped) > 5 else ""
    commits = ", ".join(commit[:12] for commit in dropped[:5])
    base = sprint.route.base_branch
    return f"{base} was rewritten to drop {commits}{more}, which the work built on."


def replay_conflicts(
    sprint: Sprint, dropped: tuple[str, ...], files: tuple[str, ...]
) -> tuple[Finding, ...]:
    """Return a finding for each file that conflicts once the dropped commits are left out."""
    base = sprint.route.base_branch
    return tuple(
        Finding(
            file=file,
            category="merge",
            issue=f"{base_rewritten(sprint, dropped)} Without that, this file conflicts.",
            suggestion=(
                f"Run `git rebase --onto {base} {dropped[0][:12]}` on the branch, and resolve the "
                f"conflict without bringing back what was dropped. Merging {base} is not enough."
            ),
            severity="high",
        )
        for file in files[:50]
    )
