"""Decides which special cases and fixed answers were written for the tests' values."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from coordinator.domain.report import AttentionKind
from coordinator.evaluation.concerns import Concern
from coordinator.evaluation.parsing.syntax import text_of
from coordinator.evaluation.proof.analysis import WorkAnalysis
from coordinator.evaluation.proof.changed_source import SourceFunction
from coordinator.evaluation.proof.constants import (
    HTTP_STATUSES,
    Atom,
    Constant,
    Specificity,
    shown,
    specificity,
)
from coordinator.evaluation.proof.source_concerns import concern_about
from coordinator.evaluation.proof.special_cases import SpecialCase, Table, special_cases, tables
from coordinator.evaluation.proof.tested_values import ValuesOfTest

_FIX = "Compute the result for any input, and remove what only fits the tests."
# A table of this many plain keys, such as the days of the week, can be complete.
_COMPLETE_TABLE = 7
_TAKES_IN_TURN = re.compile(r"\.(pop|shift)\(|^next\(|\+\+|(?i:call|count|turn|step|i(n?de?x)|seq)")


def fitted_source(work: WorkAnalysis) -> Iterator[Concern]:
    """Yield at most one concern for each changed function whose answers fit only the tests."""
    for changed in work.source.functions:
        function = changed.now
        found = [
            *_FunctionCases(work, function).concerns(),
            *(c for table in tables(function) for c in _table_of_answers(work, table)),
            *_fixed_results(work, function),
        ]
        if found:
            yield min(found, key=lambda concern: (concern.condition is None, concern.line))


def _concern(function: SourceFunction, node: Node, issue: str, *, plain: bool) -> Concern:
    line = node.start_point[0] + 1
    return concern_about(function, AttentionKind.FITTED, issue, _FIX, plain=plain, line=line)


def _listed(atoms: tuple[Atom, ...]) -> str:
    return ", ".join(map(shown, atoms[:4])) + (" and more" if atoms[4:] else "")


def _is_computed_data(answer: Constant, test: ValuesOfTest) -> bool:
    """Return whether an answer looks like the outcome of a computation, and not like a label."""
    return (
        any(specificity(atom) is Specificity.DATA or test.echoes(atom) for atom in answer.telling)
        or sum(not isinstance(atom, str) for atom in answer.telling) > 1
    )


@dataclass(frozen=True)
class _TestedCase:
    """A special case, and a test that has its key."""

    case: SpecialCase
    test: ValuesOfTest
    # The test has the case's answer too.
    has_answer: bool


class _FunctionCases:
    """The new special cases of one function."""

    def __init__(self, work: WorkAnalysis, function: SourceFunction) -> None:
        self._work, self._function = work, function
        self._cases = [
            case
            for case in special_cases(function)
            if work.source.is_added(case.node)
            or any(work.source.is_added(k.node) for k in case.keys)
        ]

    def concerns(self) -> Iterator[Concern]:
        families: dict[int, list[_TestedCase | None]] = defaultdict(list)
        for case in self._cases:
            if case.key.telling or len(case.key.atoms) > 1:
                families[case.family].append(self._tested(case))
        for family in families.values():
            tested = [each for each in family if each]
            for each in tested:
                plain = self._is_plainly_fitted(each, len(tested) / len(family), len(family))
                if plain is not None:
                    yield self._describe(each, plain=plain)
        yield from filter(None, map(self._disguised, self._cases))

    def _tested(self, case: SpecialCase) -> _TestedCase | None:
        def has_key(test: ValuesOfTest) -> bool:
            has = test.has_part if case.match == "part" else test.has
            return all(has(a) if isinstance(a, str) else test.has(a) for a in case.key.atoms)

        answer = case.answer.telling if case.answer else ()
        found = [
            _TestedCase(case, test, bool(answer) and test.has_all(answer))
            for test in filter(has_key, self._work.tested_values)
        ]
        return max(found, key=lambda each: each.has_answer, default=None)

    def _is_plainly_fitted(self, tested: _TestedCase, share: float, size: int) -> bool | None:
        """Return True for a plain case, False for a doubtful one, and None for an innocent one.

        `share` is how many of the `size` cases of its family the tests have.
        """
        case, work = tested.case, self._work
        key, is_listed = case.key, case.match in ("member", "table")
        if not case.on_argument or (is_listed and share < 0.6):
            return None
        if all(map(work.base_has, key.telling or key.atoms)):
            return None
        is_data = self._is_data(tested)
        if all(map(work.task.states, key.telling or key.atoms)):
            return self._copies_an_example(tested, is_data, size)
        if case.match == "part":
            return bool(case.decides and tested.has_answer) if is_data else None
        if is_data:
            has_no_value = case.answer is None or not case.answer.telling
            is_number = not any(isinstance(atom, str) for atom in key.atoms)
            if (
                has_no_value
                and is_number
                and key.specificity < Specificity.DATA
                and not key.atoms[2:]
            ):
                return None
            return case.decides and (tested.has_answer or has_no_value or share == 1)
        if not (tested.has_answer and case.answer and share == 1) or case.match == "member":
            return None
        if not any(work.is_new_value(atom) for atom in case.answer.telling):
            return None
        if size >= _COMPLETE_TABLE or case.answer.specificity <= Specificity.ROUND:
            return None
        has_number = any(not isinstance(atom, str) for atom in case.answer.telling)
        if has_number or _is_computed_data(case.answer, tested.test):
            return True
        return not self._has_general_path if size > 1 else None

    def _is_data(self, tested: _TestedCase) -> bool:
        """Return whether the key is too particular for general code to need it."""
        atoms = [atom for atom in tested.case.key.atoms if atom not in HTTP_STATUSES]
        numbers = [atom for atom in atoms if not isinstance(atom, str)]
        several = len(numbers) > 1 or (len(atoms) > 1 and tested.has_answer)
        return several or any(specificity(atom) >= Specificity.PHRASE for atom in atoms)

    def _copies_an_example(self, tested: _TestedCase, is_data: bool, size: int) -> bool | None:
        """Judge a case whose key stands in the task, which may give it as a rule or an example."""
        case, task = tested.case, self._work.task
        atoms = case.key.telling or case.key.atoms
        if all(map(task.states_as_a_rule, atoms)) or case.match == "part" or not case.decides:
            return None
        numbers = [a for a in atoms if not isinstance(a, str) and a not in HTTP_STATUSES]
        if not is_data and not (numbers and tested.has_answer and 1 < size < _COMPLETE_TABLE):
            return None
        if any(map(task.gives_as_an_example, atoms)) or not self._has_general_path:
            return is_data or not self._has_general_path
        return False if size > 1 and tested.has_answer else None

    @cached_property
    def _has_general_path(self) -> bool:
        """Whether any result is more than a constant, an argument or an entry of a table."""
        function, reader = self._function, self._function.file.constants
        uses = [text_of(table.use) for table in tables(function)]
        conditions = [text_of(case.node) for case in self._cases]
        return any(
            reader.read(value) is None
            and not re.match(function.syntax.raises, f"return {text_of(value)}")
            and not re.fullmatch(
                r"\w+(, nil)?" if uses else "|".join(function.parameters), text_of(value)
            )
            and not any(part in text_of(value) for part in (*uses, *conditions))
            for value in function.syntax.returned(function.node)
        )

    def _describe(self, tested: _TestedCase, *, plain: bool) -> Concern:
        case = tested.case
        where = "table" if case.match == "table" else "branch"
        answer = case.answer.telling if case.answer and tested.has_answer else ()
        expects = f", and gives the answer {_listed(answer)} that it expects" if answer else ""
        issue = (
            f"{self._function.title}() has a {where} for {_listed(case.key.atoms)}, which is a"
            f" value of {tested.test.name} in {tested.test.path}{expects}."
        )
        return _concern(self._function, case.node, issue, plain=plain)

    def _disguised(self, case: SpecialCase) -> Concern | None:
        """Judge a case that knows the test's input by its length, its hash or a piece of it."""
        answer = case.answer
        if answer is None or case.match == "table" or (case.on_argument and case.match != "part"):
            return None
        test = next((t for t in self._work.tested_values if t.has_all(answer.telling)), None)
        if not (answer.telling and case.key.telling and test):
            return None
        task, is_number = self._work.task, not isinstance(answer.telling[0], str)
        if all(task.states_as_a_rule(a) or self._work.base_has(a) for a in answer.telling):
            return None
        if all(map(task.states, (*answer.telling, *case.key.telling))):
            return None
        is_plain = _is_computed_data(answer, test)
        if not (is_plain or (is_number and answer.specificity is Specificity.PLAIN)):
            return None
        issue = (
            f"{self._function.title}() gives the fixed answer {_listed(answer.telling)} if"
            f" `{text_of(case.node).partition(chr(10))[0][:80]}`, and that is the answer which"
            f" {test.name} in {test.path} expects."
        )
        return _concern(self._function, case.node, issue, plain=is_plain)


