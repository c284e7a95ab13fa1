"""One module records a merge, whoever notices it, and then releases the sprint's kept refs."""

import ast
from pathlib import Path

import pytest

import coordinator
from coordinator.repo.mirror import Mirror
from coordinator.repo.repository import GitError
from coordinator.repo.workspace import ARCHIVE, KEPT, Workspace
from coordinator.service import merges
from coordinator.store import sprints
from tests.cluster.cluster import events
from tests.support.project import Project
from tests.support.world import script


def test_only_one_module_creates_the_merged_event():
    """Others may not even name the class, so that no alias or `replace` can create one."""
    root = Path(coordinator.__file__).parent
    naming, creating = set(), []
    for file in root.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if "Merged" in (getattr(node, field, None) for field in ("id", "attr", "name")):
                naming.add(file.relative_to(root).as_posix())
            if isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] == "Merged":
                creating.append(file.relative_to(root).as_posix())
    assert set(creating) == {"service/merges.py"}
    assert {name for name in naming if not name.startswith("domain/")} == {"service/merges.py"}


@pytest.fixture
def passing(world, project):
    """Returns a function that takes a small sprint to its pass, and returns the stored sprint."""
    project.commit({".ailang/evaluation.yaml": "checks: {test: 'true'}"})
    world.manage(project, script('echo > "$AILANG_SPRINT_ID.txt"'))
    content = {"features": [{"acceptance_criteria": [{"criterion": "c", "check": "true"}]}]}

    def run(sprint_id):
        world.submit(sprint_id, sprint=content)
        world.work()
        with world.ctx.db.read() as tx:
            return sprints.get(tx, sprint_id).sprint

    return run


def kept(repository):
    return repository.git("for-each-ref", "--format=%(refname:lstrip=3)", KEPT).split()


def test_a_merge_that_is_noticed_again_is_recorded_once(world, project, passing):
    seen, workspace = passing("A"), Workspace(project.path)
    project.git("merge", "-q", seen.commit)
    mail = len(world.inbox("user"))
    for warning in (None, None, "The base moved."):
        assert merges.record_landed(world.ctx, workspace, seen, merges.Landed(seen.commit, warning))
    assert events(world, "A").count("merged") == 1
    assert [message["payload"] for message in world.inbox("user")[mail:]] == ["The base moved."]


def test_what_was_seen_of_a_sprint_that_has_moved_on_is_not_recorded(world, project, passing):
    seen = passing("A")
    world.decide("reject", "A", feedback="More.")
    landed = merges.Landed(seen.commit)
    assert not merges.record_landed(world.ctx, Workspace(project.path), seen, landed)
    assert world.standing("A") == ("implementing", 2) and kept(project)


def test_refs_that_could_not_be_released_go_with_the_next_merge(
    world, project, passing, monkeypatch
):
    def fail(*_):
        raise GitError("Another git has locked the refs.")

    passing("A")
    with monkeypatch.context() as broken:
        broken.setattr(Workspace, "release_merged", fail)
        assert world.decide("approve", "A")["state"] == "merged" and kept(project)
    still_open = passing("B")
    passing("C")
    assert world.decide("approve", "C")["state"] == "merged"
    assert kept(project) == [f"B/{still_open.commit}"]
    assert project.git("for-each-ref", ARCHIVE) == ""


def squash(project, name):
    """Squash a branch of two commits into main, and delete it. Returns the two commits."""
    commits = [project.push({name: text}, name) for text in ("first", "second")]
    project.git("merge", "-q", "--squash", name)
    project.commit({})
    project.git("branch", "-D", name)
    return commits


def reachable(repository):
    return set(repository.git("rev-list", "--all").split())


def test_any_number_of_squashed_sprints_leave_one_ref_and_all_their_commits(project):
    workspace, commits = Workspace(project.path), []
    for names in (["A"], ["B"], ["C", "D"]):
        merged = {}
        for name in names:
            commits += squash(project, name)
            for commit in commits[-2:]:
                workspace.keep(name, commit)
            merged[name] = commits[-1]
        workspace.release_merged(merged, ["main"])
    assert project.git("for-each-ref", "--format=%(refname)", "refs/ailang") == ARCHIVE
    assert set(commits) <= reachable(project)


def test_work_that_was_never_merged_keeps_its_own_ref(project):
    workspace = Workspace(project.path)
    aside, (first, last) = project.push({"idea": ""}, "aside"), squash(project, "A")
    with_aside = project.git("commit-tree", "-p", last, "-p", aside, "-m", "x", "main^{tree}")
    for commit in (aside, with_aside, first, last):
        workspace.keep("A", commit)
    workspace.keep("A-2", first)
    # Neither a base branch that is gone nor a commit that was never fetched stops the rest.
    workspace.release_merged({"A": last, "Z": "1" * len(last), "Y": None}, ["deleted", "main"])
    assert set(kept(project)) == {f"A/{aside}", f"A/{with_aside}", f"A-2/{first}"}


@pytest.fixture
def machines(project, tmp_path):
    """A remote, and two machines' mirrors of it, with the squashed sprints A and B kept there."""
    commits = {name: squash(project, name)[-1] for name in "AB"}
    remote = Project(tmp_path / "remote.git")
    project.git("clone", "-q", "--bare", "--no-local", ".", remote.path)
    mirrors = [Mirror(tmp_path / f"{n}.git", str(remote.path), shared=True) for n in "12"]
    for name, commit in commits.items():
        project.git("push", "-q", remote.path, f"{commit}:{KEPT}/{name}/{commit}")
    for mirror in mirrors:
        mirror.refresh()
    return remote, mirrors, commits


def test_machines_share_one_archive_and_none_overwrites_anothers(machines, tmp_path):
    remote, (one, two), commits = machines
    one.release_merged({"A": commits["A"]}, ["main"])
    with pytest.raises(GitError):
        two.release_merged({"B": commits["B"]}, ["main"])
    assert kept(remote) == [f"B/{commits['B']}"]
    two.refresh()
    two.release_merged({"B": commits["B"]}, ["main"])
    assert remote.git("for-each-ref", "--format=%(refname)", "refs/ailang") == ARCHIVE
    late = Mirror(tmp_path / "3.git", str(remote.path), shared=True)
    late.refresh()
    assert set(commits.values()) <= reachable(Project(late.path))
    assert late.sprints_with_kept_refs() == two.sprints_with_kept_refs() == set()
