"""What an executor leaves in its clone beside its work."""

import pytest

from coordinator.jobs import collect_commits, execute
from coordinator.jobs.secret_files import is_secret
from tests.repositories.sprints import (
    HONEST,
    changed,
    clone_of,
    every_path,
    log_of,
    passes,
    run,
    shell,
)
from tests.support.project import BAD, BRANCH, Project, work
from tests.support.world import EXECUTOR

KEY = "-----BEGIN " + f"PRIVATE KEY-----\n{'MC4CAQAw' * 8}\n-----END PRIVATE KEY-----\n"
COMMITS = "git add -A; git commit -qm 'Add double'"
MESS = (
    "echo TOKEN=abc123 > .env; python3 -m venv --without-pip py311; truncate -s 60M dump.bin;"
    " mkdir -p node_modules/a; echo > node_modules/a/index.js; python3 -m compileall -q ."
)


def saved(world, path):
    (file,) = world.state.runs.glob(f"left-out-M-1/*/{path}")
    return file


@pytest.fixture
def set_up(monkeypatch):
    """Has a command run in the executor's clone, where the project's set-up runs."""
    note = collect_commits.leave_out_setup_files

    def install(command):
        def run_first(executors):
            shell(command, executors.folder / collect_commits.CLONE)
            note(executors)

        monkeypatch.setattr(execute.collect_commits, "leave_out_setup_files", run_first)

    return install


def test_a_sprints_diff_holds_what_its_executor_changed_and_nothing_else(
    world, project, tmp_path, set_up
):
    """Promise 8, in a sparse partial clone with a file that git would convert, and a set-up."""
    project.commit({"docs/dos.txt": "a\r\nb\r\n", "version.txt": "0\n"})
    project.write({".gitattributes": "*.txt text\n"})
    project.git("add", ".gitattributes")
    project.git("commit", "-qm", "Attributes")
    clone = clone_of(project, tmp_path / "partial", "--filter=blob:none", "--sparse")
    clone.write({".git/info/exclude": "*.mine\n"})
    set_up("echo lock > tool.lock; echo 1 > version.txt")
    before = clone.head()
    passes(world, clone, f"{MESS}; touch docs/dos.txt a.mine; {COMMITS}")
    assert world.decide("approve")["state"] == "merged"
    assert changed(clone, before, "main") == HONEST


@pytest.mark.sample
@pytest.mark.parametrize("ending", ["true", COMMITS, f"{COMMITS}; rm .env dump.bin; {COMMITS}"])
def test_secrets_junk_and_huge_files_are_left_out_named_and_saved(world, project, ending):
    files = {**work(), "deploy/key.pem": KEY, ".env.example": "TOKEN=\n", "tests/key.pem": KEY}
    passes(world, project, f"{MESS}; {ending}", rounds=[files])
    assert changed(project) == HONEST | {".env.example", "tests/key.pem"}
    assert not {".env", "deploy/key.pem", "dump.bin", "py311/pyvenv.cfg"} & every_path(project)
    assert b"abc123" not in shell("git cat-file --batch-all-objects --batch", project.path)
    notes = world.report(1)["notes"]
    for name in (".env", "deploy/key.pem", "dump.bin", "py311/", "node_modules/"):
        assert f"{name} was not committed" in notes and f"{name} was not committed" in log_of(world)
    assert "pycache" not in notes and str(world.state.runs / "left-out-M-1") in notes
    assert ".env was not committed" in world.payloads("user")[0]["summary"]
    assert saved(world, ".env").read_text() == "TOKEN=abc123\n"
    assert saved(world, "dump.bin").stat().st_size == 60 << 20


