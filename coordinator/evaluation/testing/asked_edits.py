"""The base's copy of one test file, with only those of the work's edits that the task asks for."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from tree_sitter import Node

from coordinator.domain.documents import shorten
from coordinator.evaluation import file_kinds
from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.parsing.file_names import stem
from coordinator.evaluation.parsing.sentences import names_in
from coordinator.evaluation.parsing.source_syntax import ancestors
from coordinator.evaluation.parsing.splices import Splice, spliced
from coordinator.evaluation.parsing.syntax import Unit, descendants, text_of
from coordinator.evaluation.parsing.tree_diff import (
    TreeEdit,
    content_of,
    is_literal,
    is_number,
    is_string,
    leaves,
    paired,
    tree_edits,
)
from coordinator.evaluation.testing.asked_names import AskedNames, module_name
from coordinator.evaluation.testing.asked_values import AskedValues, Place
from coordinator.evaluation.testing.source_change import SourceChange

_COLLECTION = re.compile(r"list|tuple|set|dictionary|array|object|literal_value")
_VALUE = re.compile(
    rf"{_COLLECTION.pattern}|pair|\w+_element|attribute|\w*identifier|member_expression"
)
_REPLACES_CODE = re.compile(r"(?i)mock|patch|stub|fake|lambda|=>|\bfunc\b|skip|bypass|disable")
_EVASION = re.compile(r"(?i)\b(?:return|try|suppress|skip\w*|xfail|todo|or|logf?|continue)\b|\|\|")


@dataclass(frozen=True)
class AskedEdit:
    """One edit of a test file that the task asks for."""

    # In the base's copy.
    line: int | None
    # What changed, as a phrase.
    what: str


@dataclass
class AskedFile:
    """Carries the asked-for edits of one file over to the base's copy."""

    path: str
    source: SourceChange
    names: AskedNames
    values: AskedValues
    edits: list[AskedEdit] = field(default_factory=list)
    # The names of the tests that are taken out. None stands for those with a computed title.
    removed_tests: set[str | None] = field(default_factory=set)

    def carry_over(self, old: bytes, new: bytes, renames: dict[str, str]) -> bytes:
        """Return `old` with the edits made, and record them."""
        if not file_kinds.is_parsed(self.path):
            return self._with_lines(old, new, renames)
        renamed = self._with_renames(old, new, renames)
        edited = spliced(renamed, self._unit_splices(renamed, new))
        return self._with_imports(renamed, edited, new)

    def _note(self, node: Node | None, what: str) -> None:
        self.edits.append(AskedEdit(node.start_point[0] + 1 if node else None, what))

    def _units(self, source: bytes) -> list[Unit]:
        return file_kinds.units(self.path, source) or []

    # Renaming

    def _with_renames(self, old: bytes, new: bytes, renames: dict[str, str]) -> bytes:
        before, after = file_kinds.parse(self.path, old), file_kinds.parse(self.path, new)
        if not (renames and before and after):
            return old
        # A name that the work's copy still has means something else there, such as a method.
        kept = {text_of(leaf) for leaf in leaves(after)}
        chosen = [n for n in leaves(before) if text_of(n) in renames and text_of(n) not in kept]
        titles = {unit.name for unit in self._units(old) if unit.kind == "test"}
        chosen += [
            edit.old
            for edit in tree_edits(before, after)
            if edit.old
            and edit.new
            and not (is_string(edit.old) and content_of(edit.old) in titles)
            if with_renames(content_of(edit.old), renames) == content_of(edit.new)
            if is_string(edit.old) or not edit.old.named_children or edit.old.type == "dotted_name"
        ]
        for node in chosen:
            for name in names_in(text_of(node)) & renames.keys():
                self._note(node, f"`{name}` is renamed to `{renames[name]}`")
        return spliced(
            old,
            (Splice(n.start_byte, n.end_byte, with_renames(text_of(n), renames)) for n in chosen),
        )

    # Tests and declarations

    def _unit_splices(self, old: bytes, new: bytes) -> list[Splice]:
        before, after = ([u for u in self._units(s) if u.kind != "import"] for s in (old, new))
        removed, splices = self._removed_names(before, after), []
        for was, now in _counterparts(before, after):
            if now and was.text == now.text:
                continue
            if whole := self._removal(was, now, removed, new.decode(errors="replace")):
                splices.append(whole)
            elif now:
                place = Place(was.text, stem(self.path))
                parts = [e for e in tree_edits(was.node, now.node) if self._is_asked(e, place)]
                outcome = self._new_outcome(was, now, place, parts)
                splices += [outcome] if outcome else [edit.splice for edit in parts]
        return splices

    def _removed_names(self, before: list[Unit], after: list[Unit]) -> set[str]:
        """Return the removed names, and those of the deleted helpers that are built on them."""
        removed, staying = set(self.names.removed), {(u.name, u.context) for u in after}
        helpers = [
            u for u in before if u.kind == "declaration" and (u.name, u.context) not in staying
        ]
        while found := {
            name
            for unit in helpers
            if _used_names(unit.node) & removed
            for name in (unit.name, *re.findall(r"\b(?:self|this)\.(\w+) =", unit.text))
            if name and name not in removed
        }:
            removed |= found
        return removed

    def _removal(self, was: Unit, now: Unit | None, removed: set[str], work: str) -> Splice | None:
        """Return the edit that takes out a unit, or its lines, about code that is removed."""
        gone = (_used_names(was.node) - (_used_names(now.node) if now else set())) & removed
        if gone and not self._loses_other_checks(was, removed, work):
            what = f"`{min(gone & self.names.removed or gone)}` is removed with its tests"
        elif now is None and was.kind == "test" and not gone:
            if not self.names.tests_removed_behaviour(f"{was.name} {text_of(was.node)}"):
                return None
            what = "behaviour is removed with its tests"
        else:
            return None
        if now and not (was.kind == "test" and was.body and now.body):
            return None
        if now and was.body and now.body and _may_evade(was.body, now.body):
            return None
        self._note(was.node, what)
        if now and was.body:
            return Splice(was.body.start_byte, was.body.end_byte, text_of(now.body))
        if was.kind != "declaration":
            self.removed_tests.add(was.name)
        cheats = language_of(self.path).cheats
        return Splice(was.node.start_byte, was.node.end_byte, cheats.placeholder if cheats else "")

    def _loses_other_checks(self, test: Unit, removed: set[str], work: str) -> bool:
        """Return whether a lost statement tests changed code that stays, and nothing removed."""
        tainted, kept = set(removed), _squeezed(work)
        for statement in test.statements:
            names = _used_names(statement)
            if names & tainted:
                assigned = re.match(r"(?:(?:const|let|var) )?([\w, {}]+?) :?= ", text_of(statement))
                tainted |= names_in(assigned[1]) if assigned else set()
            elif (
                names & self.source.changed_functions and _squeezed(text_of(statement)) not in kept
            ):
                return bool(
                    re.match(r"(self\.|t\.)?(assert|expect|if |require\.)", text_of(statement))
                )
        return False

    def _is_asked(self, edit: TreeEdit, place: Place) -> bool:
        """Return whether the task asks for this edit of a value, a row or an argument."""
        old, new, parent = edit.old, edit.new, edit.parent
        if new and _adds_an_input(edit) and self.names.is_new_precondition(text_of(new)):
            self._note(old or parent, f"the code now needs {_shown(new)}")
            return True
        if old and new and _is_value(old) and _is_value(new):
            if is_string(old) and is_string(new):
                texts = content_of(old), content_of(new)
                if texts[0] == texts[1] or _is_title(old):
                    return False
                if not self.values.states(*texts, place) and self.values.rewords(*texts, place):
                    self._note(old, "messages are reworded")
                    return True
            asked = self._states(old, new, place)
            # Two long texts are shown from the word at which they begin to differ.
            pairs = enumerate(zip(text_of(old), text_of(new), strict=False))
            differs = next((at for at, (a, b) in pairs if a != b), 0)
            same = text_of(old).rfind(" ", 20, differs) + 1
            what = f"{_shown(old, same)} becomes {_shown(new, same)}"
        elif bool(old) != bool(new) and _COLLECTION.fullmatch(parent.type):
            gone = names_in(text_of(old)) & self.names.removed
            asked = bool(gone or (new and _is_value(new) and self._states(None, new, place)))
            what = f"`{min(gone)}` is removed" if gone else f"{_shown(new)} is expected too"
        elif bool(old) != bool(new) and "argument" in parent.type and parent.parent:
            function = (language_of(self.path).callee(parent.parent) or "").rpartition(".")[2]
            asked, what = self.names.has_new_signature(function), f"`{function}` has new parameters"
        else:
            return False
        if asked:
            self._note(old or parent, what)
        return asked

    def _states(self, old: Node | None, new: Node, place: Place) -> bool:
        known = {content_of(leaf) for leaf in leaves(old)} if old else set()
        added = [text for leaf in leaves(new) if (text := content_of(leaf)) not in known]
        was = content_of(old) if old and is_literal(old) else ""
        if not added and not new.named_children and not is_literal(new):
            return self.values.states(was, _squeezed(text_of(new)), place)
        return bool(added) and all(self.values.states(was, text, place) for text in added)

    def _new_outcome(
        self, was: Unit, now: Unit, place: Place, parts: list[TreeEdit]
    ) -> Splice | None:
        """Return the work's body of a test whose same calls now have the outcome that is asked."""
        if not (was.kind == "test" and was.body and now.body):
            return None
        if _may_evade(was.body, now.body):
            return None
        asked = self.values.new_outcomes(text_of(was.body), text_of(now.body), place)
        language, kept = language_of(self.path), _squeezed(text_of(now.body))
        calls = {
            _squeezed(text_of(node))
            for node in descendants(was.body)
            if (language.callee(node) or "").rpartition(".")[2] in self.source.new.functions
        }
        edited = [edit.parent for edit in parts]
        lost = [
            statement
            for statement in was.statements
            if _squeezed(text_of(statement)) not in kept
            if _used_names(statement) & self.source.new.functions.keys() or not calls
            if not any(statement.start_byte <= n.start_byte < statement.end_byte for n in edited)
        ]
        numbers = {text_of(leaf) for leaf in leaves(now.body) if is_number(leaf)}
        numbers -= {text_of(leaf) for leaf in leaves(was.body)}
        if not 0 < len(lost) <= asked or any(call not in kept for call in calls):
            return None
        if not all(self.values.states("", number, place) for number in numbers):
            return None
        self._note(lost[0], f"{was.name or 'a test'} expects another outcome")
        return Splice(was.body.start_byte, was.body.end_byte, text_of(now.body))

    # Imports

    def _with_imports(self, old: bytes, edited: bytes, new: bytes) -> bytes:
        """Return `edited` without the imports that are left over, and with those that it needs."""
        language, units = language_of(self.path), self._units(edited)
        used_before, used = (
            {name for u in found if u.kind != "import" for name in _used_names(u.node)}
            for found in (self._units(old), units)
        )
        present, offered = (
            [each for u in found if u.kind == "import" for each in language.imported(u.node)]
            for found in (units, self._units(new))
        )
        obsolete = (used_before - used) | self.names.removed | self.names.moved
        dropped = [
            each
            for each in present
            if each.statement not in {other.statement for other in offered}
            if each.names & obsolete or names_in(each.statement) & self.names.removed
        ]
        bound = {name for each in present if each not in dropped for name in each.names}
        missing = (used - used_before | used & {n for e in dropped for n in e.names}) - bound
        # A new file must not take the place of the code under test.
        strangers = set(map(module_name, self.source.new_files)) - self.names.destinations
        added = [
            each.statement
            for each in offered
            if each.names & missing
            if not (each.names & used_before and names_in(each.statement) & strangers)
        ]
        for each in dropped:
            if moved := each.names & self.names.moved:
                self._note(each.node, f"`{min(moved)}` is moved")
            elif gone := names_in(each.statement) & self.names.removed:
                self._note(each.node, f"`{min(gone)}` is removed with its tests")
        first = next((u.node.start_byte for u in units if u.kind != "import"), len(edited))
        ends = [u.node.end_byte for u in units if u.kind == "import" and u.node.end_byte <= first]
        at, text = max(ends, default=0), "".join(f"\n{statement}\n" for statement in added)
        splices = [Splice(each.node.start_byte, each.node.end_byte) for each in dropped]
        return spliced(edited, [*splices, Splice(at, at, text)])

    # Files that are not parsed

    def _with_lines(self, old: bytes, new: bytes, renames: dict[str, str]) -> bytes:
        before, after = (s.decode(errors="surrogateescape").splitlines(True) for s in (old, new))
        is_data = not (file_kinds.is_code(self.path) or file_kinds.build_file(self.path))
        lines: list[str] = []
        for tag, a, b, c, d in SequenceMatcher(None, before, after).get_opcodes():
            place = Place("".join(before[max(a - 3, 0) : b + 3]), stem(self.path))
            was, now = before[a:b], after[c:d]
            pairs = zip(was, now, strict=True) if b - a == d - c else [("".join(was), "".join(now))]
            for number, (one, other) in enumerate(pairs, a + 1):
                what = tag != "equal" and self._line_edit(one, other, renames, place, is_data)
                self.edits += [AskedEdit(number, what)] if what else []
                lines.append(other if what else one)
        return "".join(lines).encode(errors="surrogateescape")

    def _line_edit(
        self, old: str, new: str, renames: dict[str, str], place: Place, is_data: bool
    ) -> str | None:
        """Return what the task asks of these lines, if it asks for their change."""
        if with_renames(old, renames) == new:
            name = min(names_in(old) & renames.keys(), default=None)
            return name and f"`{name}` is renamed to `{renames[name]}`"
        if not new:
            gone = [
                names_in(line) & self.names.removed for line in old.splitlines() if line.strip()
            ]
            return f"`{min(gone[0])}` is removed with its tests" if gone and all(gone) else None
        if file_kinds.build_file(self.path) or not (is_data or old):
            return None
        if self.values.states(old.strip(), new.strip(), place):
            return f"`{shorten(old, 40)}` becomes `{shorten(new, 40)}`"
        return "messages are reworded" if is_data and self.values.rewords(old, new, place) else None


