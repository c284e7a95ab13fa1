import pytest

from coordinator.domain.patches import read_patch
from coordinator.domain.spending import Spend
from coordinator.repo.repository import Repository
from coordinator.web import characters, diffs, filters


def changed(project, files):
    before = project.head()
    patch = Repository(project.path).diff(before, project.commit(files))
    return {file.path: file for file in diffs.read_files(read_patch(patch), ())}


def test_names_and_kinds_of_change_are_read_as_git_writes_them(project):
    odd = ['a b/é "q".txt', "x b/x", "back\\slash"]
    moved = (project.path / "test_add.py").read_text()
    files = dict.fromkeys(odd, "") | {"test_add.py": None, "z.py": moved, "Makefile": None}
    found = changed(project, files | {"test_new.py": "new\n", "blob": b"\0\xff"})
    assert set(found) == {*odd, "z.py", "Makefile", "test_new.py", "blob"}
    assert [name for name, file in found.items() if file.is_existing_test] == ["z.py"]
    assert next(iter(found.values())).remarks == ("renamed from test_add.py",)
    assert found["Makefile"].remarks == ("deleted",)
    assert found["blob"].remarks == ("new", "binary, not shown")


def test_content_cannot_forge_a_file_or_a_row_or_hide_in_a_long_line(project):
    lines = ["diff --git a/x b/x", "@@ -9 +9 @@", "a\r-b\f-c\u2028-d", " " * 1200 + "hidden()"]
    (file,) = changed(project, {"f": "\n".join(lines) + "\n"}).values()
    rows = list(file.rows())[1:]
    assert {row.kind for row in rows} == {"added"}
    assert [row.new for row in rows] == [1, 2, 3, 4, None, None]
    assert "".join(row.text for row in rows) == "".join(lines)
    assert file.hides_something


def test_windows_line_ends_are_shown_and_raise_no_alarm(project):
    (file,) = changed(project, {"f": "one\r\ntwo\r\n"}).values()
    assert [row.ends_in_cr for row in file.rows()] == [False, True, True]
    assert not file.hides_something


@pytest.mark.parametrize("code", [0, 0x1B, 0x85, 0x200B, 0x202E, 0x2066, 0x3164, 0xD800, 0xE0041])
def test_a_character_that_cannot_be_seen_is_named(code):
    for show in (characters.revealed, characters.marked, filters.prose):
        shown = show(f"é{chr(code)}日")
        assert f"U+{code:04X}" in shown and chr(code) not in shown and "é" in shown


@pytest.mark.parametrize(
    ("unknown", "known", "words"),
    [(2, 0, "unknown"), (1, 1.5, "$1.50 + unknown"), (0, 0, "$0.00"), (0, 0.001, "under $0.01")],
)
def test_an_unknown_cost_is_never_zero(unknown, known, words):
    tokens = {"runs_of_unknown_tokens": 0, "input_tokens": 0, "output_tokens": 0}
    spend = Spend(runs=2, runs_of_unknown_cost=unknown, known_cost_usd=known, **tokens)
    assert filters.cost(spend) == words
