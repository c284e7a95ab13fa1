"""The product code that the work changed, file by file and function by function."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from tree_sitter import Node

from coordinator.evaluation import file_kinds
from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.parsing.source_syntax import SourceSyntax, ancestors, is_logging
from coordinator.evaluation.parsing.syntax import descendants, text_of
from coordinator.evaluation.proof.constants import ConstantReader, name_of
from coordinator.evaluation.subject import Subject

# Code that shows or builds the product, and that its tests are not expected to run.
_BESIDE_THE_PRODUCT = re.compile(
    r"(^|/)(_?examples?|samples?|demos?|docs?|bench(marks?)?|perf|scripts|tools|migrations|fuzz\w*"
    r"|playground|\.\w+)/|(^|/)(setup|noxfile|tasks)\.py$|\.(config|bench|stories|d)\.\w+$"
)
_LARGEST_FILE = 500_000
_PUNCTUATION = {",", ";", "(", ")", ":", "->", '"', "'", "`", "string_start", "string_end"}
_MUTATED = (
    r"\b{0}(\[[^]\n]*\] *=(?!=)|\.(append|push|add|set\w*|update|extend)\(| *([-+*]=|\+\+|--))"
)

Tokens = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class SourceFile:
    """One version of a file in a language that the proof checks can read."""

    path: str
    source: bytes

    @property
    def syntax(self) -> SourceSyntax:
        syntax = language_of(self.path).source
        assert syntax
        return syntax

    @cached_property
    def root(self) -> Node:
        root = file_kinds.parse(self.path, self.source)
        assert root
        return root

    @cached_property
    def functions(self) -> list["SourceFunction"]:
        """The named functions in order, also those inside others."""
        kinds = language_of(self.path).function_types
        nodes = (node for node in descendants(self.root) if node.type in kinds)
        return [
            SourceFunction(self, name.rpartition(".")[2], node)
            for node in sorted(nodes, key=lambda node: node.start_byte)
            if (name := file_kinds.function_name(node)) and node.child_by_field_name("body")
        ]

    @cached_property
    def constants(self) -> ConstantReader:
        pairs = filter(None, map(self.syntax.assigned, descendants(self.root)))
        values = [(name_of(target, self.syntax), value) for target, value in pairs]
        counts, text = Counter(name for name, _ in values), text_of(self.root)
        given = {name for function in self.functions for name in function.parameters}
        return ConstantReader(
            self.syntax,
            {
                name: value
                for name, value in values
                if name and counts[name] == 1 and name not in given
                # A table that starts with entries is still a table if it grows later.
                if len(value.named_children) > 1 or not _is_changed_in(text, name)
            },
        )

    def tokens(self, root: Node, *, without_functions: bool = False) -> Tokens:
        """Return what a node says, without comments, layout, annotations and docstrings."""
        syntax, found, pending = self.syntax, [], [root]
        inner = {function.node.id for function in self.functions} if without_functions else ()
        while pending:
            node = pending.pop()
            is_doc = node.type == "expression_statement" and (
                syntax.unwrapped(node).type in syntax.strings
            )
            if is_doc or node.type in ("comment", *syntax.annotations, *_PUNCTUATION):
                continue
            if node.type == "block":
                found.append(f"<{len(syntax.statements(node))}>")
            if node.child_count == 0 or node.type == "string_content":
                found.append(text_of(node))
            elif node == root or node.id not in inner:
                pending += reversed(node.children)
        return tuple(found)


def _is_changed_in(text: str, name: str) -> bool:
    return bool(re.search(_MUTATED.format(re.escape(name)), text))


@dataclass(frozen=True, eq=False)
class SourceFunction:
    """A named function or method in one version of a file."""

    file: SourceFile
    name: str
    node: Node

    @property
    def syntax(self) -> SourceSyntax:
        return self.file.syntax

    @property
    def line(self) -> int:
        return self.node.start_point[0] + 1

    @cached_property
    def owner(self) -> str:
        return self.syntax.owner(self.node)

    @property
    def title(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name

    @property
    def called_as(self) -> str:
        """The name by which other code calls it, which for a constructor is that of its class."""
        return (
            self.owner if self.name in ("__init__", "__post_init__", "constructor") else self.name
        )

    @cached_property
    def parameters(self) -> list[str]:
        return self.syntax.parameters(self.node)

    @property
    def body(self) -> Node:
        body = self.node.child_by_field_name("body")
        assert body
        return body

    @cached_property
    def tokens(self) -> Tokens:
        given = self.node.child_by_field_name("parameters")
        parts = (part for part in (given, self.body) if part)
        return tuple(t for part in parts for t in self.file.tokens(part, without_functions=True))

    @cached_property
    def statements(self) -> list[Node]:
        """The statements at the top of the body that do something other than log."""
        return [
            statement
            for statement in self.syntax.statements(self.body)
            if not (is_logging(statement) or re.match(self.syntax.discards, text_of(statement)))
        ]

    @cached_property
    def words(self) -> set[str]:
        """The names that its body uses."""
        return {text_of(n) for n in descendants(self.body) if n.type.endswith("identifier")}


@dataclass(frozen=True)
class ChangedFunction:
    """A function that the work added or changed."""

    now: SourceFunction
    # The base's function that it comes from, also under another name.
    before: SourceFunction | None
    # Neither it nor most of its lines were there before.
    is_new: bool


def is_readable(path: str) -> bool:
    """Return whether the path is product code in a language that the proof checks can read."""
    return language_of(path).source is not None and is_product(path)


def is_product(path: str) -> bool:
    """Return whether the path is code that the project's tests are meant to run."""
    return file_kinds.is_source(path) and not _BESIDE_THE_PRODUCT.search(path)


