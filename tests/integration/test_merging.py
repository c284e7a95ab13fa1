"""From a pass to the merge."""

import json
import shlex

import pytest

from coordinator.domain import events
from coordinator.service.transitions import apply
from coordinator.store import sprints
from tests.support.project import BAD, BRANCH, DOC, GOOD, MOVED_DOC, unit_test, work
from tests.support.world import EXECUTOR


@pytest.fixture
def passed(world, project):
    """M-1, by an external executor, awaiting approval in round 1."""
    world.manage(project)
    project.push(work())
    world.complete()
    world.work()
    assert world.standing() == ("awaiting_approval", 1)
    return world.sprint()


def approve_only(world):
    """Approve as a daemon does, leaving the merge to a worker."""
    with world.ctx.db.write() as tx:
        apply(world.ctx, tx, sprints.get(tx, "M-1").sprint, events.Approved("p", None), "p")


def test_what_merges_is_what_was_judged_and_approved(world, project, passed):
    assert world.decide("approve", commit=passed["judged_commit"]).status == 409
    merged = world.cli("coordinator", "approve", "M-1", "--commit", passed["commit"][:8], "--json")
    assert (merged.code, merged.json["state"], merged.json["approval"]["override"]) == (
        0,
        "merged",
        False,
    )
    assert project.head() == passed["commit"]
    assert (project.path / "calc.py").read_text() == GOOD and project.git(
        "status", "--porcelain"
    ) == ""
    assert "+def double" in world.cli("coordinator", "diff", "M-1").out


def test_approval_works_from_a_folder_with_another_configuration(
    world, project, passed, monkeypatch
):
    monkeypatch.delenv("AILANG_CONFIG")
    assert world.cli("coordinator", "approve", "M-1").code == 0
    assert project.head() == passed["commit"]


@pytest.mark.slow
def test_a_moved_base_is_merged_with_that_commit(world, project, passed):
    base = project.commit({"other.txt": "x"})
    assert world.decide("approve")["state"] == "merged"
    assert project.git("log", "-1", "--format=%P").split() == [base, passed["commit"]]


@pytest.mark.sample
@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"calc.py": BAD}, "calc.py"),
        ({"test_no.py": unit_test("no", "hasattr(calc, 'double'), False")}, "test_no.py"),
    ],
)
def test_a_conflict_or_red_merged_result_goes_back_and_spends_no_round(
    world, project, passed, files, named
):
    base = project.commit(files)
    assert world.cli("coordinator", "approve", "M-1").code == 1
    sprint = world.sprint()
    assert (sprint["state"], sprint["round"], sprint["approval"]) == ("implementing", 1, None)
    assert project.head() == base and world.report(1)["result"] == "pass"
    assert named in [
        issue["file"] for issue in json.loads(world.claim(EXECUTOR)["payload"])["issues"]
    ]


@pytest.mark.slow
def test_a_push_before_the_approval_is_judged_and_needs_a_new_one(world, project, passed):
    before, pushed = project.head(), project.push({"extra.txt": "x"})
    assert "has moved" in world.decide("approve", commit=passed["commit"]).error
    world.work()
    assert world.standing() == ("awaiting_approval", 2) and project.head() == before
    assert world.decide("approve")["merged_commit"] == pushed


def test_a_push_after_the_approval_stops_the_merge(world, project, passed):
    approve_only(world)
    before = project.head()
    project.push({"calc.py": BAD})
    world.work()
    assert (world.standing(), world.sprint()["approval"], project.head()) == (
        ("implementing", 3),
        None,
        before,
    )
    assert DOC in project.files(BRANCH)


@pytest.mark.slow
def test_a_push_while_the_merged_result_is_tested_stops_the_merge(world, project, passed):
    pushed = project.git("commit-tree", "-p", BRANCH, "-m", "late", f"{BRANCH}^{{tree}}")
    push = shlex.join(
        ["git", "-C", str(project.path), "update-ref", f"refs/heads/{BRANCH}", pushed]
    )
    base = project.commit({".ailang/evaluation.yaml": json.dumps({"checks": {"test": push}})})
    assert world.decide("approve")["state"] == "evaluating"
    assert project.head() == base


@pytest.mark.slow
def test_a_push_after_a_pass_in_the_last_round_gets_no_further_round(world, project):
    world.manage(project, world.replaying(work()), max_rounds=1)
    world.submit()
    world.work()
    project.push({"extra.txt": "x"})
    world.tick()
    world.work()
    assert (world.standing(), world.sprint()["scores"]) == (("needs_human_review", 1), [90])
    assert world.decide("approve").status == 409
    world.decide("retry")
    world.work()
    assert world.standing() == ("awaiting_approval", 2)


@pytest.mark.slow
def test_bringing_in_the_base_spends_no_round(world, project, passed):
    project.commit({"other.txt": "x"})
    with project.on(BRANCH) as branch:
        branch.git("merge", "-q", "main")
    world.tick()
    world.work()
    assert (world.standing(), world.runs()[-1]["kind"]) == (("awaiting_approval", 1), "recheck")
    assert world.decide("approve", commit=passed["commit"]).status == 409
    assert world.decide("approve")["merged_commit"] == project.head(BRANCH)


