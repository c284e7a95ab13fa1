"""`GET /api/sprints` has pages, and is still whole for a program that asks for none."""

import pytest

from coordinator.api import sprints as routes
from coordinator.cli import sprint_listing
from coordinator.store import sprints
from tests.support.world import EXECUTOR

NEWEST_FIRST = ["M-7", "M-6", "M-3", "M-4", "M-5", "M-2", "M-1"]


@pytest.fixture(autouse=True)
def seven_sprints(world):
    """The even ones are a second executor's. Three were created at the same moment."""
    world.configure({"id": EXECUTOR}, {"id": "second", "role": "executor"})
    for number in range(1, 8):
        world.submit(f"M-{number}", agent=EXECUTOR if number % 2 else "second")
        with world.ctx.db.write() as tx:
            moment = 1_800_000_000.123456 + (4 if number in (3, 5) else number)
            sprints.update_columns(tx, f"M-{number}", created_at=moment)


def ids(found):
    return [sprint["sprint_id"] for sprint in found]


def pages(world, token=None, **query):
    found, cursor = [], ""
    while cursor is not None:
        page = world.get("/api/sprints", token, cursor=cursor, **query)
        found.append(ids(page["sprints"]))
        cursor = page["next_cursor"]
    return found


@pytest.mark.parametrize("limit", [1, 3, 7])
def test_the_pages_hold_each_sprint_once(world, limit):
    expected = [NEWEST_FIRST[start : start + limit] for start in range(0, 7, limit)]
    assert pages(world, limit=limit) == expected


def test_pages_are_full_under_a_state_filter_and_for_an_agent(world):
    assert pages(world, world.token("second"), limit=2) == [["M-6", "M-4"], ["M-2"]]
    world.decide("cancel", "M-3")
    assert pages(world, limit=1, state="cancelled") == [["M-3"]]


def test_a_new_sprint_shifts_no_page(world):
    cursor = world.get("/api/sprints", limit=2)["next_cursor"]
    world.submit("M-8", agent=EXECUTOR)
    with world.ctx.db.write() as tx:
        sprints.update_columns(tx, "M-8", created_at=1_900_000_000)
    assert ids(world.get("/api/sprints", limit=2, cursor=cursor)["sprints"]) == ["M-3", "M-4"]


def test_without_a_limit_the_list_is_whole_but_read_in_batches(world, monkeypatch):
    monkeypatch.setattr(routes, "_BATCH", 2)
    monkeypatch.setattr(routes, "_CHUNK_BYTES", 100)
    loaded, page = [], sprints.page
    monkeypatch.setattr(sprints, "page", lambda *a: loaded.append(found := page(*a)) or found)
    whole = world.get("/api/sprints").json
    assert max(map(len, loaded)) == 3
    assert ids(whole["sprints"]) == NEWEST_FIRST
    assert whole == world.get("/api/sprints", limit=7).json


def test_a_page_has_a_largest_size(world, monkeypatch):
    monkeypatch.setattr(routes, "_LARGEST_PAGE", 4)
    assert [world.get("/api/sprints", limit=n)["count"] for n in (0, 5)] == [4, 4]


def test_the_cli_lists_every_page(world, monkeypatch):
    monkeypatch.setattr(sprint_listing, "_PAGE_SIZE", 2)
    assert ids(world.cli("coordinator", "list", "--json").json) == NEWEST_FIRST


@pytest.mark.parametrize("cursor", ["x", "nan_M-1", "1.0_", "1.0_\0"])
def test_a_cursor_that_is_not_ours_is_refused(world, cursor):
    assert world.get("/api/sprints", cursor=cursor).status == 400
