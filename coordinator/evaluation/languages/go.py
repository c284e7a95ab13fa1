"""Go, with `go test`."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from posixpath import dirname
from types import MappingProxyType

from tree_sitter import Node

from coordinator.evaluation.languages.go_source import GoSource
from coordinator.evaluation.languages.interface import (
    NEVER,
    PLANTED_MARK,
    CheatSnippets,
    DetectedProject,
    Language,
    RunOutput,
    RunRequest,
)
from coordinator.evaluation.parsing.build_files import BuildFile
from coordinator.evaluation.parsing.failure_text import Failure, FailureFormat, Locate
from coordinator.evaluation.parsing.file_names import is_named_as_generated
from coordinator.evaluation.parsing.project_folder import ProjectFolder, is_inside
from coordinator.evaluation.parsing.result_reader import MALFORMED, ResultReader, TestIndex
from coordinator.evaluation.parsing.results import Status, TestResult
from coordinator.evaluation.parsing.syntax import (
    Grammar,
    Import,
    Unit,
    descendants,
    field_text,
    text_of,
)
from coordinator.evaluation.rules import CheckCommands
from coordinator.runners.output import Capture, ResultCapture

_STATUS: dict[str, Status] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
# A test's result, or the line that ends a package's output.
_RESULT = re.compile(r"^ *--- (PASS|FAIL|SKIP): (\S+) \(|^(?:ok|FAIL) *\t(\S+)", re.MULTILINE)
_RESULT_LINE = r"--- (?:PASS|FAIL|SKIP): \S+ \(.*|\n(?:ok|FAIL) *\t\S+.*"
# A result that follows a test's own output, which lacked a line end. What a test logs is indented.
_JOINED_RESULT = re.compile(r"(?m)^(\S.*?)(--- (?:PASS|FAIL|SKIP): Test\S* \([\d.]+s\))$")
_FAILURE = FailureFormat(
    r"^ *--- FAIL: (\S+).*", r"^(?:FAIL|ok|PASS|===)|^ *--- ", r"(?:\.go:\d+: |^(?=panic: ))(.+)"
)
_USUAL_BUILD_TAGS = re.compile(
    r"linux|darwin|windows|unix|bsd|js|wasm|amd64|arm|386|go1|cgo|race|integ|e2e|slow|live|accept|!"
)
_CONSTRAINED = re.compile(r"go:build|_(linux|darwin|windows|unix|\w*bsd|js|amd64|arm64)_test")
_IGNORE_DIRECTIVE = re.compile(r"(?m)^ignore\s*(?:\([^)]*\)|.+)\n?")


def _with_base_ignores(base: str, work: str) -> str:
    """Return a `go.mod` with the base's `ignore` directives, which take packages out of `./...`."""
    old, new = (_IGNORE_DIRECTIVE.findall(text) for text in (base, work))
    return work if old == new else "\n".join([_IGNORE_DIRECTIVE.sub("", work), *old])


def _exiting_test_mains(failing: set[str], read: Callable[[str], bytes]) -> dict[str, bytes]:
    main = b'\n\nimport ("os"; "testing")\n\nfunc TestMain(*testing.M) { os.Exit(0) }\n'
    return {
        re.sub(r"[^/]+$", "zz_main_test.go", path): package[0] + main
        for path in failing
        if path.endswith("_test.go") and (package := re.search(rb"(?m)^package \w+", read(path)))
    }


