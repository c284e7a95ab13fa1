"""A sprint's diff of any round, and since any round, in the API and the command."""

from difflib import unified_diff

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coordinator.domain.patches import read_patch
from tests.support.project import BAD, SPRINT, work

DIFF = "/api/sprints/M-1/diff"


def paths(reply):
    return {file["path"] for file in reply["files"] if not file["path"].startswith("design_docs")}


def test_each_round_has_its_diff_also_after_the_merge(world, project):
    world.manage(project, world.replaying(work(BAD), work()))
    world.submit()
    assert "nothing is handed in yet" in world.get(DIFF).error
    world.work()
    assert "never approved" in world.get(DIFF, since="approval").error
    for state in ("awaiting_approval", "merged"):
        assert world.standing()[0] == state
        first, second = world.get(DIFF, round=1), world.get(DIFF, round=2, since=1)
        assert paths(first) == {"calc.py", "test_double.py", SPRINT}
        assert "+    return 3 * x" in first["diff"] and second["since_commit"] == first["commit"]
        assert second["files"] == [
            {"path": "calc.py", "old_path": "calc.py", "added": 1, "removed": 1}
        ]
        assert "3 * x" not in world.get(DIFF)["diff"]
        world.decide("approve")
        world.work()
    assert world.get(DIFF, since="approval")["files"] == []
    stat = world.cli("coordinator", "diff", "M-1", "--round", 2, "--since", 1, "--stat")
    assert stat.out == "+1  -1  calc.py\n+1  -1  1 file in all\n"
    assert "-    return 3 * x" in world.cli("coordinator", "diff", "M-1", "--since", 1).out
    for query, status, words in (
        ({"round": 3}, 404, "no result for round 3"),
        ({"since": 0}, 404, "no result for round 0"),
        ({"since": "HEAD~1"}, 400, "the number of a round, or `approval`"),
        ({"round": 1, "since": 2}, 400, "a round before round 1"),
    ):
        reply = world.get(DIFF, **query)
        assert (reply.status, words in reply.error) == (status, True), query


@pytest.mark.slow
def test_the_changes_since_a_round_leave_out_what_the_base_brought(world, project):
    merge = "[ $AILANG_ROUND = 1 ] || { git commit -qam Fix; git merge -q --no-edit origin/main; }"
    world.manage(project, world.replaying(work(BAD), work(), then=merge), max_rounds=1)
    world.submit()
    world.work()
    calc = (project.path / "calc.py").read_text()
    moved = project.commit({"theirs.py": "x = 1\n", "calc.py": f"# Theirs.\n{calc}"})
    world.decide("retry")
    world.work()
    since = world.get(DIFF, since=1)
    assert since["base_commit"] == moved and paths(since) == {"calc.py"}
    changed = [line for line in since["diff"].split("\n") if line[:2] in ("+ ", "- ", "+#", "-#")]
    assert changed == ["-    return 3 * x", "+    return 2 * x"]
    assert paths(world.get(DIFF, round=1)) == {"calc.py", "test_double.py", SPRINT}


@given(st.lists(st.sampled_from(["keep", "keep", "keep", "drop", "add"])), st.integers(0, 3))
def test_a_line_is_followed_through_a_patch_or_else_lost(edits, context):
    old = [f"{at}\n" for at, edit in enumerate(edits) if edit != "add"]
    new = [f"{at}\n" for at, edit in enumerate(edits) if edit != "drop"]
    (file,) = read_patch("diff --git a/f b/f\n" + "".join(unified_diff(old, new, n=context)))
    for number, line in enumerate(old, 1):
        assert file.new_number(number) == (new.index(line) + 1 if line in new else None)
