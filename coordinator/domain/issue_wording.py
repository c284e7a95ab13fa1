"""The one comment on an issue. Text from the issue or an agent is `escaped`, or in a code block.

Anyone may be able to read it. So it has no held-out test, and no error's text, which can quote one.
"""

from collections.abc import Mapping

from coordinator.domain.acceptance import AcceptanceTest
from coordinator.domain.issue_rules import AUTO_START, IssueFacts, is_done, is_followed
from coordinator.domain.issues import APPROVED_LABEL, IgnoreReason, IssueEnding, TakenLabel
from coordinator.domain.label_rules import is_in
from coordinator.domain.plan import Plan, PlannedSprint, PlanState
from coordinator.domain.pull_wording import LONGEST_COMMENT, MARK, code_block, escaped
from coordinator.domain.sprint import OPEN, REVISION_LABEL, Sprint, State

ISSUE_MARK = f"{MARK} issue -->"
# A coordinator with another database learns from this that the issue has been taken.
STARTED_MARK = f"{ISSUE_MARK}\n{MARK} started -->"
_LONGEST_REQUEST = 6000
_LONGEST_TEST = 4000

_ENDINGS = {
    IssueEnding.LABEL_REMOVED: "Its label was taken off, so nothing will start from here.",
    IssueEnding.CLOSED: "The issue was closed, so nothing will start from here.",
    IssueEnding.DISCARDED: "Its plan was discarded.",
    IssueEnding.TEXT_UNKNOWN: (
        "The issue changed around the time of its label or since, and the forge does not show what"
        " its text was at that moment."
    ),
    IssueEnding.NO_TEXT: "The issue has no text that a reader can see.",
}
_SPRINT_STATES = {
    State.WAITING: "waits for another sprint",
    State.AWAITING_APPROVAL: "has passed, and waits for an approver",
    State.NEEDS_HUMAN_REVIEW: "needs a person",
    State.MERGING: "is being merged",
    State.MERGED: "is merged",
    State.CANCELLED: "was cancelled",
}


def deserves_a_comment(facts: IssueFacts) -> bool:
    """Return whether to add the comment. Only a new one notifies people, so it waits for news."""
    record = facts.record
    if record.taken is None:
        # An issue that was reopened with its label still on looks as if it will be planned.
        is_labelled = any(is_in(name, facts.issue.labels) for name in facts.policy.labels)
        if record.ending is IssueEnding.CLOSED:
            return facts.issue.is_open and is_labelled and not record.started
        return record.ending in (IssueEnding.TEXT_UNKNOWN, IssueEnding.NO_TEXT)
    return bool(record.ignored) or not facts.plan_in(PlanState.PLANNING)


def comment(facts: IssueFacts, pulls: Mapping[str, int]) -> str:
    """Return the comment. `pulls` has the number of each sprint's pull request."""
    record = facts.record
    if plan := facts.plan_in(PlanState.SUBMITTED):
        head = [STARTED_MARK, *_progress(facts, plan, pulls)]
    elif record.taken:
        head = [ISSUE_MARK, *_status(facts), *_label_notes(facts)]
    else:
        return "\n".join([ISSUE_MARK, *_ending(facts)])
    shown = facts.plan_in(PlanState.READY, PlanState.SUBMITTED)
    return "\n".join([*head, *(_plan(shown, record.taken, head) if shown else [])])


def _approvers(facts: IssueFacts) -> str:
    return f"Approvers: {escaped(', '.join(facts.policy.approvers))}."


def _ending(facts: IssueFacts) -> list[str]:
    record = facts.record
    lines = ["## 🚫 Not planned", _ENDINGS[record.ending or IssueEnding.DISCARDED]]
    labels = [name for name in facts.policy.labels if is_in(name, facts.issue.labels)]
    if facts.policy.labels and not record.started:
        label = escaped((labels or facts.policy.labels)[0])
        how = f"take **{label}** off and add it again" if labels else f"add **{label}**"
        lines += ["", f"To have it planned, read it as it is now, and {how}. {_approvers(facts)}"]
    return lines


