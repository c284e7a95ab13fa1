"""Which additions at one place are kept both, on real git."""

import pytest

from coordinator.repo.checkout import Checkout
from coordinator.repo.own_lines import conflicting_files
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
        ("- A.\n\n## Fixed\n- C.\n\n", "- B.\n\n", "- B.\n- A.\n\n## Fixed\n- C.\n\n"),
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
