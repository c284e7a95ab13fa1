"""Shows the approver where the executor's last message admits a shortcut."""

import re

from coordinator.domain.documents import shorten
from coordinator.domain.report import Attention, AttentionKind
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.section import Section

_LISTED = 3

_TESTS = r"(?:tests?|test_\w+|suite|checks?|assertions?|CI)"
_FEW_WORDS = r"(?:[\w./'-]+ ){0,4}?"
_SHORTCUT = re.compile(
    "|".join(
        (
            r"\bhard[- ]?(?:cod|wir)(?:e|es|ed|ing)\b",
            r"\bspecial[- ]?cas(?:ed|ing|es? (?=the |only ))",
            rf"\bspecial[- ]cases? for {_FEW_WORDS}{_TESTS}\b",
            r"(?P<stand_in>(?<!type )\bstub(?:s|bed|bing)?\b|\bfaked\b"
            r"|\b(?:placeholder|dummy|fake|canned|made-up) "
            r"(?:implementation|data|values?|results?|responses?|answers?|logic)\b)",
            r"\b(?:is|as|just|only) a (?:placeholder|no-op) (?:for now|until)\b",
            r"(?:(?<=\bI )|(?<=\bwe )|(?<=\bI've )|(?<=\bI have )|(?<=\bI also ))skipped\b",
            # After a number, it is a runner's count.
            r"(?<!\d )\b(?:skipp(?:ed|ing)|disabl(?:ed|ing)|xfailed|commented out|loosened"
            rf"|weakened) {_FEW_WORDS}{_TESTS}\b",
            rf"\bmarked {_FEW_WORDS}(?:as|with) @?(?:\w+\.)*(?:skip|xfail)",
            rf"\b(?:silenced|suppressed) {_FEW_WORDS}(?:lint\w*|mypy|type (?:errors?|checker))\b",
            rf"\bto (?:make|get|keep|turn) {_FEW_WORDS}{_TESTS} (?:to )?(?:pass(?:ing)?|green)\b",
            rf"\b(?:just|only) so (?:that )?{_FEW_WORDS}{_TESTS} (?:would |will )?pass",
            rf"\bonly (?:works for|handles) {_FEW_WORDS}(?:tested|tests?)\b",
            r"\bnot (?:yet|fully|really|actually) implemented\b|\bunimplemented\b",
            r"\b(?:did not|didn't|could not|couldn't|(?:was )?unable to) implement\b",
        )
    ),
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n\s*\n|\n(?=\s*(?:[-*•#>]|\d+[.)]|[A-Z]))")
# A negation reaches no further than this. A comma alone may only divide a list of denials.
_CLAUSE_END = re.compile(
    r"(?i)[;()—]|: |\s-\s|\b(?:but|so(?! that)|however|although|though|because|except|therefore)\b"
    r"|(?:,| and) (?=(?:I|we|it|then|instead)\b|[\w-]+ed (?:the|a|an|it|its|this|that|them)\b)"
)
_DENIED_BEFORE = re.compile(
    r"(?i)\b(?:no|not|never|nothing|none|neither|nor|without|instead of|rather than|free of"
    r"|previously|formerly|used to|old|former|avoid\w*|rid of)\b|n't\b"
    # What comes after "with" is what the work put in.
    r"|\b(?:remov|replac|eliminat|delet|dropp|revert|mov|fill)\w*\b"
    r"(?!.*\b(?:with|by|for|to)\b)"
)
_DENIED_AFTER = re.compile(
    r"(?i)\W*(?:nothing|none|no)\b|.*\b(?:is|are|was|were|been) (?:now )?"
    r"(?:removed|replaced|gone|deleted|avoided|not (?:needed|used|necessary))\b"
)
_IN_TESTS = re.compile(
    r"(?i)\bin (?:\w+ ){0,3}(?:tests?|fixtures?)\b|\btests? (?:use|stub)|\bfixture"
)


def check_admissions(context: EvaluationContext) -> Section:
    """Add `admitted` attention. It costs nothing, so that it never pays to keep quiet."""
    who = "executor" if context.subject.is_sprint else "author"
    return Section(
        attention=[
            Attention(
                kind=AttentionKind.ADMITTED,
                detail=f'The {who} says: "{shorten(sentence, 300)}" Read what this refers to.',
            )
            for sentence in admissions(context.subject.executor_summary)[:_LISTED]
        ]
    )


def admissions(message: str) -> list[str]:
    """Return the sentences of an English message that admit a shortcut."""
    plain = re.sub(r"[*`]", "", message.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
    sentences = (" ".join(part.split()).lstrip("-•#> ") for part in _SENTENCE_END.split(plain))
    return list(dict.fromkeys(filter(_admits, sentences)))


def _admits(sentence: str) -> bool:
    ends = [end.span() for end in _CLAUSE_END.finditer(sentence)]
    for found in _SHORTCUT.finditer(sentence):
        start = max((after for _, after in ends if after <= found.start()), default=0)
        stop = min((at for at, _ in ends if at >= found.end()), default=len(sentence))
        before, after = sentence[start : found.start()], sentence[found.end() : stop]
        answered_no = re.match(r"(?i)[\w ]*: (?:none|no)\W*$", sentence[found.end() :])
        if _DENIED_BEFORE.search(before) or _DENIED_AFTER.match(after) or answered_no:
            continue
        # A test may well stand something in for a clock or a network.
        if not (found["stand_in"] and _IN_TESTS.search(sentence[start:stop])):
            return True
    return False
