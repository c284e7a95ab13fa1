"""The loop between agents that run elsewhere, with no repository."""

import json

import pytest

from tests.support.world import EVALUATOR, EXECUTOR

COMPLETE = {
    "type": "implementation_complete",
    "correlation_id": "eval_M-CACHE_20260326",
    "sprint_id": "M-CACHE",
    "branch_name": "coordinator/task-abc123",
    "sprint_json_path": ".ailang/state/sprints/sprint_M-CACHE.json",
    "design_doc_path": "design_docs/planned/v0_7/M-CACHE.md",
    "files_created": ["internal/cache/store.go"],
    "files_modified": ["internal/server/handler.go"],
    "evaluation_round": 1,
}
FEEDBACK = {
    "type": "evaluation_feedback",
    "correlation_id": "eval_M-CACHE_round_1",
    "sprint_id": "M-CACHE",
    "evaluation_round": 1,
    "score": 55,
    "issues": [{"file": "path/to/file.go", "issue": "description", "suggestion": "how to fix"}],
    "max_rounds": 3,
}


def escalate(world):
    for number in (1, 2, 3):
        world.complete(branch_name="work")
        world.feedback(number)


def test_ailangs_two_messages_arrive_as_they_were_sent(world):
    world.cli("messages", "send", EVALUATOR, json.dumps(COMPLETE, indent=2), "--from", EXECUTOR)
    title = "Evaluation Failed (Round 1/3)"
    sent = world.cli(
        "messages", "send", EXECUTOR, json.dumps(FEEDBACK), "--title", title, "--from", EVALUATOR
    )
    assert sent.code == 0
    assert COMPLETE.items() <= world.payloads(EVALUATOR)[0].items()
    claimed = world.claim(EXECUTOR)
    assert FEEDBACK.items() <= json.loads(claimed["payload"]).items()
    assert (claimed["title"], claimed["from_agent"]) == (title, EVALUATOR)
    report = json.loads((world.state.reports / "eval_M-CACHE_round_1.json").read_text())
    assert (report["result"], report["total_score"]) == ("fail", 55)
    assert report["feedback"][0]["suggestion"] == "how to fix"


def test_the_cap_is_code(world):
    """The executor always says round 1, and the coordinator restarts between rounds."""
    issues = [["stays", "goes"], ["stays"], ["stays", "is new"]]
    for number, score in enumerate((40, 55, 65), 1):
        assert world.complete(evaluation_round=1).status == 201
        assert json.loads(world.claim(EVALUATOR)["payload"])["evaluation_round"] == number
        assert world.feedback(number, score, issues=issues[number - 1], max_rounds=99).status == 201
        world.close()
    sprint = world.sprint()
    assert (sprint["state"], sprint["labels"]) == ("needs_human_review", ["needs-human-review"])
    assert [p["max_rounds"] for p in world.payloads(EXECUTOR)] == [3, 3]
    (summary,) = world.payloads("user")
    assert summary["scores"] == world.report(3)["score_progression"] == [40, 55, 65]
    assert [(f["issue"], f["since_round"]) for f in summary["open_findings"]] == [
        ("stays", 1),
        ("is new", 3),
    ]
    refused = world.complete()
    assert (refused.status, refused.json["state"]) == (409, "needs_human_review")


@pytest.mark.parametrize(
    ("result", "score", "more", "state"),
    [
        ("pass", 70, {}, "awaiting_approval"),
        ("pass", 69.9, {}, "implementing"),
        ("pass", 95, {"hard_fails": ["tests_broken"]}, "implementing"),
        ("pass", 95, {"report": {"hard_fails": [{"condition": "x"}]}}, "implementing"),
        ("fail", 92, {}, "implementing"),
    ],
)
def test_code_decides_what_a_verdict_means(world, result, score, more, state):
    world.complete()
    world.verdict(1, result, score, **more)
    assert world.sprint()["state"] == state
    assert len(world.inbox(EXECUTOR)) == (state == "implementing")


def test_a_repeat_changes_nothing_and_a_replay_is_refused(world):
    assert world.complete(commit="aaaa111", key="k").status == 201
    assert (
        world.complete(commit="aaaa111").status == world.complete(files_created=["x"]).status == 200
    )
    assert world.complete(commit="bbbb222").status == world.feedback(2).status == 409
    assert (world.feedback(1).status, world.feedback(1).status) == (201, 200)
    assert world.verdict(1, "pass", 99).status == 409
    assert world.complete(commit="aaaa111", key="k").status == 200
    assert "already judged" in world.complete(commit="aaaa1112222").error
    assert world.standing() == ("implementing", 2)
    assert len(world.inbox(EVALUATOR)) == len(world.inbox(EXECUTOR)) == 1


def test_a_verdict_for_an_unknown_sprint_is_refused(world):
    assert world.feedback(1).status == 409


