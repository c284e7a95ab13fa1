"""Edits of a file's bytes."""

from collections.abc import Iterable
from dataclasses import dataclass

from tree_sitter import Node


@dataclass(frozen=True)
class Splice:
    """New text for a range of bytes."""

    start: int
    end: int
    text: str = ""


def replacing(node: Node, text: str) -> Splice:
    return Splice(node.start_byte, node.end_byte, text)


def inserting(at: int, text: str) -> Splice:
    return Splice(at, at, text)


def surrounding(node: Node, before: str, after: str) -> list[Splice]:
    return [inserting(node.start_byte, before), inserting(node.end_byte, after)]


def spliced(source: bytes, splices: Iterable[Splice]) -> bytes:
    """Return `source` with the edits made. One that overlaps an earlier one is left out."""
    parts, position = [], 0
    for each in sorted(splices, key=lambda splice: (splice.start, splice.end)):
        if each.start >= position:
            parts += [source[position : each.start], each.text.encode()]
            position = each.end
    return b"".join([*parts, source[position:]])
