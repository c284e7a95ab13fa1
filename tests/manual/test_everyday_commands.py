"""The commands that AILANG's users type every day."""

import pytest

from tests.support.project import work


@pytest.fixture
def one_in_each_state(world):
    for name in ("done", "passed"):
        world.complete(name)
        world.verdict(1, "pass", 88, name)
    world.decide("approve", "done")
    for name in ("stuck", "running"):
        world.submit(name)
    world.send("coordinator", {"type": "blocked", "sprint_id": "stuck", "reason": "Which one?"})


def listed(world, *flags):
    return [each["sprint_id"] for each in world.cli("coordinator", "list", *flags, "--json").json]


def test_list_takes_ailangs_filters(world, one_in_each_state):
    assert listed(world, "--pending") == ["stuck", "passed"]
    assert listed(world, "--running") == ["running"]
    assert listed(world, "--completed", "--failed") == ["stuck", "done"]
    assert listed(world, "--status", "pending_approval") == ["passed"]
    assert listed(world, "--status", "running,approved") == ["running", "done"]
    assert listed(world, "--limit", "2") == ["running", "stuck"]
    refused = world.cli("coordinator", "list", "--status", "rejected")
    assert refused.code == 2 and "--state cancelled" in refused.err


def test_reject_takes_a_reason(world, one_in_each_state):
    assert "use `cancel`" in world.cli("coordinator", "reject", "passed").err
    assert world.cli("coordinator", "reject", "passed", "--reason", "Too slow").code == 0
    assert world.payloads("sprint-executor")[-1]["issues"][0]["issue"] == "Too slow"


def test_logs_can_be_cut_to_their_last_lines(world, project):
    world.manage(project, world.replaying(work(), then="seq 101 109"))
    world.submit()
    world.work(1)
    assert world.cli("coordinator", "logs", "M-1", "--limit", "2").out.endswith(
        "done (cost unknown; tokens unknown)\n108\n109\n"
    )


def test_a_reply_goes_to_the_sender(world, one_in_each_state):
    asked = world.send("user", "Which database?", title="Question", **{"from": "helper"})
    assert world.cli("messages", "reply", asked["id"][:8], "The", "staging", "one").code == 0
    [answer] = world.inbox("helper")
    assert (answer["title"], answer["payload"]) == ("Re: Question", "The staging one")
    assert (answer["from_agent"], answer["correlation_id"]) == ("user", asked["message_id"])
    [notice] = world.inbox("user", sprint_id="stuck")
    refused = world.cli("messages", "reply", notice["id"], "The first")
    assert refused.code == 1 and "reject stuck --feedback 'The first'" in refused.err


def test_the_same_answer_to_two_questions_is_no_repeat(world):
    for text in ("Drop the table?", "Drop the index?"):
        asked = world.send("user", text, title="Question", **{"from": "helper"})
        assert world.cli("messages", "reply", asked["id"], "Yes").code == 0
    assert world.cli("messages", "dedupe", "--apply", "--json").json == []
    assert len(world.inbox("helper", status="unread")) == 2


def test_dedupe_marks_only_exact_repeats_and_cleanup_needs_no_age(world):
    first, repeat, other = (world.send("user", text)["id"] for text in ("Hi", "Hi", "Hi!"))
    assert f"{repeat[:8]} repeats {first[:8]}" in world.cli("messages", "dedupe").out
    assert len(world.inbox("user", status="unread")) == 3
    world.cli("messages", "dedupe", "--apply")
    assert [each["id"] for each in world.inbox("user", status="unread")] == [first, other]
    assert "Would delete 0" in world.cli("messages", "cleanup", "--dry-run").out
    with world.ctx.db.write() as tx:
        tx.db.exec_driver_sql("UPDATE messages SET created_at = created_at - 8 * 86400")
    assert "Deleted 1" in world.cli("messages", "cleanup").out and len(world.inbox("user")) == 2
