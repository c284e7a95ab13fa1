import io
import json
import re

import pytest

from coordinator.domain.documents import MAX_BYTES
from tests.support.world import EVALUATOR, EXECUTOR


def test_a_message_is_sent_listed_read_and_acknowledged(world):
    sent = world.cli("messages", "send", "user", "Build", "is", "green", "-from", "ci")
    printed = re.fullmatch(r".*\(ID: (msg_\d{8}_\d{6}_[0-9a-f]{8})\)\n", sent.out)[1]
    (message,) = world.cli("msg", "ls", "--unread", "--json").json
    assert (message["title"], message["from_agent"], message["payload"]) == (
        "Build is green",
        "ci",
        "Build is green",
    )
    assert "read_at" not in message and "correlation_id" not in message
    assert world.cli("messages", "read", printed, "--peek", "--json").json["status"] == "unread"
    assert "Build is green" in world.cli("messages", "read", message["id"][:8]).out
    assert world.cli("messages", "list", "--unread", "--json").json == []
    assert world.cli("messages", "ack", printed).code == 0
    assert world.cli("messages", "unack", printed, "--json").json["status"] == "unread"
    columns = world.cli("messages", "list", "--compact").out.split("\t")
    assert columns[:4] == [message["id"][:8], "ci", "Build is green", "unread"]


def test_a_misspelt_recipient_is_refused_with_the_name_meant(world):
    for slip, meant in (
        ("sprint-evalutor", EVALUATOR),
        ("Sprint_Executor", EXECUTOR),
        ("uesr", "user"),
    ):
        refused = world.cli("messages", "send", slip, "hi")
        assert refused.code == 1 and f"Did you mean '{meant}'" in refused.err
    assert world.get("/api/messages")["count"] == 0
    assert world.send("sprint-evalutor", "hi", force=True).status == 201
    assert world.send("sprint-planner", "hi").status == 201


def test_a_title_may_start_with_a_dash_and_be_used_again(world):
    for _ in range(2):
        assert (
            world.cli("messages", "send", "user", "-5 points", "--title", "--json is broken").code
            == 0
        )
    assert [(m["title"], m["payload"]) for m in world.inbox("user")] == [
        ("--json is broken", "-5 points")
    ] * 2


def test_a_notice_in_an_agents_inbox_is_never_taken_for_work(world, project):
    world.manage(project, world.replaying())
    notices = ["implementation_complete for M-1", {"type": "notice", "sprint_id": "M-1"}, "{ curly"]
    for notice in notices:
        assert world.send(EXECUTOR, notice).status == world.send(EVALUATOR, notice).status == 201
    untyped = world.send(EVALUATOR, {"sprint_id": "M-1"}, type="implementation_complete")
    assert "starts nothing" in untyped["warnings"][0] and untyped["message_type"] == "notification"
    status = world.get("/status")
    assert (status["sprints"], status["jobs"]) == ({}, {"running": 0, "waiting": 0})


def test_a_message_that_crashes_its_handler_is_set_aside_and_the_rest_flows(world):
    poison, sound = world.send("worker", "poison"), world.send("worker", "sound")
    for _ in range(3):
        assert world.claim("worker", lease=10)["id"] == poison["id"]
        world.tick(11)
    assert world.claim("worker")["id"] == sound["id"]
    (notice,) = world.inbox("user")
    assert f"unack {poison['message_id']}" in notice["payload"]
    world.post(f"/api/messages/{poison['id']}/unack")
    assert world.claim("worker")["id"] == poison["id"]


def test_a_lease_hides_a_message_until_it_ends_or_is_acknowledged(world):
    sent = world.send("worker", "job")
    path = f"/api/messages/{sent['id']}"
    assert world.post(f"{path}/extend").status == 409
    assert world.claim("worker", lease=10).status == 200
    assert world.post(f"{path}/extend", lease=100).status == 200
    world.tick(50)
    assert world.claim("worker").status == 204
    world.tick(51)
    assert world.claim("worker")["deliveries"] == 2
    world.post(f"{path}/ack")
    world.tick(1000)
    assert world.cli("messages", "claim", "worker").code == 1


def test_an_idempotency_key_stores_once(world):
    first, again = world.send("user", "a", key="k"), world.send("user", "a", key="k")
    assert (first.status, again.status, again["id"]) == (201, 200, first["id"])
    assert world.send("user", "b", key="k").status == 409
    assert world.send("user", "b", key="k", **{"from": "other"}).status == 201
    assert (
        world.cli("messages", "send", "user", "a", "--idempotency-key", "k", "--json").json["id"]
        == first["id"]
    )


def test_pages_cover_every_message_once(world):
    for number in range(7):
        world.send("user", str(number))
    seen, query = [], {}
    while query.get("cursor", "") is not None:
        page = world.get("/api/messages", limit=3, **query)
        seen += [message["payload"] for message in page["messages"]]
        query = {"cursor": page["next_cursor"]}
    assert seen == list("6543210")
    assert len(world.cli("messages", "list", "--limit", "2", "--json").json) == 2


