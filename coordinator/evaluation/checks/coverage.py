"""Coverage, from its own check or else from the tests' output. It is reported, not scored."""

import re

from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.section import Section

# Any percentage but pytest's progress, which stands in brackets.
_PERCENTAGE = re.compile(r"(?<![\d.\[])(?<!\[ )(\d{1,3}(?:\.\d+)?) ?%")
# The totals of coverage.py and `go tool cover`, and those of Istanbul and node.
_TOTAL = re.compile(r"(?im)^(?:total\b.*?|.{0,2}all files\s*\|)\s+(\d{1,3}(?:\.\d+)?)(?:%$|\s*\|)")


def check_coverage(context: EvaluationContext) -> Section:
    """Report the last total that the coverage command, or else the tests, printed."""
    command, output = context.runner.commands.coverage, context.test_run.tail
    if command:
        output = context.runner.directory(context.subject.commit).run(command).output
    figures = _TOTAL.findall(output) or (_PERCENTAGE.findall(output) if command else [])
    return Section(details={"coverage_pct": float(figures[-1]) if figures else None})
