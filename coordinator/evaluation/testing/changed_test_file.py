"""One changed file of the test harness, and which of the base's tests the change could alter."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from coordinator.evaluation import file_kinds
from coordinator.evaluation.testing.definitions import Unit, split_rust, units
from coordinator.evaluation.testing.roles import Role

# Names that a runner calls by itself, so that merely declaring one can change other tests.
_HOOK = re.compile(
    r"(?i)set_?up|tear_?down|pytest|load_tests|assert|fail|skip|__|(init|TestMain|run|_)$"
)


@dataclass(frozen=True)
class ChangedTestFile:
    """A file of the harness that differs from the base's. None is absent."""

    path: str
    role: Role
    old: bytes | None
    new: bytes | None
    # The file as the base's tests and configuration need it beside the work's code.
    restored: bytes | None
    allowed: bool

    def _units(self, source: bytes | None) -> list[Unit] | None:
        if source is not None and mixes_code_and_tests(self.path):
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
                and not (self.new and file_kinds.language(self.path))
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
        language = file_kinds.language(self.path)
        if unit.kind == "other":
            # A JavaScript test file has a process or a sandbox of its own.
            return language != "javascript" or self.old is not None
        if language == "go":
            assigned = set(re.findall(r"(?m)(?:^|[{;])\s*(\w+)[\w.]* = ", unit.text)) - {"_"}
            outer = any(
                not re.search(rf"\b{n}\b[\w, ]*:=|var {n}\b|\({n} ", unit.text) for n in assigned
            )
            return outer or unit.name in ("init", "TestMain", "_")
        return patches(unit, self.after or [])

    @property
    def meddles(self) -> bool:
        """Whether a Python file gained a hook or a patch, and no fixture that runs unasked."""
        added = _added(self.path, self.old, self.new) if self.path.endswith(".py") else []
        file = units(self.path, self.new or b"") or []
        hooks = [u for u in added if (u.name or "").startswith("pytest_") or patches(u, file)]
        return bool(hooks) and not any("autouse" in unit.text for unit in added)


def mixes_code_and_tests(path: str) -> bool:
    return path.endswith(".rs") and not file_kinds.is_test(path)


def _added(path: str, old: bytes | None, new: bytes | None) -> list[Unit]:
    known = {unit.text for unit in units(path, old or b"") or ()}
    return [unit for unit in units(path, new or b"") or () if unit.text not in known]


def patches(unit: Unit, file: list[Unit]) -> bool:
    """Whether the code replaces something in a module that it imported, and leaves it so."""
    imported = {word for u in file if u.kind == "import" for word in re.findall(r"\w+", u.text)}
    imported |= set(re.findall(r"\bimport (\w+)", unit.text))
    assigned = re.findall(
        r"(?m)(?:^|[:;{])\s*(?!os\.environ)(\w+)(?:\.\w+|\[[^]\n]*\])+ *=(?!=)", unit.text
    )
    lasting = r"(?<![.\w])setattr\(|\.(start|__enter__)\(\)|__dict__|exec\("
    return bool(imported.intersection(assigned) or re.search(lasting, unit.text))


def _only_adds_names(old: str, new: str) -> bool:
    """Whether an import has grown, with all that it bound still meaning the same."""
    before, after = (
        Counter(re.findall(r"\"[^\"]*\"|'[^']*'|\w+|[^\s,()]", text)) for text in (old, new)
    )
    return not before - after and all(
        word[0] not in ".:*" and word != "as" for word in after - before
    )
