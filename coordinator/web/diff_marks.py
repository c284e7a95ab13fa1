"""Finds the places of a diff that a reviewer should read, at the lines that they now have."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from coordinator.domain import review_requests
from coordinator.domain.patches import FilePatch
from coordinator.domain.report import Attention, AttentionKind, Condition, Finding
from coordinator.domain.sprint import Round
from coordinator.evaluation import file_kinds
from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.parsing.syntax import Unit, descendants
from coordinator.service.diffs import SprintDiff
from coordinator.web import filters

# As many attention entries, and as many findings, as a sprint's page lists.
_MOST_ENTRIES = 100
_ABOUT_BASE_TESTS = (Condition.TESTS_WEAKENED, Condition.CHECKS_TAMPERED)
_LABELS: dict[str, str] = {
    AttentionKind.UNNOTICED_FUNCTION: "No test notices this function",
    AttentionKind.UNNOTICED_LINE: "No test notices this line",
}

# A failure, something to read, and something that is only good to know. Each is a CSS class.
Tone = Literal["bad", "warn", "busy"]
TONES: tuple[Tone, ...] = ("bad", "warn", "busy")


@dataclass(frozen=True)
class DiffMark:
    """A note on a file of the diff, or on lines of its new side, or on a line that it removes."""

    path: str
    tone: Tone
    label: str
    detail: str = ""
    anchor: str | None = None
    lines: range = range(0)
    removed_line: int | None = None
    # The line that the report names, if the diff does not have that line.
    lost_line: int | None = None

    @property
    def has_row(self) -> bool:
        return bool(self.lines or self.removed_line)


def anchor(file: str, line: int | None) -> str:
    """Return the id of the marks for a place as a report names it, wherever that place now is."""
    place = f"{file}:{line or ''}".encode(errors="replace")
    return f"at-{hashlib.sha256(place).hexdigest()[:12]}"


def find_marks(diff: SprintDiff) -> list[DiffMark]:
    """Return the marks for the round's attention and findings, and for changed and fixed tests."""
    reported = list(_ReportedPlaces(diff, diff.outcome).marks()) if diff.outcome else []
    return [*reported, *_changed_tests(diff), *_acceptance_tests(diff)]


class _ReportedPlaces:
    """Moves the places that a round's report names to the commit that the diff shows."""

    def __init__(self, diff: SprintDiff, outcome: Round) -> None:
        self._diff, self._outcome = diff, outcome
        self._attention = [entry for entry in outcome.attention[:_MOST_ENTRIES] if entry.file]
        self._findings = [finding for finding in outcome.findings[:_MOST_ENTRIES] if finding.file]
        self._paths = {entry.file or "" for entry in self._attention}
        self._paths |= {finding.file or "" for finding in self._findings}
        self._changes: dict[str | None, dict[str, FilePatch] | None] = {None: None}
        self._sources = diff.contents(diff.commit, self._paths | {f.path for f in self._renamed})

    @property
    def _renamed(self) -> list[FilePatch]:
        changes = [*self._diff.files, *(self._changes_from(self._outcome.commit) or {}).values()]
        return [file for file in changes if file.old_path in self._paths - {file.path}]

    def marks(self) -> Iterator[DiffMark]:
        findings = list(self._findings)
        for entry in self._attention:
            # What fails a round is reported twice, as attention and as a finding.
            twins = [finding for finding in findings if _says_the_same(entry, finding)]
            findings = [finding for finding in findings if finding not in twins]
            label = _LABELS.get(entry.kind) or filters.label(entry.kind)
            mark = DiffMark(entry.file or "", "bad" if twins else "warn", label, entry.detail)
            mark = self._placed(mark, entry.line, self._commit_of(entry))
            is_function = entry.kind == AttentionKind.UNNOTICED_FUNCTION and mark.lines
            yield _on_function(mark, self._sources[mark.path]) if is_function else mark
        yield from map(self._finding, findings)

    def _finding(self, finding: Finding) -> DiffMark:
        tone: Tone = "bad" if finding.severity == "high" else "warn"
        detail = f"{finding.issue} {finding.suggestion}".strip()
        mark = DiffMark(finding.file or "", tone, "Open finding", detail)
        fixed = {(test.file, test.name) for file in self._diff.acceptance for test in file.tests}
        if (finding.file, finding.function) in fixed:
            # Its line may be that of the planner's copy, so only the test's name can be trusted.
            tests = _tests(mark.path, self._sources.get(mark.path))
            first = next((_span(t)[:1] for t in tests if t.name == finding.function), range(0))
            return replace(mark, lines=first, anchor=anchor(mark.path, finding.line))
        in_base = finding.function and finding.category in _ABOUT_BASE_TESTS
        return self._placed(mark, finding.line, self._fork if in_base else self._outcome.commit)

    def _commit_of(self, entry: Attention) -> str | None:
        """Return the commit whose lines the entry counts, or None if that is not known."""
        if entry.kind == AttentionKind.REQUEST_UNCHECKED:
            results = [
                (result.request, result.file, result.line)
                for result in self._outcome.requests
                if review_requests.attention_for([result]) == [entry]
            ]
            asked = self._diff.sprint.requests
            return next((r.commit for r in asked if (r.text, r.file, r.line) in results), None)
        changed = {change.file for change in self._outcome.test_changes}
        is_test = entry.file in changed or file_kinds.is_test(entry.file or "")
        in_base = entry.kind == AttentionKind.TEST_CHANGED and is_test
        return self._fork if in_base else self._outcome.commit

    @cached_property
    def _fork(self) -> str | None:
        base, commit = self._diff.outcome_base, self._outcome.commit
        if not (base and commit):
            return None
        return self._diff.workspace.attempt("merge-base", base, commit).text or None

    def _changes_from(self, commit: str | None) -> dict[str, FilePatch] | None:
        if commit and commit not in self._changes:
            self._changes[commit] = self._diff.changes_from(commit, self._paths)
        return self._changes[commit]

    def _placed(self, mark: DiffMark, line: int | None, commit: str | None) -> DiffMark:
        """Return the mark at `line` of `commit`, or on the whole file if that line has changed."""
        changes = self._changes_from(commit)
        change = (changes or {}).get(mark.path)
        mark = replace(mark, anchor=anchor(mark.path, line), path=(change or mark).path)
        if not line:
            return mark
        now = None if changes is None else change.new_number(line) if change else line
        if now and 0 < now <= len(lines_of(self._sources.get(mark.path, b""))):
            return replace(mark, lines=range(now, now + 1))
        is_old_side = commit == self._diff.base_commit and self._diff.since is None
        if is_old_side and change and any(r.in_old and r.old == line for r in change.lines()):
            return replace(mark, removed_line=line)
        return replace(mark, lost_line=line)