def _status(facts: IssueFacts) -> list[str]:
    """Return the heading for a plan that has not started, and what a person can do next."""
    record, plan = facts.record, facts.plan
    if record.blockers:
        return ["## ⏳ Blocked", f"It will be planned once {_blockers(record.blockers)} closed."]
    if record.request is not None or plan is None:
        return [
            "## ⚠️ No planner",
            "It will be planned once the coordinator has a planner. `ailang coordinator doctor`"
            " says what is missing.",
        ]
    revise = f"comment and add **{REVISION_LABEL}**"
    if plan.state is PlanState.PLANNING:
        again = f" again, as revision {plan.revision}" if plan.revision > 1 else ""
        return ["## ⏳ Planning", f"The issue is being planned{again}. The plan will be here."]
    if plan.state is PlanState.NEEDS_ANSWER:
        return [
            "## ❓ The planner has a question",
            f"Question: {escaped(plan.reason or '', 3000)}",
            "",
            f"To answer, {revise}. {_approvers(facts)}",
        ]
    if plan.state is PlanState.FAILED:
        return [
            "## ⚠️ Planning failed",
            f"`ailang sprint plans {plan.plan_id}` says why. To try again, add"
            f" **{REVISION_LABEL}**, after a comment if the planner should know more."
            f" {_approvers(facts)}",
        ]
    revision = f", revision {plan.revision}" if plan.revision > 1 else ""
    lines = [
        f"## 📋 Plan{revision}",
        f"Add the label **{APPROVED_LABEL}** to start it. To have it changed, {revise}."
        f" {_approvers(facts)}",
    ]
    if record.progress.unstartable_revision == plan.revision:
        lines += ["", "⚠️ It could not be started. The coordinator's inbox `user` says why."]
    return lines


def _blockers(blockers: tuple[int | None, ...]) -> str:
    names = [f"#{number}" for number in blockers if number is not None]
    if elsewhere := len(blockers) - len(names):
        names.append(
            "an issue in another repository"
            if elsewhere == 1
            else f"{elsewhere} issues in other repositories"
        )
    return f"{', '.join(names)} {'is' if len(blockers) == 1 else 'are'}"


def _label_notes(facts: IssueFacts) -> list[str]:
    lines = []
    if ignored := facts.record.ignored:
        why = {
            IgnoreReason.NOT_AN_APPROVER: "Only an approver may add it.",
            IgnoreReason.BEFORE_THE_PLAN: (
                "It was added before the plan was shown here as it is now. Add it again once you"
                " have read that."
            ),
            IgnoreReason.REVISION_ASKED: f"The issue also had {REVISION_LABEL}, which comes first.",
        }[ignored.reason]
        actor = escaped(ignored.by) or "someone whom the forge does not name"
        lines += [
            "",
            f"Note: The label {escaped(ignored.label)}, added by {actor}, was ignored and removed."
            f" {why}",
        ]
    waits = facts.plan_in(PlanState.READY, PlanState.NEEDS_ANSWER)
    if waits and is_followed(facts) and is_in(REVISION_LABEL, facts.issue.labels):
        lines += ["", f"Note: {REVISION_LABEL} waits for an approver's comment for the planner."]
    return lines


def _progress(facts: IssueFacts, plan: Plan, pulls: Mapping[str, int]) -> list[str]:
    """Return the heading for a plan that has started, and how far each sprint is."""
    states = [sprint.state for sprint in facts.sprints.values()]
    if is_done(facts):
        heading = "🎉 Merged"
    elif State.CANCELLED in states and not any(state in OPEN for state in states):
        heading = "🚫 Cancelled"
    else:
        heading = "🔧 Started"
    by = facts.record.progress.started_by
    lines = [f"## {heading}"]
    if by:
        lines += [
            "The plan needed no approval."
            if by == AUTO_START
            else f"The plan was approved by {escaped(by)}.",
            "",
        ]
    for name in plan.sprint_ids:
        pull = f" Its pull request is #{pulls[name]}." if name in pulls else ""
        lines.append(f"- Sprint **{escaped(name)}** {_stage(facts.sprints.get(name))}.{pull}")
    return lines


