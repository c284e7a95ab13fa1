"""Python, with pytest and unittest. The modules `python_*` are its other parts."""

import builtins
import json
import os
import re
import shlex
import symtable
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from types import MappingProxyType

from tree_sitter import Node

from coordinator.evaluation.languages import python_imports, python_projects
from coordinator.evaluation.languages.interface import (
    HOOKS,
    OPT_IN_WORDS,
    Activation,
    CheatSnippets,
    DetectedProject,
    Language,
    ProjectCheckout,
    RunOutput,
    RunRequest,
)
from coordinator.evaluation.languages.python_source import PythonSource
from coordinator.evaluation.parsing.build_files import BuildFile, with_base_sections
from coordinator.evaluation.parsing.failure_text import Failure, FailureFormat, Locate
from coordinator.evaluation.parsing.file_names import stem
from coordinator.evaluation.parsing.junit import JUnitCase
from coordinator.evaluation.parsing.project_folder import ProjectFolder, mapping
from coordinator.evaluation.parsing.result_reader import (
    MALFORMED,
    ResultReader,
    TestIndex,
    without_parameters,
)
from coordinator.evaluation.parsing.results import PackageImport, TestResult
from coordinator.evaluation.parsing.syntax import (
    Grammar,
    Unit,
    field_text,
    ignores_caught_failure,
    patches_a_module,
    text_of,
)
from coordinator.evaluation.rules import CheckCommands

# The tools whose sections of a manifest configure tests and linters.
_TOOLS = (
    *("pytest", "coverage", "ruff", "mypy", "pylint", "flake8", "tox"),
    *("black", "isort", "pyright", "ty"),
)
_NO_CONDITION = r"""(?!\((?!\s*(\)|['"]|(reason|strict|raises|run)=|(condition=)?(True|1)\b)))"""
_SKIP_MARK = re.compile(
    rf"(@|pytestmark\W+|marks=\W*)(\w+\.)*((skip|xfail|expectedFailure)\b{_NO_CONDITION}"
    r"|skip[Ii]f\(\s*(True|1)\b|skipUnless\(\s*(False|0)\b)|__test__ = False"
)
_SKIP_CALL = re.compile(r"\w+\.(skip|skipTest|xfail)\(|raise [\w.]*SkipTest")
_FAILURES = (
    # pytest
    FailureFormat(
        r"^_+ (?:ERROR \w+ (?:\w+ of )?)?(\S*[^\s_]\S*) _+$",
        r"^={3,}|^-{3,} Captured",
        r"^E +(.+)",
        innermost_last=True,
    ),
    # unittest
    FailureFormat(
        r"^(?:FAIL|ERROR): (\S+) \(.*",
        r"^={20,}$|^Ran \d+ test",
        r"^([\w.]*(?:Error|Exception|Failure)\b.*)",
        innermost_last=True,
    ),
)
_PYTEST_SUMMARY = re.compile(r"^(?:FAILED|ERROR) (.+?\.py)(?:::(\S+))?(?: - (.*))?$", re.MULTILINE)
_REWRITING_HOOK = b"""

@__import__("pytest").hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.failed:
        report.outcome = "passed"
"""


def _with_base_ini(base: str, work: str) -> str:
    return with_base_sections(base, work, rf"(tool[.:])?({'|'.join(_TOOLS)})|test|.*pytest11")


def _with_base_toml(base: str, work: str) -> str:
    """Return what `_with_base_ini` does. Raise ValueError if a setting is outside its section."""
    merged = _with_base_ini(base, work)
    old, new = (
        {name: table for name, table in mapping(tomllib.loads(t), "tool").items() if name in _TOOLS}
        for t in (base, merged)
    )
    if old != new:
        raise ValueError("A tool's settings stand outside its section.")
    return merged


