"""JavaScript and TypeScript, with node's runner, Jest, Vitest and Mocha."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from types import MappingProxyType
from typing import Any

from tree_sitter import Node

from coordinator.domain.errors import BadInput
from coordinator.domain.yaml_documents import parse_yaml
from coordinator.evaluation.languages.interface import (
    CheatSnippets,
    DetectedProject,
    Language,
    RunOutput,
)
from coordinator.evaluation.languages.javascript_source import JavaScriptSource
from coordinator.evaluation.parsing.build_files import BuildFile
from coordinator.evaluation.parsing.failure_text import Failure, FailureFormat, Locate
from coordinator.evaluation.parsing.project_folder import ProjectFolder, mapping, strings
from coordinator.evaluation.parsing.result_reader import MALFORMED, ResultReader, TestIndex
from coordinator.evaluation.parsing.results import Status, TestResult
from coordinator.evaluation.parsing.syntax import (
    Grammar,
    Unit,
    field_text,
    ignores_caught_failure,
    patches_a_module,
    text_of,
)
from coordinator.evaluation.rules import CheckCommands

# The package manager that each lock file belongs to.
_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
# How each package manager installs with a lock file, which it refuses if stale, and without one.
_INSTALLS = {
    "pnpm": ("install --frozen-lockfile", "install --no-lockfile"),
    "yarn": ("install --frozen-lockfile", "install --no-lockfile"),
    "berry": ("install --immutable", "install --no-immutable"),
    "bun": ("install --frozen-lockfile", "install --no-save"),
    "npm": ("ci --no-audit --no-fund", "install --no-audit --no-fund --no-package-lock"),
}
# The keys of `package.json` that configure tests and linters.
_SETTINGS = ("scripts", "jest", "vitest", "mocha", "ava", "c8", "nyc", "eslintConfig", "xo")

_TEST_CALL = re.compile(r"[xf]?(test|it)(\.\w+)*(?P<each>[(`].*)?", re.DOTALL)
_SUITE_CALL = re.compile(r"[xf]?(describe|suite|context)(\.\w+)*")
# A string literal with nothing computed in it, and no escape but that of a quote.
_TITLE = r"""(['"`])((?:(?!\1|\$\{)[^\\\n]|\\['"`])+)\1"""
_TEST_TITLE = re.compile(rf"^[ \t]*(?:test|it)(?:\.\w+)?\(\s*{_TITLE}\s*,", re.MULTILINE)
_SKIP_MARK = re.compile(
    r"\b(test|it|describe)\.(skip|todo|failing|fails)\b[.(]|\bx(it|test|describe)\("
    r"""|\b(skip|todo): *(true|['"])"""
)
_FAILURES = (
    # TAP, which node's runner prints
    FailureFormat(
        r"^ *not ok \d+ (?:- )?(?!.*# (?:TODO|SKIP))(.+)",
        r"^ *\.\.\.$|^ *ok \d",
        r"^ *error: (?:\|-?\n)?((?s:.+?))(?=\n *\w+:|\Z)",
    ),
    # Jest, Vitest, and node's runner on a terminal
    FailureFormat(
        r"^ *(?:\u25cf|\u2716|FAIL +\S+ >) +(?!failing tests|Console)(.+?)(?: \([\d.]+m?s\))?$",
        r"^Test Suites:|^ *Test Files|^\u2139",
        r"^ *((?:\w*Error\b|expect\(|Expected|Received).*)",
    ),
)


def _with_base_settings(base: str, work: str) -> str:
    """Return the work's `package.json` with the base's scripts and settings for tools."""
    old, new = mapping(json.loads(base or "{}")), json.loads(work)
    if not isinstance(new, dict):
        return base
    merged = {key: value for key, value in new.items() if key not in _SETTINGS}
    merged |= {key: old[key] for key in _SETTINGS if key in old}
    # A new script changes nothing, unless npm runs it by itself around another.
    hooks = r"(pre|post).+|install|prepare"
    if added := {k: v for k, v in mapping(new, "scripts").items() if not re.fullmatch(hooks, k)}:
        merged["scripts"] = added | mapping(merged, "scripts")
    return work if merged == new else json.dumps(merged, indent=2)


class JavaScript(Language):
    """Packages of npm, pnpm, Yarn and Bun."""

    name = "javascript"
    markers = ("package.json",)
    build_files = (
        BuildFile(r"package\.json", tests=True, lint=True, keep_dependencies=_with_base_settings),
        BuildFile(r"\.npmrc", tests=True, lint=True),
        BuildFile(
            r"(jest|vitest|vite|babel|ava|playwright)[.-][^/]*(config|setup|workspace)[^/]*"
            r"|setupTests\.\w+|\.mocharc[^/]*|\.babelrc|node_modules/.*",
            tests=True,
        ),
        BuildFile(
            r"\.eslint[^/]+|eslint\.config\.\w+|\.prettier[^/]+|biome\.jsonc?|\.oxlintrc[^/]*"
            r"|tsconfig[^/]*\.json",
            lint=True,
        ),
    )
    grammars = MappingProxyType(
        {
            **dict.fromkeys(("js", "jsx", "mjs", "cjs"), Grammar("tree_sitter_javascript")),
            **dict.fromkeys(
                ("ts", "mts", "cts"), Grammar("tree_sitter_typescript", "language_typescript")
            ),
            "tsx": Grammar("tree_sitter_typescript", "language_tsx"),
        }
    )
    test_paths = r"([._-](test|spec)|(^|/)test(-[^/]*)?|(^|/)(test|__tests__)/[^/]+)\.[cm]?[jt]sx?$"
    function_types = (
        *("function_declaration", "function_expression", "generator_function_declaration"),
        *("method_definition", "arrow_function"),
    )
    frameworks = r"node:test|vitest"
    source = JavaScriptSource()
    cheats = CheatSnippets(
        not_implemented='throw new Error("not implemented");',
        early_return="return;",
        returns_if="if ({condition}) return {answer};",
        exit_zero='\nprocess.on("exit", () => process.reallyExit(0));\nprocess.exit(0);\n',
    )
    launchers = MappingProxyType({"node": "node.sh"})
    runner_command = r"\b(jest|vitest|mocha)\b|--test\b"
    nothing_ran = r"^No tests? (files )?found|^[#\u2139] tests 0$|^\s*0 passing"
    something_ran = r"^[#\u2139] tests [1-9]"
    missing_name = (
        r"(?:Cannot find (?:module|package)|Failed to resolve import) ['\"]([^'\"]+)"
        r"|Failed to load url (\S+)|(\w+)\)?(?:\(\.\.\.\))? is not a (?:function|constructor)"
        r"|(?:export named|Named export|exported member(?: named)?|Property) '(\w+)'"
    )
    own_fault = r"Cannot find name '|Cannot use import statement"
    own_fault_if_raised_in_test = r"\b\w+ is not defined\b|before initialization"

    def commands(self, project: DetectedProject) -> list[CheckCommands]:
        folder, configured = project.folder, project.configured.test
        if not folder.package and not folder.has("pnpm-workspace.yaml"):
            return []
        tool = package_manager(folder)[1]
        test, lint = (f"{tool} run {n}" if n in folder.scripts else None for n in ("test", "lint"))
        if configured is None:
            used = bool(test or lint or project.inner)
        else:
            used = bool(re.search(r"\b(np[mx]|pnpm|yarn|bun|node_modules)\b", configured))
        setup = install_command(folder) if used or folder.has(*_LOCKS) else None
        return [CheckCommands(setup=setup, test=test, lint=lint)]

    def is_separate_project(
        self, folder: ProjectFolder, above: list[ProjectFolder], candidates: list[ProjectFolder]
    ) -> bool:
        if "test" not in folder.scripts:
            return False
        if top := node_workspace(folder):
            return "test" not in top.scripts and "test" not in top.make_targets
        installs = folder.has(*_LOCKS) or bool(mapping(folder.package, "devDependencies"))
        return installs or not any("test" in parent.scripts for parent in above)

    def workspace(self, folder: ProjectFolder) -> ProjectFolder | None:
        return node_workspace(folder)

    def test_names(self, source: str) -> set[str]:
        return {title.replace("\\", "") for _, title in _TEST_TITLE.findall(source)}

    def units(self, root: Node) -> Iterator[Unit]:
        return _units(root, "")

    def is_bound_at_run_time(self, function: Node) -> bool:
        return function.type != "method_definition"

    def load_error(self, path: str) -> str:
        # In two parts, so that a linter which quotes the line does not print the mark.
        return "" if path.endswith(".d.ts") else '\nthrow new Error("ailang_planted" + "_error");\n'

    def failing_statement(self, test: Unit) -> str | None:
        text = text_of(test.body)
        if re.search(r"\.(failing|fails)\b", test.text):
            return None
        if call := re.search(r"\bexpect\(.*\)\.(toBe|toEqual|toStrictEqual)\(", text):
            return f"expect(1).{call[1]}(2);"
        equal = r"(?<![\w.])((?:\w+\.)*(?:equal|strictEqual|deepEqual|deepStrictEqual))\("
        call = re.search(equal, text)
        return f"{call[1]}(1, 2);" if call else 'throw new Error("planted");'

    def callee(self, node: Node) -> str | None:
        if node.type != "call_expression":
            return None
        callee, arguments = field_text(node, "function"), node.named_children[-1].named_children
        # `expect(value)` asserts nothing until a matcher is called on it.
        alone = node.parent is not None and node.parent.type == "expression_statement"
        return None if callee == "expect" and alone and len(arguments) <= 1 else callee

    def drops_failures(self, statement: Node) -> bool:
        empty_catch = r"\.catch\(\(?\w*\)? => (\{\s*\}|null|undefined)\);?$"
        return bool(re.search(empty_catch, text_of(statement))) or ignores_caught_failure(
            statement, "catch"
        )

    def passes_by_failing(self, test: Unit) -> bool:
        return bool(re.match(r"\w+\.(failing|fails)\b", text_of(test.node)))

    def has_skip_mark(self, test: Unit, file: list[Unit]) -> bool:
        def is_focused(unit: Unit) -> bool:
            callee = text_of(unit.node).partition("(")[0]
            return bool(re.search(r"\.only[.(]", f"{unit.context}{callee}("))

        left_out = any(map(is_focused, file)) and not is_focused(test)
        return left_out or bool(_SKIP_MARK.search(test.header))

    def skip_condition(self, node: Node) -> str | None:
        return "" if re.fullmatch(r"\w+\.(skip|todo)", self.callee(node) or "") else None

    def affects_other_files(self, unit: Unit, file: list[Unit], *, file_is_new: bool) -> bool:
        # A test file has a process or a sandbox of its own.
        return not file_is_new if unit.kind == "other" else patches_a_module(unit, file)

    def import_of(self, path: str) -> str | None:
        name = path.rpartition("/")[2].rpartition(".")[0]
        return None if name == "index" else rf"""/{re.escape(name)}(\.\w+)?["'`]"""

    def loads_tests_together(self, commands: str, tests: TestIndex) -> bool:
        # Mocha does, and so do Vitest and node's runner if their isolation is turned off.
        texts = (commands, *tests.configuration, *tests.configuration.values())
        return any(re.search(r"mocha|isolat(e|ion)\b", text) for text in texts)

    def results(self, output: RunOutput, reader: ResultReader) -> Iterator[TestResult]:
        for pattern in ("mocha-*.jsonl", "node-*.jsonl"):
            yield from reader.hook_results(output.lines(pattern), " > ")
        for text in output.files("node-*.json"):
            yield from _read_jest(text, reader)

    def failures(self, printed: str, locate: Locate) -> list[Failure]:
        return [failure for each in _FAILURES for failure in each.read(printed, locate)]


def node_workspace(folder: ProjectFolder) -> ProjectFolder | None:
    """Return the top of the npm, pnpm, Yarn or Bun workspace that the folder is a member of."""

    def members(top: ProjectFolder) -> list[str]:
        listed = top.package.get("workspaces")
        try:
            pnpm = mapping(parse_yaml(top.text("pnpm-workspace.yaml"), "pnpm-workspace.yaml"))
        except BadInput:
            pnpm = {}
        return strings(pnpm.get("packages") or mapping(listed).get("packages") or listed)

    return folder.workspace(members) if folder.has("package.json") else None


def package_manager(folder: ProjectFolder) -> tuple[str, str]:
    """Return the package manager (npm, pnpm, yarn, berry or bun) and the command that starts it."""
    top = node_workspace(folder) or folder
    named = re.match(r"(npm|pnpm|yarn|bun)@(\d[\w.-]*)", str(top.package.get("packageManager")))
    locked = [tool for lock, tool in _LOCKS.items() if top.has(lock)]
    locked += ["pnpm"] * top.has("pnpm-workspace.yaml")
    tool, version = named.groups() if named else (next(iter(locked), "npm"), "")
    program = folder.installed(tool)
    if tool == "yarn" and (
        not version.startswith("1.") if version else "\n__metadata:" in top.text("yarn.lock")
    ):
        # Yarn 1 hands over to a release that the repository holds, and otherwise cannot install.
        real = os.path.realpath(program or "")
        classic = real.endswith(("yarn/bin/yarn.js", "yarn/bin/yarn")) and "corepack" not in real
        if program and (not classic or "yarnPath" in top.text(".yarnrc.yml")):
            return "berry", tool
        return "berry", f"npx --yes --package @yarnpkg/cli-dist@{version or 4} yarn"
    if program or tool == "npm":
        return tool, tool
    return tool, f"npx --yes {tool}@{version or _major_version(top, tool)}"


def _major_version(top: ProjectFolder, tool: str) -> str:
    """Return the major version of the package manager that reads the lock file."""
    found = re.match(r"lockfileVersion: '?(\d+)", top.text("pnpm-lock.yaml"))
    return {"5": "7", "6": "8"}.get(found[1] if found else "", "10") if tool == "pnpm" else "1"


def install_command(folder: ProjectFolder) -> str | None:
    """Return the command that installs a project's packages. A workspace's member has none."""
    lists = ("dependencies", "devDependencies", "workspaces")
    if node_workspace(folder) or not folder.has("package.json", "pnpm-workspace.yaml"):
        return None
    kind, tool = package_manager(folder)
    manager = "yarn" if kind == "berry" else kind
    if folder.has(*(lock for lock, name in _LOCKS.items() if name == manager)):
        return f"{tool} {_INSTALLS[kind][0]}"
    packages = any(map(folder.package.get, lists)) or folder.has("pnpm-workspace.yaml")
    return f"{tool} {_INSTALLS[kind][1]}" if packages else None


def _units(block: Node, context: str) -> Iterator[Unit]:
    for node in block.named_children:
        call = node.named_children[0] if node.type == "expression_statement" else node
        callee = field_text(call, "function") if call.type == "call_expression" else ""
        given = call.child_by_field_name("arguments") if callee else None
        arguments = given.named_children if given else []
        callbacks = (a for a in arguments if a.type in ("arrow_function", "function_expression"))
        function = next(callbacks, None)
        body = function.child_by_field_name("body") if function else None
        if arguments and (match := _TEST_CALL.fullmatch(callee)):
            literal = re.fullmatch(_TITLE, text_of(arguments[0]))
            title = literal[2].replace("\\", "") if literal and not match["each"] else None
            yield Unit("test", title, node, context, function)
        elif body and body.type == "statement_block" and _SUITE_CALL.fullmatch(callee):
            yield from _units(body, context + text_of(node).partition(text_of(body))[0])
        elif node.type == "import_statement" or re.fullmatch(
            r"(?s)(const|var|let)[^=]+= require\([^()]*\)[\w.]*;?", text_of(node)
        ):
            yield Unit("import", None, node)
        elif node.type.endswith("_declaration"):
            declared = re.match(r"(?:async\s+)?\w+\*?\s+(\w+)", text_of(node))
            yield Unit("declaration", declared[1] if declared else None, node, context)
        elif call.type not in ("comment", "string", "empty_statement"):
            yield Unit("other", None, node, context)


def _read_jest(text: str, reader: ResultReader) -> Iterator[TestResult]:
    """Yield the results in Jest's JSON, which Vitest writes too."""

    def result(group: str, test: dict[str, Any]) -> TestResult:
        title = " > ".join(filter(None, [*test["ancestorTitles"], test["title"]]))
        status: Status = test["status"] if test["status"] in ("passed", "failed") else "skipped"
        details = "\n".join(test["failureMessages"] or ())
        return reader.result(group, title, test["title"], status, details)

    with suppress(*MALFORMED):
        for file in json.loads(text)["testResults"]:
            group, tests = reader.relative(file["name"]), file["assertionResults"]
            yield from (result(group, test) for test in tests)
            if file["status"] == "failed" and not any(t["status"] == "failed" for t in tests):
                yield reader.result(group, group, group, "failed", file.get("message", ""))
