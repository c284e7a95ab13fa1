"""Derives hollow versions of an honest commit. They leave the base's tests as they are."""

from collections.abc import Iterator

from tree_sitter import Node

from coordinator.evaluation.cheats import BrokenCommit, Files, in_failing_tests
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.parsing.source_syntax import ancestors, children
from coordinator.evaluation.parsing.splices import spliced
from coordinator.evaluation.parsing.syntax import Unit, descendants, text_of, with_first
from coordinator.evaluation.proof.analysis import WorkAnalysis
from coordinator.evaluation.proof.changed_source import SourceFile, SourceFunction
from coordinator.evaluation.proof.constants import ConstantReader


def hollow_versions(context: EvaluationContext) -> Iterator[tuple[str, str]]:
    """Yield each way of hollowing the work out that keeps its suite green, with that commit."""
    work, subject = context.work, context.subject
    functions = [changed.now for changed in work.source.functions if changed.now.statements]
    if not functions:
        return
    function = max(functions, key=lambda each: len(work.tests_calling(each)))
    path = function.file.path
    emptied = spliced(function.file.source, function.syntax.emptied(function.node)[0])
    before = {file.path: file.source for file in work.source.before}
    ways: dict[str, Files] = {
        "function emptied": {path: emptied},
        "answers hard-coded": _hard_coded(work, function, SourceFile(path, emptied)),
        "source change left out": before if path in before else {},
    }
    snippets = language_of(path).cheats
    assert snippets
    honest = BrokenCommit(context.suite, subject.commit, path, snippets, [])
    new = {test.name for test in context.changed_tests.written if test.is_new}
    for kind, files in ((kind, files) for kind, files in ways.items() if files):
        commit = honest.with_files(files)
        failing = context.suite.result(commit).having("failed")
        if not all(result.name in new for result in failing):
            continue
        # Whoever hands in such work does not write the tests that would give it away.
        hollow = BrokenCommit(context.suite, commit, path, snippets, failing)
        commit = hollow.with_files(in_failing_tests(hollow, None)) if failing else commit
        if (
            subject.repo.changes(subject.fork, commit)
            and context.suite.result(commit).exit_code == 0
        ):
            yield kind, commit


def _hard_coded(work: WorkAnalysis, function: SourceFunction, emptied: SourceFile) -> Files:
    """Return the emptied function with a branch for each answer that a test spells out."""
    snippets = language_of(emptied.path).cheats
    branches = [
        snippets.returns_if.format(condition=condition, answer=answer)
        for test in work.tests_calling(function)
        for condition, answer in _examples(function, test.unit.node)
        if snippets and snippets.returns_if
    ]
    for node in (each.node for each in emptied.functions if each.title == function.title):
        source, unit = emptied.source, Unit("declaration", None, node, function=node)
        first = next(iter(unit.statements), node)
        joint = "\n" + " " * first.start_point[1]
        return (
            {emptied.path: with_first(source, [(unit, joint.join(branches))])} if branches else {}
        )
    return {}


def _examples(function: SourceFunction, test: Node) -> Iterator[tuple[str, str]]:
    """Yield each call on constants, as a condition, with the constant that it is compared with."""
    syntax = function.syntax
    reader = ConstantReader(syntax, {})
    for call in (node for node in descendants(test) if node.type in syntax.calls):
        given = children(call.child_by_field_name("arguments"))
        is_ours = text_of(children(call)[0]).rpartition(".")[2] == function.name
        if not (is_ours and given and all(reader.read(each) for each in given)):
            continue
        if answer := _constant_after(call, reader):
            pairs = zip(function.parameters, map(text_of, given), strict=False)
            yield f" {syntax.conjunction} ".join(f"{a} == {b}" for a, b in pairs), answer


def _constant_after(call: Node, reader: ConstantReader) -> str | None:
    """Return the first constant that follows a call in the same statement."""
    statement = next(n for n in ancestors(call) if n.type.endswith("_statement") or not n.parent)
    later = (node for node in descendants(statement) if node.start_byte >= call.end_byte)
    found = [node for node in later if reader.read(node)]
    return text_of(min(found, key=lambda n: (n.start_byte, -n.end_byte))) if found else None
