"""The CLI reads what a sprint waits for from a field, whatever the daemon's wording is."""

import pytest

from coordinator.cli.following import follow_sprint
from tests.support.project import work
from tests.support.world import EXECUTOR


def test_a_relayed_sprint_says_what_it_waits_on(world):
    seen = [world.submit()["waiting_on"]]
    for step in (
        lambda: world.claim(EXECUTOR),
        world.complete,
        lambda: world.verdict(1, "pass", 90),
        lambda: world.decide("cancel"),
    ):
        step()
        seen.append(world.sprint()["waiting_on"])
    assert seen == ["claim", "answer", "claim", "approval", None]


def test_a_managed_sprint_says_what_it_waits_on(world, project):
    world.manage(project, world.replaying(work(), then="exit 1"), retry_delay=600, max_attempts=2)
    assert world.submit()["waiting_on"] == "worker"
    world.work()
    assert world.sprint()["waiting_on"] == "time"
    world.skip(3600)
    world.work()
    assert world.sprint()["waiting_on"] == "decision"


class Daemon:
    """Answers with each of the given sprints in turn, and has no history."""

    def __init__(self, *sprints):
        self.sprints = iter(sprints)

    def get(self, path, **_query):
        return {"events": []} if path.endswith("/history") else next(self.sprints)


@pytest.mark.parametrize(
    ("fields", "stops"),
    [
        ({"waiting_on": "forge", "waiting_for": "other words"}, True),
        ({"waiting_on": "claim", "waiting_for": "the forge-agent to claim its work"}, False),
        # An older daemon.
        ({"pull_request": {"number": 1}, "reason": "A review is missing."}, True),
        ({"pull_request": {"number": 1}, "reason": None}, False),
        ({"pull_request": None, "reason": "The first attempt failed."}, False),
    ],
)
def test_following_stops_when_the_merge_waits_for_the_forge(fields, stops):
    daemon = Daemon({"state": "merging", "waiting_for": "", **fields}, {"state": "merged"})
    assert follow_sprint(daemon, "M-1", print)["state"] == ("merging" if stops else "merged")
