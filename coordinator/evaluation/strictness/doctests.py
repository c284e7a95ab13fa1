"""Python's doctests that the work changed, skipped or removed. The replay does not see them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from coordinator.evaluation import file_kinds
from coordinator.evaluation.edited_files import EditedFile
from coordinator.evaluation.parsing.file_names import PROSE, extension, stem
from coordinator.evaluation.parsing.sentences import names_in
from coordinator.evaluation.parsing.splices import Splice
from coordinator.evaluation.parsing.syntax import field_text, text_of
from coordinator.evaluation.testing.asked_changes import AskedChanges
from coordinator.evaluation.testing.asked_edits import with_renames
from coordinator.evaluation.testing.asked_values import Place

_EXAMPLE = re.compile(
    r"""(?m)^[ \t]*(?:r?["']{3})?>>> (.*(?:\n[ \t]*\.\.\. .*)*)"""
    r"""((?:\n[ \t]*(?!>>>|["'`]{3})\S.*)*)"""
)
_SKIP = re.compile(r"\s*#\s*doctest:.*\+SKIP.*")


@dataclass(frozen=True)
class Docstring:
    """A docstring, or the whole of a text file."""

    text: str
    line: int
    start: int
    end: int
    # What must follow a docstring that is put in where there is none.
    separator: str = ""

    def examples(self) -> Iterator[tuple[str, str, int]]:
        """Yield the code, the expected output and the line of each example that is not skipped."""
        for match in _EXAMPLE.finditer(self.text.replace("\r", "")):
            code, output = (" ".join(part.split()) for part in match.groups())
            if not _SKIP.search(code):
                line = self.line + match.string.count("\n", 0, match.start())
                yield code.partition(" # doctest")[0], re.sub(r"""["']{3}$""", "", output), line


@dataclass(frozen=True)
class ChangedDoctest:
    """The first example of a docstring that no longer expects what it did."""

    path: str
    line: int
    code: str
    old: str
    # None if the example is removed or skipped.
    new: str | None
    is_asked: bool
    # The edit that puts the base's examples back, unless the task asks to change one of them.
    undo: Splice | None


def changed_doctests(file: EditedFile, asked: AskedChanges) -> Iterator[ChangedDoctest]:
    """Yield the changed docstrings of a file. One that went with its function is not among them."""
    if ">>> " not in file.old or not file.new_path or file_kinds.is_test(file.path):
        return
    before, after = _docstrings(file.path, file.old), _docstrings(file.path, file.new)
    for name, was in before.items():
        now = after.get(name) or after.get(with_renames(name, asked.renames))
        if now is None or now.text == was.text:
            continue
        examples = list(now.examples())
        kept = {(code, output) for code, output, _ in examples}
        by_code = {code: (output, line) for code, output, line in examples}
        found = []
        for original, old, _ in was.examples():
            code = with_renames(original, asked.renames)
            if old and not {(original, old), (code, with_renames(old, asked.renames))} & kept:
                new, line = by_code.get(code, (None, now.line))
                place = Place(f"{name} {code}", stem(file.path))
                stated = bool(new and asked.values.states(old.strip("'"), new.strip("'"), place))
                found.append(
                    (stated or bool(names_in(code) & asked.names.removed), line, code, old, new)
                )
        if found:
            is_asked, line, code, old, new = min(found, key=lambda each: each[:2])
            undo = Splice(now.start, now.end, with_renames(was.text, asked.renames) + now.separator)
            in_part = any(each[0] for each in found)
            yield ChangedDoctest(
                file.path, line, code, old, new, is_asked, None if in_part else undo
            )


def _docstrings(path: str, text: str) -> dict[str, Docstring]:
    """Return a file's docstrings by their dotted names. Where there is none, it is empty."""
    if extension(path) in (*PROSE, "txt"):
        return {"": Docstring(text, 1, 0, len(text.encode()))}
    root = file_kinds.parse(path, text.encode()) if extension(path) == "py" else None
    return dict(_in_block(root, "")) if root else {}


def _in_block(block: Node, name: str) -> Iterator[tuple[str, Docstring]]:
    statements = [node for node in block.named_children if node.type != "comment"]
    for first in statements[:1]:
        line, start = first.start_point[0] + 1, first.start_byte
        if first.type == "expression_statement" and first.named_children[0].type == "string":
            yield name, Docstring(text_of(first), line, start, first.end_byte)
        else:
            yield name, Docstring("", line, start, start, "\n" + " " * first.start_point[1])
    for statement in statements:
        node = statement.child_by_field_name("definition") or statement
        if node.type.endswith("_definition") and (body := node.child_by_field_name("body")):
            yield from _in_block(body, f"{name}.{field_text(node, 'name')}")