@pytest.mark.slow
def test_the_next_round_hears_of_it_and_a_file_that_is_then_committed_is_no_longer_named(
    world, project
):
    project.write({".git/info/exclude": "data.csv\n"})
    then = "echo 1 > data.csv; [ $AILANG_ROUND = 1 ] || git add -f data.csv"
    passes(world, project, then, rounds=[work(BAD), work()])
    issues = [issue["issue"] for issue in world.payloads(EXECUTOR)[1]["issues"]]
    assert "data.csv was not committed, because the user's own excludes list it." in issues
    assert "data.csv" in project.files(BRANCH) and "data.csv" not in world.report(2)["notes"]


@pytest.mark.slow
@pytest.mark.parametrize("place", ["info", "local", "default"])
def test_the_users_excludes_hold_for_the_executors_own_git_add(world, project, tmp_path, place):
    file = {
        "info": project.path / ".git/info/exclude",
        "local": tmp_path / "home/my ignores",
        "default": tmp_path / "home/.config/git/ignore",
    }[place]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(b"\xef\xbb\xbf*.scratch\r\nnotes/")
    if place == "local":
        project.git("config", "core.excludesFile", "~/my ignores")
    passes(world, project, f"mkdir notes; echo idea > notes/a; echo > b.scratch; {COMMITS}")
    assert changed(project) == HONEST
    assert saved(world, "notes/a").read_text() == "idea\n"


@pytest.mark.slow
def test_a_secret_in_a_stash_or_on_another_branch_is_not_kept_in_git(world, project):
    then = (
        f"{COMMITS}; echo A=1 > .env; echo idea > i; git stash -qu; git checkout -qb try;"
        f" echo A=2 > .env.local; echo > tried; {COMMITS}; git checkout -q -"
    )
    passes(world, project, then)
    assert every_path(project) & {".env", ".env.local", "i", "tried"} == {"i", "tried"}
    assert saved(world, ".env.local").read_text() == "A=2\n"


@pytest.mark.slow
def test_what_the_project_tracks_is_not_junk_or_a_secret(world, project):
    project.write({"node_modules/a/index.js": "1", ".env": "PORT=1\n", "old/dev.pem": KEY})
    project.commit({})
    new = {"node_modules/a/more.js": "2", "tests/fixtures/node_modules/b.js": "3", ".env": "PORT=2"}
    passes(world, project, "mv old new", rounds=[work() | new])
    assert changed(project) == HONEST | {*new, "old/dev.pem", "new/dev.pem"}
    assert "not committed" not in log_of(world)


@pytest.mark.slow
def test_a_new_file_in_packages_that_are_tracked_but_ignored_is_named(world, project):
    project.commit({"node_modules/a/index.js": "1"})
    project.commit({".gitignore": "node_modules/\n"})
    new = {"node_modules/a/more.js": "2", "web/node_modules/b/index.js": "3"}
    passes(world, project, rounds=[work() | new])
    notes = world.report(1)["notes"]
    assert "node_modules/a/more.js was not committed" in notes and "web/" not in notes
    assert saved(world, "node_modules/a/more.js").read_text() == "2"


@pytest.mark.slow
def test_source_beside_an_environment_is_committed(world, project):
    project.commit({"lib/old.txt": ""})
    then = "python3 -m venv --without-pip .; touch lib/new.txt $(echo lib/py*/site-packages)/a.py"
    passes(world, project, then)
    assert changed(project) == HONEST | {"lib/new.txt"}


@pytest.mark.slow
def test_odd_file_names_are_committed_or_named(world, project):
    then = "mkdir 'a \"b\né'; echo A=1 > 'a \"b\né/.env'; echo > ':(top)*'; echo > ./-n"
    passes(world, project, then)
    assert changed(project) == HONEST | {":(top)*", "-n"}
    assert 'a "b é/.env was not committed' in world.report(1)["notes"]


