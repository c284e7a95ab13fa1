"""Which of the changed files are tests, what tests lean on, or configuration."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from coordinator.evaluation import file_kinds
from coordinator.evaluation.check_scripts import CheckScripts
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.subject import Subject
from coordinator.evaluation.testing import configuration

Role = Literal["tests", "support", "configuration"]

_TEST_FOLDER = re.compile(r"(^|/)(tests?|testdata|__\w+__)/")
# Names that a product has for its own files too.
_AMBIGUOUS = re.compile(r"(?:^|/)(spec|fixtures|snapshots|expected|goldens?)/|([^/]+)\.\w+$")
_SCRIPT = re.compile(r"(^|[/_.-])(run_?)?(tests?|checks?|ci|verify)([/_.-]|$)")
_HELPERS = re.compile(r"(^|/)(testing|test_?utils?|assertions)(\.\w+$|/)")


@dataclass
class Roles:
    suite: Suite
    subject: Subject
    _searches: dict[str, bool] = field(default_factory=dict)

    def of(self, path: str) -> Role | None:
        """None for the product's own files."""
        is_script = path in self._scripts or (path in self._recipe_words and _SCRIPT.search(path))
        if configuration.configures_tests(path) or (
            (is_script or self._is_protected(path)) and not file_kinds.holds_tests(path)
        ):
            return "configuration"
        if file_kinds.holds_tests(path):
            return "tests"
        if file_kinds.is_test(path):
            return "support" if _TEST_FOLDER.search(path) or not self._product_uses(path) else None
        return "support" if self._is_test_data(path) or self._loses_an_assertion(path) else None

    @cached_property
    def _is_protected(self) -> Callable[[str], bool]:
        return file_kinds.matcher(self.suite.runner.rules.protected)

    @cached_property
    def _scripts(self) -> set[str]:
        """The scripts that the projects' test commands run, outside the folders of tests."""
        scripts = CheckScripts(self.subject.repo, self.subject.fork)
        each = (scripts.of(command, folder) for folder, command in self.suite.commands.items())
        return {path for found in each for path in found if not file_kinds.is_test(path)}

    @cached_property
    def _recipe_words(self) -> set[str]:
        """Among them are the scripts that the test command goes through."""
        repo, fork = self.subject.repo, self.subject.fork
        recipes = [
            self.suite.command,
            *(repo.document(fork, n) or "" for n in ("Makefile", "package.json")),
        ]
        return {word.removeprefix("./") for word in re.findall(r"[\w./-]+", "\n".join(recipes))}

    @cached_property
    def _test_text(self) -> str:
        return "\n".join(self.suite.inventory(self.subject.fork).sources.values())

    def _in_product(self, pattern: str) -> bool:
        if pattern not in self._searches:
            commit = self.subject.commit
            found = self.subject.repo.attempt(
                "grep", "-lIzE", "--no-color", "-e", pattern, commit, "--"
            ).text
            users = (name.removeprefix(f"{commit}:") for name in found.split("\0"))
            self._searches[pattern] = any(
                file_kinds.is_code(user) and not file_kinds.is_test(user) for user in users
            )
        return self._searches[pattern]

    def _product_uses(self, path: str) -> bool:
        match = _AMBIGUOUS.search(path)
        name = _loosely((match[1] or match[2]) if match else path)
        if file_kinds.language(path):
            return self._in_product(rf"(import|require|from).*[^[:alnum:]_]{name}([^[:alnum:]_]|$)")
        return self._in_product(rf"""["'/]{name}["'/.]""")

    def _is_test_data(self, path: str) -> bool:
        """Data outside the test folders that only tests name: itself, or its folder."""
        extension = file_kinds.extension(path)
        if extension in file_kinds.CODE | file_kinds.PROSE or path not in self.subject.repo.files(
            self.subject.fork
        ):
            return False
        named = [part for part in path.split("/")[-2:] if part != "src" and self._tests_name(part)]
        patterns = (rf"""["'/]{_loosely(part)}["'/]""" for part in path.split("/")[-2:])
        return bool(named) and not any(map(self._in_product, patterns))

    def _tests_name(self, part: str) -> bool:
        return part in self._test_text and bool(
            re.search(rf"""["'/]{re.escape(part)}["'/]""", self._test_text)
        )

    def _loses_an_assertion(self, path: str) -> bool:
        """A product may ship helpers for tests. They count as such once an assertion is edited."""
        if not _HELPERS.search(path):
            return False
        old, new = (
            self.subject.repo.document(c, path) or ""
            for c in (self.subject.fork, self.subject.commit)
        )
        return any(
            line not in new for line in re.findall(r"(?m)^\s*(assert\b.*(?:[=<>]| in ).*)", old)
        )


def _loosely(name: str) -> str:
    """A pattern for `name` that is safe in any dialect."""
    return re.sub(r"[^A-Za-z0-9_]", ".", name)
