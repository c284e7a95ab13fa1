"""The result of a run of the tests, test by test where the runner tells."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import AfterValidator

from coordinator.domain.report import Value

Status = Literal["passed", "failed", "skipped"]
Outcome = Literal["green", "red", "hung", "empty", "no_setup"]
# A runner's JSON may hold half of a surrogate pair, which could not be stored.
Reported = Annotated[str, AfterValidator(lambda t: t.encode(errors="backslashreplace").decode())]


class TestResult(Value):
    """The result of one test, or of one case of it."""

    # The file, else the package or class, that holds the test.
    group: Reported
    # As the runner prints it, with its suite and parameters.
    title: Reported
    # As the source spells it.
    name: Reported
    status: Status
    message: Reported = ""
    file: Reported | None = None
    line: int | None = None
    # No frame of the failure lies deeper in the repository than the test's own file.
    raised_in_test: bool = False

    @property
    def id(self) -> str:
        return f"{self.group}::{self.title}"


class PackageImport(Value):
    """Where one process of a run found one of the repository's Python packages."""

    # The package's folder or file in the repository.
    place: str
    # The folder or file that was imported. It is relative if it lies in the checkout.
    origin: str
    # The checkout's files that the process loaded, or loaded a copy of.
    loaded: tuple[str, ...]
    # The checkout's files that are missing or different at `origin`.
    differing: tuple[str, ...]


class SuiteRun(Value):
    """One run of a test command, or of several projects' commands together."""

    outcome: Outcome
    command: str
    exit_code: int | None
    tail: str
    results: tuple[TestResult, ...] = ()
    # What went wrong outside any test, such as an error of the compiler.
    errors: tuple[TestResult, ...] = ()
    # Whether only some tests were asked for.
    narrowed: bool = False
    imports: tuple[PackageImport, ...] = ()
    # The folders of the projects whose command gave a result for each test.
    reporting: tuple[str, ...] = ()
    # How long the command took, without its set-up.
    seconds: float = 0.0

    def having(self, status: Status) -> list[TestResult]:
        return [result for result in self.results if result.status == status]

    def passed_tests(self) -> set[tuple[str, str]]:
        """Return the group and the name of each test that passed."""
        return {(result.group, result.name) for result in self.having("passed")}

    def failures(self) -> list[TestResult]:
        """Return the failed tests, and then the errors outside any test."""
        return [*self.having("failed"), *self.errors]

    def named(self, name: str, file: str | None = None) -> list[TestResult]:
        return [r for r in self.results if r.name == name and (file is None or r.group == file)]


def merged(results: Iterable[TestResult], *, exit_ok: bool) -> tuple[TestResult, ...]:
    """Return one result for each id. In a run that ended well, a pass outranks a failed try."""
    order = ("skipped", "failed", "passed") if exit_ok else ("skipped", "passed", "failed")
    by_id: dict[str, TestResult] = {}
    for result in results:
        known = by_id.get(result.id)
        if known is None or order.index(result.status) > order.index(known.status):
            by_id[result.id] = result
    return tuple(by_id.values())


def combined(runs: list[SuiteRun], command: str) -> SuiteRun:
    """Return several projects' runs as one, with the outcome of the one that went worst."""
    if len(runs) == 1:
        return runs[0]
    order = ("no_setup", "hung", "red", "empty", "green")
    worst = min(runs, key=lambda run: order.index(run.outcome))
    parts: dict[str, object] = {
        name: tuple(item for run in runs for item in getattr(run, name))
        for name in ("results", "errors", "imports", "reporting")
    }
    parts["seconds"] = sum(run.seconds for run in runs)
    if worst.outcome == "green":
        return worst.model_copy(
            update={**parts, "command": command, "tail": "\n".join(run.tail for run in runs)}
        )
    return worst.model_copy(update=parts)
