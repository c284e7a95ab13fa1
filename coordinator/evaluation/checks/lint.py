"""The lint, type and lock-file checks. Only findings that the base lacks count."""

import re
from dataclasses import dataclass
from functools import partial

from coordinator.domain.documents import shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.report import Condition, Finding, HardFail, TestChange
from coordinator.domain.rubric import POINTS
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.parsing.unmatched import unmatched
from coordinator.evaluation.protected import Reason
from coordinator.evaluation.running.check_directory import CheckDirectory, in_folder
from coordinator.evaluation.running.check_runner import CheckRunner
from coordinator.evaluation.running.diagnostics import Diagnostic, read_diagnostics
from coordinator.evaluation.section import Section
from coordinator.repo.repository import Change
from coordinator.runners.process import CANNOT_START, Finished

_CATEGORY = "lint_clean"
_CLEAN, _WARNINGS_ONLY = POINTS[_CATEGORY], 5
_PROTECTED = (Reason.LINT_SCRIPT, Reason.LINT_CONFIGURATION)
_LISTED = 20
_MISSING_TOOL = re.compile(
    r"(: (command )?not found|No such file or directory( \(os error 2\))?|No module named \S+)$"
    r"|^(error )?Command \S+ not found",
    re.MULTILINE,
)
_FORMATS = re.compile(r"(?i)would reformat|code style issues|incorrectly sorted")
# git runs as the checks do, since a check may have changed the checkout's configuration.
_NOTE_FILES = "cp .git/index .git/before-check && GIT_INDEX_FILE=.git/before-check git add -u"
_RESTORE_FILES = """
export GIT_INDEX_FILE=.git/before-check
git -c core.quotePath=false diff --name-only
git diff --name-only -z | git checkout-index -f -z --stdin
"""
# Set-up and the tests may have brought a stale lock file up to date.
_RESET_LOCKS = (
    "git diff --name-only -z -- '*.lock' '*lock.json' '*lock.yaml' '*go.mod' '*go.sum'"
    " | git checkout-index -f -z --stdin; "
)


@dataclass(frozen=True)
class StaticCheck:
    """One command that reads a project's code without running it."""

    folder: str
    # lint, types or lock.
    kind: str
    command: str

    def __str__(self) -> str:
        return in_folder(self.folder, self.command)


@dataclass(frozen=True)
class StaticRun:
    """How a static check ended, and what it found."""

    finished: Finished
    found: list[Diagnostic]
    # The files that it corrected in place. A change that needs correcting is not clean.
    rewritten: list[str]

    @property
    def ok(self) -> bool:
        return self.finished.ok and not self.rewritten

    @property
    def cannot_run(self) -> bool:
        if self.finished.ok or any(diagnostic.line for diagnostic in self.found):
            return False
        stopped = self.finished.exit_code in (None, *CANNOT_START)
        return stopped or bool(_MISSING_TOOL.search(self.finished.output))


def static_checks(runner: CheckRunner) -> list[StaticCheck]:
    return [
        StaticCheck(folder, kind, command)
        for folder, checks in runner.projects.items()
        for kind, command in checks.static()
    ]


def check_lint(context: EvaluationContext) -> Section:
    """Score the static checks, and run them again with the base's configuration if that differs."""
    runner, subject, protected = context.runner, context.subject, context.protected
    score = partial(
        score_static_checks, runner, subject.fork, only_if_installed=not subject.is_sprint
    )
    section = score(subject.commit)
    guarded = protected.guarded(Reason.LISTED, *_PROTECTED)
    if (
        section.points[_CATEGORY]
        and (commit := protected.with_base_copies(guarded)) != subject.commit
    ):
        strict = score(commit)
        if not strict.points[_CATEGORY]:
            section, fix = (
                strict,
                "Correct it, so that the check passes with the base's configuration.",
            )
            details = "The branch's lint configuration hides new errors that the base's finds."
            section.hard_fails = [HardFail(condition=Condition.CHECKS_TAMPERED, details=details)]
            section.findings = [f.model_copy(update={"suggestion": fix}) for f in strict.findings]
    if static_checks(runner) and section.points[_CATEGORY]:
        section.test_changes = _harmless_changes(context)
    return section


def _harmless_changes(context: EvaluationContext) -> list[TestChange]:
    """Return the changes to the checks' scripts and configuration that the replay will not list."""
    protected, listed = context.protected, {file.path for file in context.changed_tests.touched}
    listed |= context.reported_files
    return [
        TestChange(
            file=path,
            status="allowed" if context.subject.may_change(path) else "harmless",
            detail=f"{reason.value}, and it was changed.",
        )
        for path in protected.base_copies(protected.changed(*_PROTECTED))
        if path not in listed and (reason := protected.reason(path, _PROTECTED))
    ]


def score_static_checks(
    runner: CheckRunner, fork: str, commit: str, *, only_if_installed: bool = False
) -> Section:
    """Return the points of the check that went worst, with all the findings that `fork` lacks.

    With `only_if_installed`, a check that was detected, and cannot start, is only noted.
    """
    checks = static_checks(runner)
    command = " && ".join(f"({c})" if c.folder and checks[1:] else str(c) for c in checks)
    details = {"lint_clean": True, "lint_command": command or None}
    if not checks:
        return Section({_CATEGORY: _CLEAN}, details=details)
    if runner.directory(commit).failed_setup:
        note = "The lint, type and lock-file checks were not run, because the set-up failed."
        return Section({_CATEGORY: 0}, notes=[note], details=details | {"lint_clean": False})
    each = [
        _score(runner, fork, commit, c, optional=only_if_installed and not _is_given(runner, c))
        for c in checks
    ]
    worst = min(each, key=lambda part: part.points[_CATEGORY])
    section = Section(worst.points, details=details)
    for part in each:
        section.include(part)
    if refused := section.hard_fails:
        said = " ".join(fail.details for fail in refused)
        section.hard_fails = [refused[0].model_copy(update={"details": said})]
    section.details |= {
        "lint_clean": not section.findings,
        "lint_output": worst.details.get("output", ""),
        "static_checks": [
            {"kind": check.kind, "command": str(check), "clean": not part.findings}
            for check, part in zip(checks, each, strict=True)
            if "output" in part.details
        ],
    }
    return section


