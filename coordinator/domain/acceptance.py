"""Acceptance tests: what a planner wrote before the work, and the executor must make pass."""

from collections.abc import Iterable

from coordinator.domain.report import Value

# The categories of the findings about an acceptance test, and about its held-out variant.
ACCEPTANCE_TEST, HELD_OUT_VARIANT = "acceptance_test", "held_out_variant"


class AcceptanceTest(Value):
    """One test that a planner wrote."""

    name: str
    file: str
    line: int
    source: str
    # How it fails on the base.
    failure: str = ""


class DisputedTest(AcceptanceTest):
    """The planner's side of a dispute: a test, and the criteria that it is to show."""

    criteria: tuple[str, ...] = ()


class AcceptanceFile(Value):
    """A file of acceptance tests, or of data or helpers that they need."""

    path: str
    text: str
    # The file as the planner found it. None if the planner created it.
    before: str | None = None
    # The tests that the planner added to it.
    tests: tuple[AcceptanceTest, ...] = ()
    # Only the whole suite shows whether it passes: it is in a language whose tests cannot be told
    # apart, or it is data for the tests that the base has.
    needs_whole_suite: bool = False
    # The same file with other values. Only a person and the evaluator may read it.
    held_out: str | None = None
    held_out_tests: tuple[AcceptanceTest, ...] = ()
    # The text before a person's last correction.
    corrected_from: str | None = None
    # The variant that a correction has dropped. The person's folder may still hold it.
    dropped_variant: str | None = None


def names_of_tests(files: Iterable[AcceptanceFile]) -> tuple[str, ...]:
    """Return the names of the acceptance tests in the files, without the held-out ones."""
    return tuple(dict.fromkeys(test.name for file in files for test in file.tests))
