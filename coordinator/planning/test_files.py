"""Turns the files that a planner changed into acceptance tests, and says what is wrong with any."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from coordinator.domain.acceptance import AcceptanceFile
from coordinator.domain.documents import shorten
from coordinator.domain.errors import BadInput
from coordinator.evaluation import file_kinds
from coordinator.evaluation.parsing.file_names import is_named_as_generated
from coordinator.evaluation.parsing.syntax import text_of
from coordinator.evaluation.testing.acceptance_files import (
    added_tests,
    described,
    same_code,
    syntax_error,
    with_line_ends_of,
)
from coordinator.evaluation.testing.assertions import asserts
from coordinator.evaluation.testing.parsed_test import ParsedTest
from coordinator.evaluation.testing.skips import is_switched_off, skips_for_no_reason
from coordinator.planning.planner_clone import HELD_OUT_FOLDER, TRIAL_FOLDER, PlannerClone
from coordinator.repo.repository import Repository

MOST_FILES = 50
_GIVES_UP = re.compile(
    r"raise\b|throw\b|(\w+\.)*(fail|Fail(Now)?|Fatalf?|Errorf?|panic!?|todo!|unimplemented!)\("
)


class DraftedTests:
    """The acceptance files of a draft, and the problems that reading them has found."""

    def __init__(
        self, clone: PlannerClone, repo: Repository, base: str, documents: Collection[str]
    ) -> None:
        self._clone, self._repo, self._base = clone, repo, base
        self.problems: list[str] = []
        paths = [path for path in clone.changed_paths() if path not in documents]
        if others := [path for path in paths if not _may_be_planned(path)]:
            self.problems.append(
                f"A plan only adds tests and their data, and this changes"
                f" {shorten(', '.join(others), 600)}. Restore or delete each. Fixtures belong in"
                f" the test's own file, and a trial implementation under {TRIAL_FOLDER}/."
            )
        paths = list(filter(_may_be_planned, paths))
        if len(paths) > MOST_FILES:
            raise BadInput(f"A plan adds at most {MOST_FILES} files, and this adds {len(paths)}.")
        self.files = self._with_variants([f for f in map(self._read, paths) if f])

    def _text(self, path: str, before: str | None) -> str | None:
        try:
            text = None if (data := self._clone.read(path)) is None else data.decode()
        except UnicodeDecodeError:
            raise BadInput(f"{path} is not UTF-8 text. Build such data in the test.") from None
        # Git or the planner's editor may have converted the line ends.
        return with_line_ends_of(before, text) if text and before else text

    def _read(self, path: str) -> AcceptanceFile | None:
        exists = path in self._repo.files(self._base)
        before = self._repo.content(self._base, path).decode(errors="replace") if exists else None
        if (text := self._text(path, before)) == before:
            return None
        if text is None or (before is not None and not _only_adds(path, before, text)):
            self.problems.append(
                f"It changes or deletes what {path} already had. Restore that, and add new tests"
                " only. If the work must change existing tests, list their file under"
                " `allowed_test_changes`, and leave the change to the executor."
            )
            return None
        tests = self._checked_tests(path, before, text, "")
        return AcceptanceFile(
            path=path,
            text=text,
            before=before,
            tests=tuple(map(described, tests)),
            needs_whole_suite=file_kinds.is_code(path) and not file_kinds.is_parsed(path),
        )

    def _checked_tests(
        self, path: str, before: str | None, text: str, folder: str
    ) -> list[ParsedTest]:
        """Return the named tests that a file adds, and note what its source shows to be wrong."""
        if line := syntax_error(path, before, text):
            self.problems.append(f"{folder}{path}:{line} has a syntax error.")
            return []
        # A project may load tests from files of any name, such as test/issues/17.js.
        tests = [] if is_named_as_generated(path) else added_tests(path, before, text)
        for test in tests:
            place = f"The test {test.unit.name or 'at'} ({folder}{path}:{test.unit.line})"
            self.problems += [f"{place} {fault}" for fault in _faults(test)][:1]
        return [test for test in tests if test.unit.name]

    def _with_variants(self, files: list[AcceptanceFile]) -> list[AcceptanceFile]:
        by_path, variants = {file.path: file for file in files}, {}
        for path in self._clone.files_under(HELD_OUT_FOLDER):
            if file := by_path.get(path):
                variants[path] = self._text(f"{HELD_OUT_FOLDER}/{path}", file.before) or ""
            elif not self.problems:
                self.problems.append(
                    f"{HELD_OUT_FOLDER}/{path} must have the path of a file that the plan adds or"
                    " adds to, since it takes that file's place in a run."
                )
        new_data = any(not by_path[p].tests and t != by_path[p].text for p, t in variants.items())
        return [
            self._with_variant(file, variants.get(file.path, file.text), new_data=new_data)
            if file.path in variants or (new_data and file.tests)
            else file
            for file in files
        ]

    def _with_variant(self, file: AcceptanceFile, text: str, *, new_data: bool) -> AcceptanceFile:
        tests = self._checked_tests(file.path, file.before, text, f"{HELD_OUT_FOLDER}/")
        if not (new_data or _other_units(file.path, text) - _other_units(file.path, file.text)):
            visible = added_tests(file.path, file.before, file.text)
            tests = [t for t in tests if not any(same_code(t.unit, v.unit) for v in visible)]
        if file.tests and not (tests or self.problems):
            self.problems.append(
                f"{HELD_OUT_FOLDER}/{file.path} has the same tests as {file.path}. Give it other"
                " values, or delete it."
            )
        return file.model_copy(
            update={"held_out": text, "held_out_tests": tuple(map(described, tests))}
        )

    def name_clashes(self, existing: Mapping[str, list[str]]) -> Iterator[str]:
        """Yield a problem for each test whose name another has, since results go by name."""
        counts = Counter(test.name for file in self.files for test in file.tests)
        for name, count in counts.items():
            if count > 1 or name in existing:
                where = existing[name][0] if name in existing else "the plan"
                yield f"Another test in {where} is also called {name}. Give yours its own name."


def _may_be_planned(path: str) -> bool:
    is_a_test = file_kinds.is_test(path) or file_kinds.holds_tests(path)
    return (
        is_a_test
        and not (file_kinds.configures_tests(path) or file_kinds.mixes_code_and_tests(path))
        and not re.match(r"\.\w+/", path)
    )


def _only_adds(path: str, before: str, text: str) -> bool:
    """Return whether all that the file had is still there. Its imports may change."""
    old, new = (file_kinds.units(path, source.encode()) for source in (before, text))
    if old is None or new is None:
        remaining = iter(text.splitlines())
        return all(line in remaining for line in before.splitlines())
    return all(
        any(same_code(unit, other) for other in new if other.name == unit.name)
        for unit in old
        if unit.kind != "import"
    )


def _other_units(path: str, text: str) -> set[str]:
    units = file_kinds.units(path, text.encode()) or ()
    return {unit.text for unit in units if unit.kind in ("declaration", "other")}


def _faults(test: ParsedTest) -> Iterator[str]:
    if test.unit.name is None:
        yield "has a computed title. Give it a fixed one, and loop over its cases inside it."
    if is_switched_off(test) or skips_for_no_reason(test):
        yield "is skipped, or marked as an expected failure. Take that mark off."
    if not asserts(test):
        yield "asserts nothing about the code. Have it assert the behaviour that is asked for."
    if any(_GIVES_UP.match(text_of(statement)) for statement in test.unit.statements[:1]):
        yield "fails whatever the code does. Have it assert the behaviour that is asked for."
