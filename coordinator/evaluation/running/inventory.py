"""The names of a commit's tests, found quickly.

This only decides which tests are worth a run, so a pattern is enough: a wrong name costs a run
and accuses nobody.
"""

import re
from collections import defaultdict
from functools import cached_property
from pathlib import PurePath

from coordinator.evaluation import file_kinds
from coordinator.repo.repository import Repository

_PATTERNS = {
    "python": re.compile(r"^[ \t]*(?:async )?def (test\w*)", re.MULTILINE),
    "go": re.compile(r"^func ((?:Test(?!Main\b)|Example|Fuzz)\w*)\(", re.MULTILINE),
    "rust": re.compile(r"#\[(?:\w+::)*test\b[^{]*?\bfn (\w+)"),
    "javascript": re.compile(
        r"""^[ \t]*(?:test|it)(?:\.\w+)?\(\s*(?:'([^'\\\n]+)'|"([^"\\\n]+)"|`([^`\\$\n]+)`)\s*,""",
        re.MULTILINE,
    ),
}


class Inventory:
    def __init__(self, repo: Repository, commit: str) -> None:
        self._repo = repo
        self._commit = commit

    @cached_property
    def sources(self) -> dict[str, str]:
        """The text of each file that may define tests."""
        files = self._repo.files(self._commit)
        chosen = {
            path: entry.blob
            for path, entry in files.items()
            if entry.is_file and file_kinds.holds_tests(path)
        }
        blobs = self._repo.blobs(chosen.values())
        return {path: blobs[blob].decode("utf-8", "replace") for path, blob in chosen.items()}

    @cached_property
    def by_file(self) -> dict[str, set[str]]:
        found = {
            path: {
                "".join(groups)
                for groups in _PATTERNS[file_kinds.language(path) or ""].findall(text)
            }
            for path, text in self.sources.items()
        }
        return {path: names for path, names in found.items() if names}

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for path, names in self.by_file.items():
            for name in names:
                files[name].append(path)
        return dict(files)

    def go_file(self, package: str, name: str) -> str | None:
        """The file of a test, from its package's import path."""

        def shared(path: str) -> int:
            folders, wanted = path.split("/")[-2::-1], package.split("/")[::-1]
            same = next(
                (n for n, (a, b) in enumerate(zip(folders, wanted, strict=False)) if a != b), None
            )
            return len(folders) if same is None else same - len(folders)

        return max(
            (p for p in self.by_name.get(name, ()) if p.endswith(".go")), key=shared, default=None
        )

    def compiled_from(self, built: str, name: str) -> str | None:
        """The TypeScript file of a test that ran from a built copy, such as `out/a.test.js`."""
        stem = PurePath(built).stem
        files = [path for path in self.by_name.get(name, ()) if PurePath(path).stem == stem]
        return files[0] if len(files) == 1 and file_kinds.language(built) == "javascript" else None

    def rust_file(self, title: str) -> str | None:
        *modules, name = title.split("::")
        files = [path for path in self.by_name.get(name, ()) if path.endswith(".rs")]
        return max(
            files, key=lambda path: len(set(re.split("[/.]", path)) & set(modules)), default=None
        )
