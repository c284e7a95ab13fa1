"""Functions in source code, found by a parser."""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from tree_sitter import Language, Node, Parser

from coordinator.evaluation.kinds import extension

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
    line: int
    length: int
    # Rust keeps its tests beside the code, so a file's name does not tell.
    marked_as_test: bool


@cache
def _language(package: str, function: str) -> Language:
    return Language(getattr(importlib.import_module(f"tree_sitter_{package}"), function)())


def functions(path: str, source: bytes) -> list[Function]:
    """The outermost functions and methods. Empty for a language that has no parser here."""
    grammar = _GRAMMARS.get(extension(path))
    if grammar is None:
        return []
    return list(_walk(Parser(_language(*grammar)).parse(source).root_node))


def _walk(root: Node) -> Iterator[Function]:
    pending = [(root, False)]
    while pending:
        node, in_test = pending.pop()
        in_test = in_test or (node.type in ("mod_item", "function_item") and _test_attribute(node))
        if node.type in _FUNCTIONS and (name := _name(node)):
            start, end = node.start_point[0], node.end_point[0]
            yield Function(name, start + 1, end - start + 1, in_test)
        else:
            pending += [(child, in_test) for child in reversed(node.named_children)]


def _name(node: Node) -> str | None:
    """A function's own name, or that of what it is assigned to."""
    named = node.child_by_field_name("name")
    for field in ("name", "key", "left"):
        named = named or (node.parent.child_by_field_name(field) if node.parent else None)
    return named.text.decode("utf-8", "replace") if named and named.text else None


def _test_attribute(node: Node) -> bool:
    before = node.prev_named_sibling
    while before and before.type == "attribute_item":
        if b"test" in (before.text or b""):
            return True
        before = before.prev_named_sibling
    return False
