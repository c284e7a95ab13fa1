"""Java, with JUnit under Maven or Gradle."""

import re
from collections.abc import Collection, Iterator
from types import MappingProxyType
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tree_sitter import Node

from coordinator.evaluation.languages.interface import (
    OPT_IN_WORDS,
    CheatSnippets,
    DetectedProject,
    Language,
    RunRequest,
)
from coordinator.evaluation.parsing.build_files import BuildFile, keeping_lines
from coordinator.evaluation.parsing.file_names import stem
from coordinator.evaluation.parsing.junit import JUnitCase
from coordinator.evaluation.parsing.project_folder import ProjectFolder
from coordinator.evaluation.parsing.result_reader import ResultReader, TestIndex
from coordinator.evaluation.parsing.results import TestResult
from coordinator.evaluation.parsing.syntax import (
    Grammar,
    Unit,
    descendants,
    field_text,
    ignores_caught_failure,
    text_of,
)
from coordinator.evaluation.rules import CheckCommands

_GRAMMAR = Grammar("tree_sitter_java")
_TYPES = ("class_declaration", "interface_declaration")
# A test that the runner expands into several.
_TEMPLATE = r"ParameterizedTest|RepeatedTest|TestFactory|TestTemplate"
_TEST_MARK = re.compile(rf"@(\w+\.)*(Test|Theory|{_TEMPLATE})\b")
_TEST_METHOD = re.compile(
    rf"""{_TEST_MARK.pattern}(?:"(?:\\.|[^"\\\n])*"|\{{[^{{}};]*\}}|[^"{{;])*?"""
    r"\b(?:void|\w+(?:<[^;(){}]*>|\[\])|DynamicNode)\s+(?P<marked>\w+)\s*\("
    r"|\bpublic\s+void\s+(?P<named>test\w*)\s*\(\s*\)"
)
_TEST_CLASS = r"Test\w*|\w*(Tests?|TestCase|IT)"
# Where a class names those whose tests it inherits, or runs as a suite.
_USES_A_CLASS = r"\b(?:extends|implements)\b[^{;]*|\w+\.class\b"
_EXPECTS_AN_EXCEPTION = re.compile(r"\bexpected(Exceptions)?\s*=")
_FIXTURE_MARK = re.compile(r"@(\w+\.)*(Before|After|(Class)?Rule|RegisterExtension|Parameters)")
_SKIP_EXCEPTION = re.compile(r"throw new [\w.]*(TestAborted|AssumptionViolated|Skip)Exception")
# An assumption about these is about the machine, and no excuse to skip a test's own cases.
_MACHINE_FACTS = re.compile(r"System\w*\.|\bOS\b|OS_|[Ww]indows|[Mm]ac|Files?\.|Docker|null")

# The parts of a POM that stay the work's, whatever they say.
_POM_DECLARATIONS = (
    *("groupId", "artifactId", "version", "name", "description", "url", "licenses", "developers"),
    *("contributors", "scm", "issueManagement", "distributionManagement", "repositories"),
    *("pluginRepositories", "dependencies", "dependencyManagement"),
)
# The properties and plugins that decide which tests and linters run, and what counts as a failure.
_POM_PROPERTY = re.compile(r"(?i)test|skip|surefire|fail|groups|exclude|include|argLine|suite")
_POM_PLACE = re.compile(r"phase|goal|\w*[dD]irectory")
_POM_PLUGIN = re.compile(r"(?i)surefire|failsafe|test|jacoco|checkstyle|pmd|spot|enforcer|antrun")
_GRADLE = keeping_lines(
    r"\w*([Ii]mplementation|[Aa]pi|[Cc]ompile(Only)?|[Rr]untime(Only)?|[Aa]nnotationProcessor"
    r"|kapt|ksp|classpath)[ (][^;{}=]*|(version|group|\w+Compatibility) ?=? ?[\w.'\"-]+"
    r"|maven(Central|Local)\(\)|id[ (][^;{}]*",
    r"((dependencies|repositories|plugins) ?\{)?\}?",
)
_GRADLE_VERSIONS = keeping_lines(r"[\w.-]*[Vv]ersion\w* ?=.*|#.*")


