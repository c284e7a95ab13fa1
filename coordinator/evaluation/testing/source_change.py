"""The names and texts that the work adds to the product's code, and those that it takes out."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from tree_sitter import Node

from coordinator.evaluation import file_kinds
from coordinator.evaluation.edited_files import EditedFile
from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.parsing.sentences import keywords, names_in
from coordinator.evaluation.parsing.syntax import field_text, text_of
from coordinator.evaluation.parsing.tree_diff import content_of, is_literal, is_string, leaves

_WORD = re.compile(r"\w+(?:\.\d+)?")


@dataclass
class SourceWords:
    """What the changed source files hold on one side of the change. Comments do not count."""

    # How often each name, number and word of a string or a path occurs.
    counts: Counter[str] = field(default_factory=Counter)
    strings: set[str] = field(default_factory=set)
    # The names that are declared or assigned to, by file.
    declared: dict[str, set[str]] = field(default_factory=dict)
    # The texts and the parameter lists of the functions of each name.
    functions: dict[str, str] = field(default_factory=dict)
    parameters: dict[str, str] = field(default_factory=dict)

    @property
    def names(self) -> set[str]:
        return {name for names in self.declared.values() for name in names}

    def add(self, path: str, text: str) -> None:
        source = language_of(path).split_inline_tests(text.encode())[0]
        root = file_kinds.parse(path, source)
        self.counts.update(_WORD.findall(path if root else f"{path} {text}"))
        self.declared[path] = set() if root else set(re.findall(r"\w+(?= ?\()|(?<=def )\w+", text))
        for leaf in leaves(root) if root else ():
            if is_string(leaf) and leaf.parent and leaf.parent.type == "expression_statement":
                continue
            self.counts.update(_WORD.findall(text_of(leaf)))
            if is_string(leaf):
                self.strings.add(content_of(leaf))
            elif not is_literal(leaf) and _is_declared(leaf):
                self.declared[path].add(text_of(leaf))
        for function in file_kinds.functions(path, source):
            name, node = function.name.rpartition(".")[2], function.node
            self.functions[name] = self.functions.get(name, "") + text_of(node)
            self.parameters[name] = self.parameters.get(name, "") + field_text(node, "parameters")


def _is_declared(name: Node) -> bool:
    parent = name.parent
    if parent is None or "import" in parent.type or "argument" in parent.type:
        return False
    if name == parent.child_by_field_name("name") or "parameter" in parent.type:
        return True
    # `name = ...`, or `owner.name = ...`
    target = parent if parent.end_byte == name.end_byte else name
    around = target.parent
    return bool(
        around and "assignment" in around.type and target == around.child_by_field_name("left")
    )


class SourceChange:
    """The product's changed code, before and after the work."""

    def __init__(self, files: Iterable[EditedFile]) -> None:
        self.old, self.new = SourceWords(), SourceWords()
        for file in files:
            if file.old_path and file_kinds.is_product_code(file.old_path):
                self.old.add(file.old_path, file.old)
            if file.new_path and file_kinds.is_product_code(file.new_path):
                self.new.add(file.new_path, file.new)

    def uses_less(self, word: str) -> bool:
        return self.new.counts[word] < self.old.counts[word]

    def uses_more(self, word: str) -> bool:
        return self.new.counts[word] > self.old.counts[word]

    @cached_property
    def gone_names(self) -> set[str]:
        """The names that the changed files no longer declare."""
        return self.old.names - self.new.names

    @cached_property
    def gone_files(self) -> set[str]:
        return self.old.declared.keys() - self.new.declared.keys()

    @cached_property
    def new_files(self) -> set[str]:
        return self.new.declared.keys() - self.old.declared.keys()

    @cached_property
    def changed_functions(self) -> set[str]:
        """The names of the functions that stay, with another text."""
        old = self.old.functions
        return {name for name, text in self.new.functions.items() if old.get(name, text) != text}

    @cached_property
    def rarer_keywords(self) -> set[str]:
        """The `keywords` of the words that occur less often than before."""
        return keywords(" ".join(self.old.counts - self.new.counts))

    @cached_property
    def gone_keywords(self) -> set[str]:
        return self.rarer_keywords - keywords(" ".join(self.new.counts))

    @cached_property
    def new_wording(self) -> set[str] | None:
        """The words of the strings that the work added or changed. None if it has none."""
        added = self.new.strings - self.old.strings
        return names_in(" ".join(re.sub(r"\\\w", " ", text) for text in added)) if added else None
