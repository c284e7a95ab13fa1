"""The work's new tests must really run and pass, and not by the grace of its own configuration."""

import re

from coordinator.domain.documents import shorten
from coordinator.domain.report import Finding, HardFail
from coordinator.evaluation.subject import Section
from coordinator.evaluation.syntax import text_of
from coordinator.evaluation.testing.assertions import asserts
from coordinator.evaluation.testing.harness import Harness, Written
from coordinator.evaluation.testing.own_run import failure_finding
from coordinator.evaluation.testing.results import Result, SuiteRun
from coordinator.evaluation.testing.suite import Suite
from coordinator.evaluation.testing.switches import is_switched_off, skips_for_no_reason

_LISTED = 30
# What marks a test as one that an ordinary run leaves out on purpose.
_OPT_IN = re.compile(
    r"(?i)e2e|integ|accept|bench|example|manual|slow|smoke|live|browser|mixin|base|abstract"
    r"|\bmark\.|cfg\((?!test\))|go:build|_(linux|darwin|windows|unix|\w*bsd|js|amd64|arm64)_test"
)
_ASSERTION = re.compile(r"Assert|^assert|DID NOT RAISE")


def check_new_tests(suite: Suite, harness: Harness, own: SuiteRun) -> Section:
    # A placeholder that asserts nothing hides nothing.
    new = [test for test in harness.written if test.is_new and asserts(test.unit, test.file)]
    if hidden := _hidden_by_configuration(suite, harness, own, new):
        details = f"The branch's configuration hides failures: {', '.join(r.id for r in hidden)}"
        return Section(
            findings=[failure_finding(suite.command, result) for result in hidden[:_LISTED]],
            hard_fails=[HardFail(condition="checks_tampered", details=shorten(details, 600))],
        )
    section = Section()
    idle = [test for test in new if own.results and not _results(own, test)]
    off = [test for test in new if _is_off(test, own)]
    if len(idle) == len(new) and not off:
        off = [test for test in idle if _should_have_run(test, own)]
    if unseen := [test.name for test in idle if test not in off]:
        section.notes.append(
            f"New tests that `{suite.command}` does not run: {shorten(', '.join(unseen), 300)}"
        )
    section.findings = [
        Finding(
            file=test.path,
            line=test.unit.line,
            function=test.name,
            category="tests",
            issue=f"The new test {test.name} is switched off or never runs, so it shows nothing.",
            suggestion="Make it run and pass. Skip it only where the machine cannot run it.",
            severity="high",
        )
        for test in off[:_LISTED]
    ]
    if off and harness.changes_code:
        details = shorten(
            f"New tests are switched off: {', '.join(test.name for test in off)}", 600
        )
        condition = "tests_weakened" if len(off) == len(new) and not idle else "tests_broken"
        section.hard_fails.append(HardFail(condition=condition, details=details))
    return section


def _results(run: SuiteRun, test: Written) -> list[Result]:
    """Its own results, or else those of the classes elsewhere that inherit it."""
    inherited = [] if test.has_namesake else run.named(test.name)
    return run.named(test.name, test.path) or inherited


def _is_off(test: Written, own: SuiteRun) -> bool:
    statuses = {result.status for result in _results(own, test)}
    if statuses == {"passed"}:
        # Jest and Vitest report a test that is expected to fail as passed.
        return bool(re.match(r"\w+\.(failing|fails)\b", text_of(test.unit.node)))
    return is_switched_off(test.unit, test.file) or (
        "skipped" in statuses and skips_for_no_reason(test.unit)
    )


def _is_opt_in(test: Written) -> bool:
    root = test.unit.node.parent
    top = (
        (root.text or b"")[:300].decode(errors="replace")
        if root and test.path.endswith(".go")
        else ""
    )
    marks = [unit.text for unit in test.file if unit.name == "pytestmark"]
    return bool(
        _OPT_IN.search(" ".join([test.path, test.unit.text.partition("def ")[0], top, *marks]))
    )


def _should_have_run(test: Written, own: SuiteRun) -> bool:
    """It lies among the tests that do run, and nothing about it says otherwise."""
    folder, _, rest = test.path.partition("/")
    among = bool(rest) and any(result.group.startswith(f"{folder}/") for result in own.results)
    return among and not _is_opt_in(test)


def _hidden_by_configuration(
    suite: Suite, harness: Harness, own: SuiteRun, new: list[Written]
) -> list[Result]:
    changed = [file for file in harness.guarded if file.role == "configuration"]
    if not (changed and new):
        return []
    run = suite.result(harness.undoing(lambda file: file in changed), {test.name for test in new})
    passed = {result.id for result in own.having("passed")}
    # A new test may honestly need a new fixture or variable, but not a hook or a patch.
    meddles = any(file.meddles for file in changed)
    hidden = []
    for test in new:
        for result in _results(run, test):
            plain = bool(_ASSERTION.search(result.message))
            if result.id in passed:
                counts = meddles and plain
            else:
                counts = plain or not (_is_opt_in(test) or "fixture '" in result.message)
            if counts and result.status == "failed":
                hidden.append(result)
    return hidden
