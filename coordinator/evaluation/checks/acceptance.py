"""The planner's tests: they pass as they were fixed, stay in the work, and so do their variants."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property

from coordinator.domain.acceptance import (
    ACCEPTANCE_TEST,
    HELD_OUT_VARIANT,
    AcceptanceFile,
    AcceptanceTest,
)
from coordinator.domain.documents import shorten
from coordinator.domain.globs import matcher
from coordinator.domain.report import Condition, Finding, TestChange
from coordinator.domain.rubric import POINTS
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.parsing.results import SuiteRun, combined
from coordinator.evaluation.protected import Reason
from coordinator.evaluation.references import read_references
from coordinator.evaluation.section import Evidence, Section
from coordinator.evaluation.testing.acceptance_files import added_tests, same_code
from coordinator.evaluation.testing.changed_test_file import ChangedTestFile
from coordinator.evaluation.testing.parsed_test import parse_tests
from coordinator.repo.repository import Edit
from coordinator.repo.uniting import with_additions, with_correction

_IF_WRONG = "It is fixed, so change the code and not the test. If the test is wrong, dispute it."
_IF_LINTED = "You may reformat this acceptance test. If that is not enough, dispute it."
_WORD = re.compile(rb"\w+|\S")


class _FixedTests:
    """The acceptance files of one round, fitted to the base that the work builds on."""

    def __init__(self, context: EvaluationContext) -> None:
        self._context, self._subject = context, context.subject
        contract = self._subject.contract
        changed = [f for f in contract.acceptance if self.in_work(f) != self.fitted(f, f.text)]
        # A person has let the work change these, so its copy counts.
        self.released = [file for file in changed if contract.releases(file.path)]
        self.files = [file for file in contract.acceptance if file not in self.released]

    def in_work(self, file: AcceptanceFile) -> bytes:
        return self._subject.repo.content(self._subject.commit, file.path)

    def fitted(self, file: AcceptanceFile, text: str) -> bytes:
        repo = self._subject.repo
        return with_additions(repo, file.before, text, repo.content(self._subject.fork, file.path))

    def variant(self, file: AcceptanceFile) -> bytes:
        """Return the file as it is in `commit`, with the held-out values."""
        text = file.held_out or ""
        if file.path not in self._unloadable:
            return self.fitted(file, text)
        own = self.in_work(file)
        return with_correction(self._subject.repo, file.text.encode(), text.encode(), own)

    @cached_property
    def commit(self) -> str:
        """The work's code with the fixed files, and no test file that may sway them."""
        return self._commit(leaving=self._unloadable)

    @cached_property
    def _unloadable(self) -> set[str]:
        """The paths of the shared files whose fixed copy does not load, so that the work's counts.

        Such a copy may import a name twice, or one that the work was allowed to remove.
        """
        shared = [file for file in self.files if file.tests and self._is_shared(file)]
        if not shared:
            return set()
        tests = [test for file in self.files for test in file.tests]
        run = self._context.suite.result(self._commit(), _names(self.files, tests))
        failing = {test.file for test, _ in _failing(self._context, run, tests)}
        silent = {f.path for f in shared if not any(run.named(test.name) for test in f.tests)}
        return failing & silent

    def _is_shared(self, file: AcceptanceFile) -> bool:
        """Return whether the base has changed the file, or the work may change its older tests."""
        on_base = self._subject.repo.content(self._subject.fork, file.path)
        may_change = matcher(self._subject.contract.allowed_test_changes)(file.path)
        return bool(on_base) and (may_change or on_base != (file.before or "").encode())

    def _commit(self, leaving: Collection[str] = ()) -> str:
        subject, own = self._subject, {file.path for file in self._subject.contract.acceptance}

        def may_sway(file: ChangedTestFile) -> bool:
            if file.reason is Reason.TESTS:
                # The base's copy of a test that the task asks to change may no longer compile.
                return file.old is None and file.concerns is None
            return not file.allowed

        touched, entries = self._context.changed_tests.touched, subject.repo.files(subject.commit)
        undone = {f.path: f.restored for f in touched if f.path not in own and may_sway(f)}
        commit = self._context.protected.with_contents(subject.commit, undone)
        edits = {
            file.path: Edit(data, entries[file.path].mode) if file.path in entries else Edit(data)
            for file in self.files
            if file.path not in leaving
            if (data := self.fitted(file, file.text)) != self.in_work(file)
            or file.path not in entries
        }
        return subject.repo.commit_edits(commit, edits, "Trial") if edits else commit


def _names(files: list[AcceptanceFile], tests: list[AcceptanceTest]) -> set[str] | None:
    return None if any(f.needs_whole_suite for f in files) else {test.name for test in tests}


