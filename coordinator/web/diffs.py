"""Lays a diff out as files and rows with their marks, in portions small enough for a browser."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from coordinator.domain.patches import FilePatch, LineKind, PatchLine
from coordinator.domain.report import TestChange
from coordinator.evaluation import file_kinds
from coordinator.service.diffs import SprintDiff
from coordinator.web import characters
from coordinator.web.diff_marks import TONES, DiffMark, Tone, find_marks, lines_of

FILES_PER_PAGE = 150
ROWS_PER_PAGE = 2000
_ROWS_PER_FILE = 400
# In a diff of more files, only this many start open, and only those that need reading.
_OPEN_FILES = 12
# A longer line continues in further rows. Cutting it would give an agent a place to hide code.
_ROW_LENGTH = 500
_CONTEXT = 3
_STATE_FOLDER = ".ailang/state/"


@dataclass(frozen=True)
class DiffRow:
    """One row of a diff, with its line numbers before and after the change."""

    kind: LineKind
    text: str
    old: int | None = None
    new: int | None = None
    ends_in_cr: bool = False
    # That of the most serious mark that covers the line.
    tone: Tone | None = None
    # The marks on several lines that begin here, and the marks on this line alone.
    above: tuple[DiffMark, ...] = ()
    below: tuple[DiffMark, ...] = ()


@dataclass(frozen=True)
class DiffFile(FilePatch):
    """A file of the diff, with what a reviewer should know about it."""

    test_changes: tuple[TestChange, ...] = ()
    marks: tuple[DiffMark, ...] = ()
    # The lines of its new side, if it has marks. They may lie outside every hunk.
    source: Sequence[str] = ()
    # False if it is listed only for its marks.
    is_changed: bool = True

    @property
    def is_existing_test(self) -> bool:
        is_test = self.old_path and (self.test_changes or file_kinds.is_test(self.old_path))
        return self.is_changed and bool(is_test)

    @cached_property
    def hides_something(self) -> bool:
        return characters.hides_something(self.path + self.hunks)

    @property
    def to_read(self) -> list[DiffMark]:
        return [mark for mark in self.marks if mark.tone != "busy"]

    @property
    def tone(self) -> Tone | None:
        return _most_serious(self.marks)

    @property
    def needs_reading(self) -> bool:
        if not self.is_changed:
            # A remark such as "add to the changelog" leaves nothing to read in its file.
            return any(mark.has_row or mark.tone == "bad" for mark in self.to_read)
        return bool(self.to_read or self.is_existing_test or self.hides_something)

    def rows(self) -> Iterator[DiffRow]:
        for line in self._lines_with_context():
            if line.kind == "hunk":
                yield DiffRow("hunk", line.text)
                continue
            if line.in_new:
                marks = [mark for mark in self.marks if line.new in mark.lines]
            else:
                marks = [m for m in self.marks if line.in_old and m.removed_line == line.old]
            above = tuple(m for m in marks if m.lines[1:] and m.lines.start == line.new)
            below = tuple(m for m in marks if not m.lines[1:])
            text = line.text.removesuffix("\r")
            for at in range(0, len(text) or 1, _ROW_LENGTH):
                is_last = at + _ROW_LENGTH >= len(text)
                yield DiffRow(
                    line.kind,
                    text[at : at + _ROW_LENGTH],
                    line.old if line.in_old and not at else None,
                    line.new if line.in_new and not at else None,
                    ends_in_cr=is_last and line.text.endswith("\r"),
                    tone=_most_serious(marks),
                    above=() if at else above,
                    below=below if is_last else (),
                )

    def _lines_with_context(self) -> Iterator[PatchLine]:
        """Yield the patch's lines, and between its hunks the marked lines with their neighbours."""
        spans = [mark.lines for mark in self.marks if mark.lines]
        near = {n for span in spans for n in range(span.start - _CONTEXT, span.stop + _CONTEXT)}
        wanted = deque(sorted(n for n in near if 0 < n <= len(self.source)))
        # The number of the next line on each side.
        old = new = 1

        def unchanged(before: int) -> Iterator[PatchLine]:
            nonlocal old, new
            while wanted and wanted[0] < before:
                if (number := wanted.popleft()) < new:
                    continue
                if number > new:
                    yield PatchLine("hunk", "Unchanged lines", old, new)
                old, new = old + number - new + 1, number + 1
                yield PatchLine("same", self.source[number - 1], old - 1, number)

        for line in self.lines():
            if line.kind == "hunk":
                yield from unchanged(line.new)
                if line.new == new > 1:
                    continue
            yield line
            old, new = line.old + line.in_old, line.new + line.in_new
        yield from unchanged(len(self.source) + 1)