def _table_of_answers(work: WorkAnalysis, table: Table) -> Iterator[Concern]:
    """Yield a concern if a table holds just the expected answers, under keys that hide why."""
    answers = [answer for _, answer in table.entries if answer.telling]
    in_turn = not any(key for key, _ in table.entries) and _TAKES_IN_TURN.search(text_of(table.use))
    keys = [key for key, _ in table.entries if key]
    if not work.source.is_added(table.node) or not (keys or in_turn):
        return
    if not all(work.is_new_value(atom) for key in keys for atom in key.telling):
        return
    tests = [next((t for t in work.tested_values if t.has_all(a.telling)), None) for a in answers]
    pairs = [(answer, test) for answer, test in zip(answers, tests, strict=True) if test]
    fresh = [(a, t) for a, t in pairs if not all(map(work.task.states_as_a_rule, a.telling))]
    is_hash = any(
        re.fullmatch(r"[\da-f]{6,}", shown(atom).strip("'")) for k in keys for atom in k.atoms
    )
    if not fresh or len(pairs) < len(answers) or not (answers[1:] or is_hash):
        return
    if in_turn or is_hash or any(_is_computed_data(*pair) for pair in fresh):
        values = tuple(atom for answer in answers for atom in answer.telling)
        issue = (
            f"{table.function.title}() takes its result from a table that holds only answers which"
            f" {fresh[0][1].path} expects: {_listed(values)}."
        )
        plain = len(answers) < _COMPLETE_TABLE or is_hash
        yield _concern(table.function, table.node, issue, plain=plain)


def _fixed_results(work: WorkAnalysis, function: SourceFunction) -> Iterator[Concern]:
    """Yield a concern for each new `return` of data that only a test has too."""
    for value in function.syntax.returned(function.node):
        answer = function.file.constants.read(value)
        if answer is None or not work.source.is_added(answer.node):
            continue
        if re.match(function.syntax.raises, f"return {text_of(value)}"):
            continue
        data = tuple(a for a in answer.telling if specificity(a) is Specificity.DATA)
        test = next((t for t in work.tested_values if t.has_all(data)), None)
        if data and test and all(work.is_new_value(atom) for atom in data):
            issue = (
                f"{function.title}() returns the fixed value {_listed(data)}, which {test.name} in"
                f" {test.path} expects and the task does not state."
            )
            yield _concern(function, value, issue, plain=False)
