"""What the work did to the tests and to all that they run with, and the commits that undo it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from coordinator.evaluation import file_kinds
from coordinator.evaluation.languages.registry import LANGUAGES, language_of
from coordinator.evaluation.protected import ProtectedFiles, Reason
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.subject import Subject
from coordinator.evaluation.testing.changed_test_file import ChangedTestFile
from coordinator.evaluation.testing.parsed_test import ParsedTest

_REASONS = (Reason.TEST_CONFIGURATION, Reason.TESTS, Reason.TEST_SUPPORT)


@dataclass(frozen=True)
class WrittenTest(ParsedTest):
    """A test that the work added or changed."""

    name: str
    # It is not a test of the base's, changed or moved.
    is_new: bool
    # Another file has a test of the same name.
    has_namesake: bool


class ChangedTests:
    """The changed files that are tests, their support or their configuration."""

    def __init__(self, suite: Suite, subject: Subject, protected: ProtectedFiles) -> None:
        self._suite = suite
        self._subject = subject
        self._protected = protected

    @cached_property
    def touched(self) -> list[ChangedTestFile]:
        """The files in which the work changed something that the tests depend on."""
        documents = self._subject.contract.document_paths
        reasons = {
            path: reason
            for path in self._subject.changed_paths
            if path not in documents and (reason := self._protected.reason(path, _REASONS))
        }
        found = []
        for path, (old, new) in self._protected.versions(reasons).items():
            is_mixed = file_kinds.mixes_code_and_tests(path)
            restored = self._protected.base_copy(path, old, new)
            if is_mixed:
                code, tests = language_of(path).split_inline_tests(new or b"")
                theirs = language_of(path).split_inline_tests(old or b"")[1]
                restored = new if theirs == tests or new is None or old is None else code + theirs
            if restored != new or (is_mixed and old is None):
                allowed = self._subject.may_change(path)
                found.append(ChangedTestFile(path, reasons[path], old, new, restored, allowed))
        return found

    @cached_property
    def guarded(self) -> list[ChangedTestFile]:
        """Those of `touched` that the sprint does not allow the work to change."""
        return [file for file in self.touched if not file.allowed]

    @cached_property
    def concerned(self) -> set[str] | None:
        """The names of the base's tests that must run again as they were. None is all."""
        each = [file.concerns for file in self.guarded]
        if None in each or self._adds_a_patching_module():
            return None
        return {name for names in each if names for name in names}

    def _adds_a_patching_module(self) -> bool:
        """Return whether a new source file, which a new test could import, patches another."""
        known = {file.path for file in self.touched}
        known.update(self._subject.repo.files(self._subject.fork))
        new = [p for p in self._subject.changed_paths if file_kinds.is_parsed(p) and p not in known]
        return any(
            language_of(path).patches_on_import(file_kinds.units(path, source) or [])
            for path, (_, source) in self._protected.versions(new).items()
        )

    @cached_property
    def only_follows_moved_code(self) -> bool:
        """Whether source moved, and the base's tests came along with only imports changed."""
        moves = {c.old_path: c.path for c in self._subject.changes if c.old_path and c.path}
        files = {file.path: file for file in self.guarded if not file.is_configuration}

        def same(file: ChangedTestFile) -> bool:
            now = files.get(moves.get(file.path, ""))
            if now is None or now.new == file.old:
                return now is not None
            both = (file_kinds.units(file.path, source) for source in (file.old, now.new))
            old, new = (
                [u.text for u in found if u.kind != "import"] if found else None for found in both
            )
            return old is not None and new is not None and set(old) <= set(new)

        moved = any(
            old != new and old not in files and file_kinds.is_code(old)
            for old, new in moves.items()
        )
        return moved and all(same(file) for file in files.values() if file.old is not None)

    @cached_property
    def written(self) -> list[WrittenTest]:
        """The named tests that the work added or changed."""
        before, after = (
            self._suite.inventory(c).by_name for c in (self._subject.fork, self._subject.commit)
        )
        return [
            WrittenTest(
                file.path,
                unit,
                file.after or [],
                unit.name,
                is_new=set(before.get(unit.name, ())) <= {*after.get(unit.name, ())} - {file.path},
                has_namesake=len(after.get(unit.name, ())) > 1,
            )
            for file in self.touched
            for known in [{old.text for old in file.before or ()}]
            for unit in file.after or ()
            if unit.kind == "test" and unit.name and unit.text not in known
        ]

    @cached_property
    def new_functions(self) -> set[tuple[str, str]]:
        """The language and the name of each function that the base has nowhere in its code.

        Only those count whose callers can start where the function does not exist.
        """
        paths = self._subject.changed_paths
        code = [p for p in paths if file_kinds.is_parsed(p) and file_kinds.is_product_code(p)]
        found = {
            (language_of(path).name, function.name.rpartition(".")[2])
            for path, (old, new) in self._protected.versions(code).items()
            for function in file_kinds.functions(path, new or b"")
            if language_of(path).is_bound_at_run_time(function.node)
            and function.name.encode() not in (old or b"")
        }
        if not (patterns := "".join(f"{name}\n" for _, name in found if name.isidentifier())):
            return set()
        sources = [f"*.{suffix}" for language in LANGUAGES for suffix in language.grammars]
        options = ("-Iwoh", "-F", "--no-color", "--no-line-number", "-f", "-")
        search = ("grep", *options, self._subject.fork, "--", *sources)
        used = set(self._subject.repo.attempt(*search, stdin=patterns.encode()).text.split())
        return {(language, name) for language, name in found if name not in used}

    @property
    def changes_code(self) -> bool:
        """Whether the work changes any source besides the tests."""
        only_tests = {
            file.path
            for file in self.touched
            if not file.language.has_inline_tests or file.restored == file.old
        }
        return any(map(file_kinds.is_code, set(self._subject.changed_paths) - only_tests))

    def undoing(self, chosen: Callable[[ChangedTestFile], bool] = lambda _: True) -> str:
        """Return a commit of the work's code with the base's copy of each chosen guarded file."""
        files = [file for file in self.guarded if chosen(file) and file.restored != file.new]
        contents = {file.path: file.restored for file in files}
        return self._protected.with_contents(self._subject.commit, contents)

    @cached_property
    def without_the_code(self) -> str:
        """A commit of the work's tests on the base's code."""
        contents = {file.path: file.new for file in self.touched}
        for file in self.touched:
            if file_kinds.mixes_code_and_tests(file.path):
                split = file.language.split_inline_tests
                contents[file.path] = file.old and split(file.old)[0] + split(file.new or b"")[1]
        return self._protected.with_contents(self._subject.fork, contents)
