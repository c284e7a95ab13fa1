"""Finds new tests that check a function of their own file in place of the product's."""

import re
from collections.abc import Iterator

from coordinator.domain.report import AttentionKind, Condition
from coordinator.evaluation.concerns import Concern
from coordinator.evaluation.parsing.syntax import Unit, text_of
from coordinator.evaluation.proof.analysis import WorkAnalysis
from coordinator.evaluation.testing.changed_tests import WrittenTest

_MAY_REACH_THE_PRODUCT = re.compile(
    r"(?i)subprocess|exec|spawn|open|read|http|fetch|import|require"
)


def copied_subjects(work: WorkAnalysis) -> Iterator[Concern]:
    """Yield a concern for the first such test of each helper."""
    seen = set()
    for test in work.changed_tests.written if work.source.functions else ():
        helper = _checked_helper(work, test) if test.is_new else None
        if helper and helper not in seen:
            seen.add(helper)
            yield Concern(
                AttentionKind.STUB,
                test.path,
                test.unit.line,
                f"{test.name} checks {helper}(), which its own file defines, in place of the"
                " product's code.",
                "Put the behaviour into the product, and call it from the test.",
                Condition.WORK_UNPROVEN,
                test.name,
            )


def _words(unit: Unit) -> set[str]:
    return set(re.findall(r"\w+", text_of(unit.body or unit.node)))


def _checked_helper(work: WorkAnalysis, test: WrittenTest) -> str | None:
    """Return the helper that does the work, if the test itself calls nothing of the product.

    Such a helper is recursive, or else a criterion names the test and nothing reaches the product.
    """
    helpers = {unit.name: unit for unit in test.file if unit.name and unit.kind == "declaration"}

    def calls_product(words: set[str]) -> bool:
        return any(work.defines(word) for word in words - helpers.keys() if len(word) > 2)

    own = _words(test.unit)
    called = [name for name in sorted(own & helpers.keys()) if helpers[name].body]
    has_fixture = re.search(r"\((?!t \*testing|\)|[\"'`])", test.unit.header.rpartition("\n")[2])
    if not called or has_fixture or calls_product(own):
        return None
    words, pending = set(own), list(called)
    while pending:
        found = _words(helpers[pending.pop()]) - words
        words |= found
        pending += found & helpers.keys()
    for name in called:
        is_recursive = re.search(rf"(?<![\w.]){re.escape(name)}\(", text_of(helpers[name].body))
        is_asserted = re.search(
            rf"(assert |expect\(|[eE]qual\(){re.escape(name)}\(", test.unit.text
        )
        if is_recursive and is_asserted and own & helpers.keys() == {name}:
            return name
    is_named = any(test.name in criterion for criterion in work.claimed_changes)
    is_indirect = any(map(_MAY_REACH_THE_PRODUCT.search, words))
    return called[0] if is_named and not (is_indirect or calls_product(words)) else None
