"""Which additions at one place are kept both, on real git."""

import pytest

from coordinator.repo.checkout import Checkout
from coordinator.repo.own_lines import compare_own_change, conflicting_files
from coordinator.repo.uniting import merge_uniting
from coordinator.repo.workspace import Workspace
from tests.support.project import Project

OLD = "# Log\n\n## 1.0\n\n- Old.\n"


def merged(tmp_path, path, ours, theirs, base=None, with_theirs=None, old=OLD):
    """Return the merged file, or None for a conflict. The quick check must agree."""
    project = Project.create(tmp_path / "project", {"keep": "", path: old, **(base or {})})
    commit = project.push({path: theirs, **(with_theirs or {})}, "work")
    head = project.commit({path: ours})
    clone = Checkout.create(Workspace(project.path), tmp_path / "clone", head)
    outcome = merge_uniting(clone, commit, "Merge", head)
    assert conflicting_files(Workspace(project.path), head, commit) == outcome.conflicts
    return None if outcome.conflicts else clone.content(clone.head(), path).decode()


def adding(text):
    return OLD.replace("## 1.0", f"{text}## 1.0")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("ours", "theirs", "both"),
    [
        ("- A.\n\n", "- B.\n\n", "- A.\n- B.\n\n"),
        ("## Next\n\n- A.\n\n", "## Next\n\n- B.\n\n", "## Next\n\n- A.\n- B.\n\n"),
        (
            "## Fixed\n\n- A.\n\n",
            "## Added\n\n- B.\n\n",
            "## Fixed\n\n- A.\n\n## Added\n\n- B.\n\n",
        ),
        ("- A.\n\n## Fixed\n- C.\n\n", "- B.\n\n", "- A.\n- B.\n\n## Fixed\n- C.\n\n"),
        ("A\n=======\n\n", "B\n=======\n\n", "A\n=======\n\nB\n=======\n\n"),
    ],
)
def test_two_additions_to_a_changelog_are_both_kept(tmp_path, ours, theirs, both, ending):
    old, *sides, wanted = (adding(t).replace("\n", ending) for t in ("", ours, theirs, both))
    assert merged(tmp_path, "CHANGELOG.md", *sides, old=old) == wanted


@pytest.mark.parametrize(
    ("path", "base", "with_theirs", "is_united"),
    [
        ("docs/history.rst", {}, {}, True),
        ("history.py", {}, {}, False),
        ("notes.md", {}, {}, False),
        ("notes.md", {".gitattributes": "notes.md merge=union\n"}, {}, True),
        ("notes.md", {}, {".gitattributes": "notes.md merge=union\n"}, False),
        ("notes.md", {".ailang/evaluation.yaml": "docs: {changelog: notes.md}"}, {}, True),
    ],
)
def test_the_base_says_which_files_are_united(tmp_path, path, base, with_theirs, is_united):
    found = merged(tmp_path, path, adding("- A.\n"), adding("- B.\n"), base, with_theirs)
    assert found == (adding("- A.\n- B.\n") if is_united else None)


@pytest.mark.parametrize("base", [{}, {".gitattributes": "* merge=union\n"}])
def test_two_changes_to_one_line_are_never_united(tmp_path, base):
    sides = (OLD.replace("Old", word) for word in ("Ours", "Theirs"))
    assert merged(tmp_path, "CHANGELOG.md", *sides, base) is None


def test_a_changelog_that_both_sides_begin_is_united(tmp_path):
    sides = (f"# Log\n\n- {name}.\n" for name in "AB")
    assert merged(tmp_path, "CHANGELOG.md", *sides, old=None) == "# Log\n\n- A.\n- B.\n"


def test_each_entry_stays_under_its_own_heading(tmp_path):
    old = "# Log\n\n## [Unreleased]\n\n## [1.0]\n\n- Old.\n"
    block = "### Added\n\n- New {0}.\n\n### Fixed\n\n- Bug {0}.\n\n## [1.0]"
    ours, theirs = (old.replace("## [1.0]", block.format(name)) for name in "AB")
    found = merged(tmp_path, "CHANGELOG.md", ours, theirs, old=old)
    assert found.index("New B") < found.index("### Fixed") and found.count("### Fixed") == 1


def test_an_entry_does_not_go_under_a_release_with_an_underlined_heading(tmp_path):
    old = "Log\n===\n\nUnreleased\n----------\n\n- Old.\n"
    ours = old.replace("- Old", "1.1\n---\n\n- Old")
    found = merged(tmp_path, "CHANGES.rst", ours, old.replace("- Old", "- New.\n- Old"), old=old)
    assert found.index("- New.") < found.index("1.1")


@pytest.mark.parametrize(("kept", "is_same"), [("OWN = 1\n", True), ("", False)])
def test_own_lines_are_followed_into_a_file_that_the_base_renamed(tmp_path, kept, is_same):
    body = "".join(f"LINE_{number} = {number}\n" for number in range(30))
    project = Project.create(tmp_path / "project", {"old.py": body})
    fork = project.head()
    approved = project.push({"old.py": "OWN = 1\n" + body, "more.py": "X = 1\n"}, "work")
    base = project.commit({"old.py": None, "new.py": "BASE = 1\n" + body})
    settled = project.push({"new.py": f"{kept}BASE = 1\n{body}", "more.py": "X = 1\n"}, "settled")
    found = compare_own_change(Workspace(project.path), fork, approved, base, settled)
    assert found.same_own_lines is is_same
