"""Coverage, from its own check or else from the tests' output. It is reported, not scored."""

import re

from coordinator.evaluation.parsing.results import SuiteRun
from coordinator.evaluation.running.check_runner import CheckRunner
from coordinator.evaluation.subject import Section, Subject

# Any percentage but pytest's progress, which stands in brackets.
_PERCENTAGE = re.compile(r"(?<![\d.\[])(?<!\[ )(\d{1,3}(?:\.\d+)?) ?%")
# The totals of coverage.py and `go tool cover`, and those of Istanbul and node.
_TOTAL = re.compile(r"(?im)^(?:total\b.*?|.{0,2}all files\s*\|)\s+(\d{1,3}(?:\.\d+)?)(?:%$|\s*\|)")


def check_coverage(runner: CheckRunner, subject: Subject, tests: SuiteRun) -> Section:
    command = runner.commands.coverage
    output = runner.directory(subject.commit).run(command).output if command else tests.tail
    figures = _TOTAL.findall(output) or (_PERCENTAGE.findall(output) if command else [])
    return Section(details={"coverage_pct": float(figures[-1]) if figures else None})