@pytest.mark.slow
@pytest.mark.parametrize("checked_out", [True, False])
def test_a_new_file_in_a_submodule_is_named_and_saved(world, project, tmp_path, checked_out):
    library = Project.create(tmp_path / "library", {"a.txt": "a"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, "lib")
    project.commit({})
    if not checked_out:
        project.git("submodule", "deinit", "-f", "lib")
    passes(world, project, "echo precious > lib/new.txt")
    assert changed(project) == HONEST
    assert "lib/new.txt was not committed, because it is inside a sub" in world.report(1)["notes"]
    assert saved(world, "lib/new.txt").read_text() == "precious\n"


@pytest.mark.slow
def test_a_person_is_told_when_all_the_work_was_left_out(world, project):
    sprint = run(world, project, f"truncate -s 60M model.bin; {COMMITS}", rounds=[{}])
    assert sprint["state"] == "needs_human_review"
    assert "model.bin was not committed" in sprint["reason"]
    assert str(saved(world, "model.bin").parent) in sprint["reason"]


def test_a_copied_file_is_never_committed_even_by_force(world, project):
    project.commit({".ailang/evaluation.yaml": "copy: [local.cfg]"})
    project.write({"local.cfg": "mine"})
    passes(world, project, f"git add -f local.cfg && {COMMITS}")
    assert changed(project) == HONEST
    assert "local.cfg was not committed" in world.report(1)["notes"]


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["true", COMMITS])
def test_what_the_set_up_did_is_left_out_unless_the_executor_changes_it(
    world, project, set_up, ending
):
    project.commit({"rewritten": "old", "removed": "old", "both": "old"})
    set_up(
        "echo new | tee rewritten both made.lock edited.lock; rm removed; mkdir a.egg-info;"
        " touch a.egg-info/PKG-INFO; python3 -m venv --without-pip env; git clone -q . vendored;"
        " chmod +x Makefile"
    )
    passes(world, project, f"echo mine | tee -a both edited.lock a.egg-info/PKG-INFO; {ending}")
    assert changed(project) == HONEST | {"both", "edited.lock"}
    assert "env/" not in world.report(1)["notes"]


@pytest.mark.slow
def test_a_commit_that_names_a_file_of_the_set_up_keeps_it(world, project, set_up):
    set_up("echo new | tee uv.lock other.lock")
    passes(world, project, "git add -A; git commit -qm 'Add double, and uv.lock.'")
    assert changed(project) == HONEST | {"uv.lock"}
    assert "other.lock was not committed" in world.report(1)["notes"]


@pytest.mark.slow
def test_a_lock_file_follows_the_manifest_that_an_earlier_round_changed(world, project, set_up):
    project.commit({"Gemfile": "a", "Gemfile.lock": "a"})
    set_up("cp Gemfile Gemfile.lock")
    passes(world, project, rounds=[{**work(BAD), "Gemfile": "b"}, work()])
    assert project.show(BRANCH, "Gemfile.lock") == "b"


@pytest.mark.parametrize(
    ("path", "content", "secret"),
    [
        ("api/.env", "", True),
        (".env.production", "DB_PASSWORD=hunter22\r\n", True),
        (".env.production", "PORT=80\nAPI_KEY=\nSECRET=changeme\n", False),
        (".env.example", "DB_PASSWORD=hunter22", False),
        (".env.example", "KEY=ghp_" + "a1" * 18, True),
        (".npmrc", "//host/:_authToken=${NPM_TOKEN}", False),
        (".npmrc", "//host/:_authToken=0123456789", True),
        ("id_ed25519", KEY, True),
        ("account.json", repr(KEY), True),
        ("keys.py", "HEADING = '-----BEGIN " + "PRIVATE KEY-----'\n", False),
        ("pkg/testdata/.env", "A=1", False),
        ("sign_test.go", KEY, False),
        ("release.p12", "\0", True),
        (".env", "\0GITCRYPT\0abc", False),
    ],
)
def test_which_files_are_secrets(path, content, secret):
    assert is_secret(path, content.encode()) is secret


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["true", COMMITS])
def test_a_tracked_key_or_huge_file_can_be_renamed(world, project, ending):
    shell("truncate -s 51M old.bin", project.path)
    project.commit({"dev.pem": KEY})
    passes(world, project, f"mv dev.pem localhost.pem; mv old.bin new.bin; {ending}")
    assert changed(project) == HONEST | {"dev.pem", "localhost.pem", "old.bin", "new.bin"}
    assert "not committed" not in log_of(world)


