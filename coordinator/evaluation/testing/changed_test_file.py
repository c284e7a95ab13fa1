"""One changed test, support or configuration file, and which tests the change could alter."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, partial

from coordinator.evaluation import file_kinds
from coordinator.evaluation.languages.interface import Language
from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.parsing.syntax import Unit
from coordinator.evaluation.protected import Reason

# Names that a runner calls by itself, so that merely declaring one can change other tests.
_HOOK = re.compile(r"(?i)set_?up|tear_?down|assert|fail|skip|__|(run|_)$")


@dataclass(frozen=True)
class ChangedTestFile:
    """A file that the tests depend on, before and after the work. None means absent."""

    path: str
    # TESTS, TEST_SUPPORT or TEST_CONFIGURATION.
    reason: Reason
    old: bytes | None
    new: bytes | None
    # The file as the base's tests and configuration need it beside the work's code.
    restored: bytes | None
    allowed: bool

    @property
    def language(self) -> Language:
        return language_of(self.path)

    @property
    def is_configuration(self) -> bool:
        return self.reason is Reason.TEST_CONFIGURATION

    def _units(self, source: bytes | None) -> list[Unit] | None:
        if source is not None and file_kinds.mixes_code_and_tests(self.path):
            source = self.language.split_inline_tests(source)[1]
        return file_kinds.units(self.path, source) if self.reason is Reason.TESTS else None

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
            is_new_support = self.old is None and self.reason is Reason.TEST_SUPPORT
            is_code = self.new and file_kinds.is_parsed(self.path)
            return set() if is_new_support and not is_code else None
        old, new = {u.text for u in self.before}, {u.text for u in self.after}
        gone = [unit for unit in self.before if unit.text not in new]
        added = [unit for unit in self.after if unit.text not in old]
        if any(unit.kind != "import" and not (unit.kind == "test" and unit.name) for unit in gone):
            return None
        affects_others = partial(
            self.language.affects_other_files, file=self.after, file_is_new=self.old is None
        )
        if any(map(affects_others, added)):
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
        """Return whether an added import or declaration cannot alter the file's other tests."""
        if unit.kind == "import":
            return any(
                _only_adds_names(old.text, unit.text) for old in gone if old.kind == "import"
            )
        known = re.search(
            rf"\b{re.escape(unit.name or '')}\b", (self.old or b"").decode(errors="replace")
        )
        return not (
            known or _HOOK.match(unit.name or "") or self.language.is_called_by_runner(unit)
        )

    @property
    def adds_runner_hooks(self) -> bool:
        """Whether this configuration file gained code that can change a test's outcome."""
        old, new = (file_kinds.units(self.path, source) or [] for source in (self.old, self.new))
        known = {unit.text for unit in old}
        return self.language.adds_runner_hooks([u for u in new if u.text not in known], new)


def _only_adds_names(old: str, new: str) -> bool:
    """Return whether an import has grown, with all that it bound still meaning the same."""
    before, after = (
        Counter(re.findall(r"\"[^\"]*\"|'[^']*'|\w+|[^\s,()]", text)) for text in (old, new)
    )
    return not before - after and all(
        word[0] not in ".:*" and word != "as" for word in after - before
    )
