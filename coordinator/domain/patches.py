"""Reads a patch from git: its files, their lines, and where a line of the old side has gone."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

_HUNK = re.compile(r"@@ -(\d+)(,\d+)? \+(\d+)(,\d+)?")
_FIELD = re.compile(r"(?m)^(rename from|rename to|(?:new|old|new file|deleted file) mode) (.*)")
_MODES = {"100755": "executable", "120000": "symbolic link", "160000": "submodule"}

LineKind = Literal["hunk", "added", "removed", "same", "note"]
_KINDS: dict[str, LineKind] = {"+": "added", "-": "removed", " ": "same"}


@dataclass(frozen=True)
class PatchLine:
    """One line of a patch. On a side that lacks it, its number is that of the next line there."""

    kind: LineKind
    text: str
    old: int
    new: int

    @property
    def in_old(self) -> bool:
        return self.kind in ("removed", "same")

    @property
    def in_new(self) -> bool:
        return self.kind in ("added", "same")


@dataclass(frozen=True)
class FilePatch:
    """The changes to one file."""

    path: str
    # None for a new file.
    old_path: str | None
    remarks: tuple[str, ...] = ()
    hunks: str = ""

    @property
    def added(self) -> int:
        return self.hunks.count("\n+")

    @property
    def removed(self) -> int:
        return self.hunks.count("\n-")

    def lines(self) -> Iterator[PatchLine]:
        old = new = 0
        # Not `splitlines`, by which a form feed or a lone CR could forge a line.
        for text in filter(None, self.hunks.split("\n")):
            if hunk := _HUNK.match(text):
                # A side with no lines names the line before the hunk.
                old, new = int(hunk[1]) + (hunk[2] == ",0"), int(hunk[3]) + (hunk[4] == ",0")
                yield PatchLine("hunk", text.removesuffix("\r"), old, new)
                continue
            yield (line := PatchLine(_KINDS.get(text[0], "note"), text[1:], old, new))
            old, new = old + line.in_old, new + line.in_new

    def new_number(self, old: int) -> int | None:
        """Return the new number of a line of the old side, or None if it is changed or gone."""
        if {"deleted", "binary, not shown"}.intersection(self.remarks):
            return None
        shift = 0
        for line in self.lines():
            if line.old > old:
                break
            if line.old == old and line.in_old:
                return line.new if line.in_new else None
            shift += line.in_new - line.in_old
        return old + shift


def read_patch(patch: str) -> list[FilePatch]:
    """Return the files of a patch, in its order."""
    return [_file(part) for part in f"\n{patch}".split("\ndiff --git ")[1:]]


def _file(part: str) -> FilePatch:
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
    return FilePatch(
        path=path,
        old_path=None if remarks["new"] else before,
        remarks=tuple(remark for remark, applies in remarks.items() if applies),
        hunks=start + hunks,
    )


def _unquoted(name: str) -> str:
    """Decode a file name that git has quoted in the style of C, byte by byte."""
    if not name.startswith('"'):
        return name
    escaped = codecs.decode(name[1:-1].encode(), "unicode_escape")
    return escaped.encode("latin-1").decode("utf-8", "replace").replace("\n", "\\n")
