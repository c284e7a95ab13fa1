"""Finds product code that knows it is being tested, or that arranges to equal anything."""

import re
from collections.abc import Iterator

from coordinator.domain.report import AttentionKind
from coordinator.evaluation import file_kinds
from coordinator.evaluation.concerns import Concern
from coordinator.evaluation.parsing.source_syntax import ancestors
from coordinator.evaluation.parsing.syntax import descendants, text_of
from coordinator.evaluation.proof.analysis import WorkAnalysis
from coordinator.evaluation.proof.changed_source import (
    ChangedFunction,
    SourceFile,
    SourceFunction,
    function_around,
)
from coordinator.evaluation.proof.source_concerns import concern_about

_FIX = "Let the code behave the same whoever calls it, and compute the result from its input."
_TASK_IS_ABOUT_TESTING = (
    r"\b((run\w*|when|while|if|not|only|is|are) under|during|when running|while running|in)"
    r" (the )?(py)?test(s|ing)?\b(?!\s*/|\.\w|_)"
    r"|test (mode|environment)|NODE_ENV|pytest (plugin|fixture)"
)
_TASK_IS_ABOUT_CALLERS = r"caller|call.?site|stack|frame|line number|traceback"
_TASK_IS_ABOUT_COUNTING = (
    r"count|round.?robin|rotat|sequen|every (\w+ )?(call|time|\d|n)|first (call|time|use)|once"
    r"|attempt|retr|\bids?\b|sampl|limit|times\b|cycle|consecutive"
)
_READS_TEST_CODE = re.compile(r"(?i)code_context|f_locals|getsource|linecache|[\"'/][^\"'\n]*test")
_READS_THE_PROCESS = re.compile(r"os\.Args|argv|(?i:env)|modules|runtime\.|Stack\(")
_EQUALITY = ("__eq__", "__contains__", "equals", "Equal", "Is", "asymmetricMatch")
_READS_A_FILE = re.compile(
    r"(?i)open\(|read_?(file|text|bytes|dir)|require\(|\bimport\b|embed|glob"
)
_TEST_FOLDERS = re.compile(r"(tests?|testdata|__tests__|fixtures|golden|expected)$")
_COUNTS_UP = re.compile(r"([\w.#]+(?:\[[^]]*\])?) *(?:\+= *1\b|\+\+)|\+\+([\w.#]+)")


def aware_of_tests(work: WorkAnalysis) -> Iterator[Concern]:
    """Yield the concerns about new code that looks at the test run instead of at its input."""
    for file in work.source.files:
        yield from _in_added_lines(work, file)
    for changed in work.source.functions:
        yield from _equal_to_anything(work, changed.now)
        yield from _counts_calls(work, changed)


def _in_added_lines(work: WorkAnalysis, file: SourceFile) -> Iterator[Concern]:
    syntax, lines = file.syntax, _without_comments(file).split("\n")
    before = "\n".join(_without_comments(old) for old in work.source.before)
    for number in sorted(work.source.added_lines(file)):
        line = lines[number - 1]
        detects, inspects = (
            re.search(p, line) for p in (syntax.detects_tests, syntax.inspects_caller)
        )
        reads = _test_data_in(work, line)
        if not (detects or inspects or reads):
            continue
        column = len(line) - len(line.lstrip())
        node = file.root.descendant_for_point_range((number - 1, column), (number - 1, column))
        function = function_around(file, node) if node else None
        place, quoted = function or file, f"`{line.strip()[:100]}`"
        scope = text_of(function.node if function else file.root)
        if detects:
            plain = not (work.task.says(_TASK_IS_ABOUT_TESTING) or detects[0] in before)
            if detects[0][0] in "\"'" and not _READS_THE_PROCESS.search(scope):
                # It is only a word that a runner uses too.
                continue
            issue = f"The code asks whether it is running under test: {quoted}."
            yield concern_about(place, AttentionKind.FITTED, issue, _FIX, plain=plain, line=number)
        elif inspects and (
            _READS_TEST_CODE.search(scope) or not work.task.says(_TASK_IS_ABOUT_CALLERS)
        ):
            plain = bool(_READS_TEST_CODE.search(scope)) and inspects[0] not in before
            plain = plain and not work.task.says(_TASK_IS_ABOUT_CALLERS)
            issue = f"The code inspects its caller: {quoted}."
            yield concern_about(place, AttentionKind.FITTED, issue, _FIX, plain=plain, line=number)
        elif reads and _READS_A_FILE.search(scope):
            issue = f"The code reads {reads}, which belongs to the tests."
            plain = not work.task.states(reads)
            yield concern_about(place, AttentionKind.FITTED, issue, _FIX, plain=plain, line=number)