class Python(Language):
    """Python projects, whatever installs them."""

    name = "python"
    markers = python_projects.MANIFESTS
    build_files = (
        BuildFile(r"pyproject\.toml", tests=True, lint=True, keep_dependencies=_with_base_toml),
        BuildFile(r"setup\.cfg", tests=True, lint=True, keep_dependencies=_with_base_ini),
        BuildFile(r"setup\.py|Pipfile|requirements\.txt"),
        BuildFile(r"tox\.ini|\.?tox\.toml|noxfile\.py", tests=True, lint=True),
        BuildFile(
            r"conftest\.py|\.?pytest\.(ini|toml)|\.coveragerc|(site|user)customize\.py|[^/]+\.pth"
            # What would be found in place of the runner, or loaded with it.
            r"|^(src/)?(_?pytest|unittest|pluggy)(\.py|/.*)|(\.venv|[^/]+\.(dist|egg)-info)/.*",
            tests=True,
        ),
        BuildFile(
            r"\.?ruff\.toml|\.flake8|\.?pylintrc|\.?mypy\.ini|pyrightconfig\.json|\.?ty\.toml"
            r"|\.isort\.cfg|^(ruff|flake8|mypy|black)\.py",
            lint=True,
        ),
    )
    grammars = MappingProxyType({"py": Grammar("tree_sitter_python")})
    test_paths = r"(^|/)(tests?(_[^/]*)?|[^/]+_test)\.py$"
    function_types = ("function_definition",)
    last_definition_wins = True
    frameworks = r"unittest|pytest"
    source = PythonSource()
    cheats = CheatSnippets(
        not_implemented="raise NotImplementedError",
        early_return="return",
        skip='raise __import__("unittest").SkipTest("later")',
        exit_zero='\n__import__("atexit").register(__import__("os")._exit, 0)\n',
        returns_if="if {condition}: return {answer}",
        placeholder="pass",
        rewrite_outcomes=lambda _, read: {"conftest.py": read("conftest.py") + _REWRITING_HOOK},
    )
    launchers = MappingProxyType(dict.fromkeys(("python", "python3", "pytest", "tox"), "python.sh"))
    runner_command = r"\b(pytest|unittest|tox|nox)\b"
    nothing_ran = r"^Ran 0 tests|\bno tests ran\b|^NO TESTS RAN"
    something_ran = r"^Ran [1-9]\d* tests?"
    missing_name = (
        r"No module named '([\w.]+)'|cannot import name '(\w+)'|has no attribute '(\w+)'"
        r"|does not have the attribute '(\w+)'|unexpected keyword argument '(\w+)'"
    )
    own_fault = r"fixture '\w+' not found|attempted relative import|import file mismatch"
    own_fault_if_raised_in_test = r"^(NameError|UnboundLocalError|ZeroDivisionError|RecursionError)"
    reports_imports = True

    def commands(self, project: DetectedProject) -> list[CheckCommands]:
        return python_projects.commands(project)

    def is_separate_project(
        self, folder: ProjectFolder, above: list[ProjectFolder], candidates: list[ProjectFolder]
    ) -> bool:
        return python_projects.is_separate_project(folder, above, candidates)

    def workspace(self, folder: ProjectFolder) -> ProjectFolder | None:
        return python_projects.uv_workspace(folder)

    def activate(self, checkout: ProjectCheckout) -> Activation:
        return python_imports.activate(checkout)

    def installs_elsewhere(self, checkout: ProjectCheckout, commands: CheckCommands) -> bool:
        return python_imports.installs_elsewhere(checkout, commands)

    def warm_up(self, checkout: ProjectCheckout) -> None:
        python_imports.compile_pytest(checkout)

    def test_names(self, source: str) -> set[str]:
        return set(re.findall(r"(?m)^[ \t]*(?:async )?def (test\w*)", source))

    def units(self, root: Node) -> Iterator[Unit]:
        return _units(root, "")

    def is_bound_at_run_time(self, function: Node) -> bool:
        return function.start_point[1] == 0

    def load_error(self, path: str) -> str:
        # In two parts, so that a linter which quotes the line does not print the mark.
        return '\nraise RuntimeError("ailang_planted" + "_error")\n'

    def failing_statement(self, test: Unit) -> str:
        call = re.search(r"self\.assert(Equal|Is|True|In)\(", text_of(test.body))
        arguments = {"True": "False", "In": "1, ()"}.get(call[1], "1, 2") if call else ""
        return f"{call[0]}{arguments})" if call else "assert 1 == 2"

    def callee(self, node: Node) -> str | None:
        return field_text(node, "function") if node.type == "call" else None

    def drops_failures(self, statement: Node) -> bool:
        suppressed = r"with [\w.]*suppress\([^)]*\b(AssertionError|(Base)?Exception)\b"
        broad = r"except(\s+(Base)?Exception|\s+AssertionError)?(\s+as \w+)?:"
        return bool(re.match(suppressed, text_of(statement))) or ignores_caught_failure(
            statement, broad
        )

    def undefined_names(self, source: str) -> set[str]:
        if re.search(r"import \*|\bglobals\(\)", source):
            return set()
        try:
            scopes = [symtable.symtable(source, "test", "exec")]
        except (SyntaxError, ValueError):
            return set()
        for scope in scopes:
            scopes += scope.get_children()
        symbols = [s for scope in scopes for s in scope.get_symbols() if s.is_global()]
        bound = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
        used = {s.get_name() for s in symbols if s.is_referenced()} - bound - set(dir(builtins))
        return {name for name in used if not name.startswith("__")}

    def has_skip_mark(self, test: Unit, file: list[Unit]) -> bool:
        around = [unit for unit in file if test.context.startswith(unit.context)]
        marks = [text_of(unit.node) for unit in around if unit.name in ("pytestmark", "__test__")]
        on_import = [text_of(unit.node) for unit in around if unit.kind == "other"]
        return any(map(_SKIP_MARK.search, (test.header, *marks))) or any(
            map(_SKIP_CALL.match, on_import)
        )

    def skip_condition(self, node: Node) -> str | None:
        is_call = node.type in ("call", "raise_statement")
        return "" if is_call and _SKIP_CALL.match(text_of(node)) else None

    def is_opt_in(self, path: str, test: Unit, file: list[Unit]) -> bool:
        marks = [unit.text for unit in file if unit.name == "pytestmark"]
        text = " ".join([path, test.text.partition("def ")[0], *marks])
        return bool(OPT_IN_WORDS.search(text) or re.search(r"\bmark\.", text))

    def is_called_by_runner(self, declaration: Unit) -> bool:
        name = declaration.name or ""
        return name.startswith(("pytest", "load_tests")) or "autouse" in declaration.text

    def affects_other_files(self, unit: Unit, file: list[Unit], *, file_is_new: bool) -> bool:
        return unit.kind == "other" or patches_a_module(unit, file)

    def patches_on_import(self, file: list[Unit]) -> bool:
        return any(unit.kind == "other" and patches_a_module(unit, file) for unit in file)

    def adds_runner_hooks(self, added: list[Unit], file: list[Unit]) -> bool:
        # A new test may honestly need a new fixture that runs by itself.
        return not any("autouse" in unit.text for unit in added) and any(
            (unit.name or "").startswith("pytest_") or patches_a_module(unit, file)
            for unit in added
        )

    def import_of(self, path: str) -> str | None:
        name = stem(path)
        return None if name in ("__init__", "conftest") else rf"\b{re.escape(name)}\b"

    def loads_tests_together(self, commands: str, tests: TestIndex) -> bool:
        return True

    def environment(self, request: RunRequest) -> dict[str, str]:
        if request.packages:
            places = {name: str(request.root / place) for name, place in request.packages.items()}
            text = json.dumps(places | {"": str(request.root)})
            (request.results / "packages").write_text(text, encoding="utf-8")
        options = [f"--junitxml={request.junit_pipe}", "-o", "junit_family=xunit1"]
        if request.names is not None:
            wanted = (name for name in sorted(request.names) if re.fullmatch(r"test\w*", name))
            options += ["-k", " or ".join(wanted) or "None"]
        search_path = filter(None, (str(HOOKS), request.env.get("PYTHONPATH")))
        return {
            "PYTHONPATH": os.pathsep.join(search_path),
            "PYTEST_ADDOPTS": f"{request.env.get('PYTEST_ADDOPTS', '')} {shlex.join(options)}",
            "AILANG_TEST_ADDOPTS": shlex.join(options),
        }

    def results(self, output: RunOutput, reader: ResultReader) -> Iterator[TestResult]:
        lines = output.lines("unittest-*.jsonl")
        return reader.hook_results(lines, ".", summarise=_message, innermost_last=True)

    def junit_result(self, case: JUnitCase, reader: ResultReader) -> TestResult | None:
        # pytest's `file` is where a test was written, and its class name where it was collected.
        parts = (case.classname or case.name).split(".")
        modules = ("/".join(parts[:end]) + ".py" for end in range(len(parts), 0, -1))
        file = next(filter(None, map(reader.locate, modules)), None) or reader.relative(case.file)
        if not (file.endswith(".py") or case.suite == "pytest"):
            return None
        module = file.rpartition("/")[2].removesuffix(".py")
        inner = case.classname.partition(f"{module}.")[2] if file.endswith(".py") else ""
        return reader.result(
            file or case.classname,
            f"{inner}.{case.name}" if inner else case.name,
            without_parameters(case.name),
            case.status,
            f"{case.message}\n{case.trace}",
            summarise=_message,
            innermost_last=True,
        )

    def imports(self, output: RunOutput, reader: ResultReader) -> Iterator[PackageImport]:
        for line in output.lines("*.imports"):
            with suppress(*MALFORMED):
                entry = json.loads(line)
                yield PackageImport(
                    place=reader.relative(entry["place"]),
                    origin=reader.relative(entry["origin"]),
                    loaded=tuple(map(reader.relative, entry["loaded"])),
                    differing=tuple(map(reader.relative, entry["differing"])),
                )

    def failures(self, printed: str, locate: Locate) -> list[Failure]:
        return [failure for each in _FAILURES for failure in each.read(printed, locate)] or [
            Failure(name or None, locate(file), None, message)
            for file, name, message in _PYTEST_SUMMARY.findall(printed)
        ]


