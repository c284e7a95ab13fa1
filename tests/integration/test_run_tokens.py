"""The token of one run reads only the mail of its own sprint."""

import pytest

from coordinator.domain.access import Caller
from coordinator.store import tokens
from tests.support.world import EXECUTOR


@pytest.fixture
def token(world):
    """M-1's token, for an inbox that has ordinary mail, then M-2's work, then M-1's."""
    world.send(EXECUTOR, "about something else")
    world.submit("M-2")
    world.submit("M-1")
    with world.ctx.db.write() as tx:
        return tokens.issue(tx, Caller("run", EXECUTOR, EXECUTOR, "run-1", "M-1"))


def test_it_claims_only_its_own_sprints_mail(world, token):
    assert world.claim(EXECUTOR, token)["sprint_id"] == "M-1"
    assert world.claim(EXECUTOR, token, wait=0.01).status == 204
    assert world.claim(EXECUTOR, world.token(EXECUTOR))["payload"] == "about something else"


@pytest.mark.parametrize(
    ("query", "sprints"),
    [
        ({}, ["M-1"]),
        ({"inbox": EXECUTOR, "status": "unread"}, ["M-1"]),
        ({"after": 0, "wait": 0.01}, ["M-1"]),
        ({"q": "something"}, []),
        ({"sprint_id": "M-2"}, []),
    ],
)
def test_it_lists_and_waits_for_only_its_own(world, token, query, sprints):
    found = world.get("/api/messages", token, **query)["messages"]
    assert [message.get("sprint_id") for message in found] == sprints


def test_it_cannot_read_or_change_other_mail(world, token):
    before = world.inbox(EXECUTOR)[:2]
    for message in before:
        path = f"/api/messages/{message['id']}"
        assert world.get(path, token).status == 403
        for action in ("ack", "unack", "extend", "forward"):
            assert world.post(f"{path}/{action}", token, to="user").status == 403
    assert world.get("/status", token)["unread"] == {EXECUTOR: 1}
    assert world.post("/api/messages/ack", token)["count"] == 1
    assert world.inbox(EXECUTOR)[:2] == before
