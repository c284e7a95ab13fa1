"""A merged sprint leaves no kept refs, however it was merged, and its commits are not lost."""

import pytest

from tests.support.project import BRANCH, Project


def mirror_of(world):
    (path,) = world.state.mirrors.glob("*.git")
    return Project(path)


@pytest.mark.parametrize(
    ("method", "by"),
    [("merge", "label"), ("squash", "label"), ("rebase", "label"), ("squash", "hand")],
)
def test_a_merge_on_the_forge_leaves_no_kept_refs_and_loses_no_commit(
    team, world, forge, method, by
):
    number = team.run(merge_method=method)
    team.push({"other.py": "X = 1\n"}, "main")
    if by == "label":
        team.approve(number)
    else:
        forge.settle(number)
        team.maintainer.merge(number, method)
    team.until("merged")
    mirror = mirror_of(world)
    assert mirror.git("for-each-ref", "refs/ailang/kept") == ""

    team.maintainer.push(team.project, f":{BRANCH}")
    world.ctx.forges.mirror(_route(world)).refresh(strictly=True)
    assert BRANCH not in mirror.git("branch")
    mirror.git("gc", "-q", "--prune=now")
    assert "def double" in mirror.show(world.sprint()["judged_commit"], "calc.py")
    assert "+def double" in world.cli("coordinator", "diff", "M-1").out


def _route(world):
    return world.ctx.settings.route(world.ctx.settings.pairs[0], "main")
