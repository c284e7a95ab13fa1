"""Today's surface has all that `released.txt` lists. `RECORD_RELEASE=1` rewrites that file."""

import os
from pathlib import Path

import pytest

from tests.support.project import BAD, work
from tests.surface import facts

SNAPSHOT = Path(__file__).with_name("released.txt")
# Read before the fixtures clear the environment.
RECORDING = bool(os.environ.get("RECORD_RELEASE"))


def test_nothing_that_was_released_is_gone(world, project):
    world.manage(project, world.replaying(work(BAD), work()))
    world.submit()
    world.work()
    assert world.standing() == ("awaiting_approval", 2)
    today = {
        *facts.commands(),
        *facts.routes(world.get("/openapi.json").json),
        *facts.replies(world),
        *facts.pages(world.ctx),
        *facts.mcp_tools(),
        *facts.documents(),
        *facts.templates(),
        *facts.python_names(),
    }
    gone = facts.broken(SNAPSHOT.read_text().splitlines(), today)
    assert not gone, "These were released. Restore them, or keep an alias:\n" + "\n".join(gone)
    if RECORDING:
        SNAPSHOT.write_text("".join(f"{fact}\n" for fact in sorted(today)))


@pytest.mark.parametrize(
    ("released", "today", "holds"),
    [
        ("a.b", {"a.b", "a.c"}, True),
        ("a.b", {"a.c"}, False),
        ("f() requires: x y", {"f() requires: x"}, True),
        ("f() requires: x", {"f() requires: nothing"}, True),
        ("f() requires: x", {"f() requires: x y"}, False),
        ("f() requires: nothing", {"f() requires: x"}, False),
        ("a.b = one", {"a.b = *"}, True),
        ("a.b = one", {"a.b = two"}, False),
    ],
)
def test_only_a_loss_or_a_new_requirement_breaks_a_fact(released, today, holds):
    assert facts.broken([released], today) == ([] if holds else [released])
