"""What the proof checks ask of a language's product code: how to read it, and how to break it."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

from tree_sitter import Node

from coordinator.evaluation.parsing.splices import Splice
from coordinator.evaluation.parsing.syntax import text_of

_LOGGING = re.compile(
    r"(?i)(await )?((self|this|\w)\.)?_?(log|logger|logging|slog|warnings)\.\w+\("
    r"|console\.(debug|warn|error|info)\("
    r"|(debug|warn)\(|fmt\.Fprint\w*\(os\.Stderr"
)


def children(node: Node | None) -> list[Node]:
    """Return a node's named children, without comments."""
    return [child for child in node.named_children if child.type != "comment"] if node else []


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node


def is_logging(statement: Node) -> bool:
    return bool(_LOGGING.match(text_of(statement)))


@dataclass(frozen=True)
class Handler:
    """Code that catches an error."""

    node: Node
    # What it does about the error, and the code whose errors it catches.
    statements: list[Node]
    guarded: Node | None
    # It catches errors of any kind.
    broad: bool
    # The name under which it has the error, if any.
    error: str = ""


class SourceSyntax(Protocol):
    """The node types and idioms of one language. A member of type `str` is a regular expression."""

    # The types of the grammar's nodes.
    strings: tuple[str, ...]
    numbers: tuple[str, ...]
    collections: tuple[str, ...]
    # An entry of a collection or a named argument, with the value as its last child.
    pairs: tuple[str, ...]
    calls: tuple[str, ...]
    # `a.b`, and `a[b]`.
    members: tuple[str, ...]
    subscripts: tuple[str, ...]
    # A node that means the same as its first child.
    wrappers: tuple[str, ...]
    assignments: tuple[str, ...]
    # All kinds of function, named or not.
    functions: tuple[str, ...]
    # One case of a `switch` or `match`.
    cases: tuple[str, ...]
    # Nodes that do not change what the code does.
    annotations: tuple[str, ...] = ()

    # Code that asks whether it runs under test, that inspects its caller, and that gives up.
    detects_tests: str
    inspects_caller: str
    not_implemented: str
    # A statement that raises an error, and one that only keeps a linter quiet about a name.
    raises: str
    discards: str
    # The language's words for false and for "and".
    false: str = "false"
    conjunction: str = "&&"

    @abstractmethod
    def parameters(self, function: Node) -> list[str]:
        """Return the names of a function's parameters, without the receiver."""

    @abstractmethod
    def owner(self, function: Node) -> str:
        """Return the name of the class or type that a method belongs to, or else ""."""

    @abstractmethod
    def is_private(self, name: str, function: Node) -> bool:
        """Return whether code outside the project is not meant to call the function."""

    @abstractmethod
    def is_boilerplate(self, name: str, function: Node) -> bool:
        """Return whether the function is of a kind that nobody tests or that has no body."""

    @abstractmethod
    def handlers(self, node: Node) -> Iterable[Handler]:
        """Return the error handlers that this node is or has as direct parts."""

    @abstractmethod
    def emptied(self, function: Node) -> tuple[list[Splice], str]:
        """Return the edit after which a function returns at once, and what it then does."""

    @abstractmethod
    def altered(self, function: Node, *, drop: bool) -> list[Splice]:
        """Return the edit after which a function's result is wrong, but still of the same type.

        With `drop`, a result that could be altered is withheld. It is empty if there is no result.
        """

    @abstractmethod
    def skipped(self, statement: Node) -> list[Splice]:
        """Return the edit after which a statement does not run."""

    def declared_option(self, node: Node) -> str | None:
        """Return the name under which a command-line option that this node declares is read."""
        return None

    def statements(self, block: Node | None) -> list[Node]:
        """Return the statements of a block, or the node itself if it is no block."""
        if block is None or block.type not in ("block", "statement_block", "statement_list"):
            return [block] if block else []
        return [each for child in children(block) for each in self.statements(child)]

    def unwrapped(self, node: Node) -> Node:
        while node.type in self.wrappers and (inner := children(node)):
            if node.type == "expression_list" and inner[1:]:
                break
            node = inner[0]
        return node

    def own_nodes(self, function: Node) -> Iterator[Node]:
        """Yield the nodes of a function's body in order, without those of functions in it."""
        body = function.child_by_field_name("body")
        pending = [body] if body else []
        while pending:
            yield (node := pending.pop())
            if node.type not in self.functions:
                pending += reversed(node.named_children)

    def returned(self, function: Node) -> list[Node]:
        """Return the expressions that a function returns."""
        body = function.child_by_field_name("body")
        if body and not body.type.endswith("block"):
            return [body]
        statements = (n for n in self.own_nodes(function) if n.type == "return_statement")
        return [value for statement in statements for value in children(statement)[:1]]

    def assigned(self, node: Node) -> tuple[Node, Node] | None:
        """Return the target and the value, if the node is a plain assignment or a declaration."""
        if node.type not in self.assignments:
            return None
        target = node.child_by_field_name("left") or node.child_by_field_name("name")
        value = node.child_by_field_name("right") or node.child_by_field_name("value")
        operator = text_of(node.child_by_field_name("operator"))
        if target is None or value is None or operator not in ("", "="):
            return None
        return self.unwrapped(target), self.unwrapped(value)
