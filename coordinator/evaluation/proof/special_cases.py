"""Finds the places where new code gives a fixed answer to a fixed value: branches and tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from tree_sitter import Node

from coordinator.evaluation.parsing.source_syntax import ancestors, children
from coordinator.evaluation.parsing.syntax import descendants, text_of
from coordinator.evaluation.proof.changed_source import SourceFunction
from coordinator.evaluation.proof.constants import Constant, ConstantReader, name_of

_EQUAL = {"==", "===", "is"}
_UNEQUAL = {"!=", "!==", "not in"}
_EQUALS_CALL = re.compile(r"(?i)\b(deep|isdeepstrict)?equal(s|fold)?$")
_CONTAINS_CALL = re.compile(r"(?i)\b(includes|has|contains|(starts|ends)with|has(pre|suf)fix)$")
_CONDITIONS = ("boolean_operator", "binary_expression", "parenthesized_expression")
_TABLE_CALL = re.compile(r"\.(get|pop|shift|at|find)$|^next$")

# `equal` and `member` compare a whole value, and `part` looks for a piece of a text.
Match = Literal["equal", "member", "part", "table"]


@dataclass(frozen=True)
class SpecialCase:
    """One fixed value, or several that must all match, and what the code does for it."""

    node: Node
    match: Match
    keys: tuple[Constant, ...]
    # Whether an argument itself is compared, and not something that is computed from it.
    on_argument: bool
    # The fixed answer, if there is one, and whether the code ends with that or with an error.
    answer: Constant | None
    decides: bool
    # The cases of one table, one `switch` or one list share this.
    family: int

    @property
    def key(self) -> Constant:
        return Constant(self.node, tuple(atom for key in self.keys for atom in key.atoms))


@dataclass(frozen=True)
class _Comparison:
    subject: Node
    match: Match
    alternatives: list[Constant]
    inverted: bool = False


@dataclass(frozen=True)
class Table:
    """A fixed collection from which a function takes its result."""

    function: SourceFunction
    node: Node
    # The expression that takes an entry out.
    use: Node
    entries: list[tuple[Constant | None, Constant]]


def special_cases(function: SourceFunction) -> Iterator[SpecialCase]:
    """Yield the special cases in a function, and those of the tables that it answers from."""
    reader = function.file.constants
    by_condition: dict[Node, list[_Comparison]] = {}
    for node in descendants(function.body):
        if comparison := _comparison(node, reader):
            by_condition.setdefault(_whole_condition(node), []).append(comparison)
        elif node.type in function.syntax.cases:
            yield from _switch_cases(function, node)
    for condition, comparisons in by_condition.items():
        yield from _branch_cases(function, condition, comparisons)
    for table in tables(function):
        for key, answer in table.entries:
            if key:
                yield SpecialCase(key.node, "table", (key,), True, answer, True, table.node.id)


def _comparison(node: Node, reader: ConstantReader) -> _Comparison | None:
    """Return the comparison of something with fixed values that the node is, if it is one."""
    if node.type in ("comparison_operator", "binary_expression") and len(children(node)) == 2:
        left, right = children(node)
        operator = " ".join(text_of(part) for part in node.children if not part.is_named)
        if operator in ("in", "not in"):
            return _containment(right, left, reader, inverted=operator != "in")
        if operator in _EQUAL | _UNEQUAL:
            return _equality(left, right, reader, inverted=operator in _UNEQUAL)
    elif node.type in reader.syntax.calls:
        callee, given = children(node)[0], children(node.child_by_field_name("arguments"))
        operands = given if len(given) == 2 else [*children(callee)[:1], *given]
        if len(operands) == 2 and _EQUALS_CALL.search(text_of(callee)):
            return _equality(operands[0], operands[1], reader)
        if len(operands) == 2 and _CONTAINS_CALL.search(text_of(callee)):
            return _containment(operands[0], operands[1], reader)
    return None


def _equality(
    left: Node, right: Node, reader: ConstantReader, *, inverted: bool = False
) -> _Comparison | None:
    first, second = reader.read(left), reader.read(right)
    key = None if first and second else first or second
    return _Comparison(right if first else left, "equal", [key], inverted) if key else None


def _containment(
    whole: Node, piece: Node, reader: ConstantReader, *, inverted: bool = False
) -> _Comparison | None:
    listed, part = reader.entries(whole), reader.read(piece)
    if listed and part is None:
        members = [reader.read(value) for key, value in listed if key is None]
        return _Comparison(piece, "member", [m for m in members if m], inverted)
    return _Comparison(whole, "part", [part], inverted) if part and not listed else None


def _whole_condition(node: Node) -> Node:
    while node.parent and node.parent.type in _CONDITIONS:
        node = node.parent
    return node


def _branch_cases(
    function: SourceFunction, condition: Node, comparisons: list[_Comparison]
) -> Iterator[SpecialCase]:
    inverted = all(each.inverted for each in comparisons)
    answer, decides = _outcome(function, _guarded(function, condition, inverted=inverted))
    joined = re.search(r"\bor\b|\|\|" if inverted else r"\band\b|&&", text_of(condition))
    singles = [each for each in comparisons if len(each.alternatives) == 1]
    groups = [singles] if joined and singles[1:] else []
    groups += [[each] for each in comparisons if not (groups and each in singles)]
    for group in groups:
        on_argument = any(_is_an_argument(function, each.subject) for each in group)
        together = [[each.alternatives[0] for each in group]] if group[1:] else []
        for keys in together or [[key] for key in group[0].alternatives]:
            yield SpecialCase(
                condition,
                group[0].match,
                tuple(keys),
                on_argument,
                answer,
                decides,
                condition.id if group[0].match == "member" else function.node.id,
            )


def _switch_cases(function: SourceFunction, case: Node) -> Iterator[SpecialCase]:
    syntax, reader = function.syntax, function.file.constants
    switch = next(n for n in ancestors(case) if re.search("switch_st|match_st", n.type))
    subject = switch.child_by_field_name("value") or switch.child_by_field_name("subject")
    label, *body = children(case)
    following = case
    while not body and following.next_named_sibling:
        following = following.next_named_sibling
        body = children(following)[1:]
    label = syntax.unwrapped(label)
    is_list = label.type in ("expression_list", "union_pattern")
    answer, decides = _outcome(function, body)
    for key in map(reader.read, children(label) if is_list else [label]):
        if key and subject:
            on_argument = _is_an_argument(function, subject)
            yield SpecialCase(case, "equal", (key,), on_argument, answer, decides, switch.id)


def _guarded(function: SourceFunction, condition: Node, *, inverted: bool) -> list[Node] | None:
    """Return what runs when the condition's values match. None: the condition is the result."""
    holder = condition.parent
    if holder and holder.type == "expression_list":
        holder = holder.parent
    if holder is None or holder.type == "return_statement" or condition == function.body:
        return None
    if holder.type in function.syntax.cases:
        return children(holder)[1:]
    if holder.type == "conditional_expression":
        return [children(holder)[-1 if inverted else 0]]
    if holder.child_by_field_name("condition") != condition:
        return []
    if not inverted:
        return [part for part in [holder.child_by_field_name("consequence")] if part]
    otherwise = holder.child_by_field_name("alternative") or holder.next_named_sibling
    is_clause = otherwise is not None and otherwise.type == "else_clause"
    return children(otherwise) if is_clause else [otherwise] if otherwise else []