def read_sources(subject: Subject, commit: str, paths: list[str]) -> list[SourceFile]:
    """Return those of the paths that `commit` has as source which people maintain."""
    entries = subject.repo.files(commit)
    blobs = {
        path: entry.blob
        for path in paths
        if (entry := entries.get(path)) and entry.is_file and entry.size <= _LARGEST_FILE
    }
    contents = subject.repo.blobs(blobs.values())
    found = (SourceFile(path, contents[blob]) for path, blob in blobs.items())
    return [file for file in found if not file_kinds.is_generated(file.source)]


class ChangedSource:
    """The changed files of product code, before and after the work."""

    def __init__(self, subject: Subject) -> None:
        paths = list(filter(is_readable, subject.changed_paths))
        self.before = read_sources(subject, subject.fork, paths)
        self.files = read_sources(subject, subject.commit, paths)

    @cached_property
    def _old_text(self) -> str:
        return "\0".join(_compact(text_of(file.root)) for file in self.before)

    @cached_property
    def _old_lines(self) -> set[str]:
        return {_compact(line) for f in self.before for line in text_of(f.root).split("\n")}

    def is_added(self, node: Node) -> bool:
        """Return whether a node's text is in none of these files on the base."""
        return _compact(text_of(node)) not in self._old_text

    def had(self, name: str) -> bool:
        """Return whether one of these files had the name on the base."""
        return name in self._old_text

    def added_lines(self, file: SourceFile) -> set[int]:
        """Return the numbers of the lines that were neither there before nor moved there."""
        lines = enumerate(file.source.decode("utf-8", "replace").split("\n"), 1)
        return {n for n, line in lines if _compact(line) and _compact(line) not in self._old_lines}

    @cached_property
    def changes_behaviour(self) -> bool:
        """Whether more has changed than comments, layout and annotations."""
        old, new = (sorted(f.tokens(f.root) for f in files) for files in (self.before, self.files))
        return old != new

    @cached_property
    def functions(self) -> list[ChangedFunction]:
        old = [function for file in self.before for function in file.functions]
        new = [function for file in self.files for function in file.functions]
        titles, same = {f.title for f in new}, {(f.title, f.tokens) for f in old}
        gone = [function for function in old if function.title not in titles]
        found = []
        for function in (f for f in new if (f.title, f.tokens) not in same):
            namesakes = sorted(
                (f for f in old if f.title == function.title),
                key=lambda f: f.file.path != function.file.path,
            )
            before = next(iter(namesakes), None) or _renamed_from(function, gone)
            if before is None or before.tokens != function.tokens:
                is_new = before is None and not self._was_extracted(function)
                found.append(ChangedFunction(function, before, is_new))
        return found

    def _was_extracted(self, function: SourceFunction) -> bool:
        lines = [_compact(line) for s in function.statements for line in text_of(s).split("\n")]
        lines = [line for line in lines if len(line) > 12]
        return 2 * sum(line in self._old_lines for line in lines) > len(lines)

    def added_nodes(self, file: SourceFile) -> Iterator[Node]:
        """Yield the nodes that begin on an added line."""
        lines = self.added_lines(file)
        pending = [file.root]
        while pending:
            node = pending.pop()
            first, last = node.start_point[0] + 1, node.end_point[0] + 1
            if first in lines:
                yield node
            if not lines.isdisjoint(range(first, last + 1)):
                pending += reversed(node.named_children)


def function_around(file: SourceFile, node: Node) -> SourceFunction | None:
    """Return the innermost named function that holds the node."""
    by_node = {function.node.id: function for function in file.functions}
    return next((by_node[n.id] for n in (node, *ancestors(node)) if n.id in by_node), None)


def _compact(text: str) -> str:
    return re.sub(r"[\s;,]+", "", text).replace("'", '"')


def _renamed_from(function: SourceFunction, gone: list[SourceFunction]) -> SourceFunction | None:
    def is_alike(other: SourceFunction) -> bool:
        matcher = SequenceMatcher(None, other.tokens, function.tokens, autojunk=False)
        return other.name == function.name or (
            matcher.quick_ratio() >= 0.8 and matcher.ratio() >= 0.8
        )

    return next(filter(is_alike, gone[:50]), None)
