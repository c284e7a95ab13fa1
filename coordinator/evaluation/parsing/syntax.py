"""Parsed source code: its functions, and the units that a test file is made of."""

import importlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal

import tree_sitter
from tree_sitter import Node


@dataclass(frozen=True)
class Grammar:
    """A tree-sitter grammar. Its package is imported when the first file is parsed."""

    package: str
    function: str = "language"

    def parse(self, source: bytes) -> Node:
        return tree_sitter.Parser(_load(self)).parse(source).root_node


@cache
def _load(grammar: Grammar) -> tree_sitter.Language:
    module = importlib.import_module(grammar.package)
    return tree_sitter.Language(getattr(module, grammar.function)())


@dataclass(frozen=True)
class Function:
    """A named function or method."""

    name: str
    node: Node
    # The source marks it as test code, in a language that keeps tests beside the code.
    marked_as_test: bool

    @property
    def line(self) -> int:
        return self.node.start_point[0] + 1

    @property
    def length(self) -> int:
        return self.node.end_point[0] - self.node.start_point[0] + 1


@dataclass(frozen=True, eq=False)
class Unit:
    """One part of a test file: a test, an import, a declaration, or code that runs on loading."""

    kind: Literal["test", "import", "declaration", "other"]
    # None for a test whose title is computed, and for a unit that declares no name.
    name: str | None
    node: Node
    # The headers of the classes or suites around it, and attributes that stand before it.
    context: str = ""
    # The function that it defines, if it is a test or a helper.
    function: Node | None = None

    @property
    def text(self) -> str:
        return f"{self.context}\n{text_of(self.node)}"

    @property
    def header(self) -> str:
        """The unit's text before its body, which has its decorators and those around it."""
        return self.text[: -len(text_of(self.body))] if self.body else self.text

    @property
    def line(self) -> int:
        return (self.function or self.node).start_point[0] + 1

    @property
    def body(self) -> Node | None:
        return self.function.child_by_field_name("body") if self.function else None

    @property
    def statements(self) -> list[Node]:
        """The statements at the top level of the body, without comments."""
        if self.body is None:
            return []
        children = self.body.named_children if self.body.type.endswith("block") else [self.body]
        listed = (c.named_children if c.type == "statement_list" else [c] for c in children)
        return [node for nodes in listed for node in nodes if "comment" not in node.type]


@dataclass(frozen=True)
class Import:
    """One import of a file."""

    node: Node
    # The names that it binds, and a statement that makes this import alone.
    names: frozenset[str]
    statement: str


def text_of(node: Node | None) -> str:
    return node.text.decode("utf-8", "replace") if node and node.text else ""


def field_text(node: Node, name: str) -> str:
    return text_of(node.child_by_field_name(name))


def descendants(root: Node) -> Iterator[Node]:
    """Yield `root` and every named node in it."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += node.named_children


def with_first(source: bytes, inserts: Iterable[tuple[Unit, str]]) -> bytes:
    """Return `source` with a statement put first in the body of each unit's function."""
    for unit, statement in sorted(inserts, key=lambda pair: -pair[0].node.start_byte):
        body, first = unit.body, next(iter(unit.statements), None)
        if body is None:
            continue
        if not body.type.endswith("block"):
            edit = f"{{ {statement} return {text_of(body)}; }}".encode()
            source = source[: body.start_byte] + edit + source[body.end_byte :]
            continue
        at = first.start_byte if first else body.start_byte + 1
        indent = source[source.rfind(b"\n", 0, at) + 1 : at]
        joint = b"\n" + indent if not indent.strip() else b" " if statement.endswith(";") else b"; "
        source = source[:at] + statement.encode() + joint + source[at:]
    return source


def ignores_caught_failure(statement: Node, handler: str) -> bool:
    """Return whether a `try` has a handler that matches the pattern and reports nothing."""
    handlers = (c for c in statement.children if c.type in ("except_clause", "catch_clause"))
    return any(
        re.match(handler, text) and not re.search(r"raise|throw|assert|expect|fail|done", text)
        for text in map(text_of, handlers)
    )


def patches_a_module(unit: Unit, file: list[Unit]) -> bool:
    """Return whether the unit replaces something in an imported module, and leaves it so."""
    imported = {word for u in file if u.kind == "import" for word in re.findall(r"\w+", u.text)}
    imported |= set(re.findall(r"\bimport (\w+)", unit.text))
    assigned = re.findall(
        r"(?m)(?:^|[:;{])\s*(?!os\.environ)(\w+)(?:\.\w+|\[[^]\n]*\])+ *=(?!=)", unit.text
    )
    lasting = r"(?<![.\w])setattr\(|\.(start|__enter__)\(\)|__dict__|exec\("
    return bool(imported.intersection(assigned) or re.search(lasting, unit.text))
