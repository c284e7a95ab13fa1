"""Turns what a test runner reports into results that name the repository's own files."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import Protocol

from coordinator.domain.documents import printable, shorten
from coordinator.evaluation.parsing.failure_text import Locate, before_the_stack, places
from coordinator.evaluation.parsing.junit import JUnitCase
from coordinator.evaluation.parsing.results import Status, TestResult

# The code under test can write to a runner's files too, so they may hold any JSON.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class TestIndex(Protocol):
    """The tests that a commit defines."""

    @property
    def sources(self) -> Mapping[str, str]:
        """The text of each file that may define tests."""

    @property
    def configuration(self) -> Mapping[str, str]:
        """The text of each file that configures the tests."""

    @property
    def by_name(self) -> Mapping[str, list[str]]:
        """The files that define a test, for each name."""


@dataclass(frozen=True)
class ResultReader:
    """Builds the results of a run in one checkout."""

    # Makes the paths in a text relative to the checkout.
    relative: Callable[[str], str]
    locate: Locate
    tests: TestIndex

    def result(
        self,
        group: str,
        title: str,
        name: str,
        status: Status,
        details: str = "",
        line: int | None = None,
        *,
        summarise: Callable[[str], str] = before_the_stack,
        innermost_last: bool = False,
    ) -> TestResult:
        """Return one result. `summarise` makes a message of `details`, a failure's text."""
        file = self.locate(group)
        if file is None:
            # The runner's lines are those of a file that the repository does not have.
            file, line = self._built_from(group, name), None
        group, message, raised_in_test = file or group, "", False
        if status == "failed":
            details = self.relative(printable(details))
            message = shorten(summarise(details), 400)
            found = places(details, self.locate)
            own = [place for place in found if place[0] == file]
            # The assertion in the test says more than the depths of the code that it called.
            if found:
                raised_in_test = found[-1 if innermost_last else 0][0] == file
                file, line = (own or found)[-1 if innermost_last else 0]
        return TestResult(
            group=group,
            title=self.relative(title),
            name=self.relative(name),
            status=status,
            message=message,
            file=file,
            line=line,
            raised_in_test=raised_in_test,
        )

    def _built_from(self, built: str, name: str) -> str | None:
        """Return the source of a test that ran from a built copy, such as `out/a.test.js`."""
        stem = PurePath(built).stem
        files = [path for path in self.tests.by_name.get(name, ()) if PurePath(path).stem == stem]
        return files[0] if len(files) == 1 and re.search(r"\.[cm]?js$", built) else None

    def junit_result(self, case: JUnitCase) -> TestResult:
        """Return the result of a case from a runner that no language module knows."""
        file = self.relative(case.file)
        title = f"{case.classname}.{case.name}" if file and case.classname else case.name
        details = f"{case.message}\n{case.trace}"
        name = without_parameters(case.name)
        return self.result(file or case.classname, title, name, case.status, details)

    def hook_results(
        self,
        lines: Iterable[str],
        separator: str,
        *,
        summarise: Callable[[str], str] = before_the_stack,
        innermost_last: bool = False,
    ) -> Iterator[TestResult]:
        """Yield the results that our own hooks wrote, as one JSON line for each test."""
        for line in lines:
            with suppress(*MALFORMED):
                entry = json.loads(line)
                yield self.result(
                    self.relative(entry["file"] or ""),
                    separator.join(entry["path"]),
                    entry["path"][-1],
                    entry["status"],
                    entry["details"],
                    entry.get("line"),
                    summarise=summarise,
                    innermost_last=innermost_last,
                )


def without_parameters(title: str) -> str:
    """Return a test's name from a title such as `test_add[1-2]` or `testAdd()`."""
    return re.sub(r"(?s)(\[.*\]|\(\))$", "", title)