@pytest.mark.slow
def test_a_secret_that_a_later_commit_puts_in_a_new_file_is_left_out(world, project):
    then = f"echo PORT=1 > .env.production; {COMMITS}; echo API_KEY=hunter22 >> .env.production"
    passes(world, project, then)
    assert project.show(BRANCH, ".env.production") == "PORT=1"
    assert ".env.production was not committed" in world.report(1)["notes"]
    assert "hunter22" in saved(world, ".env.production").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["true", COMMITS])
def test_an_edit_in_a_repository_that_the_set_up_cloned_is_named_and_saved(
    world, project, set_up, ending
):
    set_up("git clone -q . deps/lib")
    edits = "echo fixed > deps/lib/calc.py; echo new > deps/lib/a.txt; python3 -m compileall -q ."
    passes(world, project, f"{edits}; {ending}")
    assert changed(project) == HONEST
    named = [f["issue"] for f in world.report(1)["feedback"] if f["category"] == "left_out"]
    assert [issue.split()[0] for issue in named] == ["deps/lib/a.txt", "deps/lib/calc.py"]
    assert saved(world, "deps/lib/calc.py").read_text() == "fixed\n"


@pytest.mark.slow
def test_an_edit_to_a_copied_file_is_named_and_saved(world, project):
    project.commit({".ailang/evaluation.yaml": "copy: ['*.cfg']"})
    project.write({"local.cfg": "mine\n", "other.cfg": "mine\n"})
    passes(world, project, "echo more >> local.cfg")
    notes = world.report(1)["notes"]
    assert "local.cfg was not committed" in notes and "other.cfg" not in notes
    assert saved(world, "local.cfg").read_text() == "mine\nmore\n"


@pytest.mark.slow
@pytest.mark.parametrize("merging", ["--no-edit", "--no-commit"])
def test_leaving_out_the_set_ups_change_does_not_undo_the_bases(world, project, set_up, merging):
    project.commit({"version.txt": "1"})
    project.push(work(BAD))
    project.commit({"version.txt": "2"})
    set_up("echo dev > version.txt")
    then = f"git checkout -q version.txt; git merge -q {merging} main; echo dev > version.txt"
    passes(world, project, then)
    assert changed(project) == HONEST


@pytest.mark.slow
@pytest.mark.parametrize(("name", "kept"), [("server", set()), ("`server`", {"server"})])
def test_a_plain_word_in_a_message_does_not_name_a_file_of_the_set_up(
    world, project, set_up, name, kept
):
    set_up("echo binary > server")
    passes(world, project, f"git add -A; git commit -qm 'Add double to the {name}'")
    assert changed(project) == HONEST | kept


@pytest.mark.slow
@pytest.mark.parametrize("edit", ["true", "echo mine >> lib/a.txt"])
def test_the_set_ups_patch_to_a_submodule_is_not_the_executors(
    world, project, tmp_path, set_up, edit
):
    library = Project.create(tmp_path / "library", {"a.txt": "a"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, "lib")
    project.commit({})
    set_up("echo patched >> lib/a.txt")
    sprint = run(world, project, edit)
    if edit == "true":
        assert sprint["state"] == "awaiting_approval" and changed(project) == HONEST
    else:
        assert "It changed the submodule lib" in sprint["reason"]


def test_a_new_file_in_a_worktree_inside_the_clone_is_named_and_saved(world, project):
    passes(world, project, "git worktree add -q trial -b trial; echo precious > trial/new.txt")
    assert changed(project) == HONEST
    assert "trial/ was not committed" in world.report(1)["notes"]
    assert saved(world, "trial/new.txt").read_text() == "precious\n"
