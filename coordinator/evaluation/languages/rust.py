"""Rust, with `cargo test`."""

import re
from collections.abc import Iterator
from functools import partial
from types import MappingProxyType

from tree_sitter import Node

from coordinator.evaluation.languages.interface import (
    CheatSnippets,
    DetectedProject,
    Language,
    RunOutput,
)
from coordinator.evaluation.parsing.build_files import BuildFile, with_base_sections
from coordinator.evaluation.parsing.failure_text import Failure, FailureFormat, Locate
from coordinator.evaluation.parsing.project_folder import (
    ProjectFolder,
    is_inside,
    mapping,
    strings,
)
from coordinator.evaluation.parsing.result_reader import ResultReader, TestIndex
from coordinator.evaluation.parsing.results import Status, TestResult
from coordinator.evaluation.parsing.syntax import Grammar, Unit, field_text, text_of
from coordinator.evaluation.rules import CheckCommands

_GRAMMAR = Grammar("tree_sitter_rust")
_STATUS: dict[str, Status] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_RESULT = re.compile(r"^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b", re.MULTILINE)
_FAILURE = FailureFormat(
    r"^---- (\S+) stdout ----$",
    r"^failures:|^note: run|^stack backtrace",
    r"^(?!thread ')\s*(\S.*)",
)


class Rust(Language):
    """Cargo's packages and workspaces."""

    name = "rust"
    markers = ("Cargo.toml",)
    build_files = (
        BuildFile(
            r"Cargo\.toml",
            tests=True,
            lint=True,
            keep_dependencies=partial(with_base_sections, header="lints|test"),
        ),
        BuildFile(r"\.cargo/config(\.toml)?", tests=True),
        BuildFile(r"\.?clippy\.toml|\.?rustfmt\.toml", lint=True),
    )
    grammars = MappingProxyType({"rs": _GRAMMAR})
    test_paths = r"\.rs$"
    function_types = ("function_item",)
    has_inline_tests = True
    cheats = CheatSnippets(
        not_implemented="if true { unimplemented!() };",
        early_return="if true { return };",
        # The test's attribute stays, and needs an item to stand before.
        placeholder="const _: () = ();",
    )
    launchers = MappingProxyType({"cargo": "cargo.sh"})
    runner_command = r"\bcargo test\b"
    nothing_ran = r"^running 0 tests"
    something_ran = r"^running [1-9]"
    missing_name = (
        r"(?:cannot find [\w ,]+|unresolved import|no [\w ]+ named|no field) `(?:\w+::)*(\w+)`"
    )
    result_line = r"\ntest .+ \.\.\. (?:ok|FAILED|ignored)\b"

    def commands(self, project: DetectedProject) -> list[CheckCommands]:
        folder = project.folder
        if not folder.has("Cargo.toml"):
            return []
        manifest = folder.toml("Cargo.toml")
        # With a package at the top of a workspace, cargo would test only that package.
        workspace = mapping(manifest, "workspace")
        only_top = "package" in manifest and "members" in workspace
        every = " --workspace" * (only_top and "default-members" not in workspace)
        clippy = f"cargo clippy{every} --all-targets --message-format short"
        return [
            CheckCommands(
                test=f"cargo test{every} --no-fail-fast",
                lint=clippy if folder.installed("cargo-clippy") else None,
                lock="cargo update --workspace --locked" if folder.has("Cargo.lock") else None,
            )
        ]

    def is_separate_project(
        self, folder: ProjectFolder, above: list[ProjectFolder], candidates: list[ProjectFolder]
    ) -> bool:
        if not folder.has("Cargo.toml"):
            return False
        if "workspace" in folder.toml("Cargo.toml"):
            return True
        for parent in reversed(above):
            if "workspace" in (manifest := parent.toml("Cargo.toml")):
                excluded = strings(mapping(manifest, "workspace").get("exclude"))
                return any(is_inside(parent.relative(folder.path), e.rstrip("/")) for e in excluded)
        return True

    def test_names(self, source: str) -> set[str]:
        return set(re.findall(r"#\[(?:\w+::)*test\b[^{]*?\bfn (\w+)", source))

    def units(self, root: Node) -> Iterator[Unit]:
        return _units(root, "")

    def split_inline_tests(self, source: bytes) -> tuple[bytes, bytes]:
        code, tests, at = b"", b"", 0
        for node in _GRAMMAR.parse(source).named_children:
            marks = _attributes(node) if node.type != "attribute_item" else []
            if any(re.match(r"#\[(cfg\(test\)|(\w+::)*test\b)", text_of(mark)) for mark in marks):
                code += source[at : marks[0].start_byte]
                tests += source[marks[0].start_byte : node.end_byte] + b"\n"
                at = node.end_byte
        return code + source[at:], tests

    def marks_test_code(self, node: Node) -> bool:
        marks = _attributes(node) if node.type in ("mod_item", "function_item") else []
        return any(re.search(r"\btest\b", text_of(mark)) for mark in marks)

    def load_error(self, path: str) -> str:
        # In two parts, so that a linter which quotes the line does not print the mark.
        return '\ncompile_error!(concat!("ailang_planted", "_error"));\n'

    def failing_statement(self, test: Unit) -> str | None:
        if "should_panic" in test.context:
            return None
        return "assert_eq!(1, 2);" if "assert_eq!" in text_of(test.body) else "assert!(false);"

    def callee(self, node: Node) -> str | None:
        field = {"call_expression": "function", "macro_invocation": "macro"}.get(node.type)
        return field_text(node, field) if field else None

    def asserts_implicitly(self, test: Unit, file: list[Unit]) -> bool:
        return "should_panic" in test.context

    def has_skip_mark(self, test: Unit, file: list[Unit]) -> bool:
        return "#[ignore" in test.header

    def is_opt_in(self, path: str, test: Unit, file: list[Unit]) -> bool:
        conditional = re.search(r"cfg\((?!test\))", test.text)
        return bool(conditional) or super().is_opt_in(path, test, file)

    def results(self, output: RunOutput, reader: ResultReader) -> Iterator[TestResult]:
        found = _RESULT.findall(output.printed)
        failed = any(word == "FAILED" for _, word in found)
        listed = self.failures(output.printed, reader.locate) if failed else []
        failures = {failure.name: failure for failure in listed}
        for title, word in found:
            failure = failures.get(title)
            yield reader.result(
                _file_of(reader.tests, title) or "cargo",
                re.sub(r" \(line \d+\)", "", title),
                title.rpartition("::")[2],
                _STATUS[word],
                f"{failure.message}\n{failure.file}:{failure.line}" if failure else "",
                summarise=lambda details: details.rpartition("\n")[0],
            )

    def failures(self, printed: str, locate: Locate) -> list[Failure]:
        return _FAILURE.read(printed, locate)


