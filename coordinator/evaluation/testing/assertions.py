"""Whether a test's source has anything in it that can fail."""

import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from coordinator.evaluation.languages.interface import Language
from coordinator.evaluation.parsing.syntax import descendants, text_of
from coordinator.evaluation.testing.parsed_test import ParsedTest

_ASSERTING = re.compile(
    r"assert|expect|raises|warns|verify|check|should|ensure|require\.|compare|match|equal|snapshot"
    r"|\bfail|throws|rejects|panic|unwrap|\.(error|fatal|ok\b|is\b|not\b|true\b|false\b)",
    re.IGNORECASE,
)
_HELPER_MODULE = re.compile(r"test(?!ing\b)|help|util|support|common")
_ALWAYS_RETURNS = re.compile(r"if\W+[Tt]rue\W+return\b")
_CONSTANTS = {"True", "False", "None", "true", "false", "null", "nil", "undefined"}


def has_dead_assertions(test: ParsedTest) -> bool:
    """Return whether all of its assertions are behind a `return`, or are caught and dropped."""
    written = (node for statement in test.unit.statements for node in descendants(statement))
    return any(_can_fail(test.language, n, set(), set()) for n in written) and not asserts(test)


def asserts(test: ParsedTest) -> bool:
    """Return whether anything in the test could fail on a wrong result. Doubt counts as yes."""
    language, function = test.language, test.unit.function
    if language.asserts_implicitly(test.unit, test.file):
        return True
    helpers = {
        unit.name
        for unit in test.file
        if unit.kind == "declaration" and unit.name
        if _ASSERTING.search(unit.text) or re.search(r"raise |throw ", unit.text)
    }
    helpers |= {
        word
        for unit in test.file
        if unit.kind == "import"
        and _HELPER_MODULE.search(re.sub(language.frameworks, "", unit.text))
        for word in re.findall(r"\w+", unit.text)
    }
    # A fixture may check, and so may whatever is handed Go's `t` or Jest's `done`.
    given = function.child_by_field_name("parameters") if function else None
    parameters = set(re.findall(r"[(,]\s*(\w+)", text_of(given))) - {"self"}
    # Whatever its name, a function of the file's own may run the code on constants and check that.
    own = {unit.name for unit in test.file if unit.function and unit.name in helpers}
    return any(
        language.callee(node) in own or _can_fail(language, node, helpers, parameters)
        for node in _reachable(test)
    )


def _reachable(test: ParsedTest) -> Iterator[Node]:
    """Yield the nodes of the test's body whose failure would fail the test."""
    for statement in test.unit.statements:
        if not test.language.drops_failures(statement):
            yield from descendants(statement)
        if statement.type == "return_statement" or _ALWAYS_RETURNS.match(text_of(statement)):
            return


def _can_fail(language: Language, node: Node, helpers: set[str], parameters: set[str]) -> bool:
    if node.type in ("raise_statement", "throw_statement", "try_expression"):
        return True
    if node.type == "assert_statement":
        return not _is_trivial(node.named_children[:1])
    if (callee := language.callee(node)) is None:
        return False
    arguments = node.named_children[-1]
    words = re.findall(r"\w+", callee)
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
    """Return the subject in `expect(subject).toBe(...)`."""
    callee = call.child_by_field_name("function")
    return [node for node in descendants(callee) if node.type == "arguments"] if callee else []


def _is_trivial(nodes: Iterable[Node]) -> bool:
    """Return whether each is constants alone, a thing compared with itself, or `... or True`."""
    for node in nodes:
        if re.search(r"(\bor|\|\|) (True|true|1)\)?$", text_of(node)):
            continue
        parts = [text_of(child) for child in node.named_children]
        same = len(parts) == 2 and parts[0] == parts[1] and "(" not in parts[0]
        names = (text_of(n) for n in descendants(node) if n.type.endswith("identifier"))
        if not same and any(name not in _CONSTANTS for name in names):
            return False
    return True
