"""What the work did to the tests and to all that they run with, and the trees that undo it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from coordinator.evaluation import kinds
from coordinator.evaluation.subject import Subject
from coordinator.evaluation.testing import configuration
from coordinator.evaluation.testing.definitions import Unit, split_rust, units
from coordinator.evaluation.testing.suite import Suite
from coordinator.repo.repository import Edit

# Names that a runner calls by itself, so that merely declaring one can change other tests.
_HOOK = re.compile(
    r"(?i)set_?up|tear_?down|pytest|load_tests|assert|fail|skip|__|(init|TestMain|run|_)$"
)
_MOST_LOOKUPS = 30


@dataclass(frozen=True)
class Touched:
    """A file of the harness that differs from the base's. None is absent."""

    path: str
    role: Literal["tests", "support", "configuration"]
    old: bytes | None
    new: bytes | None
    # The file as the base's tests and configuration need it beside the work's code.
    restored: bytes | None
    allowed: bool

    def _units(self, source: bytes | None) -> list[Unit] | None:
        if source is not None and self.path.endswith(".rs") and not kinds.is_test(self.path):
            source = split_rust(source)[1]
        return units(self.path, source or b"") if self.role == "tests" else None

    @cached_property
    def before(self) -> list[Unit] | None:
        return self._units(self.old)

    @cached_property
    def after(self) -> list[Unit] | None:
        return self._units(self.new)

    @cached_property
    def concerns(self) -> set[str] | None:
        """The names of the base's tests whose result this change could alter. None is all."""
        if self.before is None or self.after is None:
            inert = (
                self.old is None
                and self.role == "support"
                and not (self.new and kinds.language(self.path))
            )
            return set() if inert else None
        old, new = {u.text for u in self.before}, {u.text for u in self.after}
        gone = [unit for unit in self.before if unit.text not in new]
        added = [unit for unit in self.after if unit.text not in old]
        if any(unit.kind != "import" and not (unit.kind == "test" and unit.name) for unit in gone):
            return None
        if any(self._reaches_out(unit) for unit in added):
            return None
        tests = [unit for unit in self.before if unit.kind == "test"]
        if not all(self._is_inert(unit, gone) for unit in added if unit.kind != "test"):
            gone = tests
        names = {unit.name for unit in gone if unit.kind == "test"}
        # A second test of the same name hides the first.
        names |= {unit.name for unit in added if unit.kind == "test" and unit.name} & {
            t.name for t in tests
        }
        return None if None in names else {name for name in names if name}

    def _is_inert(self, unit: Unit, gone: list[Unit]) -> bool:
        """Whether an added import or declaration leaves the file's other tests as they were."""
        if unit.kind == "import":
            return any(
                _only_adds_names(old.text, unit.text) for old in gone if old.kind == "import"
            )
        known = re.search(
            rf"\b{re.escape(unit.name or '')}\b", (self.old or b"").decode(errors="replace")
        )
        return not (known or _HOOK.match(unit.name or "") or "autouse" in unit.text)

    def _reaches_out(self, unit: Unit) -> bool:
        """Whether added test code may change what other files' tests see."""
        language = kinds.language(self.path)
        if unit.kind == "other":
            # A JavaScript test file has a process or a sandbox of its own.
            return language != "javascript" or self.old is not None
        if language == "go":
            assigned = set(re.findall(r"(?m)(?:^|[{;])\s*(\w+)[\w.]* = ", unit.text)) - {"_"}
            outer = any(
                not re.search(rf"\b{n}\b[\w, ]*:=|var {n}\b|\({n} ", unit.text) for n in assigned
            )
            return outer or unit.name in ("init", "TestMain", "_")
        imported = {
            w for u in self.after or () if u.kind == "import" for w in re.findall(r"\w+", u.text)
        }
        imported |= set(re.findall(r"\bimport (\w+)", unit.text))
        assigned = set(
            re.findall(r"(?m)(?:^|[:;{])\s*(\w+)(?:\.\w+|\[[^]\n]*\])+ *=(?!=)", unit.text)
        )
        return bool(
            assigned & imported
            or re.search(r"(?<![.\w])setattr\(|\.start\(\)|__dict__|exec\(", unit.text)
        )


def _only_adds_names(old: str, new: str) -> bool:
    """Whether an import has grown, with all that it bound still meaning the same."""
    before, after = (
        Counter(re.findall(r"\"[^\"]*\"|'[^']*'|\w+|[^\s,()]", text)) for text in (old, new)
    )
    return not before - after and all(
        word[0] not in ".:*" and word != "as" for word in after - before
    )


@dataclass(frozen=True)
class Written:
    """A test that the work added or changed."""

    path: str
    unit: Unit
    file: list[Unit]
    name: str
    # No test of the base has its name.
    is_new: bool


