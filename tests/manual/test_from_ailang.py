"""AILANG's mail and configuration."""

import pytest

from coordinator.service.importing import follow
from tests.manual.ailang_mail import collaboration_db
from tests.support.daemon import daemon
from tests.support.world import EVALUATOR, EXECUTOR

HANDOFF = {
    "from_agent": EXECUTOR,
    "to_inbox": EVALUATOR,
    "payload": {"type": "implementation_complete", "sprint_id": "M-1"},
}
CONFIG = """\
github: {default_repo: acme/widgets}
coordinator:
  default_provider: claude
  github_sync: {enabled: true, interval_secs: 300}
  feedback_gate: {enabled: false}
  agents:
    - {id: planner, provider: motoko, workspace: /absent, invoke: {type: executor}}
    - id: sprint-executor
      workspace: .
      invoke: {type: skill, name: sprint-executor}
      output_markers: ["BRANCH_NAME:"]
      approval: {needs_label: needs-merge-approval, approved_label: merge-approved}
      trigger_on_complete: []
      auto_merge: false
      auto_merge_code: false
      plugin_dirs: [plugins]
      tool_policy: ailang_only
      idle_timeout: 3m
      max_concurrent_tasks: 1
"""


@pytest.fixture
def theirs(world):
    return lambda *rows: collaboration_db(world.state.path.parent, rows)


def test_an_import_is_history_read_only_and_repeatable(world, theirs):
    file = theirs(
        {"created_at": "2026-03-26T12:00:00+02:00", "payload": "second é", "message_id": "msg_b"},
        {
            "created_at": "2026-03-26 09:30:00.123456789 +0000 UTC",
            "payload": b"first",
            "read_at": "",
        },
        {
            "created_at": "0001-01-01T00:00:00+01:00",
            "status": "deleted",
            "title": None,
            "to_inbox": "other",
        },
        {**HANDOFF, "message_type": "implementation_complete"},
    )
    before = file.read_bytes()
    assert [world.cli("messages", "import", "--json").json["imported"] for _ in range(2)] == [4, 0]
    assert [(m["payload"], m["created_at"]) for m in world.inbox("user", status="unread")] == [
        ("first", "2026-03-26T09:30:00.123Z"),
        ("second é", "2026-03-26T10:00:00.000Z"),
    ]
    assert world.get("/api/messages/msg_b")["payload"] == "second é" and file.read_bytes() == before
    assert world.get("/api/sprints")["count"] == 0 and world.claim(EVALUATOR).status == 204
    assert world.post("/api/messages/cleanup", older_than=0)["count"] == 2
    assert world.cli("messages", "import", "--json").json["imported"] == 0


@pytest.mark.parametrize("content", [None, b"", b"not a database" * 100])
def test_a_wrong_file_is_named(world, tmp_path, content):
    if content is not None:
        (tmp_path / "x.db").write_bytes(content)
    refused = world.cli("messages", "import", "x.db")
    assert refused.code == 1 and "x.db" in refused.err and "collaboration.db" in refused.err


@pytest.mark.slow
def test_new_mail_drives_the_loop_and_old_mail_does_not(world, theirs):
    world.configure(follow_ailang=True)
    theirs({**HANDOFF, "payload": {"type": "implementation_complete", "sprint_id": "OLD"}})
    with daemon() as running:
        theirs(HANDOFF)
        running.claim(EVALUATOR, wait=60)
        assert [s["sprint_id"] for s in running.get("/api/sprints")["sprints"]] == ["M-1"]
    feedback = {
        "type": "evaluation_feedback",
        "sprint_id": "M-1",
        "evaluation_round": 1,
        "score": 5,
    }
    theirs({"from_agent": EVALUATOR, "to_inbox": EXECUTOR, "payload": feedback})
    assert world.cli("messages", "import", "--json").json == {
        "imported": 0,
        "left_for_the_daemon": 1,
    }
    with daemon() as running:
        assert running.standing() == ("implementing", 2)


def test_followed_mail_has_its_senders_rights_and_a_refusal_is_reported(world, theirs):
    verdict = {"type": "evaluation_result", "sprint_id": "M-1", "evaluation_round": 1}
    verdict |= {"result": "pass", "score": 99}
    follow(world.ctx, theirs())
    file = theirs(HANDOFF, {"from_agent": EXECUTOR, "to_inbox": "coordinator", "payload": verdict})
    for _ in range(2):
        follow(world.ctx, file)
    assert world.standing() == ("evaluating", 1)
    assert ["Only sprint-evaluator" in m["payload"] for m in world.inbox("user")] == [True]


def test_their_configuration_loads(world, project):
    (project.path / ".ailang/config.yaml").write_text(CONFIG)
    assert world.cli("coordinator", "status", "--json").json["mode"] == "managed"


def test_a_file_that_turns_up_later_is_history_and_a_planner_may_submit(world, theirs):
    world.configure({"id": "planner"})
    follow(world.ctx, world.state.ailang_mail)

    def plan(name, **more):
        payload = {"type": "plan_ready", "sprint_id": name}
        return {"from_agent": "planner", "to_inbox": EXECUTOR, "payload": payload, **more}

    follow(world.ctx, theirs(plan("OLD", created_at="2024-01-01T00:00:00Z"), plan("NEW")))
    assert [sprint["sprint_id"] for sprint in world.get("/api/sprints")["sprints"]] == ["NEW"]
