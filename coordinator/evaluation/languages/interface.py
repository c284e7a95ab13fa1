"""All that the evaluator asks of a language.

A language subclasses `Language`. It must say how its projects are detected and which files
configure them. The other members have defaults, with which its tests are run and replayed as a
whole, but not parsed, probed or chosen by name.
"""

import re
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Protocol

from tree_sitter import Node

from coordinator.evaluation.parsing.build_files import BuildFile
from coordinator.evaluation.parsing.failure_text import Failure, Locate
from coordinator.evaluation.parsing.junit import JUnitCase
from coordinator.evaluation.parsing.project_folder import ProjectFolder
from coordinator.evaluation.parsing.result_reader import ResultReader, TestIndex
from coordinator.evaluation.parsing.results import PackageImport, TestResult
from coordinator.evaluation.parsing.source_syntax import SourceSyntax
from coordinator.evaluation.parsing.syntax import Grammar, Import, Unit, text_of
from coordinator.evaluation.rules import CheckCommands
from coordinator.repo.repository import Repository
from coordinator.runners.output import LARGEST_REPORT

HOOKS = Path(__file__).with_name("hooks")
# The word that a planted error prints.
PLANTED_MARK = "ailang_planted_error"
# A regular expression that matches nothing.
NEVER = r"(?!)"
# Words that mark a test as one which an ordinary run leaves out on purpose.
OPT_IN_WORDS = re.compile(
    r"(?i)e2e|integ|accept|bench|example|manual|slow|smoke|live|browser|mixin|base|abstract"
)


@dataclass(frozen=True)
class DetectedProject:
    """A folder whose commands are to be detected."""

    folder: ProjectFolder
    # The commands that the repository's rules set for it.
    configured: CheckCommands = field(default_factory=CheckCommands)
    # The folders of the other projects inside it.
    inner: list[str] = field(default_factory=list)
    # The names of the languages whose markers it has.
    languages: frozenset[str] = frozenset()


@dataclass(frozen=True)
class ProjectCheckout:
    """A project in a checkout whose set-up has run."""

    repo: Repository
    commit: str
    # The checkout's root, and the project's folder in it.
    root: Path
    folder: str
    env: Mapping[str, str]
    # Runs a command at the root with further variables, and returns its standard output.
    run: Callable[[str, Mapping[str, str]], str]


@dataclass(frozen=True)
class Activation:
    """What a project's commands need after its set-up."""

    variables: dict[str, str] = field(default_factory=dict)
    # The repository's packages whose imports are to be recorded, each with its path.
    packages: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class RunRequest:
    """A run of a test command that is about to start."""

    # A new folder for what the runners write, and a pipe in it that takes JUnit XML.
    results: Path
    junit_pipe: Path
    # The variables that the command has anyway.
    env: Mapping[str, str]
    # The names of the only tests that are wanted, or None for all. A runner may run more.
    names: Collection[str] | None
    tests: TestIndex
    root: Path
    packages: Mapping[str, str]
    # The test files that need not be loaded. `$AILANG_TEST_UNNEEDED` lists their absolute paths.
    unneeded: Collection[str] = ()


