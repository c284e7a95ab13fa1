"""What `verify` finds. This is its JSON, from which every other format is made."""

from typing import Any, Literal

from pydantic import Field

from coordinator.domain.report import Attention, Finding, HardFail, TestChange, Value
from coordinator.domain.rubric import Result

FORMAT_VERSION = 1


class EditedTest(Value):
    """A test of the base, or a helper or table in its file, that the change edits or removes."""

    file: str
    old_file: str
    # Its line now, or None if it is gone.
    line: int | None = None
    name: str
    # False for a helper or a table.
    is_test: bool
    how: Literal["changed", "extended", "renamed", "removed"]
    new_name: str | None = None
    removed_lines: tuple[str, ...] = ()
    added_lines: tuple[str, ...] = ()
    # A status of `TestChange`, or `not_checked` if the base's tests were not run again.
    status: str
    # The sentence of the author's that speaks of it. It excuses nothing.
    explanation: str = ""


class NewTest(Value):
    """A test that the change adds, or to which it only adds lines."""

    file: str
    line: int
    name: str
    # What it does on the base's code. `unknown`: it did not pass with the change, or was not tried.
    without_change: Literal["fails", "passes", "unknown"]
    # It fails on the base's code because it cannot be compiled or imported there.
    needs_new_code: bool = False
    extended: bool = False


class ChangeSize(Value):
    commits: int
    files: int
    added_lines: int
    removed_lines: int


class Verification(Value):
    """The report on one change. It has no score."""

    format_version: int = FORMAT_VERSION
    result: Result
    # With `uncommitted`, this is the commit on which the working tree stands.
    commit: str
    uncommitted: bool = False
    branch: str
    base: str
    base_commit: str
    size: ChangeSize
    # Nothing was run, since no file that could alter a result has changed.
    documentation_only: bool = False
    hard_fails: tuple[HardFail, ...] = ()
    feedback: tuple[Finding, ...] = ()
    attention: tuple[Attention, ...] = ()
    test_changes: tuple[TestChange, ...] = ()
    edited_tests: tuple[EditedTest, ...] = ()
    new_tests: tuple[NewTest, ...] = ()
    automated_checks: dict[str, Any] = Field(default_factory=dict)
    notes: str = ""