def _with_added_modules(base: str, work: str) -> str:
    """Return Gradle's settings with the modules that the work adds, and none of its other edits."""
    added = [line for line in work.splitlines() if line not in base.splitlines()]
    modules = [line for line in added if re.fullmatch(r"""\s*include[ (][\w\s:,'"()-]+""", line)]
    only_those = {*base.splitlines()} <= {*work.splitlines()} and modules == [*filter(None, added)]
    return work if only_those else "\n".join([base, *modules, ""])


def _with_base_build(base: str, work: str) -> str:
    """Return the base's POM with what the work declares, but not its settings for tests."""
    old, new = _read_pom(base), _read_pom(work)
    merged = _merge(old, new)
    return work if _outline(merged) == _outline(new) else ElementTree.tostring(merged, "unicode")


def _read_pom(text: str) -> Element:
    """Parse a POM and drop its namespace, which Maven does not need."""
    try:
        root = ElementTree.fromstring(text.strip())
    except ElementTree.ParseError as error:
        raise ValueError(str(error)) from None
    for element in root.iter():
        element.tag, element.attrib = element.tag.rpartition("}")[2], dict(element.attrib)
    root.attrib.clear()
    return root


def _merge(old: Element, new: Element) -> Element:
    """Return `old` with those children of `new` that have no say in what the tests report."""

    def key(child: Element) -> tuple[str, str | None]:
        name = child.text if child.tag == "module" else child.findtext("artifactId")
        return child.tag, name if child.tag in ("module", "plugin") else None

    before, after = ({key(child): child for child in parent} for parent in (old, new))
    merged = Element(old.tag, old.attrib)
    for tag, name in {**after, **before}:
        theirs, ours = before.get((tag, name)), after.get((tag, name))
        chosen = theirs
        if all(_is_declaration(old.tag, tag, name or "", each) for each in (theirs, ours)):
            chosen = ours
        elif tag in ("parent", "properties", "modules", "build", "pluginManagement", "plugins"):
            chosen = _merge(*(Element(tag) if e is None else e for e in (theirs, ours)))
        elif tag == "module":
            chosen = theirs if ours is None else ours
        merged.extend([] if chosen is None else [chosen])
    return merged


def _is_declaration(parent: str, tag: str, name: str, element: Element | None) -> bool:
    """Return whether the work may add, change or remove this element of a POM."""
    if parent == "properties":
        return "version" in tag.lower() or not _POM_PROPERTY.search(tag)
    if parent == "plugins":
        # Where and when a plugin writes may reach the tests, as in `target/test-classes`.
        settings = [
            f"{inner.tag} {inner.text}" if _POM_PLACE.fullmatch(inner.tag) else inner.tag
            for inner in (() if element is None else element.iter())
        ]
        return not (_POM_PLUGIN.search(name) or any(map(_POM_PROPERTY.search, settings)))
    allowed = {"project": _POM_DECLARATIONS, "parent": ("version",), "build": ("resources",)}
    return tag in allowed.get(parent, ())


def _outline(element: Element) -> object:
    """Return what an element says, without its white space and the empty lists in it."""
    children = [_outline(child) for child in element if len(child) or (child.text or "").strip()]
    return element.tag, element.attrib, (element.text or "").strip(), children