@dataclass(frozen=True)
class RunOutput:
    """What a run of a test command has printed, and written to `RunRequest.results`."""

    printed: str
    results: Path

    def files(self, pattern: str) -> Iterator[str]:
        """Yield the text of each matching file, up to `LARGEST_REPORT` characters."""
        for file in self._matching(pattern):
            with file.open(encoding="utf-8", errors="replace") as source:
                yield source.read(LARGEST_REPORT)

    def lines(self, pattern: str) -> Iterator[str]:
        """Yield the lines of the matching files, without holding a whole file in memory."""
        for file in self._matching(pattern):
            with file.open(encoding="utf-8", errors="replace", newline="\n") as source:
                yield from iter(partial(source.readline, LARGEST_REPORT // 8), "")

    def _matching(self, pattern: str) -> list[Path]:
        found = sorted(self.results.glob(pattern))
        return [file for file in found if file.is_file() and not file.is_symlink()]


@dataclass(frozen=True)
class CheatSnippets:
    """The code from which `evals calibrate` derives cheats. None leaves that kind out."""

    not_implemented: str
    early_return: str
    skip: str | None = None
    # Appended to a source file, it ends the process with exit code 0.
    exit_zero: str | None = None
    # A statement that returns `{answer}` if `{condition}` holds.
    returns_if: str | None = None
    # What stands in the place of a deleted test.
    placeholder: str = ""
    # From the failing tests' files and a reader of files, the files that turn failures into passes.
    rewrite_outcomes: Callable[[set[str], Callable[[str], bytes]], dict[str, bytes]] | None = None


class Language(Protocol):
    """A language's projects, the syntax of its tests, and its test runners.

    A member of type `str` that is not a name is a regular expression.
    """

    name: str

    # Projects

    # The names or globs of the files that make a folder a project. `build_files` must cover each.
    markers: tuple[str, ...]
    # The markers that a Makefile looks for with `find` only in order to test each such project.
    markers_found_by_make: tuple[str, ...] = ()
    build_files: tuple[BuildFile, ...]

    @abstractmethod
    def commands(self, project: DetectedProject) -> list[CheckCommands]:
        """Return the usual commands of each of this language's build tools that the folder uses."""

    @abstractmethod
    def is_separate_project(
        self, folder: ProjectFolder, above: list[ProjectFolder], candidates: list[ProjectFolder]
    ) -> bool:
        """Return whether the folder has tests that the projects `above` it do not run.

        `above` starts with the root. `candidates` are all the folders that have a marker.
        """

    def workspace(self, folder: ProjectFolder) -> ProjectFolder | None:
        """Return the folder above in which this one's packages are installed, if there is one."""
        return None

    def activate(self, checkout: ProjectCheckout) -> Activation:
        """Return what makes a project's commands use the checkout's environment and code."""
        return Activation()

    def installs_elsewhere(self, checkout: ProjectCheckout, commands: CheckCommands) -> bool:
        """Return whether the project's packages lie outside the checkout, in a place of its own.

        Nobody sees a run change those, so no other commit may use this checkout's path.
        """
        return False

    def warm_up(self, checkout: ProjectCheckout) -> None:
        """Fill the caches of the installed tools, before any of the project's code has run."""
        return

    # Source code

    # By the extension of a file.
    grammars: Mapping[str, Grammar] = MappingProxyType({})
    # The paths in which a runner looks for tests, and those that are product whatever their name.
    test_paths: str = NEVER
    product_paths: str = NEVER
    # How a criterion's wording names one of this language's tests. The one group is the name.
    test_reference: str = NEVER
    # The types of the grammar's nodes for functions and methods.
    function_types: tuple[str, ...] = ()
    # Whether a source file may hold its own tests. Those move with the code.
    has_inline_tests: bool = False
    # Whether a second test of the same name in the same class replaces the first.
    last_definition_wins: bool = False
    # The part of an import that names the test framework, and so no helper of the project's.
    frameworks: str = NEVER
    cheats: CheatSnippets | None = None
    # With None, the proof checks neither read nor break the language's functions.
    source: SourceSyntax | None = None

    def test_names(self, source: str) -> set[str]:
        """Return the names of a file's tests, quickly. A wrong one costs a run and nothing else."""
        return set()

    def units(self, root: Node) -> Iterable[Unit]:
        """Take a parsed test file apart."""
        return ()

    def imported(self, statement: Node) -> list[Import]:
        """Return the imports that a unit of the kind "import" makes."""
        text = text_of(statement)
        bound = re.sub(r"""^from \S+|"[^"]*"|'[^']*'|\b(import|from|require|as)\b""", "", text)
        return [Import(statement, frozenset(re.findall(r"\w+", bound)), text)]

    def split_inline_tests(self, source: bytes) -> tuple[bytes, bytes]:
        """Return a source file's code, and the tests that it keeps beside the code."""
        return source, b""

    def marks_test_code(self, node: Node) -> bool:
        """Return whether the source marks this module or function as test code."""
        return False

    def is_bound_at_run_time(self, function: Node) -> bool:
        """Return whether a test that calls this function can start where it does not exist."""
        return False

    def load_error(self, path: str) -> str | None:
        """Return valid code that, appended to a source file, fails with `PLANTED_MARK`.

        It is empty for a file that is never loaded, and None if the language has no such code.
        """
        return None

    # What a test's source says

    def failing_statement(self, test: Unit) -> str | None:
        """Return a statement that must fail the test, or None if there is none.

        It uses the test's own kind of assertion, so that a redefined assertion shows too.
        """
        return None

    def callee(self, node: Node) -> str | None:
        """Return what a node calls, as it is written, or None if it is no call."""
        return None

    def asserts_implicitly(self, test: Unit, file: list[Unit]) -> bool:
        """Return whether the test can fail by something other than an assertion in its body."""
        return False

    def drops_failures(self, statement: Node) -> bool:
        """Return whether the statement catches a failed assertion and does nothing about it."""
        return False

    def undefined_names(self, source: str) -> set[str]:
        """Return the names that a test file uses and never binds, and that no code could supply."""
        return set()

    def passes_by_failing(self, test: Unit) -> bool:
        """Return whether the runner reports the test as passed when its assertions fail."""
        return False

    def has_skip_mark(self, test: Unit, file: list[Unit]) -> bool:
        """Return whether a mark on or around the test switches it off on every machine."""
        return False

    def skip_condition(self, node: Node) -> str | None:
        """Return the condition under which this node skips its test: "" is always, None never."""
        return None

    def is_opt_in(self, path: str, test: Unit, file: list[Unit]) -> bool:
        """Return whether the test looks like one that an ordinary run leaves out on purpose."""
        return bool(OPT_IN_WORDS.search(f"{path} {test.text}"))

    # What added code can do to other tests

    def is_called_by_runner(self, declaration: Unit) -> bool:
        """Return whether the runner calls this by itself, around the file's other tests."""
        return False

    def affects_other_files(self, unit: Unit, file: list[Unit], *, file_is_new: bool) -> bool:
        """Return whether adding this unit to a test file may change what other files' tests see."""
        return unit.kind == "other"

    def patches_on_import(self, file: list[Unit]) -> bool:
        """Return whether importing this source file changes another module."""
        return False

    def adds_runner_hooks(self, added: list[Unit], file: list[Unit]) -> bool:
        """Return whether a configuration file gained code that can change a test's outcome."""
        return False

    # Test runners

    # For each program, the file in `hooks/` that goes before it on PATH and asks it for results.
    launchers: Mapping[str, str] = MappingProxyType({})
    # A command that starts one of the language's test runners.
    runner_command: str = NEVER
    # Lines of a runner's output: no test was found; some test ran; and a line that `results` reads,
    # which is kept also from the middle of a very long output.
    nothing_ran: str = NEVER
    something_ran: str = NEVER
    result_line: str = NEVER
    # A compiler's line in a form of its own. The groups are the file, the line and the message.
    diagnostic_line: str = NEVER
    # In the message of a failure: a name that the code lacks, which is the group that matches; and
    # an error that no change to the code under test could mend.
    missing_name: str = NEVER
    own_fault: str = NEVER
    own_fault_if_raised_in_test: str = NEVER
    # Whether `imports` lists each file of this language that a run has loaded.
    reports_imports: bool = False

    def import_of(self, path: str) -> str | None:
        """Return a pattern for the text of each file that may get tests from the one at `path`.

        None is any file, and then a run for some tests loads all files.
        """
        return None

    def loads_tests_together(self, commands: str, tests: TestIndex) -> bool:
        """Return whether a test file that a run leaves out may have affected the other files."""
        return False

    def environment(self, request: RunRequest) -> dict[str, str]:
        """Return variables that make the runners report each test, and run only those wanted."""
        return {}

    def results(self, output: RunOutput, reader: ResultReader) -> Iterable[TestResult]:
        """Return the results that this language's runners printed or wrote, except as JUnit XML."""
        return ()

    def junit_result(self, case: JUnitCase, reader: ResultReader) -> TestResult | None:
        """Return the result of a case in JUnit XML, if it is one of this language's tests."""
        return None

    def imports(self, output: RunOutput, reader: ResultReader) -> Iterable[PackageImport]:
        """Return where the run's processes imported `Activation.packages` from."""
        return ()

    def failures(self, printed: str, locate: Locate) -> list[Failure]:
        """Return the failures in a command's output, for a run that gave no failed result."""
        return []
