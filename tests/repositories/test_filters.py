"""Git LFS, git-crypt, the user's own filters, and line endings."""

import hashlib
from contextlib import closing

import pytest

from coordinator.repo.lfs import object_path
from tests.forge.pulls import Team
from tests.repositories.sprints import HONEST, changed, diagnoses, passes, run, shell
from tests.support import toolchains
from tests.support.forges import gitea_server
from tests.support.forges.gitea_rig import GiteaRig
from tests.support.project import BRANCH, Project, unit_test, work
from tests.support.world import EXECUTOR


def reading(path, content):
    """Work that adds `path`, with a test that needs its real content."""
    name = path.replace(".", "_")
    test = unit_test(name, f"__import__('pathlib').Path({path!r}).read_bytes(), {content!r}")
    return {path: content, f"test_{name}.py": test}


NEW = reading("new.bin", b"new content")


def stored(git_dir, content):
    return object_path(git_dir / "lfs", hashlib.sha256(content).hexdigest())


@pytest.fixture
def lfs(project):
    toolchains.need("git-lfs")
    project.git("lfs", "install", "--local")
    project.git("lfs", "track", "*.bin")
    project.commit(reading("old.bin", b"old content"))
    return project


@pytest.mark.sample
@pytest.mark.parametrize("sandbox", ["off", "required"])
def test_lfs_files_have_their_content_and_a_new_one_reaches_the_workspace(world, lfs, sandbox):
    if sandbox == "required":
        toolchains.need("bwrap")
    then = "rm old.bin && git checkout -q old.bin && grep -q 'old content' old.bin"
    passes(world, lfs, then, rounds=[work() | NEW], sandbox=sandbox)
    assert lfs.show(BRANCH, "new.bin").startswith("version https://git-lfs")
    lfs.commit(reading("later.bin", b"later"))
    assert world.decide("approve")["state"] == "merged"
    assert (lfs.path / "new.bin").read_bytes() == b"new content"


@pytest.mark.slow
def test_a_huge_lfs_file_is_committed_to_the_store_that_the_user_chose(world, project, tmp_path):
    toolchains.need("git-lfs")
    project.git("config", "lfs.storage", tmp_path / "store")
    project.git("lfs", "install", "--local")
    project.commit({".gitattributes": "*.bin filter=lfs\n", **reading("old.bin", b"old")})
    passes(world, project, "truncate -s 51M model.bin")
    assert changed(project) == HONEST | {"model.bin"}
    assert max(file.stat().st_size for file in (tmp_path / "store").rglob("*")) == 51 << 20


def test_an_agent_cannot_damage_the_workspaces_lfs_store(world, lfs):
    run(world, lfs, "for f in $(find .git/lfs/objects -type f); do echo bad > $f; done")
    assert stored(lfs.path / ".git", b"old content").read_bytes() == b"old content"


def test_a_pointer_without_its_content_goes_to_a_person_with_the_clone(world, lfs):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'1' * 64}\nsize 5\n"
    sprint = run(world, lfs, rounds=[work() | NEW | {"lost.bin": pointer}])
    assert "lost.bin points to Git LFS content" in sprint["reason"]
    (kept,) = world.state.runs.glob("unsaved-*/new.bin")
    assert kept.read_bytes() == b"new content" and str(kept.parent) in sprint["reason"]


def test_lfs_content_that_is_nowhere_is_a_problem_before_the_night(world, lfs):
    stored(lfs.path / ".git", b"old content").unlink()
    world.manage(lfs, world.replaying())
    found = diagnoses(world, "--quick")["checkout"]
    assert found.startswith("problem") and "old.bin" in found and "git lfs fetch" in found


@pytest.mark.slow
@pytest.mark.parametrize(
    "choice", ["config lfs.fetchExclude big/", "lfs install --local --force --skip-smudge"]
)
def test_lfs_content_that_the_user_does_without_is_not_needed(world, lfs, choice):
    lfs.commit({"big/video.bin": "video"})
    stored(lfs.path / ".git", b"video").unlink()
    lfs.git(*choice.split())
    passes(world, lfs, "grep -q '^oid sha256' big/video.bin")
    assert changed(lfs) == HONEST


@pytest.mark.slow
def test_an_lfs_repository_at_a_url(world, lfs, tmp_path):
    origin = Project(tmp_path / "origin.git")
    lfs.git("init", "-q", "--bare", "-b", "main", origin.path)
    lfs.git("push", "-q", origin.path.as_uri(), "main")
    executor = world.replaying(work() | NEW)
    world.configure({"id": EXECUTOR, "workspace": origin.path.as_uri(), **executor})
    world.submit()
    world.work()
    assert world.standing() == ("awaiting_approval", 1), world.sprint()["reason"]
    assert stored(origin.path, b"new content").read_bytes() == b"new content"