def lines_of(source: bytes) -> list[str]:
    """Return a file's lines as git counts them."""
    return source.decode("utf-8", "replace").removesuffix("\n").split("\n") if source else []


def _says_the_same(entry: Attention, finding: Finding) -> bool:
    same_place = (entry.file, entry.line) == (finding.file, finding.line)
    return same_place and entry.detail.startswith(finding.issue)


def _on_function(mark: DiffMark, source: bytes) -> DiffMark:
    """Return the mark on the whole function that starts at its line, if one does."""
    root, kinds = file_kinds.parse(mark.path, source), language_of(mark.path).function_types
    for node in descendants(root) if root else ():
        if node.type in kinds and node.start_point[0] + 1 == mark.lines.start:
            return replace(mark, lines=range(mark.lines.start, node.end_point[0] + 2))
    return mark


def _tests(path: str, source: bytes | None) -> list[Unit]:
    units = file_kinds.units(path, source) or []
    return [unit for unit in units if unit.kind == "test" and unit.name]


def _span(test: Unit) -> range:
    return range(test.node.start_point[0] + 1, test.node.end_point[0] + 2)


def _changed_tests(diff: SprintDiff) -> Iterator[DiffMark]:
    """Yield a mark for each test of the base that the work has edited or removed."""
    renames = {
        file.old_path: file.path
        for file in diff.files
        if file.old_path and file.hunks and file_kinds.holds_tests(file.old_path)
    }
    before = diff.contents(diff.base_commit, renames)
    after = diff.contents(diff.commit, {renames[path] for path in before})
    for old_path, source in before.items():
        path = renames[old_path]
        if path not in after:
            continue
        old, new = _tests(old_path, source), _tests(path, after[path])
        old_code, new_code = ({(t.name, t.node.text) for t in tests} for tests in (old, new))
        edited = {name for name, _ in old_code - new_code if name}
        for test in new:
            if test.name in edited and (test.name, test.node.text) not in old_code:
                detail = f"The base has another version of `{test.name}`."
                yield DiffMark(path, "warn", "Changed test", detail, lines=_span(test))
        if gone := sorted(edited - {test.name for test in new}):
            names = ", ".join(f"`{name}`" for name in gone)
            yield DiffMark(path, "warn", "Removed test", f"This file no longer has {names}.")


def _acceptance_tests(diff: SprintDiff) -> Iterator[DiffMark]:
    sources = diff.contents(diff.commit, [file.path for file in diff.acceptance])
    detail = "The planner wrote this before the work, and the executor may not change it."
    for file in diff.acceptance:
        names = {test.name for test in file.tests}
        spans = [_span(t) for t in _tests(file.path, sources.get(file.path)) if t.name in names]
        for lines in spans or [range(0)]:
            yield DiffMark(file.path, "busy", "Acceptance test", detail, lines=lines)