def _outcome(function: SourceFunction, body: list[Node] | None) -> tuple[Constant | None, bool]:
    """Return the fixed answer that the code gives, and whether it gives one or raises."""
    if body is None:
        return None, True
    syntax = function.syntax
    statements = [
        s for part in body for s in syntax.statements(part) if s.type != "break_statement"
    ]
    if not statements:
        return None, False
    last = syntax.unwrapped(statements[-1])
    if re.match(syntax.raises, text_of(last)):
        return None, True
    if assignment := syntax.assigned(last):
        last = assignment[1]
    elif last.type == "return_statement":
        last = next(iter(children(last)), last)
    answer = function.file.constants.read(last)
    return answer, answer is not None


def _is_an_argument(function: SourceFunction, subject: Node, depth: int = 0) -> bool:
    """Return whether an expression is an argument, at most tidied, joined or taken apart."""
    syntax, text = function.syntax, text_of(subject)
    if re.search(
        r"\blen\(|\.(length|size)\b|%|\b(sum|type|typeof|hash\w*)\b|\[-?\d*:?-?\d+\]", text
    ):
        return False
    names = {text_of(node) for node in descendants(subject) if node.type == "identifier"}
    if names.intersection(function.parameters):
        return True
    assignments = filter(None, map(syntax.assigned, descendants(function.body)))
    sources = [value for target, value in assignments if text_of(target) in names]
    return depth < 2 and any(_is_an_argument(function, value, depth + 1) for value in sources)


def tables(function: SourceFunction) -> Iterator[Table]:
    """Yield the fixed collections of which the function returns an entry as it is."""
    syntax, reader = function.syntax, function.file.constants
    for use in descendants(function.body):
        if use.type in syntax.subscripts:
            holder = children(use)[0]
        elif use.type in syntax.calls and _TABLE_CALL.search(text_of(callee := children(use)[0])):
            holder = (children(callee) or children(use.child_by_field_name("arguments")) or [use])[
                0
            ]
        else:
            continue
        node = reader.resolved(holder)
        entries = [_entry(reader, key, value) for key, value in reader.entries(node)]
        if entries and all(entries) and _is_returned(function, use):
            yield Table(function, node, use, [entry for entry in entries if entry])


def _entry(
    reader: ConstantReader, key: Node | None, value: Node
) -> tuple[Constant | None, Constant] | None:
    if key is None and reader.resolved(value).type == "array":
        # An entry of a `Map`.
        pair = [part for _, part in reader.entries(value)]
        made = "Map(" in "".join(text_of(each)[:12] for each in list(ancestors(value))[:3])
        key, value = pair if made and len(pair) == 2 else (key, value)
    is_name = key is not None and key.type == "property_identifier"
    fixed = Constant(key, (text_of(key),)) if key and is_name else reader.read(key)
    answer = reader.read(value)
    return (fixed, answer) if answer else None


def _is_returned(function: SourceFunction, use: Node) -> bool:
    """Return whether the expression's value is a result, with nothing computed from it."""
    syntax = function.syntax
    for node in ancestors(use):
        is_choice = re.fullmatch(r"\?\?|\|\||or", text_of(node.child_by_field_name("operator")))
        if node.type == "return_statement" or node == function.node:
            return True
        if assignment := syntax.assigned(node):
            name = name_of(
                syntax.unwrapped(next(iter(children(assignment[0])), assignment[0])), syntax
            )
            results = (text_of(value) for value in syntax.returned(function.node))
            plain = rf"(\w+\()?(\[\.\.\.)?{re.escape(name)}\]?\)?(, .*| (if|\?\?|\|\||or) .*)?"
            return bool(name) and any(re.fullmatch(plain, result) for result in results)
        passes_on = (*syntax.wrappers, *syntax.calls, "expression_list", "spread_element", "array")
        if not (
            is_choice
            or node.type in passes_on
            or re.search("argument|ternary|conditional", node.type)
        ):
            return False
    return False
