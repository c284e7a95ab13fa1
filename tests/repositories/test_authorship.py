"""Whose the commits are, what they say, and their signatures."""

import tempfile
from pathlib import Path

import pytest

from coordinator.jobs import collect_commits
from coordinator.repo.authorship import Author
from coordinator.repo.workspace import KEPT, Workspace
from tests.repositories.sprints import diagnoses, passes, run, shell
from tests.support import toolchains
from tests.support.project import BRANCH, DOC, SPRINT, sprint_file, work

ADA = "Ada Ł <ada@example.com>"
OWN_COMMIT = "git add calc.py; git -c user.name=bot -c user.email=bot@x commit -qm 'Add double'"


@pytest.fixture
def ada(project):
    project.git("config", "user.name", "Ada Ł")
    project.git("config", "user.email", "ada@example.com")
    return project


@pytest.fixture
def ssh_key(ada, tmp_path):
    toolchains.need("ssh-keygen")
    key = tmp_path / "home/signing-key"
    shell(f"ssh-keygen -q -t ed25519 -N '' -f {key}")
    (tmp_path / "signers").write_text(f"ada@example.com {key.with_suffix('.pub').read_text()}")
    ada.git("config", "gpg.ssh.allowedSignersFile", tmp_path / "signers")
    ada.git("config", "gpg.format", "ssh")
    ada.git("config", "user.signingKey", "~/signing-key.pub")
    ada.git("config", "commit.gpgSign", "true")
    return key


@pytest.fixture
def gpg_key(ada, monkeypatch):
    toolchains.need("gpg")
    # The path of its agent's socket must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        monkeypatch.setenv("GNUPGHOME", home)
        shell(f"gpg --batch --passphrase '' --quick-generate-key '{ADA}' ed25519 sign never")
        ada.git("config", "commit.gpgSign", "true")
        yield Path(home)
        shell("gpgconf --kill gpg-agent")


def merged_commits(world, project, then, form, **options):
    """Of the executor, the one made for it, the design doc's move, and the merge."""
    passes(world, project, then, **options)
    project.git("commit", "-q", "--no-gpg-sign", "--allow-empty", "-m", "Meanwhile")
    base = project.head()
    assert world.decide("approve")["state"] == "merged"
    return project.git("log", f"--format={form}", f"{base}..main").split("\n")


def test_every_commit_is_the_users(world, ada):
    people = merged_commits(world, ada, OWN_COMMIT, "%an <%ae>, %cn <%ce>")
    assert people == [f"{ADA}, {ADA}"] * 4


@pytest.mark.slow
def test_git_identity_goes_before_the_workspaces_own(world, ada):
    identity = {"name": "-Night", "email": "night@example.com"}
    people = merged_commits(world, ada, OWN_COMMIT, "%an %ce", git_identity=identity)
    assert people == ["-Night night@example.com"] * 4


@pytest.mark.slow
def test_a_colleagues_commit_keeps_its_author_or_is_merged_as_it_is(world, ada):
    picked, merged = ada.push({"picked": ""}, "one"), ada.push({"merged": ""}, "two")
    passes(world, ada, f"git cherry-pick {picked} && git merge -q --no-edit {merged}")
    assert ada.git("log", "--format=%an, %cn", BRANCH, "--", "picked") == "test, Ada Ł"
    assert ada.holds(merged, BRANCH)


@pytest.mark.slow
def test_the_commit_that_is_made_for_the_executor_says_what_the_task_was(world, ada):
    task = "Add `double` to $(calc). It must be fast."
    ada.commit({SPRINT: sprint_file(False, description=task)})
    passes(world, ada, rounds=[{**work(), SPRINT: sprint_file(True, description=task)}])
    message = ada.git("log", "-1", "--format=%B", f"{BRANCH}^")
    assert message == "Add `double` to $(calc). It must be fast\n\nSprint: M-1"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["ssh_key", "gpg_key"])
def test_every_commit_is_signed_with_a_key_that_the_agent_cannot_read(world, ada, request, kind):
    toolchains.need("bwrap")
    key = request.getfixturevalue(kind)
    then = f'[ -z "$(find {key} -type f)" ] && {OWN_COMMIT}'
    assert merged_commits(world, ada, then, "%G?", sandbox="required") == ["G"] * 4
    assert ada.git("for-each-ref", KEPT) == ""
    assert diagnoses(world, "--quick")["signing"].startswith("ok")


def test_signing_twice_gives_the_same_commit(ada, gpg_key, tmp_path):
    workspace = Workspace(ada.path)
    draft = workspace.commit_edits(ada.head(), {"calc.py": None}, "Remove")
    author = Author.of(workspace, None, earlier=(f"{KEPT}/M-1/",))
    signed = author.reissue(workspace, draft)
    workspace.keep("M-1", signed)
    (gpg_key / "gpg.conf").write_text("faked-system-time 20990101T000000\n")
    assert Author.of(workspace, None).reissue(workspace, draft) != signed
    assert author.reissue(workspace, draft) == signed
    assert ada.git("log", "--no-walk=unsorted", "--format=%G?", draft, signed).split() == ["N", "G"]


@pytest.mark.slow
def test_collecting_twice_gives_the_same_commit(world, ada, ssh_key, monkeypatch):
    collect, results = collect_commits.collect, []

    def twice(*arguments):
        results.extend(collect(*arguments) for _ in range(2))
        return results[-1]

    monkeypatch.setattr(collect_commits, "collect", twice)
    passes(world, ada, f"{OWN_COMMIT}; echo A=1 > .env; truncate -s 60M big")
    assert results[0] == results[1] and len(results[0].left.reasons) == 2


def test_a_key_that_cannot_sign_stops_the_sprint_before_its_agent(world, ada, ssh_key, tmp_path):
    ssh_key.unlink()
    sprint = run(world, ada, f"touch {tmp_path}/ran")
    assert "cannot sign" in sprint["reason"] and not (tmp_path / "ran").exists()
    assert diagnoses(world, "--quick")["signing"].startswith("problem")


def test_work_is_kept_when_the_key_goes_during_the_run(world, ada, ssh_key):
    sprint = run(world, ada, f"rm {ssh_key}")
    (kept,) = ada.git("for-each-ref", "--format=%(refname)", KEPT).split()
    assert kept in sprint["reason"] and "def double" in ada.show(kept, "calc.py")
    assert ada.git("branch", "--list", BRANCH) == ""


def test_doctor_names_the_hooks_that_will_not_run_and_a_missing_identity(world, project):
    project.commit({".githooks/commit-msg": "#!/bin/sh\n", ".githooks/pre-push.sample": ""})
    (project.path / ".githooks/commit-msg").chmod(0o755)
    project.git("config", "core.hooksPath", ".githooks")
    world.manage(project, world.replaying())
    found = diagnoses(world, "--quick")
    assert found["hooks"].startswith("warning") and "commit-msg" in found["hooks"]
    assert "pre-push" not in found["hooks"]
    assert found["identity"].startswith("warning") and "git_identity" in found["identity"]


@pytest.mark.slow
def test_with_no_description_or_title_the_message_has_the_criteria(world, project):
    project.commit({DOC: "Add it.\n"})
    passes(world, project)
    subject = project.git("log", "-1", "--format=%s", world.sprint()["judged_commit"])
    assert subject == "test_double passes; Doubling is fast"