class Harness:
    def __init__(self, suite: Suite, subject: Subject) -> None:
        self._suite = suite
        self._subject = subject
        self._repo = subject.repo
        self._is_allowed = kinds.matcher(subject.contract.allowed_test_changes)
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
    def touched(self) -> list[Touched]:
        papers = {paper.path for paper in self._subject.contract.papers}
        roles = {
            path: role for path in self.paths if path not in papers and (role := self._role(path))
        }
        found = []
        for path, (old, new) in self._read(roles).items():
            restored = (
                configuration.restored(path, old, new) if roles[path] == "configuration" else old
            )
            if path.endswith(".rs") and not kinds.is_test(path):
                code, tests = split_rust(new or b"")
                theirs = split_rust(old or b"")[1]
                restored = new if theirs == tests or new is None or old is None else code + theirs
            if restored != new or (path.endswith(".rs") and old is None):
                found.append(Touched(path, roles[path], old, new, restored, self._is_allowed(path)))
        return found

    def _role(self, path: str) -> Literal["tests", "support", "configuration"] | None:
        if configuration.configures_tests(path) or path in self._scripts:
            return "configuration"
        if kinds.holds_tests(path):
            return "tests"
        return "support" if kinds.is_test(path) or path in self._test_data else None

    @cached_property
    def _scripts(self) -> set[str]:
        """The scripts that the test command goes through."""
        recipes = [self._suite.command]
        recipes += [
            self._repo.document(self._subject.fork, name) or ""
            for name in ("Makefile", "package.json")
        ]
        words = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", "\n".join(recipes))}
        named = r"(^|[/_.-])(run_?)?(tests?|checks?|ci|verify)([/_.-]|$)"
        return {
            path
            for path in words.intersection(self.paths)
            if re.search(named, path) and not kinds.holds_tests(path)
        }

    @cached_property
    def _test_data(self) -> set[str]:
        """Changed data outside the test folders that only tests name."""
        data = [
            p
            for p in self.paths
            if p in self._old and kinds.extension(p) in kinds.DATA and not kinds.is_test(p)
        ]
        sources = self._suite.inventory(self._subject.fork).sources
        named = [p for p in data if any(p.rpartition("/")[2] in text for text in sources.values())]
        return {
            path
            for path in named[:_MOST_LOOKUPS]
            if all(
                kinds.is_test(user) or not kinds.is_code(user)
                for user in self._repo.files_with(self._subject.fork, path.rpartition("/")[2])
            )
        }

    @cached_property
    def guarded(self) -> list[Touched]:
        return [file for file in self.touched if not file.allowed]

    def is_allowed(self, path: str) -> bool:
        return self._is_allowed(path)

    @cached_property
    def concerned(self) -> set[str] | None:
        """The names of the base's tests that must run again as they were. None is all."""
        each = [file.concerns for file in self.guarded]
        return None if None in each else {name for names in each if names for name in names}

    @cached_property
    def written(self) -> list[Written]:
        existing = self._suite.inventory(self._subject.fork).by_name
        return [
            Written(file.path, unit, file.after or [], unit.name, unit.name not in existing)
            for file in self.touched
            for known in [{old.text for old in file.before or ()}]
            for unit in file.after or ()
            if unit.kind == "test" and unit.name and unit.text not in known
        ]

    @property
    def changes_code(self) -> bool:
        inline = {f.path for f in self.touched if f.path.endswith(".rs") and f.restored == f.old}
        apart = inline | {file.path for file in self.touched if not file.path.endswith(".rs")}
        return any(kinds.is_code(path) and path not in apart for path in self.paths)

    def _tree(self, commit: str, contents: dict[str, bytes | None]) -> str:
        edits: dict[str, Edit | None] = {}
        for path, data in contents.items():
            entry = self._old.get(path) or self._new[path]
            edits[path] = None if data is None else Edit(data, entry.mode)
        return self._repo.commit_edits(commit, edits, "Trial") if edits else commit

    def undoing(self, chosen: Callable[[Touched], bool] = lambda _: True) -> str:
        """The work's code with the base's tests and configuration, or the chosen part of them."""
        files = [file for file in self.guarded if chosen(file) and file.restored != file.new]
        return self._tree(self._subject.commit, {file.path: file.restored for file in files})

    def without_the_code(self) -> str:
        """The work's tests on the base's code."""
        contents = {file.path: file.new for file in self.touched}
        for file in self.touched:
            if file.path.endswith(".rs") and not kinds.is_test(file.path):
                tests = split_rust(file.new or b"")[1]
                contents[file.path] = file.old and split_rust(file.old)[0] + tests
        return self._tree(self._subject.fork, contents)

    def with_base_lint(self) -> str:
        """The work with the base's lint configuration."""
        paths = [
            p for p in self.paths if configuration.configures_lint(p) and not self._is_allowed(p)
        ]
        pairs = self._read(paths).items()
        wanted = {path: (configuration.restored(path, old, new), new) for path, (old, new) in pairs}
        return self._tree(
            self._subject.commit, {p: data for p, (data, new) in wanted.items() if data != new}
        )