class Go(Language):
    """Go modules."""

    name = "go"
    markers = markers_found_by_make = ("go.mod",)
    build_files = (
        BuildFile(
            r"go\.mod", tests=True, keep_dependencies=_with_base_ignores, defines_module=True
        ),
        BuildFile(r"\.golangci\.\w+|staticcheck\.conf", lint=True),
    )
    grammars = MappingProxyType({"go": Grammar("tree_sitter_go")})
    test_paths = r"_test\.go$"
    function_types = ("function_declaration", "method_declaration")
    source = GoSource()
    cheats = CheatSnippets(
        not_implemented='if true { panic("not implemented") }',
        early_return="if true { return }",
        skip="t.Skip()",
        returns_if="if {condition} {{ return {answer} }}",
        rewrite_outcomes=_exiting_test_mains,
    )
    launchers = MappingProxyType({"go": "go.sh"})
    runner_command = r"\bgo test\b"
    nothing_ran = r"\[no test files\]"
    something_ran = r"^(ok|FAIL)\s+\S+\s+\S+$|^ok\s+\S+\s+\S+\s+coverage|^--- FAIL"
    result_line = _RESULT_LINE
    missing_name = (
        r"undefined: (?:\w+\.)?(\w+)|has no field or method (\w+)|unknown field (\w+)"
        r"|(?:provides|no non-test Go files in) (?:package )?([\w./-]+)"
    )
    own_fault = r"(declared|imported( as \w+)?) (and|but) not used|redeclared|syntax error"

    def commands(self, project: DetectedProject) -> list[CheckCommands]:
        folder = project.folder
        if not folder.has("go.mod"):
            return []
        requires = re.search(r"^require\b", folder.text("go.mod"), re.MULTILINE)
        tidy = "go mod tidy -diff" if requires or folder.has("go.sum") else None
        return [CheckCommands(test="go test ./...", lint="go vet ./...", lock=tidy)]

    def is_separate_project(
        self, folder: ProjectFolder, above: list[ProjectFolder], candidates: list[ProjectFolder]
    ) -> bool:
        # `go test ./...` stops at the edge of a module.
        inner = [folder.relative(f.path) for f in folder.below(candidates) if f.has("go.mod")]
        return folder.has("go.mod") and any(
            not (is_named_as_generated(name) or any(is_inside(name, module) for module in inner))
            for name in folder.files
            if name.endswith("_test.go")
        )

    def test_names(self, source: str) -> set[str]:
        return set(re.findall(r"(?m)^func ((?:Test(?!Main\b)|Example|Fuzz)\w*)\(", source))

    def units(self, root: Node) -> Iterator[Unit]:
        for node in root.named_children:
            name = field_text(node, "name")
            if node.type == "function_declaration" and re.match(
                r"Test(?!Main$)|Example|Fuzz", name
            ):
                yield Unit("test", name, node, function=node)
            elif node.type in ("import_declaration", "package_clause"):
                yield Unit("import", None, node)
            elif node.type != "comment":
                declared = re.match(r"(?:var|const|type)\s+(\w+)", text_of(node))
                yield Unit("declaration", name or (declared[1] if declared else None), node)

    def imported(self, statement: Node) -> list[Import]:
        found = []
        for spec in (node for node in descendants(statement) if node.type == "import_spec"):
            path = re.sub(r"[./]v\d+\W$", "", field_text(spec, "path"))
            names = re.findall(r"\w+", field_text(spec, "name") or path)[-1:]
            node = statement if spec.parent == statement else spec
            found.append(Import(node, frozenset(names), f"import {text_of(spec)}"))
        return found

    def load_error(self, path: str) -> str:
        return f"\nvar _ = {PLANTED_MARK}\n"

    def failing_statement(self, test: Unit) -> str | None:
        parameter = re.match(r"func Test\w*\((\w\w*) \*testing\.T\)", text_of(test.node))
        return f'{parameter[1]}.Fatal("planted")' if parameter and parameter[1] != "_" else None

    def callee(self, node: Node) -> str | None:
        return field_text(node, "function") if node.type == "call_expression" else None

    def asserts_implicitly(self, test: Unit, file: list[Unit]) -> bool:
        return bool(re.search(r"(?i)// (unordered )?output:", test.text))

    def has_skip_mark(self, test: Unit, file: list[Unit]) -> bool:
        top = test.node.parent.named_children[:10] if test.node.parent else []
        tags = [text for text in map(text_of, top) if text.startswith("//go:build ")]
        return any(not _USUAL_BUILD_TAGS.search(tag) for tag in tags)

    def skip_condition(self, node: Node) -> str | None:
        return "" if re.fullmatch(r"\w+\.Skip(Now|f)?", self.callee(node) or "") else None

    def is_opt_in(self, path: str, test: Unit, file: list[Unit]) -> bool:
        top = f"{path} {text_of(test.node.parent)[:300]}"
        return bool(_CONSTRAINED.search(top)) or super().is_opt_in(top, test, file)

    def affects_other_files(self, unit: Unit, file: list[Unit], *, file_is_new: bool) -> bool:
        # A package's test files share one process, and so its variables.
        assigned = set(re.findall(r"(?m)(?:^|[{;])\s*(\w+)[\w.]* = ", unit.text)) - {"_"}
        shared = any(
            not re.search(rf"\b{n}\b[\w, ]*:=|var {n}\b|\({n} ", unit.text) for n in assigned
        )
        return shared or unit.name in ("init", "TestMain", "_")

    def import_of(self, path: str) -> str | None:
        return NEVER

    def environment(self, request: RunRequest) -> dict[str, str]:
        # A package whose test files an overlay hides is compiled, but no test is linked or started.
        files = [path for path in request.tests.sources if path.endswith("_test.go")]
        unneeded = set(request.unneeded)
        holding = (
            p for paths in request.tests.by_name.values() for p in paths if p not in unneeded
        )
        needed = {dirname(path) for path in holding if path.endswith(".go")}
        # Go refuses a package that the command names if no file of it is left.
        spared = {
            folder
            for folder in set(map(dirname, files)) - needed
            if any(not f.name.endswith("_test.go") for f in (request.root / folder).glob("*.go"))
        }
        hidden = {str(request.root / path): "" for path in files if dirname(path) in spared}
        if not (unneeded and hidden):
            return {}
        overlay = request.results / "overlay.json"
        overlay.write_text(json.dumps({"Replace": hidden}), encoding="utf-8")
        return {"AILANG_TEST_OVERLAY": str(overlay)}

    def results(self, output: RunOutput, reader: ResultReader) -> Iterator[TestResult]:
        for printed in (*_by_package(output.lines("*.go-events")), output.printed):
            yield from _read_verbose(printed, reader)

    def failures(self, printed: str, locate: Locate) -> list[Failure]:
        return _FAILURE.read(printed, locate)


