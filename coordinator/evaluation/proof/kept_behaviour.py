"""Tells a criterion that asks for something to go on holding from one that asks for a change.

Evidence for the first kind may pass on the base too. Taking a change for it would have undone work
called proven, so a clause that is in doubt counts as a change.
"""

import re

from coordinator.evaluation.proof.task import is_instruction

_NO_CHANGE = re.compile(
    r"(?i)\b(still|continues?(?! (after|past|with|without|from) )|keeps? (\w+ing|its|their)"
    r"|remains?|stays?|unchanged|unaffected|untouched|as before"
    r"|existing (\w+ )?(tests?|behaviou?r|callers?|api|suite)"
    r"|as (it does )?today|(not|\w+n['\u2019]t) (be )?(change|break|broken|regress)\w*"
    r"|no (new \w+|regressions?)|nothing else changes|backwards?.compatib\w+|(is|are) preserved"
    r"|the same as)\b"
)
_GATE = (
    r"(?i:\b(lint\w*|ruff|mypy|pyright|tsc|eslint|vet|clippy|format\w*|type.?check\w*|build|suite|ci"
    r"|all (the )?tests|(make|npm|go|cargo) test)\b)"
)
# These gates held before the work, and are to hold after it.
_A_GATE_HOLDS = re.compile(
    rf"(?i){_GATE}.{{0,30}}\b(pass(es)?|clean|green|succeeds|exits 0)\b"
    r"|^\W*(the )?tests pass|\b(builds|compiles)\W*$"
)
_PRESERVES = re.compile(r"(?i)\b(preserv|retain|keep)")
_INTRODUCES = re.compile(r"(?i)^\W*((an?|the) )?new\b|\bnow\b|\bno longer\b")

_QUOTED = re.compile(r"""`[^`]*`|(?<!\w)'[^']*'(?!\w)|"[^"]*"|\u201c[^\u201d]*\u201d""")
_CALL_OR_FLAG = re.compile(r"\b\w+\(([^()]|\([^()]*\))*\)|(?<![\w-])--[A-Za-z][\w-]*")
_ABBREVIATION = re.compile(r"\b((?i:e\.?g|i\.e|vs|cf|incl|esp|approx)|etc(?=\. [a-z]))\.")
_STATEMENT_END = re.compile(r"[;.] |\n(?=[A-Z*-])| [-\u2013] |\u2014|,? (?:but|while|whereas) ")
_PHRASE_END = re.compile(r"[,:] (?:and )?| and |[()]| with(?= no )| (?=without )")

_VERB = re.compile(
    r"(?i)\b(is|are|has|have|does|do|can|cannot|must|should|will|\w+n['\u2019]t|return|raise|throw"
    r"|reject|accept|print|use|show|include|work|pass|cover|verify|appear|get)\b"
    r"|(?<=\w )\w+[^s\W]s (code|an?|the|its|their|no|all|only|each|every|\d+)\b"
    r"|(?<=\bcode )\w+s\b|(?<=\bit )\w+s\b"
    r"|\b(returns|raises|throws|rejects|accepts|prints|uses|shows|includes|works|passes|fails|takes"
    r"|supports|provides|covers|handles|renders|exits|gives|exists|appears|matches)\b"
    r"|(?<=\w )\w+ed\b|->|=>|==|\u2192"
)
_LONGEST_NOUN = 5
_CONDITION = re.compile(r" (?:if|when|unless|that|which) ")
_SETS_THE_SCENE = re.compile(r"(?i)(when|if|unless|with|without|for|after|on|in|by)\b")
_GIVES_AN_EXAMPLE = re.compile(r"(?i)(e\.?g|i\.e|for (example|instance)|such as|incl\w*|esp\w*)\b")
_NAMES_ITS_EVIDENCE = re.compile(
    r"(?i)(\S+ (passes|shows (it|that|this))\W*$|(verified|shown|checked|covered) by |see |test: )"
)
_ENDS_AS_BEFORE = re.compile(
    r"(?i)(,| and (?P<last>\w+)) (just |exactly )?as (before|(it does )?today)\W*$"
)


def names_something_to_keep(wording: str) -> bool:
    """Return whether any part of a text is about something that held before and must go on."""
    return bool(_NO_CHANGE.search(wording) or _A_GATE_HOLDS.search(wording))


def asks_for_no_change(wording: str) -> bool:
    """Return whether a criterion asks only that something goes on holding.

    "double(2) returns 4 and add() is unchanged" asks for a change too.
    """
    prose = _prose(wording)
    first, *later = (" ".join(each.split()) for each in _STATEMENT_END.split(prose))
    return (
        names_something_to_keep(prose)
        and _only_keeps(first)
        and all(_only_keeps(each) or _adds_no_demand(each) for each in later)
    )


def _prose(wording: str) -> str:
    """Return the wording with one word for each piece of code, and no stop after abbreviations."""

    def word_for(quoted: re.Match[str]) -> str:
        is_a_gate = "(" not in quoted[0] and re.search(_GATE, quoted[0])
        return "suite" if is_a_gate else "code"

    masked = _CALL_OR_FLAG.sub("code", _QUOTED.sub(word_for, re.sub(r"[^\S\n]+", " ", wording)))
    return _ABBREVIATION.sub(r"\1", masked)


def _keeps(phrase: str) -> bool:
    """Return whether the main clause keeps something. "It raises if it is still held" does not."""
    main = _CONDITION.split(phrase)[0]
    asked = main if _VERB.search(main) else phrase
    return names_something_to_keep(asked) or bool(_PRESERVES.search(asked))


def _adds_no_demand(text: str) -> bool:
    return len(text.split()) < 2 or bool(
        _GIVES_AN_EXAMPLE.match(text) or _NAMES_ITS_EVIDENCE.match(text)
    )


def _only_keeps(statement: str) -> bool:
    """Return whether a statement keeps something, and none of its clauses asks for more."""
    phrases = [each.strip() for each in _PHRASE_END.split(statement) if each.strip()]
    first = next((index for index, phrase in enumerate(phrases) if _keeps(phrase)), None)
    if first is None or any(map(_INTRODUCES.search, phrases)):
        return False
    # Before a colon, or at the very end, the words are about every clause.
    lead, colon, _ = statement.partition(": ")
    ending = _ENDS_AS_BEFORE.search(statement)
    if (ending and _is_a_noun(ending["last"] or "")) or (colon and _only_keeps(lead)):
        return True
    subjects, rest = phrases[:first], phrases[first:]
    return all(_SETS_THE_SCENE.match(each) or _is_a_noun(each) for each in subjects) and all(
        _keeps(each) or _adds_no_demand(each) or _goes_on(each) for each in rest
    )


def _is_a_noun(phrase: str) -> bool:
    is_short = len(phrase.split()) <= _LONGEST_NOUN
    return is_short and not (_VERB.search(phrase) or (is_instruction(phrase) and " " in phrase))


def _goes_on(phrase: str) -> bool:
    """Return whether a phrase has no subject of its own, as after "still loads and"."""
    return _is_a_noun(phrase) or bool(_VERB.match(phrase) or phrase.startswith("without "))
