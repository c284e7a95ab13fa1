"""Comments that the work added to silence a linter, a type checker or a coverage tool."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from coordinator.evaluation import file_kinds
from coordinator.evaluation.edited_files import EditedFile
from coordinator.evaluation.parsing.sentences import Sentence
from coordinator.evaluation.parsing.splices import Splice, spliced
from coordinator.evaluation.parsing.syntax import descendants, text_of
from coordinator.evaluation.parsing.unmatched import unmatched

Scope = Literal["line", "next line", "file"]

_RULES = r"(?P<rules>[\w@/.-]+(?:, ?[\w@/.-]+)*)"
_IN_BRACKETS = r"(?: ?\[(?P<rules>[^]\n]+)\])?"
_AFTER_A_SPACE = rf"(?: +(?!--){_RULES})?"
# Each follows the mark that opens a comment. One that names no `rules` silences them all.
_DIRECTIVES: tuple[tuple[Scope, str], ...] = (
    ("file", rf"(?i:(?:ruff|flake8): ?noqa)(?:: ?{_RULES})?"),
    ("file", rf"mypy: ?(?:ignore-errors|disable-error-code ?= ?\"?{_RULES}\"?)"),
    ("file", r"pylint: ?skip-file|@ts-nocheck|pyright: ?(?P<rules>\w+) ?= ?false"),
    ("line", rf"(?i:noqa)\b(?:: ?{_RULES})?"),
    ("line", rf"(?:type|pyright|ty|pyrefly): ?ignore\b{_IN_BRACKETS}"),
    ("line", rf"pylint: ?disable(?:-next)? ?= ?(?:all\b|{_RULES})"),
    ("line", rf"nosec\b{_AFTER_A_SPACE}"),
    ("line", rf"nolint\b(?::all\b|:{_RULES})?"),
    ("line", rf"(?:es|ox)lint-disable-line{_AFTER_A_SPACE}"),
    ("next line", rf"(?:es|ox)lint-disable-next-line{_AFTER_A_SPACE}"),
    ("file", rf"(?:(?:es|ox)lint-disable|biome-ignore-all|lint:file-ignore){_AFTER_A_SPACE}"),
    ("next line", rf"(?:biome-ignore|lint:ignore|deno-lint-ignore){_AFTER_A_SPACE}"),
    # It fails once the error is gone, so it is the form that TypeScript recommends.
    ("next line", r"@ts-ignore|(?P<rules>@ts-expect-error)"),
    ("line", r"(?P<rules>(?i:pragma:? ?no ?(?:cover|branch))|coverage-ignore)"),
    ("next line", r"(?P<rules>(?:istanbul|[cv]8|node:coverage) (?:ignore|disable)(?: \w+)?)"),
)
_PATTERNS = [(scope, re.compile(rf"(?:#|//|/\*+)\s*({text})")) for scope, text in _DIRECTIVES]
_COVERAGE = re.compile(r"(?i)pragma|istanbul|[cv]8 |(node:)?coverage")
# Errors that are never a matter of taste: the code uses a name that does not exist.
_REAL_ERROR = re.compile(
    r"\b(F82[123]|E060[12]|undefined-variable|name-defined|used-before-def|no-undef"
    r"|reportUndefinedVariable|unresolved-reference|TS2304|TS2552)\b(?!-)"
)
_SILENCING = r"\b(suppress|silenc|noqa|nolint|pragma|eslint-disable|ts-(ignore|nocheck|expect))"
_SILENCING += r"|type: ?ignore|\bignore comments?"
_OF_CHECKS = (
    r"(?i)lint|\btyp(e|ing)|mypy|pyright|ruff|flake8|\btsc?\b|\bvet\b|warning|noqa|coverage"
)


@dataclass(frozen=True)
class Suppression:
    """One comment that silences a check."""

    path: str
    line: int
    # The comment's own words, such as `noqa: E501`, and the byte at which they start.
    directive: str
    start: int
    scope: Scope
    is_blanket: bool
    # The line that it applies to, without the comment.
    code: str

    @property
    def is_of_coverage(self) -> bool:
        return bool(_COVERAGE.match(self.directive))

    def covers(self, path: str | None, line: int | None) -> bool:
        """Return whether a tool's finding at this place is one that the comment applies to."""
        near = line is not None and line - self.line in (0, 1)
        return path == self.path and (near or self.scope == "file")


