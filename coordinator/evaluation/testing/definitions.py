"""A test file taken apart by a parser: its tests, its imports, and all else that it does."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from tree_sitter import Node

from coordinator.evaluation import file_kinds
from coordinator.evaluation.parsing.syntax import attributes, parse, text_of

Kind = Literal["test", "import", "declaration", "other"]

_JS_TEST = re.compile(r"[xf]?(test|it)(\.\w+)*(?P<each>[(`].*)?", re.DOTALL)
_JS_SUITE = re.compile(r"[xf]?(describe|suite|context)(\.\w+)*")
_JS_FUNCTIONS = ("arrow_function", "function_expression")


@dataclass(frozen=True, eq=False)
class Unit:
    kind: Kind
    # None for a test whose title is computed, and for what declares no name.
    name: str | None
    node: Node
    # The headers of the classes or suites around it, and its own decorators or attributes.
    context: str = ""
    # A test's function.
    function: Node | None = None

    @property
    def text(self) -> str:
        return f"{self.context}\n{text_of(self.node)}"

    @property
    def line(self) -> int:
        return (self.function or self.node).start_point[0] + 1

    @property
    def body(self) -> Node | None:
        return self.function.child_by_field_name("body") if self.function else None


def units(path: str, source: bytes) -> list[Unit] | None:
    """None for a language that has no parser here."""
    root = parse(path, source)
    return None if root is None else list(_READERS[file_kinds.language(path) or ""](root, ""))


def _field(node: Node, name: str) -> str:
    return text_of(node.child_by_field_name(name))


def _python(block: Node, context: str) -> Iterator[Unit]:
    for node in block.named_children:
        inner = node.child_by_field_name("definition") or node
        first = node.named_children[0] if node.type == "expression_statement" else node
        name, body = _field(inner, "name"), inner.child_by_field_name("body")
        if inner.type == "function_definition":
            is_test = (
                name.startswith("test") and "fixture" not in text_of(node).partition("def ")[0]
            )
            yield Unit("test" if is_test else "declaration", name, node, context, inner)
        elif inner.type == "class_definition" and body:
            header = text_of(node)[: -len(text_of(body))]
            bases = inner.child_by_field_name("superclasses")
            if bases and not re.fullmatch(
                r"\(((unittest\.)?\w*TestCase|object)?\)", text_of(bases)
            ):
                # It may inherit tests, which are not to be seen here.
                yield Unit("declaration", name, bases, context + header)
            yield from _python(body, context + header)
        elif "import" in node.type:
            yield Unit("import", None, node)
        elif first.type == "assignment" and _field(first, "left").isidentifier():
            yield Unit("declaration", _field(first, "left"), node, context)
        elif first.type not in ("string", "comment", "pass_statement") and not _is_main(node):
            yield Unit("other", None, node, context)


def _is_main(node: Node) -> bool:
    return node.type == "if_statement" and bool(
        re.fullmatch(r"__name__ == .__main__.", _field(node, "condition"))
    )


def _go(root: Node, context: str) -> Iterator[Unit]:
    for node in root.named_children:
        name = _field(node, "name")
        if node.type == "function_declaration" and re.match(r"Test(?!Main$)|Example|Fuzz", name):
            yield Unit("test", name, node, function=node)
        elif node.type in ("import_declaration", "package_clause"):
            yield Unit("import", None, node)
        elif node.type != "comment":
            declared = re.match(r"(?:var|const|type)\s+(\w+)", text_of(node))
            yield Unit("declaration", name or (declared[1] if declared else None), node)


def _javascript(block: Node, context: str) -> Iterator[Unit]:
    for node in block.named_children:
        call = node.named_children[0] if node.type == "expression_statement" else node
        callee = _field(call, "function") if call.type == "call_expression" else ""
        given = call.child_by_field_name("arguments") if callee else None
        arguments = given.named_children if given else []
        function = next((a for a in arguments if a.type in _JS_FUNCTIONS), None)
        body = function.child_by_field_name("body") if function else None
        if arguments and (match := _JS_TEST.fullmatch(callee)):
            literal = re.fullmatch(r"""(['"`])((?:(?!\$\{)[^\\\n])+)\1""", text_of(arguments[0]))
            yield Unit(
                "test",
                literal[2] if literal and not match["each"] else None,
                node,
                context,
                function,
            )
        elif body and body.type == "statement_block" and _JS_SUITE.fullmatch(callee):
            yield from _javascript(body, context + text_of(node).partition(text_of(body))[0])
        elif node.type == "import_statement" or re.fullmatch(
            r"(?s)(const|var|let)[^=]+= require\([^()]*\)[\w.]*;?", text_of(node)
        ):
            yield Unit("import", None, node)
        elif node.type.endswith("_declaration"):
            declared = re.match(r"(?:async\s+)?\w+\*?\s+(\w+)", text_of(node))
            yield Unit("declaration", declared[1] if declared else None, node, context)
        elif call.type not in ("comment", "string", "empty_statement"):
            yield Unit("other", None, node, context)


def _rust(block: Node, context: str) -> Iterator[Unit]:
    for node in block.named_children:
        marks = "".join(map(text_of, attributes(node)))
        body = node.child_by_field_name("body")
        if node.type == "mod_item" and body:
            yield from _rust(body, f"{context}{marks} mod {_field(node, 'name')} ")
        elif node.type == "function_item" and re.search(r"#\[(\w+::)*test\b", marks):
            yield Unit("test", _field(node, "name"), node, context + marks, node)
        elif node.type == "use_declaration":
            yield Unit("import", None, node, context + marks)
        elif node.type != "attribute_item" and "comment" not in node.type:
            yield Unit("declaration", _field(node, "name") or None, node, context + marks)


_READERS: dict[str, Callable[[Node, str], Iterator[Unit]]] = {
    "python": _python,
    "go": _go,
    "javascript": _javascript,
    "rust": _rust,
}


def split_rust(source: bytes) -> tuple[bytes, bytes]:
    """A Rust file's code, and the tests that it keeps beside it."""
    root = parse("lib.rs", source)
    code, tests, at = b"", b"", 0
    for node in root.named_children if root else ():
        marks = attributes(node)
        if node.type != "attribute_item" and any(
            re.match(r"#\[(cfg\(test\)|(\w+::)*test\b)", text_of(m)) for m in marks
        ):
            start = marks[0].start_byte
            code, tests, at = (
                code + source[at:start],
                tests + source[start : node.end_byte] + b"\n",
                node.end_byte,
            )
    return code + source[at:], tests
