"""The values that the tests use, test by test."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from coordinator.evaluation import file_kinds
from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.proof.constants import NUMBER, Atom, literals, numbers_in

_QUOTED = re.compile(r"""(?<!\w)(["'])((?:\\.|(?!\1).)*)\1""")
_SEPARATOR = re.compile(r"""[][|,:;(){}"']+""")


@dataclass(frozen=True)
class ValuesOfTest:
    """The strings and numbers in one test, with those of its file's helpers and of the data."""

    path: str
    name: str
    atoms: frozenset[Atom]

    @cached_property
    def _normalised(self) -> set[Atom]:
        return set(map(_normalised, self.atoms))

    def has(self, atom: Atom) -> bool:
        """Return whether the test has the value, or all the parts that it is joined from."""
        if _normalised(atom) in self._normalised:
            return True
        parts = [part for part in _SEPARATOR.split(str(atom)) if part.strip()]
        return len(parts) > 1 and all(_normalised(part) in self._normalised for part in parts)

    def has_all(self, atoms: Iterable[Atom]) -> bool:
        return all(map(self.has, atoms))

    def has_part(self, atom: Atom) -> bool:
        """Return whether one of the test's strings contains the value."""
        wanted = str(atom).lower()
        return any(isinstance(each, str) and wanted in each for each in self._normalised)

    def echoes(self, atom: Atom) -> bool:
        """Return whether the value is made of the words of another of the test's strings."""
        words = set(re.findall(r"\w\w+", str(atom).lower()))
        others = (each for each in self.atoms if isinstance(each, str) and each != atom)
        return len(words) > 1 and any(words <= set(re.findall(r"\w+", o.lower())) for o in others)


def _normalised(atom: Atom) -> Atom:
    if not isinstance(atom, str):
        return atom
    text = atom.strip().lower()
    return float(text.lstrip("-").replace("_", "")) if NUMBER.fullmatch(text.lstrip("-")) else text


def values_of_tests(sources: dict[str, bytes], data: Iterable[bytes]) -> list[ValuesOfTest]:
    """Return the values of each test in `sources`. Any test may read any of the `data` files."""
    shared = {atom for content in data for atom in _in_data(content.decode("utf-8", "replace"))}
    found = []
    for path, source in sources.items():
        if (syntax := language_of(path).source) is None:
            continue
        units = file_kinds.units(path, source) or []
        helpers = (unit for unit in units if unit.kind in ("declaration", "other"))
        common = shared.union(*(literals(unit.node, syntax) for unit in helpers))
        found += [
            ValuesOfTest(
                path,
                unit.name or f"the test at line {unit.line}",
                frozenset(common.union(literals(unit.node, syntax)) - {unit.name or ""}),
            )
            for unit in units
            if unit.kind == "test"
        ]
    return found


def _in_data(text: str) -> Iterator[Atom]:
    yield from (text, *text.split("\n"), *re.split(r"[,\t\n]", text), *numbers_in(text))
    yield from (found[2] for found in _QUOTED.finditer(text))
