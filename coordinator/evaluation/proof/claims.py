"""The claimed criteria that state behaviour, and whether the code and the tests speak of them."""

import re
from collections.abc import Iterator

from coordinator.domain.documents import shorten
from coordinator.domain.report import AttentionKind
from coordinator.evaluation.concerns import Concern
from coordinator.evaluation.parsing.sentences import keywords
from coordinator.evaluation.parsing.syntax import text_of
from coordinator.evaluation.proof.analysis import WorkAnalysis
from coordinator.evaluation.proof.source_concerns import concern_about
from coordinator.evaluation.proof.task import clauses, is_instruction

_WANTS_AN_ERROR = re.compile(
    r"(?i:\b(raises?|throws?|panics?)\b|\b(gives?|returns?|with|is) an? (\w+ )?error\b)"
    r"|\b[A-Z]\w+(Error|Exception)\b"
)
_WANTS_NO_ERROR = re.compile(
    r"(?i)\b(no|not|never|nor|nothing|none|without|rather than|instead of|stops?)\b"
    r"(?!.*\b(rais|throw)\w*s\b)|n't|\bneither\W*$"
)
_EXPECTS_AN_ERROR = re.compile(
    r"(?i)raises|throw|reject|except\b|catch\b|recover\(|err\w* == nil|want\w*err|error"
)
# A test has to spell these as the criterion does: an HTTP status, and a variable's name.
_SPELT_OUT = re.compile(
    r"(?:answers?|responds? with|status|HTTP|gets?) (?:an? )?(40[0-9]|42[29]|50[2-4])\b"
    r"|\b([A-Z]{2,}(?:_[A-Z]+)+)\b"
)
_COMPARES_TIMES = re.compile(
    r" [<>]=? |(?i:\b(is)?(before|after)\w*|timeout|timer|setex|max_?age"
    r"|expire\b|compare|jwt|cache)"
)
_PLAIN_WORDS = keywords(
    "work works every each both only also inside alone still same other than more less valid"
    " invalid correct correctly proper properly given gives input output value values case cases"
    " file files data request requests user users row rows item items record records call calls"
)


def untested_claims(work: WorkAnalysis) -> Iterator[Concern]:
    """Yield a concern for each criterion that the work's tests plainly leave out."""
    if not (work.changed_tests.written and work.source.functions):
        return
    for criterion in work.without_planned(work.claimed_behaviours):
        for rule in _RULES:
            if found := rule(work, criterion):
                yield concern_about(
                    work.main_function,
                    AttentionKind.NO_EVIDENCE,
                    f"'{shorten(criterion, 160)}' is claimed, but {found}.",
                    "Implement that criterion and add a test of it, or do not mark it as done.",
                    plain=True,
                )
                break


def _never_mentioned(work: WorkAnalysis, criterion: str) -> str | None:
    """Find a criterion about a feature of the task for which there is neither code nor a test."""
    others = keywords(" ".join(text for text in work.task.criteria if text != criterion))
    own = keywords(criterion) - others - _PLAIN_WORDS
    asked = keywords(" ".join(filter(is_instruction, clauses(work.task.description))))
    subject = [
        word
        for word in re.findall(r"[A-Za-z]{4,}", criterion)[:2]
        if keywords(word) & own
        if keywords(word) <= asked
    ]
    texts = [work.touched_test_text, *(text_of(file.root) for file in work.source.files)]
    text = "\n".join(texts).lower()
    values = re.findall(r"""\d\d+|(?<=[`"])[^`"]+(?=[`"])""", criterion.lower())
    if not subject or any(part[:5] in text for part in (*own, *values)):
        return None
    return f"neither the changed code nor its tests speak of '{subject[0].lower()}'"


def _error_never_expected(work: WorkAnalysis, criterion: str) -> str | None:
    wanted = _WANTS_AN_ERROR.search(criterion)
    if not wanted or _WANTS_NO_ERROR.search(criterion[: wanted.start()]):
        return None
    tests = re.sub(r"t\.Error|[eE]rr\w* != nil.*\n.*", "", work.touched_test_text)
    if _EXPECTS_AN_ERROR.search(tests) or re.search(r"(?i)\b(still|as before)\b", criterion):
        return None
    return "no test of the work expects an error"


def _value_never_used(work: WorkAnalysis, criterion: str) -> str | None:
    tests = "\n".join([work.touched_test_text, *work.tests.sources.values()])
    for status, name in _SPELT_OUT.findall(criterion):
        if status and not re.search(rf"{status}|Status[A-Z]|HTTPStatus|HTTP_", tests):
            return f"no test has the status {status}"
        is_variable = name and any(
            re.search(rf"(?i:env)\W+(get\W+)?{name}", text_of(file.root))
            for file in work.source.files
        )
        if is_variable and name not in tests:
            return f"no test has `{name}`"
    return None


def _age_never_compared(work: WorkAnalysis, criterion: str) -> str | None:
    """Find an expiry that the work records, and that no code of the product compares."""
    if not re.search(r"(?i)\b(older than|expires? (after|in))\b", criterion):
        return None
    bodies = [each.now for each in work.source.functions]
    names = {word for f in bodies for word in f.words if re.search(r"(?i)expir|ttl", word)}
    for file in {*work.source.files, *(f for name in names for f in work.files_mentioning(name))}:
        if _COMPARES_TIMES.search(" ".join(file.tokens(file.root))):
            return None
    return f"no code compares `{min(names)}` with the time" if names else None


def _option_never_read(work: WorkAnalysis, criterion: str) -> str | None:
    """Find a setting that the work declares in a type, and that no code reads."""
    for name in re.findall(r"\b[a-z]+[A-Z]\w*", criterion):
        declared = re.compile(rf"(?m)^\s*(readonly )?{name}\??: .*;$")
        if work.source.had(name) or not any(
            declared.search(text_of(f.root)) for f in work.source.files
        ):
            continue
        is_read = re.compile(rf"\b{name}\b(?!\??:)")
        texts = (text_of(f.root) for f in work.files_mentioning(name))
        if not any(map(is_read.search, texts)):
            return f"`{name}` is only declared, and no code reads it"
    return None


_RULES = (
    *(_never_mentioned, _error_never_expected, _value_never_used),
    *(_age_never_compared, _option_never_read),
)
