"""Code quality: deductions for what this work caused, and for nothing that was there before."""

import re
from dataclasses import dataclass

from coordinator.domain.documents import shorten
from coordinator.domain.report import Finding
from coordinator.domain.rubric import POINTS
from coordinator.evaluation import file_kinds
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.parsing.unmatched import unmatched
from coordinator.evaluation.protected import Reason
from coordinator.evaluation.section import Section
from coordinator.evaluation.subject import Subject

_MAX_FUNCTION_LINES = 50
_PER_LONG_FILE, _PER_MARK, _PER_LONG_FUNCTION, _CAP = 5, 1, 2, 5
_MARK = re.compile(rb"\b(TODO|HACK|FIXME)\b")


@dataclass(frozen=True)
class _EditedFile:
    """A source file before and after the work. An absent one is empty."""

    path: str
    before: bytes
    after: bytes


def check_quality(context: EvaluationContext) -> Section:
    """Score code quality: long files, long functions and new TODO marks cost points."""
    edits = _edits(context.subject)
    long_files = _long_files(edits, context.rules.max_file_lines) or _size_check(context)
    marks, long_functions = _new_marks(edits), _long_functions(edits)
    cost = (
        _PER_LONG_FILE * len(long_files)
        + min(_CAP, _PER_MARK * len(marks))
        + min(_CAP, _PER_LONG_FUNCTION * len(long_functions))
    )
    return Section(
        {"code_quality": POINTS["code_quality"] - cost},
        long_files[:20] + marks[:10] + long_functions[:10],
        details={"file_sizes_ok": not long_files, "todo_hack_count": len(marks)},
    )


def _edits(subject: Subject) -> list[_EditedFile]:
    repo = subject.repo
    old, new = repo.files(subject.fork), repo.files(subject.commit)
    pairs = {
        path: (old.get(change.old_path or ""), new.get(change.path or ""))
        for change in subject.changes
        if file_kinds.is_code(path := change.path or change.old_path or "")
    }
    blobs = repo.blobs(e.blob for pair in pairs.values() for e in pair if e and e.is_file)
    edits = [
        _EditedFile(path, *(blobs.get(entry.blob, b"") if entry else b"" for entry in pair))
        for path, pair in pairs.items()
    ]
    return [edit for edit in edits if not file_kinds.is_generated(edit.after)]


def _finding(
    path: str | None, line: int | None, issue: str, fix: str, function: str | None = None
) -> Finding:
    return Finding(
        file=path,
        line=line,
        function=function,
        category="code_quality",
        issue=issue,
        suggestion=fix,
        severity="low",
    )


def _long_files(edits: list[_EditedFile], limit: int) -> list[Finding]:
    return [
        _finding(
            edit.path, limit + 1, f"The file has {lines} lines, over {limit}.", "Split it by job."
        )
        for edit in edits
        if (lines := len(edit.after.splitlines())) > limit >= len(edit.before.splitlines())
    ]


def _size_check(context: EvaluationContext) -> list[Finding]:
    """Run the project's own check of file sizes, which may have limits that ours does not."""
    runner, subject, protected = context.runner, context.subject, context.protected
    command = runner.commands.file_sizes
    if command is None:
        return []
    commit = protected.with_base_copies(protected.guarded(Reason.FILE_SIZES_SCRIPT))
    finished = runner.directory(commit).run(command)
    if finished.ok or not runner.directory(subject.fork).run(command).ok:
        return []
    issue = (
        f"`{command}` {runner.describe_exit(finished.exit_code)}: {shorten(finished.tail(6), 400)}"
    )
    return [_finding(None, None, issue, "Split the files that it names.")]


def _new_marks(edits: list[_EditedFile]) -> list[Finding]:
    """Return the new TODO marks. One that only moved, also to another file, is not new."""

    def marks(source: bytes) -> list[tuple[int, bytes]]:
        found = ((n, _MARK.search(line)) for n, line in enumerate(source.splitlines(), 1))
        return [(number, m.string[m.start() :].strip()) for number, m in found if m]

    old = (text for edit in edits for _, text in marks(edit.before))
    new = ((edit.path, number, text) for edit in edits for number, text in marks(edit.after))
    findings = []
    for path, number, text in unmatched(new, old, lambda mark: mark[2]):
        issue = f"New marker: {shorten(text.decode('utf-8', 'replace'), 120)}"
        findings.append(_finding(path, number, issue, "Do it now, or remove it."))
    return findings


def _long_functions(edits: list[_EditedFile]) -> list[Finding]:
    code = [edit for edit in edits if not file_kinds.is_test(edit.path)]
    old = (
        function.name
        for edit in code
        for function in file_kinds.functions(edit.path, edit.before)
        if function.length > _MAX_FUNCTION_LINES
    )
    new = (
        (edit.path, function)
        for edit in code
        for function in file_kinds.functions(edit.path, edit.after)
        if function.length > _MAX_FUNCTION_LINES and not function.marked_as_test
    )
    findings = []
    for path, function in unmatched(new, old, lambda pair: pair[1].name):
        issue = f"{function.name} has {function.length} lines, over {_MAX_FUNCTION_LINES}."
        fix = "Split it into smaller functions."
        findings.append(_finding(path, function.line, issue, fix, function.name))
    return findings
