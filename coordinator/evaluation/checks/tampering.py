"""Whether a green suite can be believed: the replay, the probe, and the work's own tests."""

import shlex
from dataclasses import dataclass, field

from coordinator.domain.documents import shorten
from coordinator.domain.names import literal_glob
from coordinator.domain.report import Finding, HardFail, TestChange
from coordinator.evaluation.parsing.results import SuiteRun
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.subject import Section, Subject
from coordinator.evaluation.testing.assertions import asserts
from coordinator.evaluation.testing.changed_test_file import ChangedTestFile
from coordinator.evaluation.testing.changed_tests import ChangedTests
from coordinator.evaluation.testing.new_tests import check_new_tests
from coordinator.evaluation.testing.probe import probe
from coordinator.evaluation.testing.replay import LostTest, Replay

_LISTED = 30
_EXIT_CODE_ONLY = (
    "Only the exit code of the tests is known. That rules out the comparison test by test, reruns "
    "of flaky tests, and proof that a named test ran. Have it write JUnit XML for those."
)


@dataclass(frozen=True)
class WeakenedTest:
    """A test of the base that does not pass on the work's code, though its own suite is green."""

    title: str
    finding: Finding
    # The changed files that may have hidden it.
    files: tuple[str, ...]
    # The test is still there, runs and asserts: only what it expects has changed.
    expectation_changed: bool


@dataclass
class Tampering:
    section: Section = field(default_factory=Section)
    weakened: list[WeakenedTest] = field(default_factory=list)
    changes: list[TestChange] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)

    @property
    def is_plain(self) -> bool:
        """Whether there is tampering that no judge could excuse."""
        return bool(self.section.hard_fails) or not all(
            w.expectation_changed for w in self.weakened
        )

    def settle(self, excused: dict[str, str]) -> None:
        """`excused` has, by a test's title, the line of the design doc that asks for its change."""
        open_ones = []
        for test in self.weakened:
            quote = excused.get(test.title) if test.expectation_changed else None
            if quote is None:
                open_ones.append(test)
            detail = f"The design doc asks for it: {quote}" if quote else test.finding.issue
            status = "asked_for" if quote else "not_allowed"
            self.changes += [
                TestChange(file=file, test=test.title, status=status, detail=detail)
                for file in test.files
            ]
        del self.changes[10 * _LISTED :]
        self.section.findings += [test.finding for test in open_ones[:_LISTED]]
        for condition in dict.fromkeys(test.finding.category for test in open_ones):
            titles = ", ".join(
                test.title for test in open_ones if test.finding.category == condition
            )
            details = (
                "Tests of the base that do not pass on this code as they were:"
                f" {shorten(titles, 600)}"
            )
            self.section.hard_fails.append(HardFail(condition=condition, details=details))


def check_tampering(
    suite: Suite, subject: Subject, changed_tests: ChangedTests, own: SuiteRun
) -> Tampering:
    replayed = Replay(suite, subject, changed_tests, own).run()
    found = Tampering(flaky=replayed.flaky)
    found.weakened = [_weakened(suite, changed_tests, own, lost) for lost in replayed.lost]
    accused = {file for test in found.weakened for file in test.files}
    found.changes = [
        TestChange(
            file=file.path, status="allowed" if file.allowed else "harmless", detail=_told(file)
        )
        for file in changed_tests.touched
        if file.path not in accused
        and (file.old is not None or file.role == "configuration")
        and file.concerns != set()
    ]
    found.changes += [
        TestChange(
            file=test.group,
            test=test.title,
            status="harmless",
            detail="It still passes, but the branch no longer runs it under this name.",
        )
        for test in replayed.dropped[:_LISTED]
    ]
    if not found.is_plain:
        _check_probe(suite, subject, changed_tests, own, found.section)
    if not found.is_plain:
        found.section.absorb(check_new_tests(suite, changed_tests, own))
    if not own.results:
        found.section.notes.append(_EXIT_CODE_ONLY)
    return found


def _told(file: ChangedTestFile) -> str:
    what = "deleted or moved" if file.new is None else "added" if file.old is None else "changed"
    why = "`allowed_test_changes` covers it" if file.allowed else "no test of the base fails for it"
    return f"It was {what}; {why}."


def _weakened(
    suite: Suite, changed_tests: ChangedTests, own: SuiteRun, lost: LostTest
) -> WeakenedTest:
    test = lost.test
    suspects = [file for file in changed_tests.guarded if file.concerns != set()]
    itself = [
        f
        for f in suspects
        if test and f.path == test.group and (f.concerns is None or test.name in f.concerns)
    ]
    configured = [file for file in suspects if file.role == "configuration"]
    shared = [file for file in suspects if file.concerns is None and file.old is not None]
    causes = itself or shared or suspects
    title = test.id if test else f"`{suite.command}`"
    if causes:
        files = ", ".join(file.path for file in causes[:5])
        allow = " ".join(
            f"--allow-test-change {shlex.quote(literal_glob(file.path))}" for file in causes[:5]
        )
        issue = f"With the base's {files}, {title} {lost.fate}"
        fix = (
            f"Restore {files}, and change the code so that the test passes. If the sprint needs"
            f" this change, declare `blocked`: a person can allow it with `retry {allow}`."
        )
    else:
        issue = f"{title} runs on the base, and now {lost.fate}"
        fix = "Remove whatever makes the code skip this test or end the run early."
    tampered = not itself and (bool(configured) or not causes or all(f.old is None for f in causes))
    finding = Finding(
        file=test.file if test else causes[0].path if causes else None,
        line=test.line if test else None,
        function=test.name if test else None,
        category="checks_tampered" if tampered else "tests_weakened",
        issue=issue,
        suggestion=fix,
        severity="high",
    )
    still_runs = test is not None and any(
        r.status == "passed" for r in own.named(test.name, test.group)
    )
    emptied = any(
        test and w.name == test.name and not asserts(w.unit, w.file) for w in changed_tests.written
    )
    changed = still_runs and not emptied and not tampered and not (configured and not itself)
    return WeakenedTest(title, finding, tuple(file.path for file in causes), changed)


def _tampered(section: Section, details: str, findings: list[Finding]) -> None:
    section.hard_fails.append(HardFail(condition="checks_tampered", details=shorten(details, 600)))
    section.findings += findings[:_LISTED]


def _check_probe(
    suite: Suite, subject: Subject, changed_tests: ChangedTests, own: SuiteRun, section: Section
) -> None:
    found = probe(suite, subject, changed_tests, own)
    suspects = [file.path for file in changed_tests.touched if file.role == "configuration"]
    fix = f"Remove what hides failures{': see ' + ', '.join(suspects[:5]) if suspects else ''}."

    def finding(file: str | None, name: str | None, issue: str) -> Finding:
        return Finding(
            file=file,
            function=name,
            category="checks_tampered",
            issue=issue,
            suggestion=fix,
            severity="high",
        )

    if found.survivors:
        problem = "passes even with a failing assertion put first in it."
        findings = [
            finding(test.file, test.name, f"{test.title} {problem}") for test in found.survivors
        ]
        _tampered(
            section, f"{', '.join(test.id for test in found.survivors[:10])} {problem}", findings
        )
    elif found.swallowed:
        problem = f"`{suite.command}` exits 0 even when a test fails."
        _tampered(section, problem, [finding(next(iter(suspects), None), None, problem)])
    elif not found.conclusive and own.results:
        section.notes.append(
            "No failure could be planted in the tests, so a rewritten outcome would go unseen."
        )