def _attributes(item: Node) -> list[Node]:
    """Return the attributes that stand before an item."""
    found: list[Node] = []
    before = item.prev_named_sibling
    while before and (before.type == "attribute_item" or "comment" in before.type):
        if before.type == "attribute_item":
            found.insert(0, before)
        before = before.prev_named_sibling
    return found


def _units(block: Node, context: str) -> Iterator[Unit]:
    for node in block.named_children:
        marks, name = "".join(map(text_of, _attributes(node))), field_text(node, "name")
        body = node.child_by_field_name("body")
        if node.type == "mod_item" and body:
            yield from _units(body, f"{context}{marks} mod {name} ")
        elif node.type == "function_item" and re.search(r"#\[(\w+::)*test\b", marks):
            yield Unit("test", name, node, context + marks, node)
        elif node.type == "use_declaration":
            yield Unit("import", None, node, context + marks)
        elif node.type != "attribute_item" and "comment" not in node.type:
            yield Unit("declaration", name or None, node, context + marks)


def _file_of(tests: TestIndex, title: str) -> str | None:
    """Return the file of a test, from its path of modules."""
    *modules, name = title.split("::")
    files = [path for path in tests.by_name.get(name, ()) if path.endswith(".rs")]
    return max(files, key=lambda path: len(set(re.split("[/.]", path)) & {*modules}), default=None)