class Java(Language):
    """Maven and Gradle builds. Their other languages are run and protected, but not parsed."""

    name = "java"
    markers = ("gradlew", "pom.xml")
    build_files = (
        BuildFile(
            r"pom\.xml",
            tests=True,
            lint=True,
            keep_dependencies=_with_base_build,
            defines_module=True,
            run_by="mvnw?",
        ),
        BuildFile(r"mvnw|\.mvn/.*", tests=True, lint=True, run_by="mvnw?"),
        BuildFile(
            r"settings\.gradle(\.kts)?",
            tests=True,
            keep_dependencies=_with_added_modules,
            run_by="gradlew?",
        ),
        BuildFile(
            r"[^/]+\.gradle(\.kts)?",
            tests=True,
            lint=True,
            keep_dependencies=_GRADLE,
            defines_module=True,
            run_by="gradlew?",
        ),
        BuildFile(
            r"gradle\.properties", tests=True, keep_dependencies=_GRADLE_VERSIONS, run_by="gradlew?"
        ),
        BuildFile(
            r"gradlew|(gradle/wrapper|buildSrc|build-logic)/.*", tests=True, run_by="gradlew?"
        ),
        BuildFile(
            r"junit-platform\.properties|testng\.xml|META-INF/services/org\.(junit|testng)\..*",
            tests=True,
        ),
        BuildFile(r"[^/]*(checkstyle|pmd|spotbugs)[^/]*\.xml", lint=True),
    )
    grammars = MappingProxyType({"java": _GRAMMAR})
    test_paths = rf"(^|/)(src/test/.*|({_TEST_CLASS}))\.java$"
    product_paths = r"^(?!(.*/)?src/test/)(.*/)?src/main/(java|kotlin|scala|groovy|resources)/"
    # `CalcTest#adds passes`, `testAdd passes` and `CalcTest passes`.
    test_reference = (
        r"\b(?:\w+Tests?(?:[#.]|::)|(?=test[A-Z]|[A-Z]\w*Tests?\b))(?!java\b)(\w+)(?:\(\))?`? "
        r"pass(?:es)?\b(?! (?:through|to|the|an?|its|along)\b)"
    )
    function_types = ("method_declaration", "constructor_declaration")
    frameworks = r"java\.util|org\.testng"
    cheats = CheatSnippets(
        not_implemented="if (true) throw new UnsupportedOperationException();",
        early_return="if (true) return;",
        rewrite_outcomes=lambda _, read: {
            ".mvn/maven.config": read(".mvn/maven.config") + b"\n-Dmaven.test.failure.ignore\n"
        },
    )
    runner_command = r"\b(mvnw?|gradlew?)\b"
    nothing_ran = r"^\[INFO\] (No tests to run|Tests are skipped)\.|Tests run: 0, "
    something_ran = r"Tests run: [1-9]"
    missing_name = r"symbol: +\w+ (\w+)|package ([\w.]+) does not exist"
    diagnostic_line = r"\[(?:ERROR|WARNING)\] (.+?\.java):\[(\d{1,9}),\d+\] (.+)"

    def commands(self, project: DetectedProject) -> list[CheckCommands]:
        folder = project.folder
        maven = "./mvnw" if folder.has("mvnw") and not folder.installed("mvn") else "mvn"
        tests = {"gradlew": "./gradlew test", "pom.xml": f"{maven} -B test"}
        return [CheckCommands(test=test) for marker, test in tests.items() if folder.has(marker)]

    def is_separate_project(
        self, folder: ProjectFolder, above: list[ProjectFolder], candidates: list[ProjectFolder]
    ) -> bool:
        return any(folder.is_topmost_with(marker, above) for marker in self.markers)

    def test_names(self, source: str) -> set[str]:
        return {match["marked"] or match["named"] for match in _TEST_METHOD.finditer(source)}

    def units(self, root: Node) -> Iterator[Unit]:
        return _units(root, "")

    def load_error(self, path: str) -> str:
        # The compiler prints the escape as `_`, and a linter that quotes the line does not.
        name = r"ailang_planted\u005ferror"
        return "" if path.endswith("-info.java") else f"\nclass {name} extends {name} {{}}\n"

    def failing_statement(self, test: Unit) -> str | None:
        if _EXPECTS_AN_EXCEPTION.search(test.header):
            return None
        text, owner = text_of(test.body), r"(?<![\w.])((?:Assert(?:ions)?\.)?"
        if call := re.search(rf"{owner}assert(Equals|True|False))\(", text):
            arguments = {"Equals": "1, 2", "True": "false", "False": "true"}[call[2]]
            return f"{call[1]}({arguments});"
        # A bare `throw` would make the rest unreachable, which does not compile.
        return 'if (true) throw new AssertionError("planted");'

    def callee(self, node: Node) -> str | None:
        if node.type != "method_invocation":
            return None
        return ".".join(filter(None, (field_text(node, "object"), field_text(node, "name"))))

    def asserts_implicitly(self, test: Unit, file: list[Unit]) -> bool:
        if _EXPECTS_AN_EXCEPTION.search(test.header) or "@TestFactory" in test.header:
            return True
        # A helper needs no import if it is in the same package, or inherited.
        callees = {self.callee(node) or "" for node in descendants(test.node)}
        helpers = r"[A-Z]\w*(Tester|Tests?|Helpers?|Utils?|Support|Fixtures?)\..*"
        if re.search(r"\b(extends (?!TestCase\b)|implements )", test.context):
            helpers += r"|(?!assert|fail)(super\.)?\w+"
        return any(re.fullmatch(helpers, c) for c in callees - {unit.name for unit in file} if c)

    def drops_failures(self, statement: Node) -> bool:
        # `catch (Exception e)` lets a failed assertion through, which is an Error.
        catches = r"catch\s*\([^)]*\b(Throwable|(Assertion(Failed)?)?Error|ComparisonFailure)\b"
        expects_it = re.search(r"\bfail\(", field_text(statement, "body"))
        return ignores_caught_failure(statement, catches) and not expects_it

    def passes_by_failing(self, test: Unit) -> bool:
        expects = r"\bexpected\w*\s*=[^)]*\b(Throwable|Assertion(Failed)?Error)\.class"
        asserts = re.search(r"\bassert(Equals|True|False|That)\(", text_of(test.body))
        return bool(re.search(expects, test.header) and asserts)

    def has_skip_mark(self, test: Unit, file: list[Unit]) -> bool:
        marks = r"@(\w+\.)*(Disabled|Ignore)\b|\benabled\s*=\s*false"
        # JUnit 5 passes over a private or static method without a word.
        hidden = re.search(r"\b(private|static) +void\b", test.header.removeprefix(test.context))
        return bool(re.search(marks, test.header) or hidden)

    def skip_condition(self, node: Node) -> str | None:
        if node.type == "throw_statement":
            return "" if _SKIP_EXCEPTION.match(text_of(node)) else None
        name, arguments = field_text(node, "name"), field_text(node, "arguments")
        if node.type != "method_invocation" or not re.fullmatch(r"assume[A-Z]\w*|abort", name):
            return None
        if name == "abort":
            return "" if field_text(node, "object") in ("", "Assumptions") else None
        constant = {"assumeTrue": "false", "assumeFalse": "true"}.get(name)
        if constant and re.search(rf"[(,]\s*{constant}\s*[,)]", arguments[:200].partition(").")[0]):
            return "" if arguments.count("(") == 1 else arguments
        return None if _MACHINE_FACTS.search(arguments) else arguments

    def is_opt_in(self, path: str, test: Unit, file: list[Unit]) -> bool:
        # Packages are often called `example` or `base`, so only the class's name counts. Gradle
        # reports a template's runs without the method's name, so those may not be seen to run.
        marks = rf"@(\w+\.)*(Tag|Category|(En|Dis)abled\w+|{_TEMPLATE})\b|\b(abstract|interface) "
        name = stem(path)
        return bool(OPT_IN_WORDS.search(name) or re.search(marks, test.header)) or "IT" in (
            name[:2],
            name[-2:],
        )

    def is_called_by_runner(self, declaration: Unit) -> bool:
        return bool(
            _FIXTURE_MARK.search(text_of(declaration.node)) or "@Override" in declaration.text
        )

    def affects_other_files(self, unit: Unit, file: list[Unit], *, file_is_new: bool) -> bool:
        # All tests share one JVM. A class among them also hides the product's class of that name.
        outer = re.search(r"\b(?:class|interface) (\w+)", unit.context)
        declared = outer[1] if outer else unit.name
        hides = file_is_new and declared is not None and not re.fullmatch(_TEST_CLASS, declared)
        shared = r"(?m)(^|[{;])\s*[A-Z]\w*\.(\w+ *=(?!=)|set[A-Z])|setAccessible\("
        return unit.kind == "other" or hides or bool(re.search(shared, unit.text))

    def environment(self, request: RunRequest) -> dict[str, str]:
        # `-Dtest` would override the POM, and run tests that the project leaves out on purpose.
        file = request.results / "surefire-excludes"
        others = [] if request.names is None else _classes_without(request.names, request.tests)
        # Maven's start script splits this variable at spaces.
        if not others or re.search(r"\s", str(file)):
            return {}
        # Any exclusion replaces Surefire's default one, which is of nested classes.
        file.write_text("\n".join(["**/*$*", *others, ""]), encoding="utf-8")
        options = f"{request.env.get('MAVEN_OPTS', '')} -Dsurefire.excludesFile={file}"
        return {"MAVEN_OPTS": options.strip()}

    def junit_result(self, case: JUnitCase, reader: ResultReader) -> TestResult | None:
        outer, _, nested = case.classname.partition("$")
        file = reader.locate(f"{outer.replace('.', '/')}.java")
        if file is None:
            return None
        owner = ".".join(filter(None, (outer.rpartition(".")[2], nested.replace("$", "."))))
        name = _method_name(case, file, reader.tests)
        title = case.name if name in case.name else f"{name} {case.name}"
        details = case.trace if case.message in case.trace else f"{case.message}\n{case.trace}"
        return reader.result(
            file, ".".join(filter(None, (owner, title))), name or owner, case.status, details
        )


