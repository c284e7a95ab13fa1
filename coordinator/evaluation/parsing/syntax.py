"""Source code, parsed."""

import importlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from tree_sitter import Language, Node, Parser

from coordinator.evaluation.file_kinds import extension

_GRAMMARS = {
    "py": ("python", "language"),
    "go": ("go", "language"),
    "rs": ("rust", "language"),
    "tsx": ("typescript", "language_tsx"),
    **dict.fromkeys(("js", "jsx", "mjs", "cjs"), ("javascript", "language")),
    **dict.fromkeys(("ts", "mts", "cts"), ("typescript", "language_typescript")),
}
_FUNCTIONS = {
    *("function_definition", "function_declaration", "function_item", "function_expression"),
    *(
        "method_declaration",
        "method_definition",
        "generator_function_declaration",
        "arrow_function",
    ),
}


@dataclass(frozen=True)
class Function:
    name: str
    node: Node
    # Rust keeps its tests beside the code, so a file's name does not tell.
    marked_as_test: bool

    @property
    def line(self) -> int:
        return self.node.start_point[0] + 1

    @property
    def length(self) -> int:
        return self.node.end_point[0] - self.node.start_point[0] + 1


@cache
def _language(package: str, function: str) -> Language:
    return Language(getattr(importlib.import_module(f"tree_sitter_{package}"), function)())


def parse(path: str, source: bytes) -> Node | None:
    """None for a language that has no parser here."""
    grammar = _GRAMMARS.get(extension(path))
    return Parser(_language(*grammar)).parse(source).root_node if grammar else None


def text_of(node: Node | None) -> str:
    return node.text.decode("utf-8", "replace") if node and node.text else ""


def descendants(root: Node) -> Iterator[Node]:
    """`root` and all that is in it."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += node.named_children


def attributes(node: Node) -> list[Node]:
    """The Rust attributes before an item."""
    found: list[Node] = []
    before = node.prev_named_sibling
    while before and (before.type == "attribute_item" or "comment" in before.type):
        if before.type == "attribute_item":
            found.insert(0, before)
        before = before.prev_named_sibling
    return found


def functions(path: str, source: bytes) -> list[Function]:
    """The outermost functions and methods."""
    root = parse(path, source)
    found, pending = [], [(root, False)] if root else []
    while pending:
        node, in_test = pending.pop()
        if node.type in ("mod_item", "function_item"):
            in_test = in_test or any(re.search(r"\btest\b", text_of(a)) for a in attributes(node))
        if node.type in _FUNCTIONS and (name := _name(node)):
            found.append(Function(name, node, in_test))
        else:
            pending += [(child, in_test) for child in reversed(node.named_children)]
    return found


def _name(node: Node) -> str:
    """A function's own name, or that of what it is assigned to."""
    named = node.child_by_field_name("name")
    for field in ("name", "key", "left"):
        named = named or (node.parent.child_by_field_name(field) if node.parent else None)
    return text_of(named)
