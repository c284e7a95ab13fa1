"""The messages and findings about a sprint that the coordinator writes to agents and people."""

import shlex
from collections.abc import Sequence
from typing import Any

from coordinator.domain.documents import printable, shorten
from coordinator.domain.effects import Assign, Notify
from coordinator.domain.executor_summary import quoted_lines
from coordinator.domain.names import literal_glob
from coordinator.domain.report import Condition, Finding, HardFail, Report
from coordinator.domain.sprint import Round, Sprint, State

NO_COMMITS = "The branch changes nothing but the sprint's own documents."

_SUMMARY_FINDINGS = 20
_LONGEST_PATCH = 8000
_LONGEST_TEST = 2000


def _location_fields(sprint: Sprint) -> dict[str, Any]:
    parent = sprint.open_parent
    fields = {
        "sprint_id": sprint.sprint_id,
        "branch_name": sprint.branch,
        "base_branch": sprint.route.base_branch,
        "stacked_on": parent
        and parent.model_dump(include={"sprint_id", "branch"}) | {"commit": parent.commit},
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
            **({"may_dispute": True} if sprint.may_dispute else {}),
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
        "may_dispute": sprint.may_dispute,
    }
    if last.result == "fail":
        way_out = "`dispute`, once in a sprint," if sprint.may_dispute else "`blocked`"
        payload["if_wrongly_accused"] = (
            f"Never damage correct work to satisfy a finding. Send {way_out} with your `reason` to"
            " the inbox `coordinator`. A person decides, and no round is spent."
        )
    if sprint.settling:
        payload["issues"] = [finding.model_dump() for finding in sprint.guidance]
        return Assign("executor", f"Conflict with {sprint.target_branch}", payload)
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
    if sprint.changed_since_approval:
        commands.append(f"diff {name} --since approval")
    if sprint.state is State.NEEDS_HUMAN_REVIEW:
        commands.append(f"retry {name}")
        if flags := flags_that_accept(sprint):
            commands.append(f"retry {name} {flags}")
        elif sprint.asks_about_tests:
            commands.append(f'retry {name} --allow-test-change FILE --feedback "..."')
        if sprint.open_dispute and sprint.acceptance_tests and _is_about_tests(sprint):
            commands.append(f"retry {name} --correct-tests FOLDER")
    if sprint.judged or not sprint.managed:
        commands.append(f"approve {name}{pinned}")
    commands += [f'reject {name} --feedback "..."', f"cancel {name}"]
    return [f"ailang coordinator {command}" for command in commands]


def flags_that_accept(sprint: Sprint) -> str:
    """Return the flags of `retry` that set aside what the last round was accused of."""
    if not sprint.rounds:
        return ""
    last = sprint.rounds[-1]
    flags = ["--overrule"] if sprint.managed and last.overrulable else []
    flags += [f"--allow-test-change {shlex.quote(literal_glob(f))}" for f in last.refused_files]
    return " ".join(flags)


def _is_about_tests(sprint: Sprint) -> bool:
    """Return whether the sprint's dispute is about acceptance tests."""
    assert sprint.dispute
    if sprint.dispute.tests or not sprint.last_failed:
        return True
    return bool(sprint.rounds[-1].failed_acceptance_files)


def disputed(sprint: Sprint) -> str:
    """Return what the executor has just disputed, as a plural."""
    if _is_about_tests(sprint):
        return "the acceptance tests"
    return f"the findings of round {sprint.spent}"


def planners_side(sprint: Sprint) -> list[str]:
    """Return the lines that show each disputed test, and what the planner meant it to show."""
    lines: list[str] = []
    for test in sprint.open_dispute.tests if sprint.open_dispute else ():
        meant = f", for: {shorten('; '.join(test.criteria), 400)}" if test.criteria else "."
        lines += [f"The planner wrote {test.name} ({test.file}:{test.line}){meant}"]
        lines += [f"    {line}" for line in printable(test.source[:_LONGEST_TEST]).splitlines()]
    return lines


def upheld(sprint: Sprint) -> tuple[Finding, ...]:
    """Return what the executor is told when a person sends it back to work after its dispute."""
    if sprint.open_dispute is None:
        return ()
    fix = "Make them pass." if _is_about_tests(sprint) else "Fix them."
    finding = Finding(
        category="dispute",
        issue=f"A person has read your dispute, and {disputed(sprint)} stand.",
        suggestion=f"{fix} A sprint takes no second dispute.",
        severity="high",
    )
    return (finding,)


