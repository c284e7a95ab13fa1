"""A workspace that lacks some of its objects."""

import pytest

from coordinator.repo.checkout import Checkout
from coordinator.repo.repository import GitError, Repository
from tests.repositories.sprints import HONEST, changed, clone_of, diagnoses, passes, run
from tests.support.project import BRANCH


@pytest.fixture
def origin(project):
    project.commit({"docs/guide.txt": "first\n", "assets/logo.txt": "logo\n"})
    project.commit({"docs/guide.txt": "second\n"})
    return project


def sparse_clone(origin, tmp_path, kind="blob:none"):
    clone = clone_of(origin, tmp_path / "partial", f"--filter={kind}", "--sparse")
    clone.git("sparse-checkout", "set", ".ailang", "design_docs")
    assert "?" in clone.git("rev-list", "--objects", "--missing=print", "main")
    return clone


@pytest.mark.sample
@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_sparse_partial_clone_loses_no_file(world, origin, tmp_path, kind):
    clone = sparse_clone(origin, tmp_path, kind)
    before = clone.head()
    gone = f"mv '{origin.path}' {tmp_path}/away"
    passes(world, clone, f"set -e; {gone}; git log -p | grep -x -e -first; git diff main")
    assert world.decide("approve")["state"] == "merged"
    assert changed(clone, before, "main") == HONEST


@pytest.mark.slow
def test_a_base_that_was_fetched_without_its_files_is_merged_with(world, origin, tmp_path):
    clone = clone_of(origin, tmp_path / "partial", "--filter=blob:none")
    clone.git("checkout", "-qb", "mine")
    origin.commit({"one.txt": "1"})
    clone.git("fetch", "-q", "origin", "main:main")
    passes(world, clone)
    base = origin.commit({"two.txt": "2", "docs/guide.txt": "third\n"})
    clone.git("fetch", "-q", "origin", "main:main")
    assert world.decide("approve")["state"] == "merged"
    assert changed(clone, base, "main") == HONEST


@pytest.mark.slow
def test_an_agent_reaches_history_that_was_never_fetched(world, origin, tmp_path, monkeypatch):
    monkeypatch.setattr("coordinator.jobs.execute._HISTORY", 1)
    clone = clone_of(origin, tmp_path / "partial", "--filter=blob:none")
    passes(world, clone, "git checkout -q main^ -- docs/guide.txt")
    assert clone.show(BRANCH, "docs/guide.txt") == "first"


def test_without_its_remote_nothing_is_run_and_doctor_says_why(world, origin, tmp_path):
    clone = sparse_clone(origin, tmp_path)
    clone.git("remote", "set-url", "origin", (tmp_path / "nowhere").as_uri())
    sprint = run(world, clone, f"touch {tmp_path}/ran", max_attempts=1)
    assert sprint["state"] == "needs_human_review" and "partial clone" in sprint["reason"]
    assert not (tmp_path / "ran").exists() and clone.git("branch", "--list", BRANCH) == ""
    found = diagnoses(world, "--quick")["checkout"]
    assert found.startswith("problem") and "Make its remote origin reachable" in found


@pytest.mark.slow
def test_a_partial_clone_that_has_the_base_needs_no_remote(world, origin, tmp_path):
    clone = clone_of(origin, tmp_path / "partial", "--filter=blob:none")
    clone.git("remote", "set-url", "origin", (tmp_path / "nowhere").as_uri())
    passes(world, clone)
    assert changed(clone) == HONEST


def test_a_lost_object_gives_an_error_and_no_checkout(origin, tmp_path):
    blob, repo = origin.head("main:assets/logo.txt"), Repository(origin.path)
    repo.files(origin.head())
    (origin.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    with pytest.raises(GitError, match=r"lacks 1 files, such as assets/logo\.txt"):
        Checkout.create(repo, tmp_path / "checkout", origin.head())
    with pytest.raises(GitError, match=blob):
        repo.blobs([blob])
    with pytest.raises(GitError, match=blob):
        Repository(origin.path).files(origin.head())
