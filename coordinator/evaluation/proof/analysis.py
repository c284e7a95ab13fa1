"""The work as the proof checks see it: its source, its tests and its task."""

import re
from functools import cached_property

from coordinator.evaluation import file_kinds
from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.parsing.file_names import PROSE, extension, stem
from coordinator.evaluation.parsing.syntax import descendants, text_of
from coordinator.evaluation.proof.changed_source import (
    ChangedSource,
    SourceFile,
    SourceFunction,
    read_sources,
)
from coordinator.evaluation.proof.constants import Atom, Specificity, literals, specificity
from coordinator.evaluation.proof.kept_behaviour import names_something_to_keep
from coordinator.evaluation.proof.task import TaskText, states_behaviour
from coordinator.evaluation.proof.tested_values import ValuesOfTest, values_of_tests
from coordinator.evaluation.running.inventory import Inventory
from coordinator.evaluation.subject import Subject
from coordinator.evaluation.testing.changed_tests import ChangedTests, WrittenTest

_MOST_FILES = 40
_LARGEST_DATA = 200_000


class WorkAnalysis:
    """Answers questions about one round's code, each of them once."""

    def __init__(self, subject: Subject, changed_tests: ChangedTests, tests: Inventory) -> None:
        self.subject = subject
        self.changed_tests = changed_tests
        self.tests = tests
        self.task = TaskText(subject.description, tuple(c.text for c in subject.claims()))
        self._mentioning: dict[str, list[SourceFile]] = {}
        self._parsed: dict[str, SourceFile | None] = {}

    @cached_property
    def source(self) -> ChangedSource:
        return ChangedSource(self.subject)

    @cached_property
    def claimed_changes(self) -> list[str]:
        """The wording of the claimed criteria that have no command and ask only for a change.

        These can fail a round, so one that also keeps something is left out: its clauses are too
        easily misread. `asks_for_no_change` decides what its evidence must show.
        """
        claims = (c for c in self.subject.open_claims() if c.claimed and not (c.check or c.eval))
        return [
            criterion.text for criterion in claims if not names_something_to_keep(criterion.text)
        ]

    @cached_property
    def claimed_behaviours(self) -> list[str]:
        """Those of `claimed_changes` that say what the code is to do from now on."""
        several = len(self.task.criteria) > 1
        return [c for c in self.claimed_changes if states_behaviour(c, is_one_of_several=several)]

    def without_planned(self, criteria: list[str]) -> list[str]:
        """Leave out the criteria that are held to their acceptance tests, and not to words."""
        fixed = {test.name for file in self.subject.contract.acceptance for test in file.tests}
        planned = {c.text for c in self.subject.claims() if fixed.intersection(c.tests)}
        return [criterion for criterion in criteria if criterion not in planned]

    @cached_property
    def main_function(self) -> SourceFunction | None:
        """The changed function at which a concern about the whole work is shown."""
        return max(
            (each.now for each in self.source.functions), key=self.is_asked_for, default=None
        )

    @cached_property
    def touched_test_text(self) -> str:
        """The whole text of each file of tests or test data that the work touched."""
        contents = (file.new or b"" for file in self.changed_tests.touched)
        return "\n".join(content.decode("utf-8", "replace") for content in contents)

    @cached_property
    def may_have_written_a_test(self) -> bool:
        """Whether the work changed a test or its support, or source that has doctests."""
        return (
            bool(self.changed_tests.touched)
            or any(map(file_kinds.is_test, self.subject.changed_paths))
            or any(b">>> " in file.source for file in self.source.files)
        )

    def can_be_tested(self, function: SourceFunction) -> bool:
        """Return whether the project has tests in the function's language."""
        language = language_of(function.file.path)
        return any(language_of(path) is language for path in self.tests.by_file)

    @cached_property
    def tested_values(self) -> list[ValuesOfTest]:
        """The values of the tests that are touched, named, or name a changed function."""
        touched = [file for file in self.changed_tests.touched if file.new]
        names = "|".join(re.escape(each.now.called_as) for each in self.source.functions)
        naming = [p for p, text in self.tests.sources.items() if re.search(rf"\b({names})\b", text)]
        named = set(re.findall(r"\w+", " ".join(self.task.criteria))) & self.tests.by_name.keys()
        naming = [*(path for name in sorted(named) for path in self.tests.by_name[name]), *naming]
        sources = {path: self.tests.sources[path].encode() for path in naming[:_MOST_FILES]}
        sources |= {file.path: file.new or b"" for file in touched}
        files = self.subject.repo.files(self.subject.commit)
        text = b"\n".join(sources.values()).decode("utf-8", "replace")
        data = [
            entry.blob
            for path, entry in files.items()
            if entry.is_file and entry.size < _LARGEST_DATA and not file_kinds.is_code(path)
            if file_kinds.is_test(path) and (path in sources or path.rpartition("/")[2] in text)
        ]
        return values_of_tests(sources, self.subject.repo.blobs(data[:_MOST_FILES]).values())

    @cached_property
    def _old_literals(self) -> set[Atom]:
        return {atom for f in self.source.before for atom in literals(f.root, f.syntax)}

    def base_has(self, atom: Atom) -> bool:
        """Return whether the base's product code or documentation has the value already."""
        if atom in self._old_literals or not isinstance(atom, str) or "\n" in atom:
            return atom in self._old_literals
        is_word = specificity(atom) <= Specificity.PLAIN
        forms = (f'"{atom}"', f"'{atom}'") if is_word else (atom,)
        documents = self.subject.contract.document_paths
        return any(
            file_kinds.is_product_code(path) or extension(path) in PROSE
            for form in forms
            for path in self.subject.repo.files_with(self.subject.fork, form)
            if path not in documents and not file_kinds.is_test(path)
        )

    def is_new_value(self, atom: Atom) -> bool:
        """Return whether neither the task nor the base has the value."""
        return not (self.task.states(atom) or self.base_has(atom))

    def files_mentioning(self, word: str) -> list[SourceFile]:
        """Return the work's files of code, other than tests, that have the word in them."""
        if word not in self._mentioning:
            paths = [
                path
                for path in self.subject.repo.files_with(self.subject.commit, word)
                if language_of(path).source and file_kinds.is_product_code(path)
            ]
            self._parsed |= {file.path: file for file in self.source.files}
            unread = [path for path in paths[:_MOST_FILES] if path not in self._parsed]
            self._parsed |= dict.fromkeys(unread)
            self._parsed |= {
                f.path: f for f in read_sources(self.subject, self.subject.commit, unread)
            }
            self._mentioning[word] = [file for path in paths if (file := self._parsed.get(path))]
        return self._mentioning[word]

    def definitions(self, name: str) -> list[SourceFunction]:
        """Return the functions of that name in the work's product code."""
        return [f for file in self.files_mentioning(name) for f in file.functions if f.name == name]

    def defines(self, name: str) -> bool:
        """Return whether the product has a function, or a class with methods, of that name."""
        functions = (f for file in self.files_mentioning(name) for f in file.functions)
        return any(name in (function.name, function.owner) for function in functions)

    def has_namesake(self, function: SourceFunction) -> bool:
        """Return whether it may fill an interface, so that its signature is not its own choice."""
        if function.called_as != function.name:
            return False
        declared = re.compile(rf"(?m)^\s*(abstract )?{re.escape(function.name)}\??\([^{{\n]*$")
        return len(self.definitions(function.name)) > 1 or (
            bool(function.owner)
            and any(declared.search(text_of(f.root)) for f in self.files_mentioning(function.name))
        )

    def callers(self, function: SourceFunction) -> list[SourceFunction]:
        """Return the other functions of the product that use the function's name."""
        name = function.called_as
        files = self.files_mentioning(name)
        return [f for file in files for f in file.functions if name in f.words and f != function]

    def is_used(self, function: SourceFunction, name: str = "") -> bool:
        """Return whether the product uses the function, or else its class `name`.

        Importing or exporting it is no use.
        """
        name, own = name or function.called_as, function.node
        for file in self.files_mentioning(name):
            for node in descendants(file.root):
                inside = file is function.file and own.start_byte <= node.start_byte < own.end_byte
                if inside or not node.type.endswith("identifier") or text_of(node) != name:
                    continue
                line = file.source.split(b"\n")[node.start_point[0]].decode("utf-8", "replace")
                lists_it = r"\s*(import|from|export (\{|default \w+;?$)|(module\.)?exports\b.*=)"
                declares = node.parent and node.parent.child_by_field_name("name") == node
                if not (declares or re.match(rf"{lists_it}|.*\brequire\(|\s*\w+,$", line)):
                    return True
        # A decorator may register it.
        return text_of(own.parent).startswith("@") or name in ("main", "init")

    def tests_calling(self, function: SourceFunction) -> list[WrittenTest]:
        """Return the tests that the work wrote and that call the function by its name."""
        call = re.compile(rf"\b{re.escape(function.called_as)}(<[^>]*>|\[\w+\])?\(")
        language = language_of(function.file.path)
        found = [
            test
            for test in self.changed_tests.written
            if test.language is language and call.search(text_of(test.unit.body))
        ]
        if found and self.has_namesake(function):
            return [test for test in found if self._means(test, function)]
        return found

    def _means(self, test: WrittenTest, function: SourceFunction) -> bool:
        """Return whether a test's call is of this function, and not of another with its name."""
        source = self.tests.sources.get(test.path, "")
        if function.owner:
            return function.owner in source
        module = stem(function.file.path)
        call = rf"(?<![\w.])({re.escape(module)}\.)?{re.escape(function.name)}\("
        return module in source and bool(re.search(call, text_of(test.unit.body)))

    def is_asked_for(self, function: SourceFunction) -> bool:
        """Return whether the task names the function, or a test of the work calls it."""
        return self.task.names(function.called_as) or bool(self.tests_calling(function))
