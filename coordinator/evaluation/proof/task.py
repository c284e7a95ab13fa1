"""What the task's wording states, names and promises."""

import re
from dataclasses import dataclass
from functools import cached_property

from coordinator.evaluation.parsing.sentences import sentences
from coordinator.evaluation.proof.constants import Atom, numbers_in

_EXAMPLE = re.compile(r"(?i)\b(e\.g\b|for (example|instance)|such as|examples?:|like\b)")
_STATES_BEHAVIOUR = re.compile(
    r"(?i)\b(return|raise|throw|reject|accept|print|give|yield|respond|answer|exit|parse|produce"
    r"|get|fail|contain|render|reach|show|send|sum|compare|convert|skip|leave|end|become|carr(y|ie)"
    r")(s|es)?\b(?!\W*$)|\b(fails|defaults to|works? (on|with|for|alone)|work,|never)\b"
    r"|->|=>|==|\u2192"
    r"|\b(is|are|be) (not |now |\w+ly )?(?!implemented|added|fixed|updated|completed|renamed|moved"
    r"|removed|deleted|created|applied|changed|used|enabled|merged|committed|extracted|defined"
    r"|exported|replaced)\w+ed\b"
)
_INSTRUCTION = re.compile(
    r"(?i)\W*(\w+(\(.*\))?!?: |(fix|add|make|use|update|remove|merge|allow|support|avoid|change|do"
    r"|don't|improve|implement|create|handle|prevent|ensure|simplify|revert|refactor|rename|move"
    r"|return|raise|throw|reject|accept|skip|convert|drop|replace|correct|reduce|show|re?set"
    r"|print|omit|bump|give|let|send|parse|keep|stop|enable|disable|check|validate|extend|verify"
    r"|write|provide|expose|build|introduce|offer)"
    r"(e?d|e?s|ing)?\b(?![(`]))"
)
_ABOUT_THE_PROJECT = re.compile(
    r"(?i)\b(readme|changelog|docs?|document\w*|docstrings?|comments? (say|explain)|tests?|test_\w+"
    r"|suite|coverage|lint\w*|ruff|mypy|tsc|vet|ci|workflow|dependenc\w+|type (errors?|hints?))\b"
)
_ABOUT_THE_WORK = re.compile(
    r"(?i)\b(change|commit|task|work|code|file|module|implemented|done|complete|exists?|added|updated"
    r"|removed|deleted|renamed|moved|fast\w*)\b"
)
# What a report of a fault says about the inputs that show it.
_REPORTS_A_CASE = re.compile(r"(?i)\b(found|picked|thinks|saw|reported|likewise|although|went)\b")
_RESTRUCTURES = re.compile(
    r"(?i)\b(refactor|renam|mov(e|ing)\b|extract|simplif|clean.?up|tidy|restructur|reorgani|inlin"
    r"|perf\b|performance|fast|speed|slow|optimi|alloc|memory|typ(es|ing)\b|annotat|lint|style|chore"
    r"|upgrad|bump|revert|merge (pull|branch))"
)
_HARD_TO_REPRODUCE = re.compile(
    r"(?i)\b(race|racy|concurren|thread|goroutine|deadlock|flak|windows|macos|platform|32.bit|pypy"
    r"|(python|node(\.js)?|go) ?v?\d)"
)
_ABOUT_TESTS = re.compile(
    r"(?i)^\W*((?!(and|with|so|then)\b)[\w.:()/`'-]+\s+){0,4}(\w*tests?|specs?|coverage|cover|fuzz\w*)\b"
)


def is_instruction(wording: str) -> bool:
    """Return whether a sentence says what to do, as a change's title does, and not what holds."""
    return bool(_INSTRUCTION.match(wording))


def states_behaviour(wording: str, *, is_one_of_several: bool) -> bool:
    """Return whether a criterion says what the code does, so that a test could show it.

    A criterion that stands alone is often just a title, so it needs a verb that says so.
    """
    if is_instruction(wording) or _ABOUT_THE_PROJECT.search(wording):
        return False
    is_a_sentence = len(wording.split()) >= 5 and not _ABOUT_THE_WORK.search(wording)
    return bool(_STATES_BEHAVIOUR.search(wording)) or (is_one_of_several and is_a_sentence)