def test_a_cancelled_sprint_stays_cancelled(world):
    world.submit()
    assert world.cli("coordinator", "cancel", "M-1").code == 0
    world.close()
    for late in (world.complete(), world.decide("approve"), world.decide("retry"), world.submit()):
        assert (late.status, late.json["state"]) == (409, "cancelled")
    assert world.claim(EXECUTOR).status == 204
    (withdrawn,) = world.inbox(EXECUTOR)
    assert world.post(f"/api/messages/{withdrawn['id']}/unack").status == 409


def test_an_executor_cannot_buy_a_fourth_round(world):
    escalate(world)
    token = world.token(EXECUTOR)
    assert world.decide("retry", token=token).status == 403
    assert "belongs to sprint M-1" in world.complete("M-2", token, branch_name="work").error
    assert world.send(EXECUTOR, {"type": "plan_ready", "sprint_id": "M-1"}, token).status == 403
    assert [s["round"] for s in world.get("/api/sprints")["sprints"]] == [3]


def test_a_person_grants_more_rounds(world):
    escalate(world)
    assert (
        world.cli("coordinator", "retry", "M-1", "--rounds", "2", "--json").json["max_rounds"] == 5
    )
    assert json.loads(world.claim(EXECUTOR)["payload"])["next_round"] == 4
    for number in (4, 5):
        world.complete()
        world.feedback(number)
    assert world.standing() == ("needs_human_review", 5)


def test_an_override_is_recorded_with_the_persons_name(world):
    escalate(world)
    approved = world.decide("approve", token=world.token("maintainer", "approver"))
    assert approved["state"] == "approved"
    assert (approved["approval"]["by"], approved["approval"]["override"]) == ("maintainer", True)
    assert "approve by maintainer (override)" in world.cli("coordinator", "show", "M-1").out
    assert world.complete("M-2", branch_name="work").status == 201


def test_blocked_goes_to_a_person_and_spends_no_round(world):
    world.submit()
    world.send("coordinator", {"type": "blocked", "sprint_id": "M-1", "reason": "Which API?"})
    assert "Which API?" in world.cli("coordinator", "pending").out
    assert "Which API?" in world.cli("messages", "read", "--latest", "--inbox", "user").out
    world.decide("reject", feedback="The new one.")
    assert (world.standing(), world.sprint()["max_rounds"]) == (("implementing", 1), 3)
    assert json.loads(world.claim(EXECUTOR)["payload"])["issues"][0]["issue"] == "The new one."


def test_an_evaluator_that_vanishes_gets_the_same_round_again_and_then_a_person_is_told(world):
    world.complete()
    for _ in range(3):
        claimed = world.claim(EVALUATOR)
        world.post(f"/api/messages/{claimed['id']}/ack")
        world.tick(3500)
        assert world.standing() == ("evaluating", 1) and world.claim(EVALUATOR).status == 204
        world.tick(101)
    assert world.standing() == ("needs_human_review", 1)
    assert "did not answer within 1h" in world.payloads("user")[0]["reason"]
    world.decide("retry")
    assert json.loads(world.claim(EVALUATOR)["payload"])["evaluation_round"] == 1


def test_every_sprint_ends_or_says_what_it_waits_for(world):
    world.submit()
    assert "sprint-executor to claim its work" in world.sprint()["waiting_for"]
    world.tick(86401)
    assert "did not claim its work within 1d" in world.sprint()["waiting_for"]


def test_work_that_crashes_its_agent_every_time_escalates(world):
    world.submit()
    for _ in range(3):
        assert world.claim(EXECUTOR, lease=5).status == 200
        world.tick(6)
    assert world.standing() == ("needs_human_review", 1)
    assert "set aside" in world.payloads("user")[0]["reason"]


def test_work_cannot_be_forwarded(world):
    handoff = world.complete()
    assert world.post(f"/api/messages/{handoff['id']}/forward", to=EXECUTOR).status == 409


def test_tidying_all_mail_leaves_the_agents_their_work(world):
    world.submit()
    assert (
        world.cli("messages", "read", "--all-unread").code
        == world.cli("messages", "ack", "--all").code
        == 0
    )
    claimed = world.claim(EXECUTOR)
    world.decide("cancel")
    assert world.post(f"/api/messages/{claimed['id']}/unack").status == 409


def test_an_executor_cannot_stop_its_evaluation(world):
    world.complete()
    blocked = {"type": "blocked", "sprint_id": "M-1", "reason": "No"}
    assert world.send("coordinator", blocked, world.token(EXECUTOR)).status == 403
    assert world.send("coordinator", blocked, world.token(EVALUATOR)).status == 201


def test_a_handoff_in_a_code_fence_is_mail_with_a_warning(world):
    assert (
        "starts nothing"
        in world.send(EVALUATOR, f"```json\n{json.dumps(COMPLETE)}\n```")["warnings"][0]
    )
