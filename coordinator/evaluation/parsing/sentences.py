"""The sentences and words of a task, for the rules that ask whether it requests something."""

import re
from dataclasses import dataclass

_ITEM = re.compile(r"\s*(?:[-*+]\s+(?:\[.\]\s+)?|\d+[.)]\s+|#+\s+|(?=\|))")
_SENTENCE_END = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?])\s+(?=[A-Z`])")
_CONTINUES = re.compile(r"(?i)(it|its|they|this|that|the new|for example|example|e\.g|so)\b")
_NEGATION = re.compile(
    r"(?i)\b(not|never|without|no|nor|avoid|instead of|rather than)\b(?! longer)|n['\u2019]t\b"
)
_CLAUSE_END = re.compile(r"[;:]\s|\b(?:but|then)\b|, (?:and|so)\b")
_COMMON = re.compile(
    r"a|an|the|and|or|of|to|in|on|at|by|as|is|be|it|if|for|from|with|that|this|not|no|now|new|old"
    r"|all|any|are|was|when|should|must|will|can|has|have|into|self|def|func|const|let|var|return"
    r"|test|testing|spec|assert|expect|expected|equal|got|want|import|py|js|ts|go|src|lib"
    r"|function|method|class|module|file|code|support|feature|option|use|get|its|their"
)


@dataclass(frozen=True)
class Sentence:
    """One sentence, list item or line of code in a task."""

    text: str
    # The sentence that introduces it, or that it refers back to. It may be empty.
    lead: str = ""

    def asks(self, pattern: str) -> re.Match[str] | None:
        """Return the first match, in any letter case, that no negation stands before."""
        for match in re.finditer(pattern, self.text, re.IGNORECASE):
            if not _NEGATION.search(_CLAUSE_END.split(self.text[: match.start()])[-1]):
                return match
        return None

    def has(self, pattern: str) -> bool:
        """Return whether the pattern matches anywhere, in any letter case."""
        return bool(re.search(pattern, self.text, re.IGNORECASE))


def sentences(task: str) -> list[Sentence]:
    """Split a task, which may be Markdown or a commit message with wrapped lines."""
    found: list[Sentence] = []
    introduction = ""
    for block, is_item in _blocks(task):
        introduction = introduction if is_item else ""
        for text in _SENTENCE_END.split(block):
            refers_back = found and _CONTINUES.match(text)
            lead = f"{found[-1].lead[-300:]} {found[-1].text}" if refers_back else introduction
            found.append(Sentence(text, lead.strip()))
        if not is_item or block.endswith(":"):
            introduction = found[-1].text
    return found


def _blocks(task: str) -> list[tuple[str, bool]]:
    """Return each paragraph, list item and line of code, and whether it is not a paragraph."""
    blocks: list[tuple[str, bool]] = []
    in_code = is_open = False
    for line in task.split("\n"):
        item, text = _ITEM.match(line), line.strip()
        if text.startswith("```"):
            in_code, is_open = not in_code, False
        elif not text:
            is_open = False
        elif in_code or (line.startswith(("    ", "\t")) and not is_open and not item):
            blocks.append((text, True))
        elif item:
            is_open = not text.startswith("#")
            blocks.append((line[item.end() :].strip(), is_open))
        elif is_open:
            blocks[-1] = (f"{blocks[-1][0]} {text}", blocks[-1][1])
        else:
            blocks.append((text, False))
            is_open = True
    return blocks


def names_in(text: str) -> set[str]:
    """Return the words of a text that could be identifiers, as they are spelled."""
    return set(re.findall(r"[^\W\d]\w*", text))


def word_parts(text: str) -> list[str]:
    """Return the words of prose or identifiers in lower case: `maxRetries` has two."""
    return [part.lower() for part in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)]


def keywords(text: str) -> set[str]:
    """Return the `word_parts` that say what a text is about, without their endings."""
    parts = (part for part in set(word_parts(text)) if len(part) > 1)
    stems = {_stem(part) for part in parts if not _COMMON.fullmatch(part)}
    return {stem for stem in stems if not _COMMON.fullmatch(stem)}


def _stem(word: str) -> str:
    word = re.sub(r"(?<=\w\w)ies$", "y", word)
    return re.sub(r"(?<=\w{3})(ing|ed|es|e|(?<!s)s)$", "", word)
