"""Which criteria ask only that something goes on holding."""

import pytest

from coordinator.evaluation.proof.kept_behaviour import asks_for_no_change


@pytest.mark.parametrize(
    "wording",
    [
        "test_add still passes",
        "test_add and test_sub still pass",
        "The exit code and the output remain unchanged",
        "Sorting, paging, and export still work",
        "ruff, mypy, and the build pass",
        "add(1, 2) returns 3, and sub(2, 1) returns 1, as before",
        "It accepts integers and floats as before",
        "The output is unchanged: add returns 3, and sub returns 1",
        "Old files still load and keep their order; there are no regressions",
        "Old files still load, and saving preserves their comments",
        "add() is unchanged; test_add passes",
        "add() is unchanged. Shown by test_add.",
        "Old formats still load, e.g. CSV files",
        "The default is unchanged, i.e. ten rows",
        "Old formats still load, incl. CSV files",
        "The speed is unchanged vs. the base branch",
        "CSV, TSV etc. still load",
        "Old calls still work; e.g. plural('post') returns 'posts'",
        "Start-up still takes approx. 2 seconds",
        "title('dr. who; part one') still returns 'Dr. Who; Part One'",
        "The API doesn't change",
        "Nothing else changes",
        "`npm run build` succeeds",
        "The parser still takes JSON and rejects YAML",
        "When the flag is not given, the output is unchanged",
        "Files that were saved before still load",
        "The table remains readable without scrolling sideways on a small screen",
        "Old files still load (CSV and TSV)",
    ],
)
def test_a_criterion_that_only_keeps_something_asks_for_no_change(wording):
    assert asks_for_no_change(wording)


@pytest.mark.parametrize(
    "wording",
    [
        "double(2) returns 4",
        "double(2) returns 4, and add() is unchanged",
        "double(2) returns 4 and existing tests pass",
        "double(2) returns 4 with no regressions",
        "double(2) returns 4, and add() is unchanged: test_double passes",
        "`--upper a` prints A, `--lower A` prints a, and plain output is unchanged.",
        "Tabs are expanded while spaces stay as they are",
        "Old files still load, but new ones are compressed",
        "Old files still load. New ones are compressed.",
        "Old formats still load, e.g. CSV. New ones are compressed.",
        "It still reads CSV, TSV etc. New files are compressed.",
        "double(2) returns 4 and add() is unchanged",
        "double(2) returns 4, add() is unchanged",
        "double(2) returns 4 (add() is unchanged)",
        "double(2) returns 4, leaving add() unchanged",
        "double(2) returns 4 and works as before",
        "double(2) returns 4 without breaking existing callers",
        "double(2) returns 4. Other calls work, as before.",
        "add() is unchanged and double(2) equals 4",
        "add(1, 2) is 3, and sub() is unchanged",
        "greet('a') says 'Hello, a!' and the rest of the API is unchanged",
        "Add --upper and existing tests pass",
        "The output is unchanged: add returns 3. double(2) returns 4.",
        "Backwards compatible: the new flag --upper prints A",
        "Old files still load; --keep stores backups",
        "Old files still load\nBig ones are compressed",
        "The default remains 10; --limit sets another",
        "The reader takes YAML and still takes JSON",
        "test_double passes and test_add still passes",
    ],
)
def test_a_clause_that_asks_for_a_change_is_not_excused_by_another(wording):
    assert not asks_for_no_change(wording)


@pytest.mark.parametrize(
    "wording",
    [
        "The import continues after a bad row",
        "A new --dry-run flag leaves the files untouched",
        "build() returns a clean tree",
        "format_name('a') passes the name to the template",
        "status prints 'still running'",
        "remaining() returns the time that remains",
        "login raises Locked if the lock is still active",
    ],
)
def test_a_word_of_keeping_within_new_behaviour_keeps_nothing(wording):
    assert not asks_for_no_change(wording)