def _proof_line(outcome: Round) -> str:
    """Return a sentence that says whether a pass is proven, and if not, why."""
    if outcome.proven:
        return "It is proven: every criterion is shown, and nothing needs attention."
    if outcome.proven is None:
        return "It is not proven: it was judged by an earlier release, which looked for no proof."
    gaps = []
    if count := len(outcome.unmet):
        gaps.append(f"{count} {'criterion is' if count == 1 else 'criteria are'} not met")
    if count := len(outcome.only_claimed or ()):
        rest = "criterion rests" if count == 1 else "criteria rest"
        gaps.append(f"{count} {rest} on the executor's word")
    if not (gaps or outcome.all_shown):
        gaps.append("a criterion is not met, or rests on the executor's word")
    if count := len(outcome.attention):
        gaps.append(f"{count} {'place needs' if count == 1 else 'places need'} attention")
    return f"It is not proven: {'; '.join(gaps) or 'no criterion shows the change itself'}."


def _why_not_merged(sprint: Sprint) -> str | None:
    """Return why `auto_merge` leaves this pass to a person, or None if it is not configured."""
    if not sprint.route.auto_merge or sprint.merges_by_policy:
        return None
    obstacles = {
        "it is not proven": not sprint.rounds[-1].proven,
        "it changes existing tests or checks": sprint.test_changes,
        "a feature is not marked as done": sprint.unfinished,
    }
    reasons = " and ".join(reason for reason, applies in obstacles.items() if applies)
    reasons = reasons or "a person has rejected it or withdrawn an approval"
    return f"`auto_merge` did not take it, because {reasons}."


def proof_summary(sprint: Sprint) -> str | None:
    """Return whether the current work's pass is proven, or None if it has no pass."""
    if not (sprint.managed and sprint.pass_stands):
        return None
    waits = sprint.state is State.AWAITING_APPROVAL
    sentences = (_proof_line(sprint.rounds[-1]), _why_not_merged(sprint) if waits else None)
    return " ".join(filter(None, sentences))


def round_line(outcome: Round) -> str:
    """Return one line with a round's result, score and hard fails."""
    hard_fails = f" ({', '.join(outcome.hard_fails)})" if outcome.hard_fails else ""
    return f"Round {outcome.number}: {outcome.result}, {outcome.score}/100{hard_fails}"


def _listed(heading: str, items: list[str]) -> list[str]:
    """Return the first items as a list under `heading`, or nothing if there are none."""
    lines = [f"- {shorten(item, 600)}" for item in items[:_SUMMARY_FINDINGS]]
    if len(items) > _SUMMARY_FINDINGS:
        lines.append(f"- and {len(items) - _SUMMARY_FINDINGS} more, in the last report")
    return ["", heading, *lines] if lines else []


def _notice(sprint: Sprint, kind: str, opening: list[str]) -> dict[str, Any]:
    """Return the payload of a message to a person: `opening`, the rounds, and what to do next."""
    findings = sprint.open_findings()
    requests = sprint.rounds[-1].requests if sprint.rounds else ()
    lines = [*opening, "", *(round_line(outcome) for outcome in sprint.rounds)]
    lines += _listed("Attention:", [f"{a.kind}: {a}" for a in sprint.attention])
    lines += _listed("Requests:", [f"{r.status}: {r.request}" for r in requests])
    lines += _listed(
        "Findings that never closed:",
        [f"{shorten(str(finding), 400)} (since round {since})" for finding, since in findings],
    )
    if changes := sprint.test_changes:
        lines += ["", "Changes to existing tests and checks:"]
        lines += [
            f"- {c.file} ({c.status}): {shorten(c.detail, 300)}"
            for c in changes[:_SUMMARY_FINDINGS]
        ]
    if sprint.executor_summary:
        lines += ["", "The executor's last message:", *quoted_lines(sprint.executor_summary)]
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
        "proven": sprint.proven,
        "attention": [entry.model_dump() for entry in sprint.attention],
        "requests": [request.model_dump() for request in requests],
        "executor_summary": sprint.executor_summary,
        "dispute": sprint.open_dispute and sprint.open_dispute.reason,
        "summary": "\n".join(lines).replace("\n\n\n", "\n\n"),
    }


