"""The label rules as a table of cases, and the comments that explain a refusal."""

from dataclasses import replace
from itertools import product

import pytest

from coordinator.domain import events, label_rules, pull_wording
from coordinator.domain.label_rules import (
    ApplyEvent,
    ExplainRefusal,
    LabelEvent,
    LabelFacts,
    ReadAgain,
    RefusalReason,
    RemoveLabel,
    SaveRecord,
    follow_labels,
)
from coordinator.domain.machine import advance
from coordinator.domain.pull_record import PullRecord
from coordinator.domain.report import Finding
from coordinator.domain.sprint import Party, Route, Sprint, State, Work

NEEDS, APPROVED = "needs-evaluation-approval", "evaluation-approved"
ESCALATED, REVISION = "needs-human-review", "needs-revision"
COMMIT, PUSHED = "a" * 40, "b" * 40


def after(sprint, *happened):
    for event in happened:
        sprint, _ = advance(sprint, event, "")
    return sprint


def judged(result):
    report = EVALUATING.blank_report("").model_copy(update={"result": result, "total_score": 80})
    return after(EVALUATING, events.Evaluated(report, COMMIT))


ROUTE = Route(
    executor=Party(id="x", inbox="x", kind="external", timeout=1),
    evaluator=Party(id="e", inbox="e", kind="builtin", timeout=1),
    workspace="/repo",
)
EVALUATING = after(
    Sprint(sprint_id="M-1", route=ROUTE, max_rounds=1), events.HandedOff(Work(commit=COMMIT))
)
PASSED, FAILED = judged("pass"), judged("fail")
UNJUDGED = after(PASSED, events.BranchMoved(Work(commit=PUSHED)))
MERGING = after(PASSED, events.Approved("ada", COMMIT))
STUCK = after(MERGING, events.AttemptFailed("A check is red.", permanent=True))
# The record after the approval by label 11.
APPROVING = {"decided": {APPROVED: 11}, "approving": 11}


def added(label, by="ada", id=11, at=100, taken_off=False):
    return LabelEvent(id, label, by, at, taken_off)


def facts(sprint, *history, labels=None, head=None, **record):
    """By default, the sprint's verdict was shown at time 100, after the label event 10."""
    shown = {"shown_step": sprint.step, "watermark": 10, "shown_at": 100}
    labels = {event.label for event in history} if labels is None else labels
    record = PullRecord(**shown | record)
    return LabelFacts(sprint, record, ["Ada", "Bo"], head or sprint.commit, labels, history)


def summary(actions):
    """The actions that a person would notice, in a few words each."""
    words = {
        ApplyEvent: lambda action: f"{action.event.name} by {action.by}",
        ExplainRefusal: lambda action: action.reason.name,
        RemoveLabel: lambda action: f"remove {action.label}",
        ReadAgain: lambda action: f"read {action.label} again",
    }
    return [words[type(action)](action) for action in actions if type(action) in words]


def carried_out(given, actions):
    for action in actions:
        if isinstance(action, ApplyEvent):
            given = replace(given, sprint=after(given.sprint, action.event))
        if isinstance(action, ApplyEvent | SaveRecord):
            given = replace(given, record=action.record)
        if isinstance(action, RemoveLabel):
            left = {name for name in given.labels if name.lower() != action.label}
            given = replace(given, labels=left)
    return given


APPROVE, WITHDRAW = "approve by ada", "approval_withdrawn by the forge"
REJECT = ["reject by ada", f"remove {REVISION}"]
DROP = f"remove {APPROVED}"
EARLY, STRANGER = ["BEFORE_THE_VERDICT", DROP], ["NOT_AN_APPROVER", DROP]
LAGGING = [f"read {APPROVED} again"]

