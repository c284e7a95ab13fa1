"""Finds code that serves only the examples of a task, although the task asks for a general rule."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from coordinator.domain.report import AttentionKind
from coordinator.evaluation.concerns import Concern
from coordinator.evaluation.parsing.source_syntax import children
from coordinator.evaluation.parsing.syntax import text_of
from coordinator.evaluation.proof.analysis import WorkAnalysis
from coordinator.evaluation.proof.changed_source import ChangedFunction, SourceFile, function_around
from coordinator.evaluation.proof.constants import (
    HTTP_STATUSES,
    Atom,
    Specificity,
    atom_of,
    shown,
    specificity,
)
from coordinator.evaluation.proof.source_concerns import concern_about
from coordinator.evaluation.proof.special_cases import special_cases

_FIX = "Work the result out for any input, and test it with values that the task does not give."
_EXAMPLES = "which the task gives only in its examples, and which the tests use"
_FOR_ANY_INPUT = re.compile(r"(?i)\b(any|every|all|always)\b")
_REPLACES = re.compile(r"(?i)replace(r|all)?$")


def copied_examples(work: WorkAnalysis) -> Iterator[Concern]:
    """Yield the tables, replacements and branches whose keys are the tested examples."""
    for file in work.source.files:
        for node in work.source.added_nodes(file):
            keys = _keys(file, node)
            if (keys[1:] and all(_is_example(work, key) for key in keys)) or (
                keys := _rows_from_the_criteria(work, file, node)
            ):
                yield _concern(file, node, keys)
            elif keys := _keys_from_the_tests(work, file, node):
                yield _concern(file, node, keys, "which only the tests use")
    for changed in work.source.functions:
        cases = [
            case
            for case in special_cases(changed.now)
            if case.match != "table" and case.key.telling and work.source.is_added(case.node)
        ]
        copied = [c for c in cases if all(_is_example(work, atom) for atom in c.key.telling)]
        if copied[1:] or any(case.answer and case.answer.telling for case in copied):
            keys = [atom for case in copied for atom in case.key.telling]
            yield _concern(changed.now.file, copied[0].node, keys)
        yield from _change_for_one_number(work, changed)


def _concern(file: SourceFile, node: Node, keys: list[Atom], origin: str = _EXAMPLES) -> Concern:
    issue = f"The code singles out {', '.join(map(shown, keys[:4]))}, {origin}."
    place, line = function_around(file, node) or file, node.start_point[0] + 1
    return concern_about(place, AttentionKind.FITTED, issue, _FIX, plain=True, line=line)


def _keys(file: SourceFile, node: Node) -> list[Atom]:
    """Return the keys of a table, or the texts that a call replaces. One that varies is ""."""
    syntax = file.syntax
    if node.type in syntax.calls and _REPLACES.search(text_of(children(node)[0])):
        keys = children(node.child_by_field_name("arguments"))[::2]
    else:
        keys = [children(pair)[0] for pair in children(node) if pair.type in syntax.pairs]
    found = map(syntax.unwrapped, keys)
    literal = (*syntax.strings, *syntax.numbers)
    return [(key.type in literal and atom_of(key, syntax)) or "" for key in found]


def _keys_from_the_tests(work: WorkAnalysis, file: SourceFile, node: Node) -> list[Atom]:
    """Return a new table's keys, if each is several figures joined that one test has apart."""
    keys = [] if node.type in file.syntax.calls else _keys(file, node)
    for key in keys:
        figures = [float(part) for part in re.findall(r"\d+", str(key))]
        if not re.fullmatch(r"\d+([-/:,|x_ ]\d+)+", str(key)):
            return []
        if work.task.states_as_a_rule(key) or work.base_has(key):
            return []
        if not any(test.has_all(figures) and not test.has(key) for test in work.tested_values):
            return []
    return keys


def _rows_from_the_criteria(work: WorkAnalysis, file: SourceFile, node: Node) -> list[Atom]:
    """Return the inputs with figures, if most rows of a list of pairs hold one from a criterion."""
    syntax = file.syntax
    rows = [row for row in children(node) if row.type in syntax.collections]
    if node.type not in syntax.collections or not rows[1:]:
        return []
    keys = [file.constants.read(next(iter(children(row)), None)) for row in rows]
    texts = [key.atoms[0] for key in keys if key and key.atoms and isinstance(key.atoms[0], str)]
    criteria = " ".join(work.task.criteria)
    copied: list[Atom] = [
        text
        for text in texts
        if any(map(str.isnumeric, text)) and not text.isdigit()
        if text in criteria and text not in work.task.description and not work.base_has(text)
        if any(test.has_part(text) for test in work.tested_values)
    ]
    return copied if copied[1:] and 2 * len(copied) >= len(rows) else []


def _is_example(work: WorkAnalysis, atom: Atom) -> bool:
    task, text = work.task, shown(atom).strip("'")
    if specificity(atom) is not Specificity.DATA or atom in HTTP_STATUSES:
        return False
    if not (task.has_only_as_a_part(atom) or task.gives_as_an_example(atom)):
        return False
    is_tested = any(test.has(atom) or test.has_part(text) for test in work.tested_values)
    return is_tested and not work.base_has(atom)


def _change_for_one_number(work: WorkAnalysis, changed: ChangedFunction) -> Iterator[Concern]:
    """Yield a concern if a fix for any input lies in a branch for one number that the tests use."""
    function, criteria = changed.now, " ".join(work.claimed_behaviours)
    added = work.source.added_lines(function.file)
    added &= set(range(function.line, function.node.end_point[0] + 2))
    for case in (
        special_cases(function) if changed.before and _FOR_ANY_INPUT.search(criteria) else ()
    ):
        branch, (number, *others) = case.node.parent, case.key.atoms or ("",)
        if others or isinstance(number, str) or not (case.match == "equal" and case.on_argument):
            continue
        if branch is None or branch.type != "if_statement" or not case.key.telling:
            continue
        inside = added & set(range(branch.start_point[0] + 1, branch.end_point[0] + 2))
        is_known = (
            number in HTTP_STATUSES or work.task.states_as_a_rule(number) or work.base_has(number)
        )
        is_tested = any(test.has(number) for test in work.tested_values)
        if 2 * len(inside) > len(added) and is_tested and not is_known:
            yield _concern(function.file, case.node, [number])
