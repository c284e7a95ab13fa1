"""The base's tests with only the edits that the fixed task asks for.

The replay runs them again. A test that passes now has changed on purpose, and whatever else the
work did to it is still undone.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from coordinator.evaluation import file_kinds
from coordinator.evaluation.edited_files import EditedFile
from coordinator.evaluation.parsing.sentences import names_in, sentences
from coordinator.evaluation.parsing.syntax import text_of
from coordinator.evaluation.parsing.tree_diff import similarity, tree_edits
from coordinator.evaluation.testing.asked_edits import AskedEdit, AskedFile
from coordinator.evaluation.testing.asked_names import AskedNames
from coordinator.evaluation.testing.asked_values import AskedValues
from coordinator.evaluation.testing.source_change import SourceChange

_LEAST_SIMILARITY = 0.5
_SETS_A_VARIABLE = re.compile(
    r"""(?:monkeypatch\.setenv\(|os\.environ(?:\.setdefault\(|\[)|process\.env\.)["']?([A-Z_]+)"""
    r"""["']?(?:,|\]? =) ["'][^"'\n]*["']\)?;?"""
)


@dataclass(frozen=True)
class AskedCopy:
    """The base's copy of a file after the edits that the task asks for."""

    content: bytes
    edits: tuple[AskedEdit, ...]
    # The names of the tests that were taken out. None stands for those with a computed title.
    removed_tests: frozenset[str | None]
    # Whether those were all the tests that it had.
    is_emptied: bool


class AskedChanges:
    """Tells which of the work's edits to tests a task asks for."""

    def __init__(self, task: str, files: list[EditedFile]) -> None:
        self._files = files
        self._source = SourceChange(files)
        self.names = AskedNames(sentences(task), self._source)
        self.values = AskedValues(sentences(task), self._source)

    def copy(self, path: str, old: bytes, new: bytes | None) -> AskedCopy | None:
        """Return the base's copy with the asked-for edits, or None if there are none."""
        file = AskedFile(path, self._source, self.names, self.values)
        work = self._successors.get(path, "").encode() if new is None else new
        content = file.carry_over(old, work, self.renames)
        if content == old or not file.edits:
            return None
        left = [u for u in file_kinds.units(path, content) or () if u.kind in ("test", "other")]
        is_emptied = bool(file.removed_tests) and not left
        return AskedCopy(content, tuple(file.edits), frozenset(file.removed_tests), is_emptied)

    def new_support(self, path: str, new: bytes) -> AskedCopy | None:
        """Return a new file of fixtures, if it only sets variables that the code now needs."""
        units = [unit for unit in file_kinds.units(path, new) or () if unit.kind != "import"]
        steps = [text_of(node) for unit in units for node in unit.statements or [unit.node]]
        found = [_SETS_A_VARIABLE.fullmatch(step) for step in steps if step[:1] not in "\"'"]
        names = [match[1] for match in found if match and self.names.is_new_precondition(match[1])]
        if not names or len(names) < len(found):
            return None
        edits = tuple(AskedEdit(units[0].line, f"the code now needs `{name}`") for name in names)
        return AskedCopy(new, edits, frozenset(), is_emptied=False)

    @cached_property
    def _successors(self) -> dict[str, str]:
        """The work's text of each file that is no longer at its path, if it lives on elsewhere."""
        added = [
            file for file in self._files if not file.old_path and file_kinds.is_test(file.path)
        ]
        found = {}
        for file in self._files:
            if file.old_path and file.new_path:
                found[file.old_path] = file.new
            elif file.old_path and file_kinds.is_test(file.old_path):
                # git does not notice that a short file has moved if several of its lines changed.
                words = names_in(file.old)
                scores = [(similarity(words, names_in(other.new)), other.new) for other in added]
                score, text = max(scores, default=(0.0, ""))
                found[file.old_path] = text if score >= _LEAST_SIMILARITY else ""
        return found

    @cached_property
    def renames(self) -> dict[str, str]:
        """The new name of each that the task asks to replace, and the work has replaced."""
        seen = Counter(
            pair
            for file in self._files
            if file.old_path and file_kinds.is_code(file.path)
            for pair in _replaced_words(
                file.path, file.old, self._successors.get(file.old_path, "")
            )
        )
        pairs = (pair for pair, _ in reversed(seen.most_common()))
        return {old: new for old, new in pairs if self.names.is_renamed(old, new)}


def _replaced_words(path: str, old: str, new: str) -> Iterator[tuple[str, str]]:
    """Yield each word that another has replaced, with the words around it left in place."""
    before, after = (file_kinds.parse(path, text.encode()) for text in (old, new))
    if before and after:
        texts = [(text_of(edit.old), text_of(edit.new)) for edit in tree_edits(before, after)]
    else:
        texts = list(zip(old.split("\n"), new.split("\n"), strict=False))
    for was, now in texts:
        one, other = re.findall(r"\w+", was), re.findall(r"\w+", now)
        if len(one) == len(other):
            yield from ((a, b) for a, b in zip(one, other, strict=True) if a != b)