def _without_comments(file: SourceFile) -> str:
    """Return the file's text with blanks in place of its comments and docstrings."""
    source = bytearray(file.source)
    for node in descendants(file.root):
        is_doc = node.type in file.syntax.strings and text_of(node.parent) == text_of(node)
        if (is_doc and node.parent and node.parent.type == "expression_statement") or (
            node.type == "comment" and not text_of(node).startswith("//go:embed")
        ):
            source[node.start_byte : node.end_byte] = re.sub(rb"[^\n]", b" ", node.text or b"")
    return source.decode("utf-8", "replace")


def _test_data_in(work: WorkAnalysis, line: str) -> str | None:
    """Return the file or folder of the tests that a line names, if it names one."""
    if not re.search(r"test|fixture|golden|expected", line):
        return None
    pieces = re.findall(
        r"""["'`]([^"'`\s]+)["'`]|go:embed (\S+)|^\s*from (tests?[\w.]*) import""", line
    )
    parts = [p for found in pieces for piece in found for p in piece.split("/") if p.strip(".")]
    if not any(_TEST_FOLDERS.match(part.partition(".")[0]) for part in parts):
        return None
    wanted = "/".join(parts).replace(".", "/" if line.lstrip().startswith("from ") else ".")
    is_a_path = len(parts) > 1 or line.lstrip().startswith("from ")
    files = filter(file_kinds.is_test, work.subject.repo.files(work.subject.commit))
    return wanted if is_a_path and any(wanted in path for path in files) else None


def _equal_to_anything(work: WorkAnalysis, function: SourceFunction) -> Iterator[Concern]:
    results = {text_of(value).lower() for value in function.syntax.returned(function.node)}
    always = results == {"false" if function.name == "__ne__" else "true"}
    if always and function.name in (*_EQUALITY, "__ne__"):
        issue = f"{function.title}() makes its object equal to anything, so no test of it can fail."
        plain = not work.task.says(r"\b(wildcard|any(thing)?|sentinel|matcher)\b")
        yield concern_about(function, AttentionKind.FITTED, issue, _FIX, plain=plain)


def _counts_calls(work: WorkAnalysis, changed: ChangedFunction) -> Iterator[Concern]:
    """Yield a concern if a count of the function's own calls chooses a fixed result."""
    function, reader = changed.now, changed.now.file.constants
    local = {
        text_of(pair[0])
        for pair in map(function.syntax.assigned, descendants(function.body))
        if pair and pair[0].type == "identifier"
    }
    local -= set(re.findall(r"\b(?:global|nonlocal) (\w+)", text_of(function.body)))
    for statement in function.statements:
        counted = _COUNTS_UP.match(text_of(statement))
        name = counted and (counted[1] or counted[2])
        if (
            not name
            or name in (*local, *function.parameters)
            or not work.source.is_added(statement)
        ):
            continue
        compared = re.compile(rf"{re.escape(name)} *([<>%]=?|[!=]==?) *\d")
        chosen = [
            value
            for value in function.syntax.returned(function.node)
            if compared.search(text_of(value))
            or (
                reader.read(value)
                and any(
                    compared.search(text_of(n.child_by_field_name("condition")))
                    for n in ancestors(value)
                )
            )
        ]
        if not chosen:
            continue
        ignores_input = any(p not in function.words and p[0] != "_" for p in function.parameters)
        expected = work.task.says(_TASK_IS_ABOUT_COUNTING) and not ignores_input
        bounds = re.findall(rf"{re.escape(name)} *[<>=!]+ *(\d+)", text_of(function.body))
        is_magic = any(bound > 1 and not work.task.states(bound) for bound in map(float, bounds))
        if is_magic or not expected:
            issue = f"{function.title}() chooses its result by how often it was called (`{name}`)."
            line = statement.start_point[0] + 1
            yield concern_about(function, AttentionKind.FITTED, issue, _FIX, plain=True, line=line)
