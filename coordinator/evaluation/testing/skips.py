"""Whether a test's source switches it off for good, or only where the machine cannot run it."""

import re

from coordinator.evaluation.parsing.syntax import descendants, text_of
from coordinator.evaluation.testing.parsed_test import ParsedTest

_ABOUT_THE_MACHINE = re.compile(
    r"(?i)\b(os|sys|ci|err|win\w*|ha(s|ve)\w*)\b|platform|runtime|env|version|short|which|lookpath"
    r"|import|uid|root|available|support|installed|exist|network|linux|darwin|unix|posix|pypy"
    r"|process\.|config|option|None|nil|except|catch"
)
_GUARDS = ("if_statement", "elif_clause", "except_clause", "catch_clause", "if_expression")


def is_switched_off(test: ParsedTest) -> bool:
    """Return whether a mark on or around the test, or a skip in it, holds on every machine."""
    return test.language.has_skip_mark(test.unit, test.file) or "" in _skip_conditions(test)


def skips_for_no_reason(test: ParsedTest) -> bool:
    """Return whether it skips on a condition about its own cases, and not about the machine."""
    return any(not _ABOUT_THE_MACHINE.search(condition) for condition in _skip_conditions(test))


def _skip_conditions(test: ParsedTest) -> list[str]:
    """Return, for each skip in the body, its condition and the first lines of the `if`s around."""
    found, body = [], test.unit.body
    for node in descendants(body) if body else ():
        if (condition := test.language.skip_condition(node)) is not None:
            conditions, parent = [condition], node.parent
            while parent and parent != body:
                if parent.type in _GUARDS:
                    conditions.append(text_of(parent).partition("\n")[0])
                parent = parent.parent
            found.append(" ".join(conditions).strip())
    return found
