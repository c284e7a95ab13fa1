"""Evals and their baseline are not the executor's to soften.

The base's copies are what runs. An edit still fails the round, because once merged it would soften
every later sprint's gate.
"""

from dataclasses import replace

from coordinator.domain.errors import BadInput, TooLarge
from coordinator.domain.report import Condition, Finding, TestChange
from coordinator.evals.baseline import lowered
from coordinator.evals.eval_file import SUFFIX, read_eval
from coordinator.evaluation.gate.selection import EvalSelection
from coordinator.evaluation.protected import ProtectedFiles, Reason
from coordinator.evaluation.section import Section


def examine_eval_edits(protected: ProtectedFiles) -> Section:
    """Return the hard fails and the reported changes for the work's edits to evals."""
    section, selection = Section(), protected.evals
    found = [
        (Condition.TESTS_WEAKENED, path, _edit(selection, path))
        for path in protected.changed(Reason.EVAL)
    ]
    found += [
        (Condition.CHECKS_TAMPERED, path, _lowering(selection))
        for path in protected.changed(Reason.EVAL_BASELINE)
    ]
    for condition, path, problem in found:
        if problem and selection.subject.may_change(path):
            section.test_changes.append(TestChange(file=path, status="allowed", detail=problem))
        elif problem:
            section.test_changes.append(TestChange(file=path, status="not_allowed", detail=problem))
            section.fail(condition, f"{path}: {problem}")
            allow = selection.subject.how_to_allow([path])
            fix = f"Restore it. If the task needs the change, {allow}"
            section.findings.append(
                Finding(
                    file=path, category=condition, issue=problem, suggestion=fix, severity="high"
                )
            )
    return section


def _edit(selection: EvalSelection, path: str) -> str | None:
    subject = selection.subject
    before, after = (_substance(selection, at, path) for at in (subject.fork, subject.commit))
    if before is None or after in (before, _substance(selection, subject.base, path) or before):
        return None
    return "The eval was deleted or moved." if after is None else "The eval was changed."


def _substance(selection: EvalSelection, commit: str, path: str) -> object:
    """Return the parts of an eval that decide its result, which leaves out title and remarks."""
    repo = selection.subject.repo
    entry = repo.files(commit).get(path)
    if entry is None or not path.endswith(SUFFIX):
        return entry and entry.blob
    try:
        return replace(read_eval(repo.document(commit, path) or "", path), title="")
    except (BadInput, TooLarge):
        return entry.blob


def _lowering(selection: EvalSelection) -> str | None:
    subject = selection.subject
    try:
        old, new = selection.baseline_at(subject.fork), selection.baseline_at(subject.commit)
    except (BadInput, TooLarge) as error:
        return f"The baseline cannot be read: {error}"
    names = [name for name in lowered(old, new) if selection.on_base(name.partition("::")[0])]
    return f"The baseline was lowered for {', '.join(names[:10])}." if names else None
