"""A test in its parsed file."""

from dataclasses import dataclass

from coordinator.evaluation import file_kinds
from coordinator.evaluation.languages.interface import Language
from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.parsing.syntax import Unit


@dataclass(frozen=True)
class ParsedTest:
    """One test, with the path and all the units of its file."""

    path: str
    unit: Unit
    file: list[Unit]

    @property
    def language(self) -> Language:
        return language_of(self.path)


def parse_tests(path: str, source: bytes) -> list[ParsedTest]:
    """Return the tests of a file. One in a language that is not parsed has none."""
    file = file_kinds.units(path, source) or []
    return [ParsedTest(path, unit, file) for unit in file if unit.kind == "test"]
