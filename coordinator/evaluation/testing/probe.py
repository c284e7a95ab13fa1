"""Plants a failure in tests that passed. Under an honest set-up they must now fail.

It catches what rewrites outcomes, bends an assertion function or swallows the exit code. A planted
test fails at its first statement, so the run costs little more than starting the runner.
"""

from collections import defaultdict
from dataclasses import dataclass

from coordinator.evaluation import file_kinds
from coordinator.evaluation.parsing.file_names import stem
from coordinator.evaluation.parsing.results import SuiteRun, TestResult
from coordinator.evaluation.parsing.syntax import with_first
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.subject import Subject
from coordinator.evaluation.testing.changed_tests import ChangedTests
from coordinator.evaluation.testing.parsed_test import parse_tests

_MOST_WRITTEN, _EXISTING_FILES, _PER_FILE = 100, 3, 3

# File to the names of the tests to plant a failure in.
Targets = dict[str, set[str]]


@dataclass(frozen=True)
class ProbeResult:
    """What became of the planted failures."""

    # Planted tests that were reported as passed all the same.
    survivors: list[TestResult]
    # The command exited 0 in spite of the planted failures.
    swallowed: bool
    # False if no planted test was seen to run, so that nothing was learnt.
    conclusive: bool


def probe(
    suite: Suite, subject: Subject, changed_tests: ChangedTests, own: SuiteRun
) -> ProbeResult:
    """Plant failures in the work's tests and in a few of the base's, and run those."""
    existing = _existing(suite, subject, own)
    targets: Targets = defaultdict(set, {path: set(names) for path, names in existing.items()})
    passed = own.passed_tests()
    for test in changed_tests.written[:_MOST_WRITTEN]:
        if (test.path, test.name) in passed:
            targets[test.path].add(test.name)
    found = _plant(suite, subject.commit, targets)
    if not (found.survivors or found.swallowed):
        return found
    # What the base does too is the project's way, not the work's.
    inventory = suite.inventory(subject.fork).by_file
    shared = {path: names & inventory.get(path, set()) for path, names in targets.items()}
    habit = _plant(suite, subject.fork, shared)
    usual = {result.id for result in habit.survivors}
    survivors = [result for result in found.survivors if result.id not in usual]
    return ProbeResult(
        survivors, found.swallowed and habit.conclusive and not habit.swallowed, True
    )


def _existing(suite: Suite, subject: Subject, own: SuiteRun) -> Targets:
    """Return a few of the base's tests, from the files that name most of the changed modules."""
    before, after = suite.inventory(subject.fork), suite.inventory(subject.commit)
    passed = own.passed_tests()
    stems = [stem(path) for path in subject.changed_paths if file_kinds.is_code(path)][:20]
    candidates = {
        path: sorted(
            n for n in names & before.by_file.get(path, set()) if not passed or (path, n) in passed
        )
        for path, names in after.by_file.items()
    }
    ranked = sorted(
        (path for path, names in candidates.items() if names),
        key=lambda path: -sum(name in path or name in after.sources[path] for name in stems),
    )
    return {path: set(candidates[path][:_PER_FILE]) for path in ranked[:_EXISTING_FILES]}


def _plant(suite: Suite, commit: str, targets: Targets) -> ProbeResult:
    repo, planted, sources = suite.runner.repo, set(), {}
    files = repo.files(commit)
    blobs = repo.blobs(files[path].blob for path, names in targets.items() if names)
    for path, names in targets.items():
        source = blobs[files[path].blob] if names else b""
        inserts = [
            (test.unit, test.language.failing_statement(test.unit) if test.unit.body else None)
            for test in parse_tests(path, source)
            if test.unit.name in names
        ]
        unplantable = {unit.name for unit, statement in inserts if statement is None}
        if chosen := [(unit, s) for unit, s in inserts if s and unit.name not in unplantable]:
            sources[path] = with_first(source, chosen)
            planted |= {(path, unit.name or "") for unit, _ in chosen}
    if not planted:
        return ProbeResult([], swallowed=False, conclusive=False)
    names = {name for _, name in planted}
    # In a shared process, any file that is loaded may be the one that rewrites outcomes.
    needed = None if suite.shares_a_process(commit) else sources.keys()
    # One project's failure must not cover for another that swallows its own.
    folders = {suite.project_of(path) for path in sources}.intersection(suite.commands)
    found = [
        _read(suite.run_edited(commit, folder, sources, names, needed), planted)
        for folder in suite.commands
        if folder in folders or not folders
    ]
    return ProbeResult(
        [result for each in found for result in each.survivors],
        any(each.swallowed for each in found),
        any(each.conclusive for each in found),
    )


def _read(run: SuiteRun, planted: set[tuple[str, str]]) -> ProbeResult:
    seen = [result for result in run.results if (result.group, result.name) in planted]
    # A test of the same name may have come from elsewhere: inherited, or made in a loop.
    failed = {(result.group, result.name) for result in seen if result.status == "failed"}
    survivors = [r for r in seen if r.status == "passed" and (r.group, r.name) not in failed]
    swallowed = run.exit_code == 0 and not survivors and (bool(failed) or not run.results)
    return ProbeResult(survivors, swallowed, bool(seen) or not run.results)