def _most_serious(marks: Sequence[DiffMark]) -> Tone | None:
    return min((mark.tone for mark in marks), key=TONES.index, default=None)


@dataclass(frozen=True)
class Portion:
    """The rows of one file that a page shows."""

    index: int
    file: DiffFile
    rows: list[DiffRow]
    first_row: int
    # Where the rest of the file starts, if there is more.
    next_row: int | None
    is_open: bool = True

    @property
    def marks_elsewhere(self) -> list[tuple[DiffMark, int]]:
        """The marks on the file's other rows, each with the row at which to start showing it."""
        if not self.file.marks or (self.first_row == 0 and self.next_row is None):
            return []
        shown = range(self.first_row, self.first_row + len(self.rows))
        return [(mark, _start_for(at)) for at, mark in _marked_rows(self.file) if at not in shown]


def _marked_rows(file: DiffFile) -> Iterator[tuple[int, DiffMark]]:
    for at, row in enumerate(file.rows()):
        yield from ((at, mark) for mark in (*row.above, *row.below))


def _start_for(row: int) -> int:
    return row - row % ROWS_PER_PAGE


@dataclass(frozen=True)
class Diff:
    """A sprint's diff, with the files that need reading first."""

    source: SprintDiff
    files: list[DiffFile]

    def portion(self, index: int, start: int = 0, size: int = ROWS_PER_PAGE) -> Portion:
        rows = list(islice(self.files[index].rows(), start, start + size + 1))
        next_row = start + size if len(rows) > size else None
        return Portion(index, self.files[index], rows[:size], start, next_row)

    def page(self, first: int) -> list[Portion]:
        portions, rows_left = [], ROWS_PER_PAGE
        for index in range(first, min(first + FILES_PER_PAGE, len(self.files))):
            portion = self.portion(index, size=min(_ROWS_PER_FILE, rows_left))
            portions.append(replace(portion, is_open=bool(portion.rows) and self._opens(index)))
            rows_left -= len(portion.rows)
        return portions

    def _opens(self, index: int) -> bool:
        file = self.files[index]
        if file.needs_reading:
            return index < _OPEN_FILES
        return len(self.files) <= _OPEN_FILES and not file.path.startswith(_STATE_FOLDER)

    def portion_at(self, path: str, anchor: str) -> Portion | None:
        """Return the portion that has the marks with `anchor`, or else the start of `path`."""
        for index, file in enumerate(self.files):
            if any(mark.anchor == anchor for mark in file.marks):
                row = next((at for at, mark in _marked_rows(file) if mark.anchor == anchor), 0)
                return self.portion(index, _start_for(row))
        named = (at for at, file in enumerate(self.files) if path in (file.path, file.old_path))
        return next(map(self.portion, named), None)


def lay_out(diff: SprintDiff) -> Diff:
    """Return the diff with its marks. The whole diff also has the unchanged files with marks."""
    marks: dict[str, list[DiffMark]] = defaultdict(list)
    for mark in find_marks(diff):
        marks[mark.path].append(mark)
    sources = diff.contents(diff.commit, marks)
    files = read_files(diff.files, diff.outcome.test_changes if diff.outcome else ())
    if diff.since is None:
        changed = {file.path for file in files}
        files += [
            DiffFile(
                path, path, ("unchanged" if path in sources else "not shown",), is_changed=False
            )
            for path in marks
            if path not in changed
        ]
    files = [
        replace(file, marks=tuple(marks[file.path]), source=lines_of(sources.get(file.path, b"")))
        for file in files
    ]
    return Diff(diff, sorted(files, key=_reading_order))


def read_files(patches: Sequence[FilePatch], test_changes: Sequence[TestChange]) -> list[DiffFile]:
    """Return the files of a patch with the evaluator's view of each, and no marks yet."""
    files = [
        DiffFile(
            **vars(patch),
            test_changes=tuple(c for c in test_changes if c.file in (patch.path, patch.old_path)),
        )
        for patch in patches
    ]
    return sorted(files, key=_reading_order)


def _reading_order(file: DiffFile) -> tuple[bool, ...]:
    """Existing tests lead: a change to them is what a reviewer must not miss."""
    return (
        not (file.is_existing_test and (file.to_read or file.removed or file.test_changes)),
        file.tone != "bad",
        not file.needs_reading,
        not (file.needs_reading and file.to_read),
        not file.is_changed,
        file.path.startswith(_STATE_FOLDER),
    )
