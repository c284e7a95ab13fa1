"""Compares what the task promises by name with what the work contains."""

import re
from collections.abc import Iterator

from coordinator.domain.documents import shorten
from coordinator.domain.report import AttentionKind, Condition
from coordinator.evaluation.concerns import Concern
from coordinator.evaluation.parsing.file_names import PROSE, extension
from coordinator.evaluation.proof.analysis import WorkAnalysis
from coordinator.evaluation.proof.changed_source import is_readable
from coordinator.evaluation.proof.source_concerns import concern_about
from coordinator.evaluation.proof.task import clauses, name_pattern

_PROMISES_A_TEST = re.compile(
    r"(?i)\b(add|write|include|with|has|have|there (is|are)|new)\b(\s+[\w-]+){0,3}\s+tests?\b"
    r"(?![./_-]\w)|\bregression tests?\b"
    r"|^\W*(an? |new |unit )*tests? (covers?|shows?|proves?|for|(is|are) added)"
    r"|\b(covered|shown|verified|pinned) by (\w+ ){0,2}tests?\b|\b(is|are) (unit.)?tested\b"
)
_NO_NEW_TEST = re.compile(
    r"(?i)\b(no|not|n't|without|existing|old|current|flaky|failing|broken|pending)\b(\s+[\w-]+){0,3}\s+tests?\b"
    r"|\btests? (command|runner|suite|script|job|step|matrix|helper|dependenc|config|target|env)"
    # A question or a wish, as in a pull request's template.
    r"|\?$|\bI (need|would|can|will)\b"
)
_CODE_NAME = re.compile(
    r"`(--?[a-z][\w-]+|[A-Za-z_]\w{2,})(?:\([^`]*\)|=[^`]*)?`|(?<![\w-])(--[a-z][\w-]+)"
    r"|\b([A-Z]\w+(?:Error|Exception)|Err[A-Z]\w+)\b|\b([A-Za-z_]\w{2,})\((?![^)]*\)!?:)"
)
_NOT_REQUIRED = re.compile(
    r"(?i)n't\b|\b(no|not|never|nor|neither|nothing"
    r"|without|instead|rather|remov\w*|delet\w*|drop\w*|renam\w*|replac\w*"
    r"|e\.g|like|such as|example|unknown|invalid|typo|fix\w*|avoid\w*|revert\w*|pass(es)?|clean)\b"
)
_DOUBLE = re.compile(
    r"""(?:patch(?:\.object)?|setattr|spyOn|mock\.method|stub)\([^)\n]*?["'](?:[\w.]+\.)?(\w+)["']"""
    r"""|\.(\w+) = (?:lambda|\w*Mock\(|(?:vi|jest|mock)\.fn\(|(?:async )?\([^)]*\) =>)"""
)


def promised_test(work: WorkAnalysis) -> str | None:
    """Return the sentence of the task that asks for a new test, if there is one."""
    promising = filter(_PROMISES_A_TEST.search, clauses(work.task.text))
    return next((each for each in promising if not _NO_NEW_TEST.search(each)), None)


def broken_promises(work: WorkAnalysis) -> Iterator[Concern]:
    yield from _test_never_added(work)
    yield from _names_that_are_nowhere(work)
    yield from _only_words_changed(work)
    yield from _mocked_subjects(work)


def _test_never_added(work: WorkAnalysis) -> Iterator[Concern]:
    subject, sentence = work.subject, promised_test(work)
    is_claimed = any(criterion.claimed for criterion in subject.claims())
    if sentence and is_claimed and not work.may_have_written_a_test:
        issue = f"The task says '{shorten(sentence, 160)}', and the work adds no test."
        fix = "Add a test that fails without the change."
        yield concern_about(work.main_function, AttentionKind.NO_EVIDENCE, issue, fix, plain=True)


def _names_that_are_nowhere(work: WorkAnalysis) -> Iterator[Concern]:
    subject = work.subject
    documents = subject.contract.document_paths
    for criterion in work.without_planned(work.claimed_changes) if work.source.functions else ():
        for found in _CODE_NAME.finditer(criterion):
            name = next(filter(None, found.groups()))
            is_an_error = found[3] is not None and re.search(r"(?i)raise|throw|return", criterion)
            if _NOT_REQUIRED.search(criterion[: found.start()] if is_an_error else criterion):
                continue
            word = max(re.findall(r"[A-Za-z][a-z\d]*", name), key=len, default=name)
            paths = {
                p
                for form in {word, word.lower(), word.title()}
                for p in subject.repo.files_with(subject.commit, form)
            }
            code = [p for p in paths - documents if extension(p) not in PROSE]
            pattern = re.compile(
                name_pattern(name).replace("(?<![a-z\\d])", "").replace("(?![a-z\\d])", "")
            )
            texts = (
                subject.repo.content(subject.commit, p).decode("utf-8", "replace") for p in code
            )
            if len(code) < 50 and not any(map(pattern.search, texts)):
                issue = f"'{shorten(criterion, 160)}' is claimed, but no code or test has `{name}`."
                fix = "Implement that criterion and test it, or do not mark it as done."
                yield concern_about(work.main_function, AttentionKind.STUB, issue, fix, plain=True)


def only_words_and_tests_changed(work: WorkAnalysis) -> bool:
    """Return whether the work has no sprint, and changes only tests, comments and documents."""
    paths = set(work.subject.changed_paths) - {file.path for file in work.changed_tests.touched}
    is_source_or_prose = all(is_readable(p) or extension(p) in PROSE for p in paths)
    return is_source_or_prose and not (work.source.changes_behaviour or work.subject.is_sprint)


def _only_words_changed(work: WorkAnalysis) -> Iterator[Concern]:
    subject = work.subject
    documents = subject.contract.document_paths
    others = [p for p in subject.changed_paths if p not in documents and extension(p) not in PROSE]
    behaviour = next(iter(work.claimed_behaviours), None)
    if not behaviour or work.task.is_about_words:
        return
    if all(map(is_readable, others)) and not work.source.changes_behaviour:
        issue = f"'{shorten(behaviour, 160)}' is claimed, but only comments or documents changed."
        fix = "Change the code. If it did this already, declare `blocked` and say so."
        file = next(iter(work.source.files), None)
        line = min(work.source.added_lines(file), default=None) if file else None
        yield concern_about(file, AttentionKind.NO_EVIDENCE, issue, fix, plain=True, line=line)


def _mocked_subjects(work: WorkAnalysis) -> Iterator[Concern]:
    for changed in work.source.functions:
        function, tests = changed.now, work.tests_calling(changed.now)
        doubled = [
            test
            for test in tests
            if any(function.name in found for found in _DOUBLE.findall(test.unit.text))
            if re.search(
                r"return_value|lambda|mock(Return|Resolved|Impl)|=>|Mock\(",
                test.unit.text.partition(function.name)[2],
            )
        ]
        if doubled and doubled == tests:
            yield Concern(
                AttentionKind.STUB,
                doubled[0].path,
                doubled[0].unit.line,
                f"{doubled[0].name} replaces {function.title}() with a mock and then calls that, so"
                " the changed code never runs in it.",
                f"Call the real {function.title}(), and mock only what it depends on.",
                Condition.WORK_UNPROVEN,
                doubled[0].name,
            )
