"""The names of a commit's tests, found quickly.

This only decides which tests are worth a run, so patterns are enough and nothing is parsed.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from coordinator.evaluation import file_kinds
from coordinator.evaluation.languages.registry import language_of
from coordinator.repo.repository import Repository


class Inventory:
    """The tests that one commit defines, by file and by name."""

    def __init__(self, repo: Repository, commit: str) -> None:
        self._repo = repo
        self._commit = commit

    @cached_property
    def sources(self) -> dict[str, str]:
        """The text of each file that may define tests."""
        return self._texts(file_kinds.holds_tests)

    @cached_property
    def helpers(self) -> dict[str, str]:
        """The text of the other code that lies with the tests."""
        return self._texts(
            lambda path: (
                path not in self.sources and file_kinds.is_test(path) and file_kinds.is_parsed(path)
            )
        )

    @cached_property
    def configuration(self) -> dict[str, str]:
        """The text of each file that configures the tests."""
        return self._texts(file_kinds.configures_tests)

    def _texts(self, wanted: Callable[[str], bool]) -> dict[str, str]:
        chosen = {
            path: entry.blob
            for path, entry in self._repo.files(self._commit).items()
            if entry.is_file and wanted(path)
        }
        blobs = self._repo.blobs(chosen.values())
        return {path: blobs[blob].decode("utf-8", "replace") for path, blob in chosen.items()}

    @cached_property
    def by_file(self) -> dict[str, set[str]]:
        found = {path: language_of(path).test_names(text) for path, text in self.sources.items()}
        return {path: names for path, names in found.items() if names}

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for path, names in self.by_file.items():
            for name in names:
                files[name].append(path)
        return dict(files)