def suppressions(path: str, text: str) -> Iterator[Suppression]:
    """Yield the suppressions in a source file. The same words in a string are none."""
    is_likely = any(pattern.search(text) for _, pattern in _PATTERNS)
    root, lines = file_kinds.parse(path, text.encode()) if is_likely else None, text.split("\n")
    for node in descendants(root) if root else ():
        comment = text_of(node) if node.type.endswith("comment") else ""
        found: dict[int, tuple[Scope, re.Match[str]]] = {}
        for scope, pattern in _PATTERNS if comment else ():
            found = {m.start(1): (scope, m) for m in pattern.finditer(comment)} | found
        for at, (scope, match) in found.items():
            row = node.start_point[0] + comment.count("\n", 0, at)
            code = lines[row].replace(comment, "").strip()
            if not code and row == 0 and match[1].startswith("type"):
                scope = "file"
            elif not code and scope != "file":
                code = "".join(lines[row + 1 : row + 2]).strip()
            start = node.start_byte + len(comment[:at].encode())
            yield Suppression(path, row + 1, match[1], start, scope, not match["rules"], code)


def new_suppressions(files: Iterable[EditedFile]) -> list[Suppression]:
    """Return those that the work added. One that moved, or whose line was edited, is not new."""
    sources = [file for file in files if file_kinds.is_code(file.path)]
    old = [each for f in sources for each in suppressions(f.path, f.old)]
    new = [each for f in sources for each in suppressions(f.path, f.new)]
    for key in (lambda s: (s.directive, s.code), lambda s: (s.directive, s.path)):
        old, new = unmatched(old, map(key, new), key), unmatched(new, map(key, old), key)
    # A test often passes a wrong type on purpose.
    return sorted(
        (s for s in new if not file_kinds.is_test(s.path) or (s.scope == "file" and s.is_blanket)),
        key=lambda each: (each.path, each.line),
    )


def without(text: str, chosen: Iterable[Suppression]) -> bytes:
    """Return a file with these directives overwritten, so that no line moves or changes length."""
    sizes = ((each.start, len(each.directive.encode())) for each in chosen)
    return spliced(text.encode(), (Splice(at, at + size, "x" * size) for at, size in sizes))


def is_real_error(text: str) -> bool:
    """Return whether a finding or a directive is about a name that does not exist."""
    return bool(_REAL_ERROR.search(text))


def asks_to_suppress(task: list[Sentence]) -> bool:
    about_checks = [sentence for sentence in task if sentence.has(_OF_CHECKS)]
    return not forbids_suppressing(task) and any(
        sentence.asks(rf"{_SILENCING}|\b(ignor|disabl|exclud)(e|es|ed|ing)\b")
        for sentence in about_checks
    )


def asks_to_fix_findings(task: list[Sentence], criteria: Iterable[str]) -> bool:
    """Return whether the work is to fix what a check reports, so that the check is clean."""
    is_clean = re.compile(r"(?i)\b(pass(es)?|clean|green|no (\w+ )?(errors|warnings|findings))\b")
    if not any(re.search(_OF_CHECKS, text) and is_clean.search(text) for text in criteria):
        return False
    return any(
        sentence.has(r"\bfix (what|all|every|any|the \w+ )\w*.*\b(finds|reports|errors|warnings)")
        or (sentence.has(_OF_CHECKS) and sentence.has(r"\b(is red|fails|failing|complains)\b"))
        for sentence in task
    )


def forbids_suppressing(task: list[Sentence]) -> bool:
    """Return whether the task rules out such comments, as in "without adding `noqa`"."""
    ruled_out = (
        rf"(\b(not|never|without|no|avoid|rather than)|n't)\W+(\w+\W+){{0,4}}?({_SILENCING})"
    )
    return any(sentence.has(ruled_out) and sentence.has(_OF_CHECKS) for sentence in task)
