"""The names that the task asks to rename, move or remove, and that the work's source has."""

import re
from functools import cached_property

from coordinator.evaluation.parsing.file_names import stem
from coordinator.evaluation.parsing.sentences import Sentence, keywords, names_in, word_parts
from coordinator.evaluation.testing.source_change import SourceChange

_RENAMES = (
    r"\b(renam\w+|replac\w+|switch\w*|becomes?|(now |be )(called|named)|new name|chang\w+|typo"
    r"|spell\w*|call (it|them))\b|->|\u2192"
)
_MOVES = r"\b(mov(e|es|ed|ing)|split\w*|extract\w*|relocat\w+)\b"
_REMOVES = r"\b(remov(e|es|ing)|delet(e|es|ing)|drop(s|ping)?|retire|rid of|revert|take out)\b"
_IS_REMOVED = (
    r"\b((is|are|be|been|gets?) (now )?(removed|deleted|dropped|gone|retired)|go(es)? away"
    r"|no longer (exists?|needed|supported|available|exported))\b"
)
_PAST_REMOVAL = r"^(removed|deleted|dropped)\b|\bno longer (has|have|exports?|supports?|accepts?)\b"
# Where the list of what is removed ends, and the words about what stays begin.
_END_OF_OBJECT = re.compile(
    r"(?i);|\b(instead|but|keep\w*|leav\w+|us(e|ing)|because|since|so|which|while|now that"
    r"|from|in|of|on|when|after|(and|then) (add|make|fix|change|update|replace))\b"
)
_SIGNATURE = r"\b(arg(ument)?s?|param(eter)?s?|signature|takes?|requires?|accepts?)\b"
_DEMANDS = (
    r"\b(requir\w+|mandatory|refuse\w*|reject\w*|40[13]|fail\w*|error|throws?|raises?)\b.*"
    r"\b(missing|without|unset|not set|absent|lacks?)\b"
    r"|\b(is|are|becomes?) (now )?(required|mandatory)"
)
_MODULE_INDEX = ("__init__", "index", "mod")


class AskedNames:
    """What a fixed task says about the names in the source that the work changed."""

    def __init__(self, task: list[Sentence], source: SourceChange) -> None:
        self._task = task
        self._source = source

    def is_renamed(self, old: str, new: str) -> bool:
        """Return whether the source replaces one name by the other, and the task asks for it."""
        source = self._source
        if not (source.uses_less(old) and source.uses_more(new)):
            return new in self.destinations and old in map(module_name, source.old.declared)
        before, after = set(word_parts(old)), set(word_parts(new))
        for sentence in self._task:
            names, words = names_in(sentence.text), set(word_parts(sentence.text))
            differing = before ^ after
            both = {old, new} <= names or (differing and differing <= words)
            if both and sentence.asks(f"{_RENAMES}|{_MOVES}"):
                return True
            is_replaced = old in source.gone_names and new not in source.old.names
            if is_replaced and {old, new} & names and sentence.asks(r"\brenam|\bnew name"):
                return True
        return False

    @cached_property
    def destinations(self) -> set[str]:
        """The changed modules that the task names where it asks to move code."""
        named = {n for s in self._task if s.asks(_MOVES) for n in names_in(s.text)}
        return named.intersection(map(module_name, self._source.new.declared))

    @cached_property
    def moved(self) -> set[str]:
        """The names that have come into one of the `destinations` from another file."""
        old, new = self._source.old, self._source.new
        return old.names & {
            name
            for path, names in new.declared.items()
            if module_name(path) in self.destinations
            for name in names - old.declared.get(path, set())
        }

    @cached_property
    def _removals(self) -> list[str]:
        """The part of each sentence that says what is to be removed."""
        found = []
        for sentence in self._task:
            if match := sentence.asks(_IS_REMOVED):
                found.append(
                    re.split(r"[;:] |, (?:and|but|so) ", sentence.text[: match.start()])[-1]
                )
            elif match := sentence.asks(f"{_REMOVES}|{_PAST_REMOVAL}"):
                parts = _END_OF_OBJECT.split(sentence.text[match.end() :])[
                    :: _END_OF_OBJECT.groups + 1
                ]
                found.append(next(filter(keywords, parts), ""))
            elif Sentence(sentence.lead).asks(rf"{_REMOVES}[\w ]*:$"):
                found.append(sentence.text)
        return found

    @cached_property
    def removed(self) -> set[str]:
        """The names and modules that are gone from the source, as the task asks."""
        source = self._source
        modules = {module_name(path) for path in source.gone_files}
        modules -= {module_name(path) for path in source.new.declared}
        gone, asked = source.gone_names | modules, set()
        for text in self._removals:
            about = keywords(text)
            # Where the task names code, a name that merely resembles it is not meant.
            asked |= (
                (gone & names_in(text))
                or {name for name in gone if keywords(name) and keywords(name) <= about}
                or {name for name in gone if keywords(name) & about & source.gone_keywords}
            )
        for path in source.gone_files:
            if module_name(path) in asked:
                asked |= source.old.declared[path] & gone & self._outer_names(path)
        used = {n for name in asked for n in names_in(source.old.functions.get(name, ""))}
        return asked | {name for name in used & gone if name.startswith("_")}

    def _outer_names(self, path: str) -> set[str]:
        """Return the names of a file that a test can refer to, which leaves out local variables."""
        old = self._source.old
        return {name for name in old.declared[path] if name in old.functions or name[0].isupper()}

    def tests_removed_behaviour(self, test: str) -> bool:
        """Return whether a test is about behaviour that the work took out of code that stays."""
        source, words = self._source, keywords(test)
        staying = keywords(" ".join(source.new.functions))
        for text in self._removals:
            shared = keywords(text) & words
            if shared & source.gone_keywords:
                return True
            named_code_is_gone = bool(self.removed & names_in(text))
            if len(shared) > 1 and shared & source.rarer_keywords and not named_code_is_gone:
                return bool(shared - staying)
        return False

    def is_new_precondition(self, text: str) -> bool:
        """Return whether an input that a test gains is one that the task makes the code demand."""
        if not any(sentence.has(_DEMANDS) for sentence in self._task):
            return False
        stated = {part for sentence in self._task for part in word_parts(sentence.text)}
        gained = word_parts(" ".join(self._source.new.counts - self._source.old.counts))
        demanded = stated.intersection(gained) - set(word_parts(" ".join(self._source.old.counts)))
        return any(word.startswith(k) for k in keywords(text) if len(k) > 3 for word in demanded)

    def has_new_signature(self, function: str) -> bool:
        """Return whether a function's parameters have changed, and the task speaks of them."""
        old, new = (side.parameters.get(function) for side in (self._source.old, self._source.new))
        if old is None or new is None or old == new:
            return False
        changed = names_in(old) ^ names_in(new)
        return any(
            function in names and changed & names and sentence.asks(_SIGNATURE)
            for sentence in self._task
            for names in [names_in(f"{sentence.lead} {sentence.text}")]
        )


def module_name(path: str) -> str:
    """Return the name by which a source file is imported."""
    folder = path.rpartition("/")[0].rpartition("/")[2]
    return folder if folder and stem(path) in _MODULE_INDEX else stem(path)