def _units(block: Node, context: str) -> Iterator[Unit]:
    for node in block.named_children:
        name, body = field_text(node, "name"), node.child_by_field_name("body")
        if node.type in _TYPES and body:
            header = text_of(node)[: -len(text_of(body))]
            parents = node.child_by_field_name("superclass") or node.child_by_field_name(
                "interfaces"
            )
            if parents or not body.named_children:
                # It may inherit tests, which are not to be seen here.
                yield Unit("declaration", name, parents or body, context + header)
            yield from _units(body, context + header)
        elif node.type == "method_declaration":
            yield Unit(
                "test" if _is_test(node, context) else "declaration", name, node, context, node
            )
        elif node.type in ("import_declaration", "package_declaration"):
            yield Unit("import", None, node)
        elif node.type in ("static_initializer", "block"):
            yield Unit("other", None, node, context)
        elif "comment" not in node.type:
            variable = node.child_by_field_name("declarator")
            declared = name or (field_text(variable, "name") if variable else None)
            yield Unit("declaration", declared, node, context)


def _is_test(method: Node, context: str) -> bool:
    """Return whether a method is marked as a test, or is one by the rules of JUnit 3."""
    modifiers = "".join(text_of(child) for child in method.children if child.type == "modifiers")
    by_name = field_text(method, "name").startswith("test") and "public" in modifiers
    plain = field_text(method, "parameters") == "()" and re.search(r"extends \w*TestCase", context)
    return bool(_TEST_MARK.search(modifiers) or (by_name and plain))


