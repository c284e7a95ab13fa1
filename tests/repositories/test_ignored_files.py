"""Ignored files that the tests need reach a checkout, and never a commit."""

from coordinator.repo.checkout import Checkout
from coordinator.repo.ignored_files import copy_ignored, ignored_candidates
from coordinator.repo.workspace import Workspace


def copied(project, tmp_path, *globs):
    workspace = Workspace(project.path)
    checkout = Checkout.create(workspace, tmp_path / "checkout", project.head())
    return checkout, copy_ignored(workspace, checkout, globs)


def test_copy_takes_ignored_and_untracked_files_and_git_add_passes_over_them(project, tmp_path):
    project.commit({".gitignore": ".env\nnode_modules/\n"})
    project.write({".env": "A=1", "api/.env": "B=2", "local [1].ini": "x", "other": "x"})
    project.write({"node_modules/a/.env": "x", "env/pyvenv.cfg": "", "env/lib/a/.env": "x"})
    project.write({"calc.py": "uncommitted"})
    checkout, paths = copied(project, tmp_path, ".env", "./*.ini", "calc.py")
    assert paths == [".env", "api/.env", "local [1].ini"]
    assert (checkout.path / "api/.env").read_text() == "B=2"
    assert checkout.run("status", "--porcelain").text == ""


def test_worktreeinclude_selects_only_ignored_files(project, tmp_path):
    project.commit({".gitignore": "*.local\n"})
    project.write({"a.local": "", "b.local": "", "untracked.txt": ""})
    listed = "\ufeff*.local\r\n# A comment\r\n!b.local\r\n*.txt\r\n"
    (project.path / ".worktreeinclude").write_bytes(listed.encode())
    assert copied(project, tmp_path)[1] == ["a.local"]


def test_a_link_is_copied_as_the_file_that_it_leads_to(project, tmp_path):
    (tmp_path / "linked.env").write_text("A=1")
    (project.path / ".env").symlink_to("../linked.env")
    checkout, _ = copied(project, tmp_path, ".env")
    assert (checkout.path / ".env").read_text() == "A=1"
    assert not (checkout.path / ".env").is_symlink()


def test_candidates_are_small_and_no_junk_and_the_likeliest_is_first(project):
    project.commit({".gitignore": ".env\nlocal_settings.py\n"})
    project.write({"a.txt": "", "app/local_settings.py": "", ".env": "", "big": "x" * (2 << 20)})
    project.write({"e/pyvenv.cfg": "", "e/lib/config.py": "", "node_modules/a/.env": ""})
    project.write({"__pycache__/a.pyc": "", "run.log": ""})
    found = ignored_candidates(Workspace(project.path))
    assert found == [".env", "app/local_settings.py", "a.txt"]