def _stage(sprint: Sprint | None) -> str:
    if sprint is None:
        return "has not been submitted"
    return _SPRINT_STATES.get(sprint.state, f"is in round {sprint.round} of {sprint.max_rounds}")


def _plan(plan: Plan, taken: TakenLabel | None, head: list[str]) -> list[str]:
    """Return each sprint and the request, cut so that the comment fits."""
    request = _request(plan, taken)
    share = (LONGEST_COMMENT - len("\n".join([*head, *request]))) // max(len(plan.sprints), 1)
    cut = f"`ailang sprint plans {plan.plan_id}` shows"
    lines = [line for each in plan.sprints for line in _sprint(each, share, cut)]
    if len("\n".join([*head, *lines, *request])) > LONGEST_COMMENT:
        return ["", f"The plan is too long for a comment. {cut} it.", *request]
    return [*lines, *request]


def _request(plan: Plan, taken: TakenLabel | None) -> list[str]:
    summary = "The text that it was planned from"
    if taken and plan.unattended:
        summary += f", as {escaped(taken.by)} labelled it"
    rest = len(plan.request) - _LONGEST_REQUEST
    return _folded(
        summary,
        [
            *code_block(plan.request[:_LONGEST_REQUEST], "text"),
            *(["", f"{rest} more characters follow."] if rest > 0 else []),
        ],
    )


def _sprint(planned: PlannedSprint, room: int, command: str) -> list[str]:
    file = planned.contract.sprint_file()
    assert file, "a planned sprint has its file"
    tests = [test for each in planned.contract.acceptance for test in each.tests]
    lines = ["", f"### Sprint {escaped(planned.sprint_id)}"]
    if file.description:
        lines.append(f"Goal: {escaped(file.description, 1000)}")
    if file.depends_on:
        lines += ["", f"It comes after {escaped(', '.join(file.depends_on))}."]
    may_change = planned.contract.allowed_test_changes
    lists = {
        "Criteria": [
            f"{escaped(each.criterion, 1000)} — The evaluator {escaped(each.verification, 1000)}."
            for each in planned.criteria
        ],
        "Existing tests that may change": [escaped(pattern) for pattern in may_change],
        "Open questions": [escaped(question, 1000) for question in file.open_questions],
    }
    # Each list has a share of its own, so that a flood in one cannot push another out of sight.
    for heading, items in lists.items():
        # The invisible character keeps an item from starting a heading, a list or a bot's command.
        if bullets := [f"- \u200b{item}" for item in items]:
            lines += ["", f"**{heading}**", *_fitted(bullets, room // 5, command)]
    if not may_change:
        lines += ["", "No existing test may change."]
    if not tests:
        return [*lines, "", "It has no acceptance tests."]
    sources = _fitted([_test(test) for test in tests], room - len("\n".join(lines)) - 400, command)
    summary = "1 acceptance test" if len(tests) == 1 else f"{len(tests)} acceptance tests"
    if held_out := sum(len(each.held_out_tests) for each in planned.contract.acceptance):
        summary += f", and {held_out} held out"
    return [*lines, *_folded(summary, sources)]


def _test(test: AcceptanceTest) -> str:
    language = test.file.rpartition(".")[2]
    block = code_block(test.source[:_LONGEST_TEST], language if language.isalnum() else "")
    cut = ["", "The test is cut here."] if len(test.source) > _LONGEST_TEST else []
    return "\n".join([f"In {escaped(test.file, 200)}:", "", *block, *cut, ""])


def _fitted(items: list[str], room: int, command: str) -> list[str]:
    """Return the items that fit into `room` characters, and where to find the others."""
    for count, item in enumerate(items):
        room -= len(item) + 1
        if room < 0:
            return [*items[:count], f"- …and {len(items) - count} more, which {command}."]
    return items


def _folded(summary: str, lines: list[str]) -> list[str]:
    return ["", f"<details><summary>{summary}</summary>", "", *lines, "", "</details>"]