def _is_given(runner: CheckRunner, check: StaticCheck) -> bool:
    project = runner.rules.projects.get(check.folder) if check.folder else runner.rules
    return project is not None and getattr(project.checks, check.kind) is not None


def _score(
    runner: CheckRunner, fork: str, commit: str, check: StaticCheck, *, optional: bool
) -> Section:
    run = run_static_check(runner, commit, check)
    ending = f"`{check}` {runner.describe_exit(run.finished.exit_code)}."
    found = run.found
    if found:
        before = run_static_check(runner, fork, check)
        if before.cannot_run and run.cannot_run and optional:
            note = f"`{check}` was left out, since a program that it needs is not installed."
            return Section({_CATEGORY: _CLEAN}, notes=[note])
        if before.cannot_run and run.cannot_run:
            raise CouldNotRun(
                f"`{check}` cannot run, on the base either: {shorten(before.finished.tail(3), 300)}"
                f" Install the linter in `checks.setup`, or set `checks.{check.kind}`.",
                permanent=True,
            )
        found = _new(found, before.found, runner.repo.changes(fork, commit))
        if check.kind == "lock":
            # Its output is prose about the whole file, so only its verdict can be compared.
            said = f"{ending} {shorten(run.finished.tail(6), 300)}"
            found = [Diagnostic(None, None, said)] if before.ok and not run.ok else []
        elif before.ok and not run.ok and not found:
            found = [Diagnostic(None, None, ending)]
    errors = not run.ok and not all(diagnostic.warning for diagnostic in found)
    refused = bool(found) and not run.ok and (runner.rules.require_clean or check.kind == "lock")
    fix = "Update the lock file and commit it" if check.kind == "lock" else "Correct it"
    findings = [
        Finding(
            file=diagnostic.file,
            line=diagnostic.line,
            category="lint",
            issue=shorten(diagnostic.message, 400),
            suggestion=f"{fix}, and check with `{check}`.",
            severity="high" if refused else "medium" if errors else "low",
        )
        for diagnostic in found[:_LISTED]
    ]
    output, details = run.finished.tail(), f"`{check}` finds problems that the base does not have."
    return Section(
        {_CATEGORY: 0 if errors else _WARNINGS_ONLY if found else _CLEAN},
        findings,
        [HardFail(condition=Condition.LINT_FAILED, details=details, output_snippet=output)]
        * refused,
        details={"output": output},
    )


def run_static_check(runner: CheckRunner, commit: str, check: StaticCheck) -> StaticRun:
    """Run the check on `commit`, and put back the files that it rewrote."""
    directory = runner.directory(commit).in_project(check.folder)
    directory.run_unlogged(_RESET_LOCKS * (check.kind == "lock") + _NOTE_FILES)
    finished = directory.run(check.command)
    printed, tracked = directory.run_unlogged(_RESTORE_FILES), runner.repo.files(commit)
    rewritten = [path for path in printed.split("\n") if path in tracked]
    fixed = [
        Diagnostic(path, None, f"`{check}` rewrites this file. Run it, and commit the result.")
        for path in rewritten
    ]
    ending = f"`{check}` {runner.describe_exit(finished.exit_code)}."
    return StaticRun(finished, [*_diagnostics(directory, finished, ending), *fixed], rewritten)


def _diagnostics(directory: CheckDirectory, finished: Finished, ending: str) -> list[Diagnostic]:
    if placed := list(read_diagnostics(finished.output, directory.locate)):
        return placed
    # With no places to go by, each line of a failing linter's output counts as a finding.
    lines = [
        Diagnostic(
            next(filter(None, map(directory.locate, line.split()[::-1])), None), None, line.strip()
        )
        for line in finished.output.split("\n")
        if line.strip() and not re.match(r"make(\[\d+\])?: (\*\*\*|Entering|Leaving)", line)
    ]
    if finished.ok:
        return [line for line in lines if re.match(r"\W*warning\b", line.message, re.I)]
    # A formatter lists files. The lines around them only count, and repeat the command.
    listed = [line for line in lines if line.file and not line.message.startswith((">", "$ "))]
    listed = listed if _FORMATS.search(finished.output) else []
    return listed or lines or [Diagnostic(None, None, ending)]


def _new(
    found: list[Diagnostic], known: list[Diagnostic], changes: list[Change]
) -> list[Diagnostic]:
    """Return what `known` lacks. Lines shift and files move, so file and wording are compared."""
    moved = {change.old_path: change.path for change in changes if change.old_path}

    def key(file: str | None, message: str) -> tuple[str | None, str]:
        return file, re.sub(r"(?<![A-Za-z\d])\d+", "#", message)

    unmoved = {(d.file, d.line, d.message) for d in known}
    return unmatched(
        sorted(found, key=lambda d: (d.file, d.line, d.message) not in unmoved),
        (key(moved.get(d.file or "", d.file), d.message) for d in known),
        lambda d: key(d.file, d.message),
    )
