"""What the verdict comment says of a stack, a conflict, and what settling that has changed."""

import pytest

from tests.forge.pulls import APPROVED, Team
from tests.support.night import Night

pytestmark = pytest.mark.slow


@pytest.fixture
def night(tmp_path):
    return Night(tmp_path)


@pytest.fixture
def team(world, night, github, monkeypatch):
    team = Team(world, night.project, github, monkeypatch)
    team.configure(night.executor, {"stack": True})
    return team


def comment(team, name):
    return team.verdicts(team.number(name))[0]


def test_the_parent_is_named_until_it_has_merged(team, world, night):
    for name in night.plan_chain(2):
        world.submit(name)
    team.go_on()
    assert "stacked on **link1**, and merges after that" in comment(team, "link2")
    team.approve(team.number("link1"))
    assert "Merged" in comment(team, "link1") and "stacked" not in comment(team, "link2")


def test_a_conflict_is_shown_and_then_what_settling_it_changed(team, world, night):
    fence = {"notes.md": "```\n@everyone\n```\n"}
    world.submit(night.plan_conflicting("one", repairs=fence))
    world.work()
    shop = night.project.show("main", "shop.py").replace("[]", '["other", ]')
    team.push({"shop.py": f"{shop}\n"}, "main")
    team.maintainer.label(team.number("one"), APPROVED)
    world.work(1)
    world.publish()
    assert "Settling a conflict: with the executor" in comment(team, "one")
    assert "conflicts with main in shop.py" in comment(team, "one")
    team.go_on()
    assert world.standing("one") == ("awaiting_approval", 1)
    section = comment(team, "one").partition("### Changed since the approval")[2]
    _, patch, _ = section.split("\n````")
    assert '"other"' in patch and "\n+```\n+@\u200beveryone\n" in patch
