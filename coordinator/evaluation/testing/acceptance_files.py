"""Reads the tests that a planner has added to a file."""

import re
import textwrap

from coordinator.domain.acceptance import AcceptanceTest
from coordinator.evaluation import file_kinds
from coordinator.evaluation.parsing.syntax import Unit, descendants, text_of
from coordinator.evaluation.testing.parsed_test import ParsedTest, parse_tests

_QUOTES = ("'", '"')
_LAYOUT = (",", ";", "(", ")", *_QUOTES, "string_start", "string_end")
# The nodes whose extent is all that brackets, commas or indentation say.
_GROUPS = re.compile(
    r"block|call|\w+_operator|(call|binary|unary)_expression|method_invocation|assert_statement"
    r"|argument_list|arguments|token_tree"
)


def added_tests(path: str, before: str | None, text: str) -> list[ParsedTest]:
    """Return the tests that `text` has and `before` lacks."""
    known = [test.unit for test in parse_tests(path, (before or "").encode())]
    return [
        test
        for test in parse_tests(path, text.encode())
        if not any(old.name == test.unit.name and same_code(old, test.unit) for old in known)
    ]


def mode_of(content: bytes) -> str:
    """Return git's mode for a new file. A script must be executable."""
    return "100755" if content.startswith(b"#!") else "100644"


def syntax_error(path: str, before: str | None, text: str) -> int | None:
    """Return the line of a syntax error, unless the grammar cannot read the base's copy either."""
    old, new = (file_kinds.parse(path, source.encode()) for source in (before or "", text))
    if old is None or new is None or old.has_error or not new.has_error:
        return None
    return max(node.start_point[0] for node in descendants(new) if node.has_error) + 1


def same_code(one: Unit, other: Unit) -> bool:
    """Return whether two units differ at most in what a formatter or a comment changes."""
    return one.text == other.text or _tokens(one) == _tokens(other)


def _tokens(unit: Unit) -> list[tuple[str, str]]:
    """Return the unit's syntax tree in order, without comments, quotes and spare punctuation."""
    found, pending = [("context", re.sub(r"[\s'\"]", "", unit.context))], [unit.node]
    while pending:
        node = pending.pop()
        if "comment" in node.type or node.type in _LAYOUT:
            continue
        if node.type == "string_content":
            found.append((node.type, _without_escaped_quotes(text_of(node))))
        elif node.type == "string" and node.children and node.children[0].type in _QUOTES:
            found.append((node.type, _without_escaped_quotes(text_of(node)[1:-1])))
        elif not node.children:
            found.append((node.type, text_of(node)))
        else:
            size = sum("comment" not in child.type for child in node.named_children)
            found += [(node.type, str(size))] if size and _GROUPS.fullmatch(node.type) else []
            pending += node.children
    return found


def _without_escaped_quotes(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: found[1] if found[1] in _QUOTES else found[0], text)


def with_line_ends_of(model: str, text: str) -> str:
    """Return `text` with the line ends of `model`, unless that has both kinds."""
    plain, crlf = text.replace("\r\n", "\n"), model.count("\r\n")
    if not crlf:
        return plain
    return plain.replace("\n", "\r\n") if crlf == model.count("\n") else text


def described(test: ParsedTest) -> AcceptanceTest:
    """Return a named test as it is stored and shown."""
    unit = test.unit
    assert unit.name
    indent = "\t" if "\n\t" in unit.text else " "
    source = textwrap.dedent(indent * unit.node.start_point[1] + text_of(unit.node))
    return AcceptanceTest(name=unit.name, file=test.path, line=unit.line, source=source)
