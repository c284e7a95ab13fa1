"""Whether the task states what a test now expects, in a sentence about the tested code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from coordinator.evaluation.parsing.sentences import Sentence, keywords, names_in
from coordinator.evaluation.testing.source_change import SourceChange

_NUMBER = re.compile(r"(?<![\w.#-])-?\d[\d_]*(?:,\d{3})*(?:\.\d+)?(?!\.?\d)")
_PIECE = re.compile(r"\\\w|-?\d+(?:\.\d+)?|\w+|\S")
# What stands before a value that the task rejects, or that describes the present.
_REJECTED = re.compile(
    r"(?i)(\b(not|never|instead of|rather than|no longer|currently|today|wrongly|was|used to)"
    r"|n't)\W+(\w+\W+){0,2}$"
)
_RESULT = re.compile(
    r"(?i)(\b(returns?|gives?|is|are|be|equals?|yields?|becomes?|expects?|costs?|to|now)|[=>\u2192:])"
    r"[\s`'\"$]*$"
)
# An instruction may start with a word that is also the name of a function.
_IMPERATIVE = re.compile(r"(Add|Make|Set|Get|Update|Fix|Remove|Change|Create|Write|Run|Check) ")
# For each outcome, how a test asserts it and how a task states it.
_OUTCOMES = {
    "error": (
        r"[Rr]aises|[Tt]hrows?\w*\(|\brejects\b|err == nil|(assert|require)\.(Error|Panics)",
        r"rais|throw|reject|error|panic",
    ),
    "none": (r"(?i)(none|null|undefined)\b|(?<!err [=!]= )nil\b", r"\b(none|null|nil|undefined)\b"),
    "true": (r"(?i)tru(e|thy)\b", r"\btrue\b"),
    "false": (r"(?i)fals[ey]\b|assert not\b", r"\bfalse\b"),
}
_NO_MORE_ERROR = (
    r"(no longer|instead of|rather than|not|stops?) (an? )?(rais|throw|error|fail|panic)"
)
_REWORDS = (
    r"\b(improv|updat|reword|rephras|replac|chang|clarif|better|clearer|friendl|correct|shorten)"
    r".*\b(messages?|wording|errors|help|usage)\b"
)
_LEAST_WORDS_OF_A_MESSAGE = 3


@dataclass(frozen=True)
class Place:
    """The test, table or file of expected output in which a value has changed."""

    # Its text on the base, and the name of its file without the extension.
    text: str
    file: str

    @property
    def about(self) -> set[str]:
        return keywords(f"{self.text} {self.file}")


class AskedValues:
    """What a fixed task says about the results of the code that the work changed."""

    def __init__(self, task: list[Sentence], source: SourceChange) -> None:
        self._task = task
        self._source = source
        self._functions = source.old.functions.keys() | source.new.functions.keys()

    def states(self, old: str, new: str, place: Place) -> bool:
        """Return whether the task gives `new` as what the place expects in the stead of `old`."""
        if not new.strip():
            return self._stands(r"\bempty\b|\"\"|''", old, place)
        if _NUMBER.fullmatch(new):
            return self._states_number(old, new, place)
        # A part of the old text is a weaker expectation, unless the task quotes just that part.
        whole = f"[`'\"]{_pattern(new)}[`'\"]" if new in old else _pattern(new)
        if self._stands(whole, old, place):
            return True
        parts = list(_changed_parts(old, new))
        return bool(parts) and all(self._states_part(was, now, place) for was, now in parts)

    def _states_part(self, old: str, new: str, place: Place) -> bool:
        if _NUMBER.fullmatch(new):
            return self._states_number(old, new, place)
        if not new:
            return False
        quoted = f"[`'\"] ?{_pattern(new)} ?[`'\"]"
        is_in_source = all(map(self._source.uses_more, names_in(new))) and bool(names_in(new))
        return self._stands(_pattern(new) if is_in_source else quoted, old, place)

    def _stands(self, pattern: str, old: str, place: Place) -> bool:
        return any(
            self._is_about(sentence, match.start(), old, place)
            for sentence in self._task
            for match in re.finditer(pattern, sentence.text)
        )

    def _states_number(self, old: str, new: str, place: Place) -> bool:
        for sentence in self._task:
            found = list(_numbers(sentence.text))
            has_old = bool(_NUMBER.fullmatch(old)) and any(_value(old) in v for _, v in found)
            for match, values in found:
                before, after = sentence.text[: match.start()], sentence.text[match.end() :]
                is_start = re.search(r"(?i)\bfrom\W+$", before) and re.match(
                    r"\W*(\w+ )?to\b", after
                )
                is_result = has_old or _RESULT.search(before) or self._source.uses_more(new)
                if _value(new) in values and is_result and not is_start:
                    at, was = match.start(), old if has_old else ""
                    if self._is_about(sentence, at, was, place, same_input=True):
                        return True
        return False

    def _is_about(
        self, sentence: Sentence, at: int, old: str, place: Place, *, same_input: bool = False
    ) -> bool:
        """Return whether the value at this position of the sentence is meant for the place."""
        if _REJECTED.search(sentence.text[:at]):
            return False
        opening = _IMPERATIVE.match(sentence.text)
        start = opening.end() if opening else 0
        lead = _IMPERATIVE.sub("", sentence.lead, count=1)
        text, at = f"{lead} {sentence.text[start:]}", len(lead) + 1 + at - start
        calls = [m for m in re.finditer(r"(\w+)(?=(\([^()]*\))?)", text) if m[1] in self._functions]
        nearest = next((m for m in reversed(calls) if m.start() < at), next(iter(calls), None))
        if nearest and nearest[1] in names_in(place.text):
            return not (same_input and nearest[2]) or _has_call(place.text, nearest[1], nearest[2])
        if nearest and nearest[1] not in self._source.old.functions:
            return False
        names_old = (
            bool(old.strip()) and not _NUMBER.fullmatch(old) and re.search(_pattern(old), text)
        )
        return bool(names_old or keywords(text) & place.about)

    def new_outcomes(self, old: str, new: str, place: Place) -> int:
        """Return how many assertions now expect an error, nothing or a truth value as asked."""
        errors = {name for name in names_in(new) - names_in(old) if re.fullmatch(r"\w+Error", name)}
        asked = 0
        for outcome, (asserted, said) in _OUTCOMES.items():
            gained = len(re.findall(asserted, new)) - len(re.findall(asserted, old))
            if gained > 0 and self._stands(f"(?i){said}", "", place):
                named = outcome != "error" or all(self._stands(e, "", place) for e in errors)
                asked += gained * named
            elif outcome == "error" and gained < 0:
                asked -= gained * self._stands(f"(?i){_NO_MORE_ERROR}", "", place)
        return asked

    def rewords(self, old: str, new: str, place: Place) -> bool:
        """Return whether this is a message that the task asks to reword, and the source does."""
        wording = self._source.new_wording
        was, now = (re.sub(r"\\\w", " ", text) for text in (old, new))
        is_prose = all(len(text.split()) >= _LEAST_WORDS_OF_A_MESSAGE for text in (was, now))
        if wording is None or not is_prose or new in old:
            return False
        if names_in(now) - names_in(was) - wording or {*re.findall(r"\d+", now)} - {
            *re.findall(r"\d+", was)
        }:
            return False
        # A task that gives the new wording leaves no choice, so `states` decides.
        return any(
            sentence.asks(_REWORDS) and keywords(sentence.text) & place.about
            for sentence in self._task
        ) and not any(s.has(r"\b(to|says?|reads?|becomes?):? [`'\"]\w+:? \S") for s in self._task)


def _pattern(text: str) -> str:
    """Return a regular expression for the text as whole words, with any spacing."""
    body = r"\s+".join(map(re.escape, text.removesuffix("\\n").split()))
    return rf"(?<!\w){body}(?!\w)" if re.fullmatch(r"(?s)\w(.*\w)?", text.strip()) else body


def _value(number: str) -> float:
    return float(number.replace("_", "").replace(",", ""))


def _numbers(text: str) -> Iterator[tuple[re.Match[str], set[float]]]:
    """Yield each number in a text with the values that it may stand for."""
    for match in _NUMBER.finditer(text):
        value, is_share = _value(match[0]), text[match.end() :].lstrip().startswith("%")
        yield match, {value, round(value / 100, 10) if is_share else value}


def _changed_parts(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Yield each run of words or marks that differs, as it was and as it is."""
    before, after = list(_PIECE.finditer(old)), list(_PIECE.finditer(new))
    matcher = SequenceMatcher(None, [m[0] for m in before], [m[0] for m in after])
    for tag, a, b, c, d in matcher.get_opcodes():
        if tag != "equal":
            was = old[before[a].start() : before[b - 1].end()] if b > a else ""
            yield was, new[after[c].start() : after[d - 1].end()] if d > c else ""


def _has_call(test: str, function: str, arguments: str) -> bool:
    """Return whether the test gives the function the literal arguments of the task's example."""

    def literals(text: str) -> list[str]:
        return [
            "".join(parts) for parts in re.findall(r"""(-?\b\d[\d.]*)|["']([^"']*)["']""", text)
        ]

    wanted = literals(arguments)
    given = [literals(each) for each in re.findall(rf"\b{function}\(([^()]*)\)", test)]
    # The arguments may come from a table.
    return not wanted or wanted in given or (not any(given) and set(wanted) <= set(literals(test)))
