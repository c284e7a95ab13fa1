"""`verify` finds the change and its base in every kind of checkout, and leaves it as it was."""

import pytest

from tests.trust.cases import hard_fails
from tests.verify.changes import DOCS, DOUBLE, RELABEL, contents


def judged(report):
    return report["base"], report["size"]["commits"], report["size"]["files"]


@pytest.fixture
def moved_on(verifier):
    """A change to the documentation, and a base that has gained code since."""
    project = verifier.create(DOCS)
    project.push(DOUBLE, "main")
    return project


def test_a_detached_head_is_judged_and_not_the_remotes_head(verifier, moved_on):
    clone = verifier.clone("--branch", "main")
    clone.git("checkout", "-q", "--detach", "origin/work")
    clone.git("branch", "-qD", "main")
    report = verifier.report("--base", "main")
    assert (report["commit"], *judged(report)) == (moved_on.head("work"), "origin/main", 1, 1)


def test_a_pull_requests_merge_commit_has_only_its_own_change(verifier, moved_on):
    clone = verifier.clone("--branch", "main")
    clone.git("checkout", "-q", "--detach")
    clone.git("merge", "-q", "--no-ff", "-m", "Merge", "origin/work")
    verifier.event()
    report = verifier.report()
    assert (report["branch"], *judged(report)) == ("work", "origin/main", 1, 1)


@pytest.mark.parametrize("named_by", ["flag", "remote's name", "variable", "nothing"])
def test_a_base_that_was_never_fetched_is_read_from_the_remote(verifier, moved_on, named_by):
    moved_on.git("checkout", "-q", "main")
    clone = verifier.clone("--single-branch", "--branch", "work")
    if named_by == "variable":
        verifier.monkeypatch.setenv("GITHUB_BASE_REF", "main")
    options = {"flag": ["--base", "main"], "remote's name": ["--base", "origin/main"]}
    before, report = contents(clone.path), verifier.report(*options.get(named_by, []))
    assert (report["base_commit"], report["size"]["files"]) == (moved_on.head("main"), 1)
    assert contents(clone.path) == before


@pytest.mark.slow
def test_a_partial_clone_is_judged(verifier):
    project = verifier.create(RELABEL)
    project.git("config", "uploadpack.allowFilter", "true")
    project.push({"NOTES.md": "Later\n"}, "main")
    verifier.clone("--filter=blob:none", "--single-branch", "--branch", "work")
    assert hard_fails(verifier.report("--base", "main")) == {"tests_weakened"}


def test_a_stale_local_base_or_a_farther_branch_adds_nobody_elses_commits(verifier, moved_on):
    clone = verifier.clone("--branch", "main")
    clone.git("checkout", "-qb", "mine")
    clone.commit({"docs/more.md": "More\n"})
    for stale in ("main", "dev"):
        clone.git("branch", "-f", stale, "origin/main^")
    assert judged(verifier.report()) == judged(verifier.report("--base", "main"))
    assert judged(verifier.report()) == ("origin/main", 1, 1)


def test_another_branch_and_a_relative_base_can_be_named(verifier, moved_on):
    verifier.clone("--branch", "main")
    assert judged(verifier.report("--branch", "work", "--base", "HEAD~1")) == ("HEAD~1", 1, 1)


@pytest.mark.parametrize(
    ("cloning", "options", "words"),
    [
        (["--depth=1"], [], "`git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`"),
        ([], ["--base", "release"], "`git fetch origin release:refs/remotes/origin/release`"),
        ([], ["--branch", "nothing"], "There is no nothing here"),
        ([], ["--base", "HEAD"], "nothing to judge"),
    ],
)
def test_what_cannot_be_judged_is_exit_3_with_the_fix(verifier, moved_on, cloning, options, words):
    verifier.clone(*cloning)
    done = verifier.run(*options)
    assert (done.code, done.out) == (3, "") and words in done.err


def test_the_working_tree_is_judged_without_being_touched(verifier):
    project = verifier.create({})
    staged, unstaged = RELABEL["calc.py"], DOUBLE["calc.py"]
    (project.path / "calc.py").write_text(staged)
    project.git("add", "calc.py")
    (project.path / "calc.py").write_text(unstaged)
    (project.path / "test_double.py").write_text(DOUBLE["test_double.py"])
    (project.path / "README.md").unlink()
    for junk in ("venv/pyvenv.cfg", "venv/lib/test_x.py", "node_modules/a/index.js"):
        (project.path / junk).parent.mkdir(parents=True, exist_ok=True)
        (project.path / junk).write_text("raise SystemExit(1)\n")
    before, report = contents(project.path), verifier.report("--uncommitted")
    assert (report["result"], report["commit"]) == ("pass", project.head("work"))
    assert judged(report) == ("main", 0, 3) and report["new_tests"][0]["without_change"] == "fails"
    assert contents(project.path) == before


def test_a_linked_worktree_is_judged_from_one_of_its_folders(verifier):
    project = verifier.create(DOCS)
    project.git("worktree", "add", "-q", "-b", "other", str(verifier.folder / "linked"), "main")
    (verifier.folder / "linked/docs").mkdir()
    (verifier.folder / "linked/docs/new.md").write_text("New\n")
    verifier.monkeypatch.chdir(verifier.folder / "linked/docs")
    assert judged(verifier.report("--uncommitted")) == ("main", 0, 1)


def test_a_file_that_git_assumes_unchanged_is_judged(verifier):
    project = verifier.create({})
    project.git("update-index", "--assume-unchanged", "README.md")
    project.write(DOCS)
    assert judged(verifier.report("--uncommitted")) == ("main", 0, 1)


def test_during_a_merge_the_bases_work_is_not_the_authors(verifier, moved_on):
    moved_on.git("merge", "-q", "--no-commit", "--no-ff", "main")
    assert judged(verifier.report("--uncommitted")) == ("main", 1, 1)


def test_a_main_line_is_judged_against_the_default_branch_and_never_the_reverse(verifier):
    project = verifier.create(DOCS)
    project.git("branch", "dev")
    project.git("checkout", "-q", "main")
    clone = verifier.clone()
    clone.git("checkout", "-q", "dev")
    assert judged(verifier.report()) == ("origin/main", 1, 1)
    project.commit(RELABEL)
    verifier.monkeypatch.chdir(project.path)
    assert judged(verifier.report("--uncommitted")) == ("main", 0, 0)


def test_an_unchanged_working_tree_passes(verifier):
    verifier.create({})
    done = verifier.run("--uncommitted")
    assert done.code == 0 and "Nothing changed" in done.out


def test_changes_that_were_left_out_are_mentioned(verifier):
    (verifier.create(DOCS).path / "calc.py").write_text("broken(")
    assert "--uncommitted judges the rest" in verifier.report()["notes"]