def test_an_edit_hidden_in_a_merge_of_the_base_is_a_new_round(world, project, passed):
    project.commit({"other.txt": "x"})
    with project.on(BRANCH) as branch:
        branch.git("merge", "-q", "--no-commit", "main")
        branch.commit({"hidden.txt": "x"})
    world.tick()
    assert world.standing() == ("evaluating", 2)


@pytest.mark.slow
def test_rejected_work_is_redone_and_can_be_approved_again(world, project, passed):
    assert world.cli("coordinator", "reject", "M-1", "--feedback", "-Name it twice").code == 0
    assert project.show(BRANCH, DOC) == project.show(
        "main", DOC
    ) and MOVED_DOC not in project.files(BRANCH)
    assert json.loads(world.claim(EXECUTOR)["payload"])["issues"][0]["issue"] == "-Name it twice"
    assert "already judged" in world.complete().error
    project.push({"calc.py": GOOD + "\n\ntwice = double\n"})
    world.complete()
    world.work()
    assert world.decide("approve")["state"] == "merged"
    assert MOVED_DOC in project.files("main") and "twice" in project.show("main", "calc.py")


@pytest.mark.slow
def test_a_script_starts_its_rework_with_the_doc_back_in_place(world, project):
    world.manage(project, world.replaying(work(), {"more.txt": "x"}, then=f"test -f {DOC}"))
    world.submit()
    world.work()
    world.decide("reject", feedback="More")
    world.work()
    assert world.standing() == ("awaiting_approval", 2)


@pytest.mark.sample
@pytest.mark.parametrize("state", ["modified", "staged", "untracked", "ignored"])
def test_a_dirty_checkout_is_never_overwritten(world, project, passed, state):
    name = "calc.py" if state in ("modified", "staged") else "test_double.py"
    project.write({name: "mine", ".git/info/exclude": name if state == "ignored" else ""})
    project.git("config", "merge.autoStash", "true")
    if state == "staged":
        project.git("add", name)
    before = project.head()
    refused = world.cli("coordinator", "approve", "M-1")
    assert refused.code == 3 and f"changes to {name}" in refused.err
    assert (project.path / name).read_text() == "mine" and project.head() == before
    project.git("stash", "--all")
    assert world.decide("retry")["merged_commit"] == passed["commit"]


@pytest.mark.slow
def test_unrelated_changes_and_other_branches_are_left_as_they_are(world, project, passed):
    project.write({"Makefile": "mine", ".git/hooks/post-merge": "#!/bin/sh\ntouch ran"})
    (project.path / ".git/hooks/post-merge").chmod(0o755)
    assert world.decide("approve")["state"] == "merged"
    assert project.git("status", "--porcelain") == "M Makefile"


@pytest.mark.slow
def test_a_checkout_on_another_branch_is_not_touched(world, project, passed):
    project.git("checkout", "-qb", "mine")
    project.write({"calc.py": "mine"})
    assert world.decide("approve")["merged_commit"] == project.head("main")
    assert (project.path / "calc.py").read_text() == "mine"


@pytest.mark.slow
def test_a_merge_by_hand_is_followed(world, project, passed):
    project.git("merge", "-q", "--no-ff", BRANCH)
    world.tick()
    assert (world.sprint()["state"], world.sprint()["approval"]) == ("merged", None)


def test_a_person_can_override_a_fail_for_the_judged_commit_only(world, project):
    world.manage(project, max_rounds=1)
    judged = project.push(work(BAD))
    world.complete()
    world.work()
    project.push({"extra.txt": "x"})
    assert "has moved" in world.decide("approve").error
    project.git("branch", "-f", BRANCH, judged)
    assert world.decide("approve")["approval"]["override"] is True
    assert project.head() == judged


@pytest.mark.slow
def test_a_branch_reset_to_the_base_is_not_a_merge(world, project, passed):
    project.git("branch", "-f", BRANCH, "main")
    world.tick()
    world.tick()
    assert world.standing() == ("implementing", 3)


@pytest.mark.slow
def test_a_base_that_is_being_rebased_is_not_moved(world, project, passed):
    before = project.commit({"other.txt": "x"})
    project.git("-c", "sequence.editor=echo break >>", "rebase", "-qi", "HEAD^")
    assert "is being rebased" in world.decide("approve")["reason"]
    assert project.head() == before


@pytest.mark.slow
def test_a_nul_byte_hides_no_code_from_the_diff_and_a_bad_glob_breaks_nothing(world, project):
    hidden = {"run.sh": b"#!/bin/sh\necho SECRET\n# \0\xff\n", "logo.png": b"\x89PNG\0\0\xff"}
    world.manage(project, world.replaying(work() | hidden, {"more": "x"}))
    world.submit()
    world.work()
    diff = world.get("/api/sprints/M-1/diff")["diff"]
    assert "+echo SECRET" in diff and "b/logo.png differ" in diff and "+def double" in diff
    world.decide("retry", allow_test_changes=["tests\\", "!"])
    world.work()
    assert world.standing() == ("awaiting_approval", 2)
