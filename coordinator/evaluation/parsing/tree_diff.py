"""The smallest parts in which two syntax trees differ, and edits that carry some of them over."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from tree_sitter import Node

from coordinator.evaluation.parsing.splices import Splice
from coordinator.evaluation.parsing.syntax import text_of

_STRING = re.compile(r"(\w+_)?string(_literal)?|(rune|char|character)_literal|regex")
_NUMBER = re.compile(r"integer|float|number|\w*(int|integer|float|floating_point)_literal")
_WORD_LITERALS = {"true", "false", "none", "null", "nil", "undefined"}
# Beyond these, comparing every pair of nodes takes too long, and Python's stack is too short.
_MOST_PAIRS, _DEEPEST = 40_000, 150
_LEAST_SIMILARITY = 0.3


@dataclass(frozen=True)
class TreeEdit:
    """A node that was replaced, deleted (`new` is None) or inserted (`old` is None)."""

    old: Node | None
    new: Node | None
    # The node of the old tree that has the change among its children.
    parent: Node
    # For an insertion, the child of `parent` that it follows, if there is one.
    after: Node | None = None

    @property
    def splice(self) -> Splice:
        """The edit of the old source. An insertion must be into a list with commas."""
        text = text_of(self.new)
        if self.old and self.new:
            return Splice(self.old.start_byte, self.old.end_byte, text)
        if self.old:
            comma = self.old.next_sibling
            last = comma if comma and comma.type == "," else self.old
            return Splice(self.old.start_byte, last.end_byte)
        if self.after:
            return Splice(self.after.end_byte, self.after.end_byte, f", {text}")
        at = self.parent.start_byte + 1
        return Splice(at, at, f"{text}, " if self.parent.named_children else text)


def is_string(node: Node) -> bool:
    return node.is_named and bool(_STRING.fullmatch(node.type))


def is_number(node: Node) -> bool:
    signed = node.type.startswith("unary") and re.fullmatch(r"-[\d._]+", text_of(node))
    return bool(signed or (node.is_named and _NUMBER.fullmatch(node.type)))


def is_literal(node: Node) -> bool:
    is_word = node.child_count == 0 and text_of(node).lower() in _WORD_LITERALS
    return is_word or is_string(node) or is_number(node)


def content_of(literal: Node) -> str:
    """Return a literal's text. That of a string has no quotes, and no escapes before quotes."""
    text = text_of(literal)
    quoted = re.fullmatch(r"""(?s)[A-Za-z]{0,2}#*("{3}|'{3}|["'`/])(.*)\1[#a-z]*""", text)
    return re.sub(r"""\\(["'])""", r"\1", quoted[2]) if quoted else text


def leaves(root: Node) -> Iterator[Node]:
    """Yield the names and literals in `root`, in order, without comments."""
    pending = [root]
    while pending:
        node = pending.pop()
        if is_literal(node) or (node.child_count == 0 and node.is_named):
            yield from [node] if "comment" not in node.type else []
        else:
            pending += reversed(_children(node))


def tree_edits(old: Node, new: Node, depth: int = 0) -> Iterator[TreeEdit]:
    """Yield how `old` became `new`. Operators, layout and comments are not compared."""
    if old.text == new.text:
        return
    before, after = _children(old), _children(new)
    whole = old.type != new.type or is_literal(old) or not old.child_count or depth > _DEEPEST
    if whole:
        yield TreeEdit(old, new, old.parent or old)
        return
    previous = None
    for was, now in paired(before, after):
        if was and now:
            yield from tree_edits(was, now, depth + 1)
        else:
            yield TreeEdit(was, now, old, previous)
        previous = was or previous


def paired(
    old: Sequence[Node], new: Sequence[Node], *, by_position: bool = True
) -> Iterator[tuple[Node | None, Node | None]]:
    """Yield each node of two lists with its counterpart in the other, or with None.

    With `by_position`, nodes that stand in each other's place need not resemble each other.
    """
    if not by_position:
        yield from _most_alike(old, new)
        return
    texts = [[text_of(node) for node in nodes] for nodes in (old, new)]
    if len(old) == len(new) and sum(a != b for a, b in zip(*texts, strict=True)) <= 1:
        yield from zip(old, new, strict=True)
        return
    for tag, a, b, c, d in SequenceMatcher(None, texts[0], texts[1]).get_opcodes():
        if tag == "equal" or b - a == d - c:
            yield from zip(old[a:b], new[c:d], strict=True)
        else:
            yield from _most_alike(old[a:b], new[c:d])


def _most_alike(
    old: Sequence[Node], new: Sequence[Node]
) -> Iterator[tuple[Node | None, Node | None]]:
    """Pair nodes in their order, the most similar first."""
    words = {node: set(re.findall(r"\w+", text_of(node))) for node in (*old, *new)}
    scores = [
        (-similarity(words[was], words[now]), i, j)
        for i, was in enumerate(old if len(old) * len(new) <= _MOST_PAIRS else ())
        for j, now in enumerate(new)
        if was.type == now.type
    ]
    chosen: list[tuple[int, int]] = []
    for score, i, j in sorted(scores):
        if -score >= _LEAST_SIMILARITY and all((i - a) * (j - b) > 0 for a, b in chosen):
            chosen.append((i, j))
    a = b = 0
    for i, j in [*sorted(chosen), (len(old), len(new))]:
        yield from ((node, None) for node in old[a:i])
        yield from ((None, node) for node in new[b:j])
        yield from zip(old[i : i + 1], new[j : j + 1], strict=True)
        a, b = i + 1, j + 1


def similarity(one: set[str], other: set[str]) -> float:
    """Return the share of their words that two sets have in common."""
    return len(one & other) / (len(one | other) or 1)


def _children(node: Node) -> list[Node]:
    return [child for child in node.named_children if "comment" not in child.type]