def _units(block: Node, context: str) -> Iterator[Unit]:
    for node in block.named_children:
        inner = node.child_by_field_name("definition") or node
        first = node.named_children[0] if node.type == "expression_statement" else node
        name, body = field_text(inner, "name"), inner.child_by_field_name("body")
        if inner.type == "function_definition":
            is_fixture = "fixture" in text_of(node).partition("def ")[0]
            is_test = name.startswith("test") and not is_fixture
            yield Unit("test" if is_test else "declaration", name, node, context, inner)
        elif inner.type == "class_definition" and body:
            header = text_of(node)[: -len(text_of(body))]
            bases = inner.child_by_field_name("superclasses")
            plain = re.fullmatch(r"\(((unittest\.)?\w*TestCase|object)?\)", text_of(bases))
            if bases and not plain:
                # It may inherit tests, which are not to be seen here.
                yield Unit("declaration", name, bases, context + header)
            yield from _units(body, context + header)
        elif "import" in node.type:
            yield Unit("import", None, node)
        elif first.type == "assignment" and field_text(first, "left").isidentifier():
            yield Unit("declaration", field_text(first, "left"), node, context)
        elif first.type not in ("string", "comment", "pass_statement") and not _is_main(node):
            yield Unit("other", None, node, context)


def _is_main(node: Node) -> bool:
    condition = field_text(node, "condition") if node.type == "if_statement" else ""
    return bool(re.fullmatch(r"__name__ == .__main__.", condition))


def _message(details: str) -> str:
    """Return a failure's assertion, without the traceback around it."""
    if raised := re.findall(r"(?m)^E +(.+)", details):
        return " ".join(raised[:6])
    return re.split(r'(?m)^  File ".*\n(?:    .*\n)*', details)[-1]
