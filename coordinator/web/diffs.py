"""Parses a patch from git into files and rows, in portions small enough for a browser."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from coordinator.domain.report import TestChange
from coordinator.evaluation import file_kinds
from coordinator.web import characters

FILES_PER_PAGE = 150
ROWS_PER_PAGE = 2000
_ROWS_PER_FILE = 400
# A longer line continues in further rows. Cutting it would give an agent a place to hide code.
_ROW_LENGTH = 500

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_FIELD = re.compile(r"(?m)^(rename from|rename to|(?:new|old|new file|deleted file) mode) (.*)")
_MODES = {"100755": "executable", "120000": "symbolic link", "160000": "submodule"}

Kind = Literal["hunk", "added", "removed", "same", "note"]
_KINDS: dict[str, Kind] = {"+": "added", "-": "removed", " ": "same"}


@dataclass(frozen=True)
class DiffRow:
    """One row of a diff, with its line numbers before and after the change."""

    kind: Kind
    text: str
    old: int | None = None
    new: int | None = None
    ends_in_cr: bool = False


@dataclass(frozen=True)
class DiffFile:
    """The changes to one file."""

    path: str
    # None for a new file.
    old_path: str | None
    remarks: tuple[str, ...]
    hunks: str
    test_changes: tuple[TestChange, ...]

    @property
    def is_existing_test(self) -> bool:
        return bool(self.old_path and (self.test_changes or file_kinds.is_test(self.old_path)))

    @property
    def added(self) -> int:
        return self.hunks.count("\n+")

    @property
    def removed(self) -> int:
        return self.hunks.count("\n-")

    @property
    def hides_something(self) -> bool:
        return characters.hides_something(self.path + self.hunks)

    def rows(self) -> Iterator[DiffRow]:
        old = new = 0
        # Not `splitlines`, by which a form feed or a lone CR could forge a row.
        for line in filter(None, self.hunks.split("\n")):
            if hunk := _HUNK.match(line):
                old, new = int(hunk[1]), int(hunk[2])
                yield DiffRow("hunk", line.removesuffix("\r"))
                continue
            kind, text = _KINDS.get(line[0], "note"), line[1:].removesuffix("\r")
            in_old, in_new = kind in ("removed", "same"), kind in ("added", "same")
            for at in range(0, len(text) or 1, _ROW_LENGTH):
                yield DiffRow(
                    kind,
                    text[at : at + _ROW_LENGTH],
                    old if in_old and not at else None,
                    new if in_new and not at else None,
                    ends_in_cr=line.endswith("\r") and at + _ROW_LENGTH >= len(text),
                )
            old, new = old + in_old, new + in_new


@dataclass(frozen=True)
class Portion:
    """The rows of one file that a page shows."""

    index: int
    file: DiffFile
    rows: list[DiffRow]
    # Where the rest of the file starts, if there is more.
    next_row: int | None


@dataclass(frozen=True)
class Diff:
    """The diff of a sprint's commit against its base."""

    commit: str
    base_commit: str
    # Existing tests come first: a change to them is what a reviewer must not miss.
    files: list[DiffFile]

    def portion(self, index: int, start: int = 0, size: int = ROWS_PER_PAGE) -> Portion:
        rows = list(islice(self.files[index].rows(), start, start + size + 1))
        next_row = start + size if len(rows) > size else None
        return Portion(index, self.files[index], rows[:size], next_row)

    def page(self, first: int) -> list[Portion]:
        portions, rows_left = [], ROWS_PER_PAGE
        for index in range(first, min(first + FILES_PER_PAGE, len(self.files))):
            portions.append(self.portion(index, size=min(_ROWS_PER_FILE, rows_left)))
            rows_left -= len(portions[-1].rows)
        return portions


def read_files(patch: str, test_changes: Sequence[TestChange]) -> list[DiffFile]:
    files = [_file(part, test_changes) for part in f"\n{patch}".split("\ndiff --git ")[1:]]
    return sorted(
        files, key=lambda file: (not file.is_existing_test, file.path.startswith(".ailang/state/"))
    )


def _file(part: str, test_changes: Sequence[TestChange]) -> DiffFile:
    head, start, hunks = part.partition("\n@@ ")
    both_names = head.partition("\n")[0]
    fields = dict(_FIELD.findall(head))
    if "rename to" in fields:
        before, path = _unquoted(fields["rename from"]), _unquoted(fields["rename to"])
    else:
        # The two names are the same, and either may hold spaces.
        before = path = _unquoted(both_names[: len(both_names) // 2]).removeprefix("a/")
    remarks = {
        "new": "new file mode" in fields,
        "deleted": "deleted file mode" in fields,
        f"renamed from {before}": before != path,
        "binary, not shown": "\nBinary files " in head,
        f"mode {fields.get('old mode')} to {fields.get('new mode')}": "old mode" in fields,
        **{name: fields.get("new file mode") == mode for mode, name in _MODES.items()},
    }
    return DiffFile(
        path=path,
        old_path=None if remarks["new"] else before,
        remarks=tuple(remark for remark, applies in remarks.items() if applies),
        hunks=start + hunks,
        test_changes=tuple(change for change in test_changes if change.file in (path, before)),
    )


def _unquoted(name: str) -> str:
    """Decode a file name that git has quoted in the style of C, byte by byte."""
    if not name.startswith('"'):
        return name
    escaped = codecs.decode(name[1:-1].encode(), "unicode_escape")
    return escaped.encode("latin-1").decode("utf-8", "replace").replace("\n", "\\n")
