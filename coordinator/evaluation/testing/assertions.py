"""What a test's source tells: whether it can fail, and how to make it."""

import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from coordinator.evaluation import file_kinds
from coordinator.evaluation.parsing.syntax import descendants, text_of
from coordinator.evaluation.testing.definitions import Unit

_CALLS = ("call", "call_expression", "macro_invocation")
_ASSERTING = re.compile(
    r"assert|expect|raises|warns|verify|check|should|ensure|require\.|compare|match|equal|snapshot"
    r"|\bfail|throws|rejects|panic|unwrap|\.(error|fatal|ok\b|is\b|not\b|true\b|false\b)",
    re.IGNORECASE,
)
_DROPS_FAILURES = re.compile(
    r"^with [\w.]*suppress\([^)]*\b(AssertionError|(Base)?Exception)\b"
    r"|\.catch\(\(?\w*\)? => (\{\s*\}|null|undefined)\);?$"
)
_CONSTANTS = {"True", "False", "None", "true", "false", "null", "nil", "undefined"}


def statements(test: Unit) -> list[Node]:
    body = test.body
    if body is None:
        return []
    children = body.named_children if body.type.endswith("block") else [body]
    listed = [
        s
        for child in children
        for s in (child.named_children if child.type == "statement_list" else [child])
    ]
    return [statement for statement in listed if "comment" not in statement.type]


def is_muffled(test: Unit, file: list[Unit]) -> bool:
    """It has assertions, but behind a `return`, or where their failure is caught and dropped."""
    written = (node for statement in statements(test) for node in descendants(statement))
    return any(_can_fail(node, set(), set()) for node in written) and not asserts(test, file)


def asserts(test: Unit, file: list[Unit]) -> bool:
    """Whether anything in the test could fail on a wrong result. Doubt counts as yes."""
    if "should_panic" in test.context or re.search(r"(?i)// (unordered )?output:", test.text):
        return True
    helpers = {
        unit.name
        for unit in file
        if unit.kind == "declaration"
        and unit.name
        and (_ASSERTING.search(unit.text) or "raise " in unit.text)
    }
    shared = [
        unit.text
        for unit in file
        if unit.kind == "import"
        and re.search(
            r"test(?!ing\b)|help|util|support|common",
            unit.text.replace("unittest", "")
            .replace("pytest", "")
            .replace("node:test", "")
            .replace("vitest", ""),
        )
    ]
    helpers |= {word for text in shared for word in re.findall(r"\w+", text)}
    # A fixture may check, and so may whatever is handed Go's `t` or Jest's `done`.
    given = test.function.child_by_field_name("parameters") if test.function else None
    parameters = set(re.findall(r"[(,]\s*(\w+)", text_of(given))) - {"self"}
    return any(_can_fail(node, helpers, parameters) for node in _reachable(test))


def _reachable(test: Unit) -> Iterator[Node]:
    for statement in statements(test):
        if not _swallows(statement):
            yield from descendants(statement)
        if statement.type == "return_statement":
            return


def _swallows(statement: Node) -> bool:
    """A `try` whose handler takes any failure and does nothing about it, or its like."""
    if _DROPS_FAILURES.search(text_of(statement)):
        return True
    handlers = [
        text_of(c) for c in statement.children if c.type in ("except_clause", "catch_clause")
    ]
    broad = r"except(\s+(Base)?Exception|\s+AssertionError)?(\s+as \w+)?:|catch"
    return any(
        re.match(broad, h) and not re.search(r"raise|throw|assert|expect|fail|done", h)
        for h in handlers
    )


def _can_fail(node: Node, helpers: set[str], parameters: set[str]) -> bool:
    if node.type in ("raise_statement", "throw_statement", "try_expression"):
        return True
    if node.type == "assert_statement":
        return not _is_trivial(node.named_children[:1])
    if node.type not in _CALLS:
        return False
    callee = text_of(node.child_by_field_name("function") or node.child_by_field_name("macro"))
    arguments = node.named_children[-1]
    words = re.findall(r"\w+", callee)
    if callee == "expect" and node.parent and node.parent.type == "expression_statement":
        # In JavaScript it takes a matcher to assert; elsewhere this is a helper of the project's.
        return node.type == "call" or len(arguments.named_children) > 1
    if _ASSERTING.search(callee):
        gives_up = (
            re.search(r"(?i)\bfail|error|fatal|panic", callee) or not arguments.named_children
        )
        return (
            bool(gives_up)
            or not _is_trivial([arguments])
            or not _is_trivial(_inner_arguments(node))
        )
    handed_on = parameters & {text_of(argument) for argument in arguments.named_children}
    # A method of the test's own class may be inherited from another file.
    unseen = (words[:1] == ["self"] and len(words) == 2) or "check=True" in text_of(arguments)
    helped = helpers.intersection(words) or handed_on & {"t", "done"}
    return bool(helped) or callee in parameters or unseen


def _inner_arguments(call: Node) -> list[Node]:
    """The subject in `expect(subject).toBe(...)`."""
    callee = call.child_by_field_name("function")
    return [node for node in descendants(callee) if node.type == "arguments"] if callee else []


def _is_trivial(nodes: Iterable[Node]) -> bool:
    """Constants alone, a thing compared with itself, or anything `or True`."""
    for node in nodes:
        if re.search(r"(\bor|\|\|) (True|true|1)\)?$", text_of(node)):
            continue
        parts = [text_of(child) for child in node.named_children]
        same = len(parts) == 2 and parts[0] == parts[1] and "(" not in parts[0]
        names = (text_of(n) for n in descendants(node) if n.type.endswith("identifier"))
        if not same and any(name not in _CONSTANTS for name in names):
            return False
    return True


def failing_statement(path: str, test: Unit) -> str | None:
    """A statement that must fail, in the test's own manner, so that a bent assertion shows too."""
    text, language = text_of(test.body), file_kinds.language(path)
    if "should_panic" in test.context or re.search(r"\.(failing|fails)\b", test.text):
        return None
    if language == "python":
        call = re.search(r"self\.assert(Equal|Is|True|In)\(", text)
        arguments = {"True": "False", "In": "1, ()"}.get(call[1], "1, 2") if call else ""
        return f"{call[0]}{arguments})" if call else "assert 1 == 2"
    if language == "go":
        parameter = re.match(r"func Test\w*\((\w\w*) \*testing\.T\)", text_of(test.node))
        return f'{parameter[1]}.Fatal("planted")' if parameter and parameter[1] != "_" else None
    if language == "rust":
        return "assert_eq!(1, 2);" if "assert_eq!" in text else "assert!(false);"
    if call := re.search(r"\bexpect\(.*\)\.(toBe|toEqual|toStrictEqual)\(", text):
        return f"expect(1).{call[1]}(2);"
    if call := re.search(
        r"(?<![\w.])((?:\w+\.)*(?:equal|strictEqual|deepEqual|deepStrictEqual))\(", text
    ):
        return f"{call[1]}(1, 2);"
    return 'throw new Error("planted");'


def with_first(source: bytes, inserts: Iterable[tuple[Unit, str]]) -> bytes:
    """`source` with a statement put first in the body of each unit's function."""
    for unit, statement in sorted(inserts, key=lambda pair: -pair[0].node.start_byte):
        body, first = unit.body, next(iter(statements(unit)), None)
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