def name_pattern(name: str) -> str:
    """Return a pattern for a name in prose or code, however its words are joined."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name) or [name]
    return rf"(?i:(?<![a-z\d]){'[-_ ]?'.join(map(re.escape, words))}(?![a-z\d]))"


def spells(text: str, name: str) -> bool:
    """Return whether a text has a name as code. A plain word must be quoted or called."""
    word = re.escape(name)
    is_plain = re.fullmatch(r"[A-Z]?[a-z]+", name)
    return bool(re.search(rf"[`.]{word}\b|\b{word}\(" if is_plain else rf"\b{word}\b", text))


def clauses(text: str) -> list[str]:
    """Return the sentences of a text, divided at semicolons."""
    return [part for sentence in sentences(text) for part in sentence.text.split("; ")]


@dataclass(frozen=True)
class TaskText:
    """The description and the criteria of a task."""

    description: str
    criteria: tuple[str, ...]

    @cached_property
    def text(self) -> str:
        return "\n\n".join((self.description, *self.criteria))

    @cached_property
    def _rules(self) -> str:
        """The description without its examples."""
        stating = (each for each in clauses(self.description) if not _REPORTS_A_CASE.search(each))
        return "\n".join(_EXAMPLE.split(each)[0] for each in stating)

    @cached_property
    def _examples(self) -> str:
        found = (_EXAMPLE.search(each) for each in clauses(self.text))
        return "\n".join(match.string[match.end() :] for match in found if match)

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.text, re.IGNORECASE))

    def names(self, name: str) -> bool:
        """Return whether the task has this name, as it is spelt or in separate words."""
        return len(name.strip("_#")) > 1 and bool(re.search(name_pattern(name), self.text))

    def states(self, atom: Atom) -> bool:
        return _has(self.text, atom)

    def states_as_a_rule(self, atom: Atom) -> bool:
        """Return whether the description has the value, other than in an example."""
        return _has(self._rules, atom)

    def has_only_as_a_part(self, atom: Atom) -> bool:
        """Return whether the value stands only inside longer ones, as a year does in a date."""
        written = re.escape(atom if isinstance(atom, str) else f"{atom:.15g}")
        alone = rf"(?<!\w)(?<!\w[-./:]){written}(?![-./:]?\w)"
        return (
            self.states(atom)
            and not re.search(alone, self.text)
            and bool(re.search(written, self.text))
        )

    def gives_as_an_example(self, atom: Atom) -> bool:
        return _has(self._examples, atom) and not self.states_as_a_rule(atom)

    @property
    def _title(self) -> str:
        return next(iter(clauses(self.text.strip().partition("\n")[0])), "")

    @property
    def may_keep_behaviour(self) -> bool:
        """Whether it may be work that changes no result, such as a refactoring."""
        return bool(_RESTRUCTURES.search(self._title))

    @property
    def is_hard_to_reproduce(self) -> bool:
        """Whether the fault may need another machine, or luck, to show."""
        return bool(_HARD_TO_REPRODUCE.search(self.text))

    @property
    def is_about_words(self) -> bool:
        """Whether the work is to change documents, comments or annotations."""
        about = r"(?i)\b(docs?|document|readme|comment|changelog|typo|explain|describ|typ(e|ing))"
        return bool(re.search(about, self._title))

    @property
    def is_about_tests(self) -> bool:
        """Whether the tests are the work, and not its evidence."""
        asked = next(filter(is_instruction, clauses(self.description)), "")
        return bool(_ABOUT_TESTS.search(self._title) or re.match(r"(?i)write (\w+ )?tests", asked))


def _has(text: str, atom: Atom) -> bool:
    if isinstance(atom, str):
        written = re.escape(atom.strip()).replace("\\\n", r"(\s|\\n)+")
        return bool(re.search(rf"(?<![^\W_]){written}(?![^\W_])", text, re.IGNORECASE))
    numbers = numbers_in(text) | numbers_in(re.sub(r"(?<=\d),(?=\d{3}\b)", "", text))
    # A percentage or an amount of money may be in the code as a fraction or in cents.
    forms = (form for n in numbers for form in (n, n / 100, 1 - n / 100, 1 + n / 100, n * 100))
    return any(abs(abs(atom) - form) < 1e-9 for form in forms)