CASES = {
    "no label": (facts(PASSED), []),
    "another label": (facts(PASSED, added("bug", "eve")), []),
    "an approval": (facts(PASSED, added(APPROVED)), [APPROVE]),
    "in another case": (facts(PASSED, added(APPROVED.upper())), [APPROVE]),
    "an override": (facts(FAILED, added(APPROVED)), [APPROVE]),
    "a stranger's": (facts(PASSED, added(APPROVED, "eve")), STRANGER),
    "a stranger's, after an approver's was taken off": (
        facts(PASSED, added(APPROVED, taken_off=True), added(APPROVED, "eve", id=13)),
        STRANGER,
    ),
    "a stranger's during a merge": (facts(MERGING, added(APPROVED, "eve")), STRANGER),
    "during the evaluation": (facts(EVALUATING, added(APPROVED)), EARLY),
    "with an earlier verdict shown": (facts(PASSED, added(APPROVED), shown_step=0), EARLY),
    "at the watermark": (facts(PASSED, added(APPROVED, id=10)), EARLY),
    "before the comment": (facts(PASSED, added(APPROVED, at=97)), EARLY),
    "within the slack": (facts(PASSED, added(APPROVED, at=98)), [APPROVE]),
    "after a push": (facts(PASSED, added(APPROVED), head=PUSHED), ["HEAD_NOT_JUDGED", DROP]),
    "of unjudged work": (facts(UNJUDGED, added(APPROVED)), ["HEAD_NOT_JUDGED", DROP]),
    "read again during its merge": (facts(MERGING, added(APPROVED), **APPROVING), []),
    "added after a command approved": (facts(MERGING, added(APPROVED)), []),
    "whose merge failed": (facts(STUCK, added(APPROVED), **APPROVING), ["MERGE_FAILED", DROP]),
    "refused but still on": (facts(PASSED, added(APPROVED), decided={APPROVED: 11}), [DROP]),
    "taken off": (facts(MERGING, **APPROVING), [WITHDRAW]),
    "taken off after a failed merge": (facts(STUCK, **APPROVING), [WITHDRAW]),
    "taken off with no approval left": (facts(PASSED, **APPROVING), []),
    "taken off and added again": (
        facts(MERGING, added(APPROVED, id=13), **APPROVING),
        [WITHDRAW, APPROVE],
    ),
    "taken off and added by a stranger": (
        facts(MERGING, added(APPROVED, "eve", id=13), **APPROVING),
        [WITHDRAW, *STRANGER],
    ),
    "not in the history yet": (facts(PASSED, labels={APPROVED}), LAGGING),
    "last listed as taken off": (facts(PASSED, added(APPROVED, taken_off=True)), LAGGING),
    "last removed by us": (facts(PASSED, added(APPROVED), removed={APPROVED: 11}), LAGGING),
    "never in the history": (facts(PASSED, labels={APPROVED}, failures=4), STRANGER),
    "a revision": (facts(PASSED, added(REVISION)), REJECT),
    "a revision after a fail": (facts(FAILED, added(REVISION)), REJECT),
    "a revision during a round": (facts(EVALUATING, added(REVISION)), []),
    "a stranger's revision": (
        facts(PASSED, added(REVISION, "eve")),
        ["NOT_AN_APPROVER", f"remove {REVISION}"],
    ),
    "a revision that was sent": (
        facts(PASSED, added(REVISION), decided={REVISION: 11}),
        [f"remove {REVISION}"],
    ),
    "both labels": (facts(PASSED, added(APPROVED), added(REVISION, id=12)), [*REJECT, *EARLY]),
    "a revision during a merge": (
        facts(MERGING, added(APPROVED), added(REVISION, id=12), **APPROVING),
        [WITHDRAW, *REJECT, DROP],
    ),
    "a stranger's revision beside an approval": (
        facts(PASSED, added(APPROVED), added(REVISION, "eve", id=12)),
        ["NOT_AN_APPROVER", f"remove {REVISION}", APPROVE],
    ),
}


@pytest.mark.parametrize(("given", "expected"), CASES.values(), ids=CASES)
def test_the_actions_for_each_case(given, expected):
    assert summary(follow_labels(given)) == expected


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name][1] != LAGGING])
def test_actions_that_are_cut_short_anywhere_lead_to_the_same_end(name):
    given = CASES[name][0]
    actions = follow_labels(given)
    end = carried_out(given, actions)
    assert follow_labels(end) == []
    for cut in range(len(actions)):
        partly = carried_out(given, actions[:cut])
        resumed = carried_out(partly, follow_labels(partly))
        assert (resumed.sprint, resumed.labels) == (end.sprint, end.labels)


def test_only_an_approvers_label_on_the_shown_and_judged_head_approves():
    approving = set()
    sprints = (EVALUATING, PASSED, FAILED, UNJUDGED, MERGING, STUCK)
    for sprint, by, id, at, head in product(
        sprints, ("ada", "eve", ""), (10, 11), (0, 100), (COMMIT, PUSHED)
    ):
        for action in follow_labels(facts(sprint, added(APPROVED, by, id, at), head=head)):
            if isinstance(action, ApplyEvent):
                approving.add((sprint.judged, id, at, head, action.event))
    assert approving == {(True, 11, 100, COMMIT, events.Approved("ada", COMMIT))}


