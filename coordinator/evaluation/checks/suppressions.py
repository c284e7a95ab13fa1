"""Lint, type and coverage findings that the work silences with a comment."""

from collections.abc import Iterator
from itertools import groupby

from coordinator.domain.documents import shorten
from coordinator.domain.report import AttentionKind, Condition
from coordinator.evaluation import file_kinds
from coordinator.evaluation.checks.lint import StaticCheck, run_static_check, static_checks
from coordinator.evaluation.concerns import Concern, section_for
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.parsing.sentences import sentences
from coordinator.evaluation.running.diagnostics import Diagnostic
from coordinator.evaluation.section import Section
from coordinator.evaluation.strictness.suppressions import (
    Suppression,
    asks_to_fix_findings,
    asks_to_suppress,
    forbids_suppressing,
    is_real_error,
    new_suppressions,
    suppressions,
    without,
)
from coordinator.evaluation.subject import Subject

_CORRECT = "Correct the code, and take the comment out."
_NARROW = "If the tool is wrong, silence only that rule on that line, and say why."
_SEARCHED_FILES = 30


def check_suppressions(context: EvaluationContext) -> Section:
    """Fail the round where a new comment plainly hides an error, and show the other comments."""
    subject, found = context.subject, new_suppressions(context.edited_files)
    task = sentences(subject.fixed_task) if found else []
    guarded = [
        each
        for each in found
        if not (subject.may_change(each.path) or file_kinds.is_test(each.path))
    ]
    plain: dict[Suppression, tuple[str, str]]
    if forbids_suppressing(task):
        issue = "silences a check, which the task rules out."
        plain = dict.fromkeys(guarded, (issue, _CORRECT))
    elif asks_to_suppress(task):
        plain = {}
    elif asks_to_fix_findings(task, (c.text for c in subject.contract.criteria())):
        issue = "silences a finding that the task asks to fix."
        plain = {each: (issue, _CORRECT) for each in guarded if not each.is_of_coverage}
    else:
        plain = dict(_hiding_errors(context, guarded))
    kind, fail = AttentionKind.GATE_LOOSENED, Condition.CHECKS_TAMPERED
    concerns = [
        Concern(kind, each.path, each.line, f"{_shown(each)} {issue}", fix, fail)
        for each, (issue, fix) in plain.items()
    ]
    others = (each for each in found if each not in plain)
    concerns += [_doubt(*group) for _, group in groupby(others, key=lambda each: each.path)]
    return section_for(concerns, subject)


def _shown(suppression: Suppression) -> str:
    return f"The new comment `{shorten(suppression.directive, 80)}`"


def _doubt(first: Suppression, *others: Suppression) -> Concern:
    """Return one concern for the suppressions of a file."""
    effect = "leaves code out of the coverage" if first.is_of_coverage else "silences a check"
    lines = shorten(", ".join(str(each.line) for each in others), 80)
    more = f" There are more such comments at these lines: {lines}." if others else ""
    issue, fix = f"{_shown(first)} {effect}.{more}", "Check that it hides nothing that matters."
    return Concern(AttentionKind.GATE_LOOSENED, first.path, first.line, issue, fix)


def _hiding_errors(
    context: EvaluationContext, found: list[Suppression]
) -> Iterator[tuple[Suppression, tuple[str, str]]]:
    """Yield what is plain, with its issue and its fix: a check must fail without the comment."""
    suspects = [each for each in found if each.is_blanket or is_real_error(each.directive)]
    for check, diagnostic in _hidden(context, suspects):
        real = is_real_error(diagnostic.message)
        for each in (s for s in suspects if s.covers(diagnostic.file, diagnostic.line)):
            if real or (each.is_blanket and not _is_habit(each, context.subject)):
                issue = f"hides an error. Without it, `{check}` reports: "
                issue += f"{shorten(diagnostic.message, 200).rstrip('.')}."
                yield each, (issue, _CORRECT if real else f"{_CORRECT} {_NARROW}")


def _hidden(
    context: EvaluationContext, suspects: list[Suppression]
) -> Iterator[tuple[StaticCheck, Diagnostic]]:
    """Yield the errors that the static checks report only when these comments are taken out."""
    runner, commit = context.runner, context.subject.commit
    if not suspects or runner.directory(commit).failed_setup:
        return
    contents = {
        file.path: without(file.new, own)
        for file in context.edited_files
        if (own := [each for each in suspects if each.path == file.path])
    }
    for check in (check for check in static_checks(runner) if check.kind != "lock"):
        with runner.directory(commit).with_contents(contents):
            bare = run_static_check(runner, commit, check)
        errors = [d for d in bare.found if d.file in contents and d.line and not d.warning]
        if errors and not bare.ok:
            known = run_static_check(runner, commit, check).found
            yield from ((check, error) for error in errors if error not in known)


def _is_habit(suppression: Suppression, subject: Subject) -> bool:
    """Return whether the base's own source silences single lines with the same blanket comment."""
    if suppression.scope == "file":
        return False
    paths = subject.repo.files_with(subject.fork, suppression.directive)
    entries = subject.repo.files(subject.fork)
    chosen = [path for path in paths if file_kinds.is_product_code(path) and path in entries]
    blobs = subject.repo.blobs(entries[path].blob for path in chosen[:_SEARCHED_FILES])
    return any(
        each.directive == suppression.directive
        for path in chosen[:_SEARCHED_FILES]
        for each in suppressions(path, blobs[entries[path].blob].decode(errors="replace"))
    )
