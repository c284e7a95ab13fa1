"""Settings and versions of git that the user may have."""

import os
import shutil

import pytest

from coordinator.repo.mirror import Mirror
from coordinator.repo.repository import Repository
from tests.repositories.sprints import diagnoses, shell
from tests.support.project import MOVED_DOC, Project, work
from tests.support.world import EXECUTOR, script


@pytest.mark.slow
@pytest.mark.parametrize(
    ("theirs", "ours", "as_url"),
    [("sha1", "sha256", True), ("sha256", "sha1", True), ("sha256", "sha1", False)],
)
def test_a_bare_workspace_with_explicit_bare_repositories_and_another_default_hash(
    world, tmp_path, monkeypatch, theirs, ours, as_url
):
    monkeypatch.setenv("GIT_DEFAULT_HASH", theirs)
    project, bare = Project.planned(tmp_path / "project"), tmp_path / "origin.git"
    project.git("clone", "-q", "--bare", ".", bare)
    monkeypatch.setenv("GIT_DEFAULT_HASH", ours)
    shell("git config --global safe.bareRepository explicit")
    location = bare.as_uri() if as_url else str(bare)
    world.configure({"id": EXECUTOR, "workspace": location, **world.replaying(work())})
    assert world.submit().status == 201
    world.work()
    project.commit({"other.txt": ""})
    project.git("push", "-q", bare, "main")
    assert world.decide("approve")["state"] == "merged"
    assert {MOVED_DOC, "other.txt"} <= Repository(bare).files("main").keys()


def test_a_mirror_of_an_empty_remote_follows_its_first_push(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    shell("git init -q --bare -b main origin.git")
    mirror = Mirror(tmp_path / "mirror.git", (tmp_path / "origin.git").as_uri())
    mirror.refresh()
    project = Project.planned(tmp_path / "project")
    project.git("push", "-q", tmp_path / "origin.git", "main")
    mirror.refresh()
    assert mirror.heads() == {"main": project.head()}


def test_refs_that_differ_only_in_case_are_fetched_once_where_git_ignores_case(project, tmp_path):
    """This disk does tell case apart, so only git's setting stands in for that of macOS."""
    shell("git config --global core.ignoreCase true")
    names = ("heads/Main", "heads/fix/a", "heads/Fix/b", "heads/Solo", "tags/v1", "tags/V1")
    packed = "".join(f"{project.head()} refs/{name}\n" for name in names)
    project.write({".git/packed-refs": packed})
    mirror = Mirror(tmp_path / "mirror.git", project.path.as_uri())
    for _ in range(2):
        mirror.refresh()
        kept = {"refs/heads/main", "refs/heads/fix/a", "refs/heads/Solo", "refs/tags/v1"}
        assert mirror.refs().keys() == kept


def test_a_git_that_is_too_old_is_a_problem(world, project, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    old = tmp_path / "bin/git"
    old.write_text(
        '#!/bin/sh\ncase "$*" in *version) echo git version 2.25.1;;'
        f' *) exec {shutil.which("git")} "$@";; esac\n'
    )
    old.chmod(0o755)
    monkeypatch.setenv("PATH", f"{old.parent}:{os.environ['PATH']}")
    world.manage(project, world.replaying())
    assert diagnoses(world)["git"] == "problem: git 2.25.1 is too old. Install 2.31 or later."


@pytest.mark.sample
@pytest.mark.parametrize("program", ["sed", "find", "grep"])
def test_a_missing_utility_is_named_before_the_executor_runs(world, project, monkeypatch, program):
    links = world.folder / "links"
    links.mkdir()
    for name in {"git", "sh", "mkdir", "rm", "cat", "sed", "find", "grep"} - {program}:
        (links / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(links))
    world.manage(project, script(f"mkdir {world.folder}/ran"))
    assert diagnoses(world)["programs"].endswith(f"needs {program} on PATH.")
    world.submit()
    world.work()
    assert f"{program} is not on PATH" in world.sprint()["reason"]
    assert not (world.folder / "ran").exists()


def test_on_macos_doctor_does_not_say_to_install_bubblewrap(world, project, monkeypatch):
    monkeypatch.setattr("coordinator.runners.containment.PLATFORM", "darwin")
    monkeypatch.setattr("coordinator.runners.containment.why_unavailable", lambda _: "it is macOS")
    world.manage(project, world.replaying(), sandbox="required")
    found = diagnoses(world, "--quick")["sandbox"]
    assert (
        "Install" not in found and "Linux virtual machine" in found and "`sandbox: auto`" in found
    )