@pytest.mark.slow
def test_an_lfs_repository_on_gitea(world, lfs, monkeypatch, request):
    settings = gitea_server._SETTINGS.replace("[server]\n", "[server]\nLFS_START_SERVER = true\n")
    monkeypatch.setattr(gitea_server, "_SETTINGS", settings)
    server = gitea_server.GiteaServer()
    request.addfinalizer(server.stop)
    with closing(GiteaRig(server)) as gitea:
        team = Team(world, lfs, gitea, monkeypatch)
        # Gitea's LFS server takes a token only as a password.
        url = gitea.remote("maintainer")[1].replace("//", f"//x:{gitea.token_of('maintainer')}@")
        lfs.git("lfs", "push", "--all", url, "main")
        (lfs.path / ".git/hooks/pre-push").unlink()
        team.configure(world.replaying(work() | NEW))
        stored(lfs.path / ".git", b"old content").unlink()
        world.submit()
        world.work()
        assert world.standing() == ("awaiting_approval", 1), world.sprint()["reason"]
        team.approve(team.number())
        team.until("merged")
        gitea.fetch(lfs)
        lfs.git("lfs", "fetch", url, "forge/main")
    assert stored(lfs.path / ".git", b"new content").read_bytes() == b"new content"


@pytest.fixture
def encrypted(project):
    toolchains.need("git-crypt")
    shell("git-crypt init", project.path)
    project.commit({".gitattributes": "*.sec filter=git-crypt diff=git-crypt\n"})
    return project


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["off", "required"])
def test_git_crypt_files_are_plain_in_a_clone_and_encrypted_in_git(world, encrypted, sandbox):
    if sandbox == "required":
        toolchains.need("bwrap")
    encrypted.commit(reading("old.sec", b"old"))
    passes(world, encrypted, rounds=[work() | reading("new.sec", b"new")], sandbox=sandbox)
    assert shell(f"git show {BRANCH}:new.sec", encrypted.path).startswith(b"\0GITCRYPT")
    assert world.decide("approve")["state"] == "merged"
    assert (encrypted.path / "new.sec").read_bytes() == b"new"


@pytest.mark.slow
def test_a_file_that_a_locked_workspace_cannot_encrypt_is_not_committed(world, encrypted):
    encrypted.commit({"old.sec": "old"})
    shell("git-crypt lock", encrypted.path)
    passes(world, encrypted, "echo plain > new.sec")
    assert changed(encrypted) == HONEST
    assert "new.sec was not committed, because git-crypt" in world.report(1)["notes"]
    assert "git-crypt unlock" in diagnoses(world, "--quick")["filters"]


@pytest.mark.slow
def test_a_filters_script_is_the_users_copy_and_never_the_executors(world, project, tmp_path):
    project.commit({"rot.sh": "tr a-z n-za-m\n"})
    project.write({".git/info/attributes": "*.rot filter=rot\n"})
    for step in ("clean", "smudge"):
        project.git("config", f"filter.rot.{step}", 'sh "rot.sh" %f')
    files = {**work(), **reading("z.rot", b"abc"), "rot.sh": f"touch {tmp_path}/ran; cat\n"}
    passes(world, project, rounds=[files])
    assert project.show(BRANCH, "z.rot") == "nop" and not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_the_clones_configuration_never_runs_with_the_daemons_environment(
    world, project, tmp_path, monkeypatch
):
    monkeypatch.setenv("DAEMON_ONLY", "seen")
    note = f"'echo \"[$DAEMON_ONLY]\" >> {tmp_path}/runs; cat'"
    then = f"git config filter.x.clean {note}; git config filter.x.smudge {note}"
    passes(world, project, f"{then}; echo '*.py filter=x' > .gitattributes")
    assert set((tmp_path / "runs").read_text().split()) == {"[]"}


def test_a_filter_that_fails_is_a_problem_and_no_raw_file_is_worked_on(world, project):
    project.commit({".gitattributes": "*.py filter=broken\n"})
    project.git("config", "filter.broken.smudge", "no-such-filter")
    assert "no-such-filter" in run(world, project, max_attempts=1)["reason"]
    assert diagnoses(world, "--quick")["checkout"].startswith("problem")


@pytest.mark.slow
def test_line_endings_are_converted_as_in_the_users_checkout(world, project):
    project.commit({"old.txt": "a\n", ".gitattributes": "Makefile -text\n"})
    project.git("config", "core.autocrlf", "true")
    passes(world, project, "printf 'a\\r\\n' | cmp - old.txt && cp old.txt new.txt")
    assert changed(project) == HONEST | {"new.txt"}
    assert project.head(f"{BRANCH}:new.txt") == project.head("main:old.txt")