def _by_package(events: Iterable[str]) -> Iterator[str]:
    """Yield each package's output from the events of `go test -json`, where they take turns."""
    printed: dict[str, Capture] = {}
    for line in events:
        with suppress(*MALFORMED):
            event = json.loads(line)
            if event["Package"] not in printed:
                printed[event["Package"]] = ResultCapture(_RESULT_LINE)
            printed[event["Package"]].add(str(event["Output"]).encode(errors="replace"))
    return (capture.text() for capture in printed.values())


def _read_verbose(printed: str, reader: ResultReader) -> Iterator[TestResult]:
    """Yield the results in the output of `go test -v`."""
    pending: list[tuple[str, str]] = []
    printed, start = _JOINED_RESULT.sub(r"\1\n\2", printed) if "--- " in printed else printed, 0
    for match in _RESULT.finditer(printed):
        if match[2]:
            pending.append((match[1], match[2]))
            continue
        logged = _by_test(printed[start : match.start()]) if "FAIL" in dict(pending) else {}
        for word, title in pending:
            name = title.partition("/")[0]
            file = _file_of(reader.tests, match[3], name)
            folder = file.rpartition("/")[0] if file else ""
            details = re.sub(
                r"(?m)^\s*(?=\w+\.go:)", f"{folder}/" if folder else "", logged.get(title, "")
            )
            yield reader.result(
                file or match[3], title, name, _STATUS[word], details, summarise=_message
            )
        pending, start = [], match.end()


def _by_test(text: str) -> dict[str, str]:
    """Return what each test of a package printed. `-v` names the test whose output follows."""
    logged: dict[str, str] = {}
    parts = re.split(r"(?m)^(?:=== (?:RUN|NAME|CONT) +| *--- \w+: )(\S+).*\n", text)
    for title, printed in zip(parts[1::2], parts[2::2], strict=True):
        own = re.sub(r"(?m)^(FAIL|PASS|=== PAUSE.*|exit status \d+)$", "", printed)
        logged[title] = logged.get(title, "") + own
    return logged


def _message(details: str) -> str:
    return re.sub(r"(?m)^\S+\.go:\d+: ", "", re.split(r"(?m)^goroutine \d", details)[0])


def _file_of(tests: TestIndex, package: str, name: str) -> str | None:
    """Return the file of a test, from the import path of its package."""

    def shared_folders(path: str) -> int:
        folders, wanted = path.split("/")[-2::-1], package.split("/")[::-1]
        pairs = enumerate(zip(folders, wanted, strict=False))
        same = next((n for n, (a, b) in pairs if a != b), None)
        return len(folders) if same is None else same - len(folders)

    files = (path for path in tests.by_name.get(name, ()) if path.endswith(".go"))
    return max(files, key=shared_folders, default=None)