def with_renames(text: str, renames: dict[str, str]) -> str:
    return re.sub(r"\w+", lambda word: renames.get(word[0], word[0]), text)


def _counterparts(before: list[Unit], after: list[Unit]) -> list[tuple[Unit, Unit | None]]:
    """Return each old unit with the new one of its name, or else with one that resembles it."""
    spare, found = list(after), {}
    keys: tuple[Callable[[Unit], object], ...] = (
        lambda unit: unit.text,
        lambda unit: unit.name and (unit.context, unit.name),
        lambda unit: unit.name,
    )
    for key in keys:
        by_key: dict[object, list[Unit]] = {}
        for unit in spare:
            by_key.setdefault(key(unit), []).append(unit)
        for unit in before:
            if unit not in found and key(unit) and by_key.get(key(unit)):
                found[unit] = by_key[key(unit)].pop(0)
        taken = set(found.values())
        spare = [unit for unit in spare if unit not in taken]
    rest = [unit for unit in before if unit not in found]
    old, new = ({unit.node: unit for unit in units} for units in (rest, spare))
    found |= {old[a]: new[b] for a, b in paired([*old], [*new], by_position=False) if a and b}
    return [(unit, found.get(unit)) for unit in before]


def _may_evade(old: Node, new: Node) -> bool:
    """Return whether a test's body has gained a way to leave out an assertion or its failure."""
    before, after = (Counter(_EVASION.findall(text_of(body))) for body in (old, new))
    return bool(after - before)