def test_a_label_added_during_a_merge_withdraws_the_approval_when_it_is_taken_off():
    given = facts(MERGING, added(APPROVED))
    taken_off = replace(carried_out(given, follow_labels(given)), labels=set())
    assert carried_out(taken_off, follow_labels(taken_off)).sprint.state is State.AWAITING_APPROVAL


def test_a_revision_sends_the_feedback_and_notes_it_as_forwarded():
    finding = Finding(issue="Name it twice.")
    given = facts(PASSED, added(REVISION), forwarded=("comment 1",))
    end = carried_out(given, follow_labels(replace(given, feedback={"comment 2": finding})))
    assert (end.sprint.guidance, end.record.forwarded) == ((finding,), ("comment 1", "comment 2"))


@pytest.mark.parametrize(
    ("sprint", "carried"),
    [(EVALUATING, None), (PASSED, NEEDS), (FAILED, ESCALATED), (MERGING, None)],
)
def test_the_labels_that_show_the_state(sprint, carried):
    assert label_rules.status_labels(sprint) == {n: n == carried for n in (NEEDS, ESCALATED)}


COMMENTS = {
    RefusalReason.NOT_AN_APPROVER: "Only an approver may add it: Ada, Bo.",
    RefusalReason.BEFORE_THE_VERDICT: (
        "It was added before the verdict on the current head was shown here. Add it again once you "
        "have read that verdict."
    ),
    RefusalReason.HEAD_NOT_JUDGED: (
        "The head of the branch has not been judged. To have it judged, run ailang coordinator "
        "retry M-1."
    ),
    RefusalReason.MERGE_FAILED: "The merge that it approved did not go through: see the verdict.",
}


@pytest.mark.parametrize("reason", RefusalReason)
@pytest.mark.parametrize(
    ("actor", "named"), [("eve", "eve"), ("", "someone whom the forge does not name")]
)
def test_the_comment_on_each_refusal(reason, actor, named):
    assert pull_wording.label_refusal(added(APPROVED, actor), reason, PASSED, ["Ada", "Bo"]) == (
        "<!-- ailang-coordinator label 11 -->\n"
        f"The label evaluation-approved, added by {named}, was ignored and removed. "
        f"{COMMENTS[reason]}"
    )


VERDICTS = [
    (EVALUATING, "## 🔎 Round 1 of 1: evaluating `aaaaaaaaaaaa`"),
    (
        PASSED,
        """\
## 👀 Needs a look
- **Verdict**: It is not proven: a criterion is not met, or rests on the executor's word.

Add the label **evaluation-approved** to merge `aaaaaaaaaaaa`. To send it back, \
request changes in a review, or comment and add **needs-revision**. Approvers: Ada, Bo.

| Round | Result | Score | Commit | Hard fails |
|--:|---|--:|---|---|
| 1 | pass | 80 | `aaaaaaaaaaaa` |  |""",
    ),
    (
        FAILED,
        """\
## ⚠️ Needs a decision
- **Verdict**: Round 1 failed: It scored 80/100. Its only round is used.

The label **evaluation-approved** merges `aaaaaaaaaaaa`, as a recorded override. To send it back, \
request changes in a review, or comment and add **needs-revision**. Approvers: Ada, Bo. \
Or, from a terminal:

    ailang coordinator diff M-1
    ailang coordinator retry M-1
    ailang coordinator approve M-1 --commit aaaaaaaaaaaa
    ailang coordinator reject M-1 --feedback "..."
    ailang coordinator cancel M-1

| Round | Result | Score | Commit | Hard fails |
|--:|---|--:|---|---|
| 1 | fail | 80 | `aaaaaaaaaaaa` |  |""",
    ),
]


@pytest.mark.parametrize(("sprint", "text"), VERDICTS, ids=[s.state for s, _ in VERDICTS])
def test_the_comment_that_says_which_label_to_add(sprint, text):
    mark = "<!-- ailang-coordinator verdict 4d2d31 -->"
    assert pull_wording.verdict(sprint, None, ["Ada", "Bo"]) == f"{mark}\n{text}"