def approval_request(sprint: Sprint) -> Notify:
    """Return the message that asks a person to approve a pass."""
    last = sprint.rounds[-1]
    opening = [f"Sprint {sprint.sprint_id} passed round {last.number} with {last.score}/100."]
    opening += filter(None, [proof_summary(sprint)])
    if sprint.commit:
        opening.append(f"The commit to approve is {sprint.commit}.")
    if parent := sprint.open_parent:
        opening.append(f"It is stacked on {parent.sprint_id}, and merges after that.")
    if sprint.approved_before:
        opening += [since_approval(sprint), *quoted_lines(sprint.changed_since_approval)]
    if last.unproven:
        opening.append(f"Criteria that rest on the executor's word alone: {last.unproven}.")
    if sprint.unfinished:
        opening.append(f"Features that are not marked as done: {', '.join(sprint.unfinished)}.")
    if sprint.dropped:
        opening.append(f"{base_rewritten(sprint, sprint.dropped)} The work no longer holds that.")
    title = f"{sprint.route.needs_label}: {sprint.sprint_id} passed with {last.score}/100"
    return Notify(title, _notice(sprint, "approval_request", opening))


def since_approval(sprint: Sprint) -> str:
    """Return the sentence that introduces what a conflict has changed about approved work."""
    approved = (sprint.approved_before or "")[:12]
    return f"{approved} was approved, and then conflicted. Settling that changed only this:"


def bounded_patch(sprint: Sprint, patch: str) -> str:
    """Return a patch as printable text. A long one is cut, and says where the rest is."""
    patch = printable(patch).strip()
    if len(patch) <= _LONGEST_PATCH:
        return patch
    rest = f"[More has changed. Read `ailang coordinator diff {sprint.sprint_id}`.]"
    return "\n".join([*patch[:_LONGEST_PATCH].splitlines()[:-1], rest])


def unsettled(sprint: Sprint) -> str:
    """Return why a conflict needs a person."""
    files = shorten(", ".join(sprint.conflict_files), 400)
    what = (
        f"conflicts with {sprint.target_branch} in {files}"
        if files
        else f"fails together with {sprint.target_branch}"
    )
    others = [finding for finding in sprint.guidance if finding.category != "merge"]
    last = f" Last found: {shorten(str(others[0]), 300)}" if others else ""
    return (
        f"The work passed, but {what}, and {sprint.conflict_runs} runs of the executor have not"
        f" settled that. Settle it on {sprint.branch} and `retry`, or `reject` with advice.{last}"
    )


def escalation(sprint: Sprint) -> Notify:
    """Return the message that says why a sprint needs a person."""
    opening = [f"Sprint {sprint.sprint_id} needs a person. {sprint.reason}"]
    if sprint.open_dispute:
        opening += [*planners_side(sprint), how_to_decide(sprint)]
    title = f"{sprint.labels[0]}: {sprint.sprint_id}: {shorten(sprint.reason or '', 80)}"
    return Notify(title, _notice(sprint, "escalation", opening))


def how_to_decide(sprint: Sprint) -> str:
    """Return how a person decides the open dispute."""
    if _is_about_tests(sprint):
        agree = (
            f"`ailang sprint tests {sprint.sprint_id} --export FOLDER` gives you the tests to edit,"
            " and `retry --correct-tests FOLDER` puts them in place, with no round lost. Or `retry"
            " --allow-test-change FILE` lets the executor correct them"
        )
    elif flags := flags_that_accept(sprint):
        agree = f"`retry {flags}` has the work judged again, with no run of the executor"
    elif sprint.rounds[-1].failed_holdout:
        agree = "repair the held-out tests, and `retry` has the work judged again"
    else:
        agree = "`approve` overrides the verdict"
    return f"If the executor is right, {agree}. If not, `retry` or `reject` sends it back to work."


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
        attention=earlier.attention if earlier else (),
        requests=earlier.requests if earlier else (),
        size=earlier.size if earlier else None,
        notes=f"Not evaluated. {problem}",
    )


def conflicts(sprint: Sprint, files: Sequence[str]) -> tuple[Finding, ...]:
    """Return a finding for each file that conflicts with the base."""
    base = sprint.target_branch
    return tuple(
        Finding(
            file=file,
            category="merge",
            issue=f"This file conflicts with what {base} has gained since.",
            suggestion=(
                f"Merge {base} into the branch, and resolve the conflict so that both changes work."
                " Change nothing else, except what it has gained that your task also applies to."
            ),
            severity="high",
        )
        for file in files[:50]
    )


def base_rewritten(sprint: Sprint, dropped: tuple[str, ...]) -> str:
    """Return the sentence that names the commits that the base has dropped."""
    more = f" and {len(dropped) - 5} more" if len(dropped) > 5 else ""
    commits = ", ".join(commit[:12] for commit in dropped[:5])
    base = sprint.target_branch
    if sprint.parent and sprint.parent.state == "cancelled":
        return (
            f"{sprint.parent.sprint_id} was cancelled, and the work built on its {commits}{more}."
        )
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