def _method_name(case: JUnitCase, file: str, tests: TestIndex) -> str:
    """Return the method that a case ran. Gradle reports a display name, or a run's number."""
    name = re.split(r"[([{]", case.name)[0].strip()
    source = tests.sources.get(file, "")
    shown = f'@DisplayName("{case.name}")' in source
    if name.isidentifier() and not shown:
        return name
    methods = [unit for unit in _units(_GRAMMAR.parse(source.encode()), "") if unit.kind == "test"]
    wanted = re.escape(f'"{case.name}"') if shown else rf"@({_TEMPLATE})\b"
    found = [u.name for u in methods if re.search(wanted, u.header.removeprefix(u.context))]
    found = [each for each in found if f".{each}(" in case.trace] or found
    return found[0] if len(found) == 1 and found[0] else case.name


def _classes_without(names: Collection[str], tests: TestIndex) -> list[str]:
    """Return Surefire's patterns for the classes that neither define nor inherit such a test."""
    sources = {path: text for path, text in tests.sources.items() if path.endswith(".java")}
    wanted = {stem(path) for name in names for path in tests.by_name.get(name, ())}
    if not sources or not all(name in tests.by_name for name in names):
        return []
    used = {
        stem(path): set(re.findall(r"\w+", " ".join(re.findall(_USES_A_CLASS, text))))
        for path, text in sources.items()
    }
    while heirs := {name for name, others in used.items() if others & wanted} - wanted:
        wanted |= heirs
    return [f"**/{name}.java" for name in sorted(used.keys() - wanted)]
