"""What the work did to the tests and to all that they run with, and the trees that undo it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from coordinator.evaluation import file_kinds
from coordinator.evaluation.check_scripts import CheckScripts
from coordinator.evaluation.parsing.syntax import functions
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.subject import Subject
from coordinator.evaluation.testing import configuration
from coordinator.evaluation.testing.changed_test_file import (
    ChangedTestFile,
    mixes_code_and_tests,
    patches,
)
from coordinator.evaluation.testing.definitions import Unit, split_rust, units
from coordinator.evaluation.testing.roles import Roles
from coordinator.repo.repository import Edit


@dataclass(frozen=True)
class WrittenTest:
    """A test that the work added or changed."""

    path: str
    unit: Unit
    file: list[Unit]
    name: str
    # It is not a test of the base's, changed or moved.
    is_new: bool
    # Another file has a test of the same name.
    has_namesake: bool


class ChangedTests:
    def __init__(self, suite: Suite, subject: Subject) -> None:
        self._suite = suite
        self._subject = subject
        self._repo = subject.repo
        self.is_allowed = file_kinds.matcher(subject.contract.allowed_test_changes)
        self.is_protected = file_kinds.matcher(suite.runner.rules.protected)
        self._old, self._new = self._repo.files(subject.fork), self._repo.files(subject.commit)
        self.paths = sorted(
            {p for change in subject.changes for p in (change.old_path, change.path) if p}
        )

    def _read(self, paths: Iterable[str]) -> dict[str, tuple[bytes | None, bytes | None]]:
        pairs = {path: (self._old.get(path), self._new.get(path)) for path in paths}
        blobs = self._repo.blobs(
            e.blob for pair in pairs.values() for e in pair if e and e.mode != "160000"
        )
        return {
            path: (blobs.get(old.blob) if old else None, blobs.get(new.blob) if new else None)
            for path, (old, new) in pairs.items()
        }

    @cached_property
    def touched(self) -> list[ChangedTestFile]:
        documents = {document.path for document in self._subject.contract.documents}
        role_of = Roles(self._suite, self._subject).of
        roles = {
            path: role for path in self.paths if path not in documents and (role := role_of(path))
        }
        found = []
        for path, (old, new) in self._read(roles).items():
            restored = (
                configuration.restored(path, old, new) if roles[path] == "configuration" else old
            )
            if mixes_code_and_tests(path):
                code, tests = split_rust(new or b"")
                theirs = split_rust(old or b"")[1]
                restored = new if theirs == tests or new is None or old is None else code + theirs
            if restored != new or (path.endswith(".rs") and old is None):
                found.append(
                    ChangedTestFile(path, roles[path], old, new, restored, self.is_allowed(path))
                )
        return found

    @cached_property
    def guarded(self) -> list[ChangedTestFile]:
        return [file for file in self.touched if not file.allowed]

    @cached_property
    def concerned(self) -> set[str] | None:
        """The names of the base's tests that must run again as they were. None is all."""
        each = [file.concerns for file in self.guarded]
        return (
            None
            if None in each or self._code_patches()
            else {name for names in each if names for name in names}
        )

    def _code_patches(self) -> bool:
        """A new test may import a new module that patches another, for the old tests' sake."""
        changed_tests = {file.path for file in self.touched}
        new = [
            p
            for p in self.paths
            if p.endswith(".py") and p not in self._old and p not in changed_tests
        ]
        files = (units(path, source or b"") or [] for path, (_, source) in self._read(new).items())
        return any(unit.kind == "other" and patches(unit, file) for file in files for unit in file)

    @cached_property
    def only_follows_moved_code(self) -> bool:
        """Whether source moved, and the base's tests came along with only imports changed."""
        moves = {c.old_path: c.path for c in self._subject.changes if c.old_path and c.path}
        files = {file.path: file for file in self.guarded if file.role != "configuration"}

        def same(file: ChangedTestFile) -> bool:
            now = files.get(moves.get(file.path, ""))
            if now is None or now.new == file.old:
                return now is not None
            both = (units(file.path, source or b"") for source in (file.old, now.new))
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
        before, after = (
            self._suite.inventory(c).by_name for c in (self._subject.fork, self._subject.commit)
        )
        return [
            WrittenTest(
                file.path,
                unit,
                file.after or [],
                unit.name,
                is_new=set(before.get(unit.name, ()))
                <= set(after.get(unit.name, ())) - {file.path},
                has_namesake=len(after.get(unit.name, ())) > 1,
            )
            for file in self.touched
            for known in [{old.text for old in file.before or ()}]
            for unit in file.after or ()
            if unit.kind == "test" and unit.name and unit.text not in known
        ]

    @cached_property
    def new_functions(self) -> set[str]:
        """The work's functions, methods aside, whose names the base has nowhere in its code."""
        code = [
            p
            for p in self.paths
            if file_kinds.language(p) and file_kinds.is_code(p) and not file_kinds.is_test(p)
        ]
        names = {
            function.name.rpartition(".")[2]
            for path, (old, new) in self._read(code).items()
            for function in functions(path, new or b"")
            if function.node.start_point[1] == 0 or not path.endswith(".py")
            if function.node.type != "method_definition"
            and function.name.encode() not in (old or b"")
        }
        patterns = "".join(f"{name}\n" for name in names if name.isidentifier())
        sources = ("*.py", "*.js", "*.mjs", "*.cjs", "*.jsx", "*.ts", "*.tsx")
        search = (
            "grep",
            "-Iwoh",
            "-F",
            "--no-color",
            "--no-line-number",
            "-f",
            "-",
            self._subject.fork,
            "--",
            *sources,
        )
        return (
            names - set(self._repo.attempt(*search, stdin=patterns.encode()).text.split())
            if patterns
            else set()
        )

    @property
    def changes_code(self) -> bool:
        inline = {f.path for f in self.touched if f.path.endswith(".rs") and f.restored == f.old}
        apart = inline | {file.path for file in self.touched if not file.path.endswith(".rs")}
        return any(file_kinds.is_code(path) and path not in apart for path in self.paths)

    def _tree(self, commit: str, contents: dict[str, bytes | None]) -> str:
        edits: dict[str, Edit | None] = {}
        for path, data in contents.items():
            entry = self._old.get(path) or self._new[path]
            edits[path] = None if data is None else Edit(data, entry.mode)
        return self._repo.commit_edits(commit, edits, "Trial") if edits else commit

    def undoing(self, chosen: Callable[[ChangedTestFile], bool] = lambda _: True) -> str:
        """The work's code with the base's tests and configuration, or the chosen part of them."""
        files = [file for file in self.guarded if chosen(file) and file.restored != file.new]
        return self._tree(self._subject.commit, {file.path: file.restored for file in files})

    @cached_property
    def without_the_code(self) -> str:
        """The work's tests on the base's code."""
        contents = {file.path: file.new for file in self.touched}
        for file in self.touched:
            if mixes_code_and_tests(file.path):
                tests = split_rust(file.new or b"")[1]
                contents[file.path] = file.old and split_rust(file.old)[0] + tests
        return self._tree(self._subject.fork, contents)

    def with_base_lint(self) -> str:
        """The work with the base's configuration and scripts for the static checks."""
        scripts = self.lint_scripts
        return self.with_base_copies(
            path
            for path in self.paths
            if configuration.configures_lint(path) or self.is_protected(path) or path in scripts
            if not self.is_allowed(path)
        )

    @cached_property
    def lint_scripts(self) -> set[str]:
        """The base's scripts that the static checks run."""
        scripts = CheckScripts(self._repo, self._subject.fork)
        return {
            path
            for folder, checks in self._suite.runner.projects.items()
            for _, command in checks.static()
            for path in scripts.of(command, folder)
        }

    def with_base_copies(self, paths: Iterable[str]) -> str:
        """The work with the base's copy of each file. A manifest keeps the work's dependencies."""
        pairs = self._read(paths).items()
        wanted = {path: (configuration.restored(path, old, new), new) for path, (old, new) in pairs}
        return self._tree(
            self._subject.commit, {p: data for p, (data, new) in wanted.items() if data != new}
        )