def _gives_results(context: EvaluationContext, path: str) -> bool:
    """Return whether the test command of the file's project says which tests ran."""
    folder, run = context.suite.project_of(path), context.test_run
    return bool(run.results) if folder is None else folder in run.reporting


def _failing(
    context: EvaluationContext, run: SuiteRun, tests: list[AcceptanceTest]
) -> Iterator[tuple[AcceptanceTest, str]]:
    """Yield each test that was not seen to pass, with what the runner said."""
    for test in tests:
        results = run.named(test.name)
        statuses = {result.status for result in results} - {"skipped"}
        # A run also ends well if its file never loaded, or if the code ended the process.
        needs_result = results or run.outcome != "green" or _gives_results(context, test.file)
        if statuses != {"passed"} and needs_result:
            said = [r.message for r in (*results, *run.failures()) if r.message]
            yield test, next(iter(said), "It does not run.")


def check_acceptance(context: EvaluationContext) -> Section:
    """Fail the round unless the work keeps each acceptance test, and passes it as it was fixed."""
    if not context.subject.contract.acceptance:
        return Section()
    fixed, section = _FixedTests(context), Section(listed_first=True)
    section.test_changes = [
        TestChange(file=f.path, status="allowed", detail="The work changed the acceptance tests.")
        for f in fixed.released
    ]
    _reword_lint_findings(context, fixed)
    if context.tests_broken:
        _reword_failures(context, fixed.files)
        return section
    for file in fixed.files:
        for name, line, what in _alterations(context, fixed, file):
            _refuse_change(section, file, Finding(function=name, line=line, issue=what))
    tests = [test for file in fixed.files for test in file.tests]
    names = _names(fixed.files, tests)
    if names != set():
        run = context.suite.result(fixed.commit, names)
        section.findings += [
            _finding(
                test, ACCEPTANCE_TEST, f"As it was fixed, {test.name} fails: {said}", _IF_WRONG
            )
            for test, said in _failing(context, run, tests)
        ]
        if names is None and run.outcome != "green" and not section.findings:
            issue = f"With the fixed acceptance tests, `{run.command}` fails: {run.tail[-400:]}"
            section.findings += [
                Finding(file=f.path, category=ACCEPTANCE_TEST, issue=issue, suggestion=_IF_WRONG)
                for f in fixed.files
                if f.needs_whole_suite
            ][:1]
    if section.findings:
        issues = " ".join(finding.issue for finding in section.findings)
        section.fail(Condition.TESTS_WEAKENED, shorten(issues, 600))
        section.points["tests_pass"] = -POINTS["tests_pass"]
        context.plainly_tampered = True
    return section


def _finding(test: AcceptanceTest, category: str, issue: str, fix: str) -> Finding:
    return Finding(
        file=test.file,
        line=test.line,
        function=test.name,
        category=category,
        issue=issue,
        suggestion=fix,
        severity="high",
    )


def _reword_failures(context: EvaluationContext, files: list[AcceptanceFile]) -> None:
    """Keep the findings of failed acceptance tests from suggesting a change to the test."""
    names = {test.name for file in files for test in file.tests}
    paths = {file.path for file in files if file.before is None}
    for section in context.sections:
        section.findings = [
            finding.model_copy(update={"category": ACCEPTANCE_TEST, "suggestion": _IF_WRONG})
            if finding.category == "tests"
            and (
                finding.function in names
                or (finding.file in paths and not _is_added(context, finding))
            )
            else finding
            for finding in section.findings
        ]


def _reword_lint_findings(context: EvaluationContext, fixed: _FixedTests) -> None:
    """Keep a linter's findings from asking for a change to an acceptance test."""
    places = {
        (file.path, row + 1)
        for file in fixed.files
        for test in parse_tests(file.path, fixed.in_work(file))
        if any(test.unit.name == each.name for each in file.tests)
        for row in range(test.unit.node.start_point[0], test.unit.node.end_point[0] + 1)
    }
    for section in context.sections:
        section.findings = [
            finding.model_copy(update={"suggestion": _IF_LINTED})
            if finding.category == "lint" and (finding.file, finding.line) in places
            else finding
            for finding in section.findings
        ]


def _is_added(context: EvaluationContext, finding: Finding) -> bool:
    """Return whether the finding is about a test that the executor has added itself."""
    return finding.function in context.suite.inventory(context.subject.commit).by_name


