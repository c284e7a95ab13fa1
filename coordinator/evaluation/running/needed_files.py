"""Which test files a runner must load to find some tests, and whether the others can matter."""

import re
from collections.abc import Collection, Iterable
from posixpath import dirname

from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.parsing.file_names import stem
from coordinator.evaluation.parsing.results import SuiteRun, TestResult
from coordinator.evaluation.running.inventory import Inventory

# One process loads this many characters of tests in less time than a further run takes to start.
_FEW_CHARACTERS = 40_000


def files_holding(
    tests: Inventory, names: Collection[str], seen: Iterable[SuiteRun]
) -> set[str] | None:
    """Return the files that may define or inherit the named tests, or None if any file may.

    `seen` are runs that show where tests of those names have come from.
    """
    if not all(name in tests.by_name for name in names):
        return None
    sources = tests.sources | tests.helpers
    found = {path for name in names for path in tests.by_name[name]}
    found |= {r.group for run in seen for r in run.results if r.name in names} & sources.keys()
    found |= {
        path
        for path, text in tests.helpers.items()
        if language_of(path).test_names(text).intersection(names)
    }
    pending = set(found)
    while pending:
        patterns = {language_of(path).import_of(path) for path in pending}
        if None in patterns:
            return None
        imports = re.compile("|".join(filter(None, patterns)))
        pending = {p for p, text in sources.items() if p not in found and imports.search(text)}
        found |= pending
    return found & tests.sources.keys()


def likeliest_to_load(
    tests: Inventory, results: Iterable[TestResult], paths: Collection[str]
) -> TestResult | None:
    """Return one of `results` from the test file that says most about the source at `paths`."""
    # A runner is asked for a test by the name that its source spells out.
    by_file = {r.group: r for r in results if r.name in tests.by_file.get(r.group, ())}
    stems = {dirname(p).rpartition("/")[2] if stem(p) == "index" else stem(p) for p in paths}
    folders = set(map(dirname, paths))

    def rank(file: str) -> tuple[bool, bool, bool, int]:
        text = tests.sources[file]
        named, mentioned = (any(name in place for name in stems) for place in (file, text))
        return named, dirname(file) in folders, mentioned, -len(text)

    return by_file[max(by_file, key=rank)] if by_file else None


def share_a_process(tests: Inventory, commands: str) -> bool:
    """Return whether loading one test file may change what the tests of another do."""
    languages = {language_of(path) for path in tests.by_file}
    return any(language.loads_tests_together(commands, tests) for language in languages)


def spares_little(tests: Inventory, files: Collection[str], *, one_process: bool) -> bool:
    """Return whether a run that loads only `files` is hardly quicker than one that loads all."""
    spared = sum(len(tests.sources[path]) for path in tests.by_file if path not in files)
    return spared < (_FEW_CHARACTERS if one_process else 1)
