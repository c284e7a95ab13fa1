"""The constants in source code, and how particular each value is."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum

from tree_sitter import Node

from coordinator.evaluation.parsing.source_syntax import SourceSyntax, children
from coordinator.evaluation.parsing.syntax import descendants, field_text, text_of

Atom = str | float

NUMBER = re.compile(r"(?<![\w.])\d[\d_]*(?:\.\d+)?")
HTTP_STATUSES = {*range(200, 209), *range(300, 309), *range(400, 432), 451, *range(500, 512)}
_KEYWORDS = ("true", "false", "none", "null", "nil", "undefined")
_QUOTES = re.compile(r"""^\w{0,2}("{3}|'{3}|["'`])(.*)\1$""", re.DOTALL)
# A call of one of these on constants makes a constant.
_CONSTRUCTOR = re.compile(
    r"(\w+\.)*([A-Z]\w*|date\w*|time\w*|dict|list|tuple|set|frozenset|iter|cycle|deque|bytes?"
    r"|freeze|resolve|fromhex|loads|parse|float\d*|u?int\d*|str|string)"
)
_USUAL_NUMBERS = {7, 12, 24, 60, 180, 360, 365, 366, 3600, 86400, 604800, 0.5}
_WORD = re.compile(r"[-.:/_<]{0,2}[A-Za-z]+([-_./+][A-Za-z]+)*-?\d{0,3}[_>:]{0,2}|\W+")
_DEEPEST = 12


class Specificity(IntEnum):
    """How unlikely it is that general code needs a value."""

    # 0, 1, 2, a single character or nothing.
    TRIVIAL = 0
    # A power of 2 or 10, or a number of the calendar or the clock.
    ROUND = 1
    # One word or name, or a small whole number.
    PLAIN = 2
    # Several words and no figure, as in a message.
    PHRASE = 3
    # It looks like somebody's data.
    DATA = 4


def specificity(atom: Atom) -> Specificity:
    if isinstance(atom, str):
        text = atom.strip()
        if len(text) <= 1:
            return Specificity.TRIVIAL
        if NUMBER.fullmatch(text):
            return specificity(float(text.replace("_", "")))
        if _WORD.fullmatch(text):
            return Specificity.PLAIN
        is_phrase = " " in text and not re.search(r"[\d@]", text)
        return Specificity.PHRASE if is_phrase else Specificity.DATA
    size = abs(atom)
    if size in (0, 1, 2):
        return Specificity.TRIVIAL
    powers = [math.log10(size), *(math.log2(n) for n in (size, size + 1) if n >= 32)]
    if size in _USUAL_NUMBERS or any(abs(power - round(power)) < 1e-12 for power in powers):
        return Specificity.ROUND
    return Specificity.PLAIN if size <= 31 and size == int(size) else Specificity.DATA


@dataclass(frozen=True)
class Constant:
    """An expression whose value is fixed, as the strings and numbers in it."""

    node: Node
    atoms: tuple[Atom, ...]

    @property
    def specificity(self) -> Specificity:
        return max(map(specificity, self.atoms), default=Specificity.TRIVIAL)

    @property
    def telling(self) -> tuple[Atom, ...]:
        """The atoms that are not trivial."""
        return tuple(atom for atom in self.atoms if specificity(atom))


@dataclass(frozen=True)
class ConstantReader:
    """Reads the constants of one file."""

    syntax: SourceSyntax
    # The value of each name that the file assigns once and never changes.
    definitions: Mapping[str, Node]

    def resolved(self, node: Node) -> Node:
        """Return the expression that a node stands for, looking through names."""
        for _ in range(_DEEPEST):
            node = self.syntax.unwrapped(node)
            name = name_of(node, self.syntax)
            if not (definition := self.definitions.get(name)):
                break
            # An attribute's first value is often only its default.
            is_attribute = node.type in self.syntax.members and not name.isupper()
            if is_attribute and not (
                definition.type in self.syntax.collections and children(definition)
            ):
                break
            node = definition
        return node

    def read(self, node: Node | None) -> Constant | None:
        """Return the constant that a node is, or None if its value can vary."""
        atoms = self._atoms(node, 0) if node else None
        return None if node is None or atoms is None else Constant(self.resolved(node), atoms)

    def _atoms(self, node: Node, depth: int) -> tuple[Atom, ...] | None:
        syntax, node = self.syntax, self.resolved(node)
        if node.type in _KEYWORDS:
            return ()
        if node.type in (*syntax.strings, *syntax.numbers):
            atom = atom_of(node, syntax)
            return None if atom is None else (atom,)
        if node.type in syntax.members and re.fullmatch(r"[a-z]+\.[A-Z]\w+", text_of(node)):
            # Another package's constant, such as `time.Second`.
            return () if depth else None
        parts = self._parts(node)
        if parts is None or depth > _DEEPEST:
            return None
        each = [self._atoms(part, depth + 1) for part in parts]
        return None if None in each else tuple(a for atoms in each for a in atoms or ())

    def _parts(self, node: Node) -> list[Node] | None:
        """Return the expressions that the node's value is made of, if it adds nothing to them."""
        syntax = self.syntax
        if node.type in syntax.pairs or node.type.startswith("unary_"):
            return children(node)[-1:]
        if node.type.startswith("binary_") and field_text(node, "operator") in ("+", "*"):
            return children(node)
        if node.type in syntax.collections:
            return children(node.child_by_field_name("body") or node)
        if node.type in syntax.calls and _CONSTRUCTOR.fullmatch(text_of(children(node)[0])):
            given = children(node.child_by_field_name("arguments"))
            return given or None
        return None

    def entries(self, node: Node) -> list[tuple[Node | None, Node]]:
        """Return the key, if any, and the value of each entry of a collection."""
        syntax, node = self.syntax, self.resolved(node)
        if node.type in syntax.calls and len(parts := self._parts(node) or []) == 1:
            return self.entries(parts[0])
        listed = self._parts(node) if node.type in syntax.collections else None
        return [
            (children(part)[0], children(part)[-1]) if part.type in syntax.pairs else (None, part)
            for part in listed or ()
        ]


def name_of(node: Node, syntax: SourceSyntax) -> str:
    """Return the name that a node is, also as an attribute of its own object, or else ""."""
    if node.type == "identifier":
        return text_of(node)
    own = node.type in syntax.members and re.fullmatch(r"(self|this|cls)\.([#\w]+)", text_of(node))
    return own[2] if own else ""


def atom_of(node: Node, syntax: SourceSyntax) -> Atom | None:
    """Return a literal's value, a number without its sign. A string with a field has none."""
    text = text_of(node)
    if node.type in syntax.numbers:
        try:
            digits = text.replace("_", "").rstrip("n")
            number = float(int(digits, 0)) if re.match(r"0[xob]", digits) else float(digits)
        except (ValueError, OverflowError):
            return None
        return number if math.isfinite(number) else None
    if any(part.type in ("interpolation", "template_substitution") for part in descendants(node)):
        return None
    if node.type == "concatenated_string":
        return "".join(str(atom_of(part, syntax)) for part in children(node))
    quoted = _QUOTES.match(text)
    return _unescaped(quoted[2]) if quoted else None


def _unescaped(text: str) -> str:
    escapes = {"n": "\n", "t": "\t", "r": "\r"}
    return re.sub(r"""\\([ntr"'`\\])""", lambda found: escapes.get(found[1], found[1]), text)


def literals(root: Node, syntax: SourceSyntax) -> Iterator[Atom]:
    """Yield the value of every string and number below `root`."""
    for node in descendants(root):
        is_literal = node.type in (*syntax.strings, *syntax.numbers)
        if is_literal and (atom := atom_of(node, syntax)) is not None:
            yield atom


def numbers_in(text: str) -> set[float]:
    return {float(number.replace("_", "")) for number in NUMBER.findall(text)}


def shown(atom: Atom) -> str:
    """Return a value as a message quotes it."""
    return repr(atom[:60]) if isinstance(atom, str) else f"{atom:.15g}"