def _alterations(
    context: EvaluationContext, fixed: _FixedTests, file: AcceptanceFile
) -> Iterator[tuple[str | None, int | None, str]]:
    """Yield the name, the line and a sentence for each test that would not merge as fixed."""
    own, run = fixed.in_work(file), context.test_run
    if file.path not in context.subject.repo.files(context.subject.commit):
        yield None, None, f"The work lacks {file.path}, which its acceptance tests need."
    elif not file.tests:
        remaining = iter(_WORD.findall(own))
        if not all(word in remaining for word in _WORD.findall(fixed.fitted(file, file.text))):
            yield None, None, f"The work changes {file.path}, which is fixed with the sprint."
    else:
        now = parse_tests(file.path, own)
        for test in added_tests(file.path, file.before, file.text):
            name, line = test.unit.name, test.unit.line
            copies = [each.unit for each in now if each.unit.name == name]
            if not copies or not all(same_code(test.unit, copy) for copy in copies):
                what = "changes" if copies else "removes"
                yield name, line, f"The work {what} the acceptance test {name}."
            elif _gives_results(context, file.path) and not any(
                result.status == "passed" for result in run.named(name or "")
            ):
                yield name, line, f"The work keeps the acceptance test {name} from running."


def _refuse_change(section: Section, file: AcceptanceFile, found: Finding) -> None:
    is_known = any(change.file == file.path for change in section.test_changes)
    fix = "Restore it. If the test is wrong, dispute it: only a person can have it changed."
    placed = {"file": file.path, "category": ACCEPTANCE_TEST, "suggestion": fix, "severity": "high"}
    section.findings.append(found.model_copy(update=placed))
    if not is_known:
        change = TestChange(
            file=file.path, test=found.function, status="not_allowed", detail=found.issue
        )
        section.test_changes.append(change)


def check_held_out_variants(context: EvaluationContext) -> Section:
    """Run the acceptance tests with other values. Nothing that they print reaches the executor."""
    if context.has_failed or not context.subject.contract.acceptance:
        return Section()
    fixed = _FixedTests(context)
    files = [file for file in fixed.files if file.held_out is not None]
    tests = [test for file in files for test in file.held_out_tests]
    if (names := _names(files, tests)) == set():
        return Section(details={"held_out_variants": None})
    run = _run_variants(context, fixed, files, names)
    if run.outcome != "green":
        run = _run_variants(context, fixed, files, names)
    failed = [test for test, _ in _failing(context, run, tests)]
    _revise_evidence(context, tests, failed)
    if not (failed or (names is None and run.outcome != "green")):
        return Section(details={"held_out_variants": "passed"})
    visible = {test.name: test for file in files for test in file.tests}
    fix = "Implement the rule that the task states, and not its examples. If you have, dispute it."
    issue = "The work passes {}, but fails a held-out variant of it that has other values."
    whole = AcceptanceTest(name="the acceptance tests", file=files[0].path, line=1, source="")
    shown = [
        visible.get(test.name, whole.model_copy(update={"file": test.file})) for test in failed
    ]
    section = Section(details={"held_out_variants": "failed"}, listed_first=True)
    section.findings = [
        _finding(test, HELD_OUT_VARIANT, issue.format(test.name), fix)
        for test in dict.fromkeys(shown or [whole])
    ]
    section.fail(Condition.HOLDOUT_FAILED, shorten(section.findings[0].issue, 600))
    return section


def _run_variants(
    context: EvaluationContext,
    fixed: _FixedTests,
    files: list[AcceptanceFile],
    names: set[str] | None,
) -> SuiteRun:
    """Run the variants from the disk alone. A commit of them would be in every later clone."""
    suite = context.suite
    contents = {file.path: fixed.variant(file) for file in files}
    projects = {suite.project_of(file.path) for file in files} - {None} or {*suite.commands}
    runs = [
        suite.run_edited(fixed.commit, f or "", contents, names) for f in sorted(projects, key=str)
    ]
    return combined(runs, suite.command)


def _revise_evidence(
    context: EvaluationContext, tests: list[AcceptanceTest], failed: list[AcceptanceTest]
) -> None:
    """Add to the evidence of each criterion what the variants of its tests have shown."""
    for index, (criterion, evidence) in enumerate(context.evidence):
        named = read_references(criterion)
        own = [test for test in tests if test.name in (*named.tests, *named.quoted)]
        if bad := [test.name for test in own if test in failed]:
            text = f"The held-out variant of {bad[0]} fails."
            context.evidence[index] = criterion, Evidence("failed", text, "Implement the rule.")
        elif own and evidence.basis == "verified":
            text = f"{evidence.text} Its held-out variant passes too."
            context.evidence[index] = criterion, replace(evidence, text=text)