def test_search_forward_and_reading_in_bulk(world):
    for body in ("Größe 100%", "other 100", "third"):
        world.send("a", body)
    (found,) = world.cli("messages", "search", "GRÖßE", "100%", "--json").json
    assert world.cli("messages", "fwd", found["id"], "--to", "b").code == 0
    assert world.cli("messages", "read", "--latest", "--peek", "--json").json["payload"] == "third"
    assert world.cli("messages", "ack", "--all", "--inbox", "a", "--json").json == {"count": 2}
    assert [
        m["to_inbox"] for m in world.cli("messages", "read", "--all-unread", "--json").json
    ] == ["b"]


def test_cleanup_keeps_unread_mail_and_open_sprints(world):
    world.complete()
    world.send("user", "old and read")
    world.post("/api/messages/ack")
    world.send("user", "old and unread")
    assert world.post("/api/messages/cleanup", older_than="7d")["count"] == 0
    assert (
        world.cli("messages", "cleanup", "--older-than", "0s", "--dry-run").out
        == "Would delete 1 messages. Unread mail, and mail newer than 0s, stays.\n"
    )
    assert world.cli("messages", "cleanup", "--older-than", "0s", "--json").json == {"count": 1}
    assert world.get("/api/messages")["count"] == 2


def test_ailangs_extra_flags_are_accepted(world):
    flags = ["--parent-task", "t1", "--github", "--repo", "a/b", "--no-envelope", "--type", "bug"]
    sent = world.cli(
        "messages", "send", "user", "--payload", "x", "--correlation", "c", "--json", *flags
    )
    expected = {
        "parent_task_id": "t1",
        "github_repo": "a/b",
        "message_type": "bug",
        "correlation_id": "c",
    }
    assert expected.items() <= sent.json.items()
    assert "opens no issue" in sent.err


def test_standard_input_may_have_a_byte_order_mark(world, monkeypatch):
    body = json.dumps({"type": "implementation_complete", "sprint_id": "M-1"}, indent=1)
    monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BytesIO(body.replace("\n", "\r\n").encode("utf-16")))
    )
    assert world.cli("messages", "send", EVALUATOR, "-").code == 0
    assert world.standing() == ("evaluating", 1)


def test_an_agents_text_cannot_steer_the_terminal(world):
    world.send("user", "a\x1b[2Jb", title="t\x1b]0;x\x07")
    assert (
        "\x1b"
        not in world.cli("messages", "list").out + world.cli("messages", "read", "--latest").out
    )


def test_the_body_limit(world):
    assert world.send("user", '"' * MAX_BYTES).status == 201
    for refused in (
        world.send("user", "x" * (MAX_BYTES + 1)),
        world.request("POST", "/api/messages", b"x" * 2 * MAX_BYTES),
        world.submit(sprint={"notes": "x" * MAX_BYTES}),
    ):
        assert refused.status == 413 and "1 MiB" in refused.error
    assert world.get("/api/messages")["count"] == 1


@pytest.mark.parametrize(
    ("inbox", "content", "cause"),
    [
        (EVALUATOR, '{"type": "implementation_complete", "sprint_id": "M-1",}', "not valid JSON"),
        (EVALUATOR, "{'type': 'implementation_complete'}", "not valid JSON"),
        (EVALUATOR, {"type": "implementation_complete"}, "sprint_id"),
        (
            EVALUATOR,
            {"type": "implementation_complete", "sprint_id": "../x"},
            "not a valid sprint id",
        ),
        (
            EVALUATOR,
            {"type": "implementation_complete", "sprint_id": "A", "branch": "--x"},
            "looks like an option",
        ),
        (
            EVALUATOR,
            {"type": "implementation_complete", "sprint_id": "A", "design_doc": "../a"},
            "leaves the",
        ),
        (
            "nobody",
            {"type": "implementation_complete", "sprint_id": "A"},
            "Send it to 'sprint-evaluator'",
        ),
        (
            EXECUTOR,
            {"type": "evaluation_feedback", "sprint_id": "A", "evaluation_round": 1, "score": 101},
            "score",
        ),
        (
            EXECUTOR,
            {"type": "evaluation_feedback", "sprint_id": "A", "evaluation_round": True, "score": 1},
            "round",
        ),
        ("coordinator", {"type": "blocked", "sprint_id": "A", "reason": " "}, "reason"),
        ("user", "[" * 100 + "]" * 100, "limit of 64"),
        ("", "hi", "not a valid name"),
    ],
)
def test_a_bad_message_is_refused_and_nothing_is_stored(world, inbox, content, cause):
    refused = world.send(inbox, content)
    assert refused.status == 400 and cause in refused.error
    assert world.get("/api/messages")["count"] == world.get("/api/sprints")["count"] == 0


@pytest.mark.parametrize("body", [b"{", b"[]", b"\xff\xfe\x00", b"[" * 100_000, b'{"inbox": 1}'])
def test_a_bad_request_gets_one_clear_error(world, body):
    refused = world.request("POST", "/api/messages", body)
    assert refused.status == 400 and list(refused.json) == ["error"]


@pytest.mark.parametrize(
    "argv",
    [
        ["messages", "sned"],
        ["messages", "send"],
        ["messages", "list", "--limt", "1"],
        ["messages", "read"],
    ],
)
def test_wrong_usage_exits_2(world, argv):
    refused = world.cli(*argv)
    assert (refused.code, refused.out) == (2, "") and refused.err.startswith("error: ")
