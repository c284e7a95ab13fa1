"""Chooses at most one small, plainly wrong edit for each changed line of a function."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from coordinator.domain.documents import shorten
from coordinator.evaluation.parsing.source_syntax import (
    SourceSyntax,
    ancestors,
    children,
    is_logging,
)
from coordinator.evaluation.parsing.splices import Splice, replacing, surrounding
from coordinator.evaluation.parsing.syntax import text_of
from coordinator.evaluation.proof.changed_source import SourceFunction

# Each is the opposite, and not a neighbour such as `<=` for `<`, which is often just as right.
_OPPOSITES = {
    "==": "!=",
    "!=": "==",
    "===": "!==",
    "!==": "===",
    "<": ">=",
    ">": "<=",
    "<=": ">",
    ">=": "<",
    "+": "-",
    "-": "+",
    "*": "+",
    "/": "*",
    "and": "or",
    "or": "and",
    "&&": "||",
    "||": "&&",
}
_OPERATIONS = ("binary_expression", "binary_operator", "comparison_operator", "boolean_operator")
_BRANCHES = ("if_statement", "elif_clause")
# A test can hardly tell whether these ran: they pass an error on, release something or save time.
_UNOBSERVABLE = re.compile(
    r"[eE]rr\w* != nil|\.R?(Unl|L)ock\(|\.([cC]lose|[fF]lush|Grow|Sync|unref)\(|\bsuper\b|\bmake\("
    r"|\bsleep\(|\bSleep\(|TYPE_CHECKING|version_info|\bplatform\b|\bGOOS\b"
)


@dataclass(frozen=True)
class Mutant:
    """One wrong edit of one line."""

    line: int
    edit: list[Splice]
    # What was done, as it follows the word "With".
    description: str
    # For a branch, its condition and the code that this chooses.
    condition: str = ""
    outcome: str = ""


def mutants(function: SourceFunction, lines: set[int]) -> list[Mutant]:
    """Return a mutant for each of the `lines` that has one, those of conditions first."""
    found: dict[int, Mutant] = {}
    nodes = [
        node
        for node in function.syntax.own_nodes(function.node)
        if node.start_point[0] + 1 in lines and not _is_left_alone(node, function)
    ]
    for make in (
        _branch_never_taken,
        _one_side_always_chosen,
        _operator_swapped,
        _statement_skipped,
    ):
        for mutant in (each for node in nodes for each in make(node, function.syntax)):
            found.setdefault(mutant.line, mutant)
    return list(found.values())


def _is_left_alone(node: Node, function: SourceFunction) -> bool:
    """Return whether the node only words a message, or keeps a loop from running for ever."""
    for each in (node, *ancestors(node)):
        if each == function.node:
            break
        is_statement = each.type.endswith("_statement")
        if is_statement and (is_logging(each) or re.match(function.syntax.raises, text_of(each))):
            return True
        counts_itself = each.type == "for_statement" and not (
            each.child_by_field_name("right") or children(each)[0].type == "range_clause"
        )
        if counts_itself or each.type in ("while_statement", "do_statement", "assert_statement"):
            return True
    return bool(_UNOBSERVABLE.search(text_of(node).partition("\n")[0]))


def _quoted(node: Node) -> str:
    return f"`{shorten(' '.join(text_of(node).split()), 80)}`"


def _branch_never_taken(node: Node, syntax: SourceSyntax) -> Iterator[Mutant]:
    if node.type in _BRANCHES and (condition := node.child_by_field_name("condition")):
        body = syntax.statements(node.child_by_field_name("consequence"))
        if not all(map(is_logging, body)):
            inner = syntax.unwrapped(condition)
            edit = surrounding(inner, "((", f") {syntax.conjunction} {syntax.false})")
            said, outcome = f"{_quoted(inner)} never true", " ".join(map(text_of, body))
            yield Mutant(node.start_point[0] + 1, edit, said, text_of(inner), outcome)


def _one_side_always_chosen(node: Node, syntax: SourceSyntax) -> Iterator[Mutant]:
    """Yield the mutant in which a choice between two values always gives the first."""
    if node.type in ("ternary_expression", "conditional_expression"):
        first, *_, second = children(node)
        condition = node.child_by_field_name("condition") or children(node)[1]
        kept = node.child_by_field_name("consequence") or first
        said = f"{_quoted(condition)} always true"
        edit = [replacing(node, text_of(kept))]
        yield Mutant(node.start_point[0] + 1, edit, said, text_of(condition), text_of(second))


def _operator_swapped(node: Node, syntax: SourceSyntax) -> Iterator[Mutant]:
    operators = [part for part in node.children if not part.is_named]
    if node.type in _OPERATIONS and len(operators) == 1 and not _decides_on_logging(node, syntax):
        old = text_of(operators[0])
        joins_text = old == "+" and any(part.type in syntax.strings for part in children(node))
        if old in _OPPOSITES and not joins_text:
            description = f"`{_OPPOSITES[old]}` in place of `{old}` in {_quoted(node)}"
            edit = [replacing(operators[0], _OPPOSITES[old])]
            yield Mutant(node.start_point[0] + 1, edit, description)


def _decides_on_logging(node: Node, syntax: SourceSyntax) -> bool:
    branch = next((each for each in ancestors(node) if each.type in _BRANCHES), None)
    body = syntax.statements(branch.child_by_field_name("consequence")) if branch else []
    return bool(body) and all(map(is_logging, body))


def _statement_skipped(node: Node, syntax: SourceSyntax) -> Iterator[Mutant]:
    in_a_block = node.parent is not None and node.parent.type.endswith(("block", "statement_list"))
    if in_a_block and node.type in (
        "expression_statement",
        "assignment_statement",
        "inc_statement",
    ):
        inner = syntax.unwrapped(node)
        assignment = syntax.assigned(inner)
        # Without a variable's value the code only crashes, which any test notices.
        names_a_value = assignment and assignment[0].type not in (
            *syntax.members,
            *syntax.subscripts,
        )
        if not (names_a_value or inner.type in syntax.strings or "yield" in inner.type):
            yield Mutant(node.start_point[0] + 1, syntax.skipped(node), f"{_quoted(node)} left out")