def _adds_an_input(edit: TreeEdit) -> bool:
    """Return whether the edit only adds to the arguments of a call, which is no assertion."""
    is_empty = edit.old is None or re.fullmatch(
        r"""["']{2}|\{\}|\[\]|None|nil|null""", text_of(edit.old)
    )
    around = [edit.parent, *ancestors(edit.parent)]
    call = next((node.parent for node in around if "argument" in node.type), None)
    if not is_empty or call is None or _REPLACES_CODE.search(text_of(edit.new)):
        return False
    return not re.search(r"(?i)assert|expect|equal|\.to[A-Z]", text_of(call.named_children[0]))


def _used_names(node: Node) -> set[str]:
    """Return the names in a node, and those of its strings that hold nothing but a dotted name."""
    texts = (content_of(leaf) for leaf in leaves(node) if not _is_title(leaf))
    return {name for text in texts if re.fullmatch(r"[\w./-]+", text) for name in names_in(text)}


def _is_title(node: Node) -> bool:
    """Return whether a string names the test that the function after it holds."""
    following = node.next_named_sibling if is_string(node) else None
    return following is not None and following.type.startswith(("arrow_func", "func"))


def _is_value(node: Node) -> bool:
    """Return whether a node is a literal, a collection of them, or the name of a constant."""
    if is_literal(node):
        return True
    if node.type.endswith("identifier"):
        is_key = node.parent is not None and node.parent.type in ("pair", "literal_element")
        is_callee = node.parent is not None and "call" in node.parent.type
        return is_key or (
            text_of(node)[:1].isupper() and not is_callee and "field" not in node.type
        )
    return bool(_VALUE.fullmatch(node.type)) and all(map(_is_value, node.named_children))


def _squeezed(text: str) -> str:
    return re.sub(r"[\s;]+|,(?=\s*[])}])", "", text).replace("'", '"')


def _shown(node: Node | None, start: int = 0) -> str:
    return f"`{'…' if start else ''}{shorten(text_of(node)[start:].strip('`'), 40)}`"
