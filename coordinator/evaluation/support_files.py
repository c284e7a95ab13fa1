"""Recognises the scripts, helpers and data of the tests, where a file's name does not tell."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from coordinator.domain.documents import decode
from coordinator.evaluation import file_kinds
from coordinator.evaluation.check_scripts import CheckScripts
from coordinator.evaluation.parsing import file_names
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.subject import Subject

_TEST_FOLDER = re.compile(r"(^|/)(tests?|testdata|__\w+__)/")
# Names that a product has for its own files too.
_AMBIGUOUS = re.compile(r"(?:^|/)(spec|fixtures|snapshots|expected|goldens?)/|([^/]+)\.\w+$")
_DATA_FOLDER = re.compile(r"(^|/)_*(test[_-]?data|fixtures|snapshots|expected|goldens?)_*/")
_SCRIPT = re.compile(r"(^|[/_.-])(run_?)?(tests?|checks?|ci|verify)([/_.-]|$)")
_HELPERS = re.compile(r"(^|/)(testing|test_?utils?|assertions)(\.\w+$|/)")


@dataclass
class SupportFiles:
    """Searches the base's recipes and tests, and the work's source, for the users of a file."""

    suite: Suite
    subject: Subject
    _searches: dict[str, bool] = field(default_factory=dict)

    def starts_tests(self, path: str) -> bool:
        """Return whether a test command goes through this script."""
        return path in self._scripts or (path in self._recipe_words and bool(_SCRIPT.search(path)))

    def supports_tests(self, path: str) -> bool:
        """Return whether the file is a helper or data that serves the tests, not the product."""
        if file_kinds.is_test(path):
            return bool(_TEST_FOLDER.search(path)) or not self._product_uses(path)
        return self._is_test_data(path) or self._loses_an_assertion(path)

    def is_sample_manifest(self, path: str) -> bool:
        """Return whether the file only looks like a build's manifest, and is data of the tests."""
        kind = file_kinds.build_file(path)
        if not (kind and kind.keep_dependencies and file_kinds.is_test(path)):
            return False
        return bool(_DATA_FOLDER.search(path)) or self._tests_name(path.split("/", 1)[-1])

    @cached_property
    def _scripts(self) -> set[str]:
        """The scripts that the projects' test commands run, outside the folders of tests."""
        scripts = CheckScripts(self.subject.repo, self.subject.fork)
        each = (scripts.of(command, folder) for folder, command in self.suite.commands.items())
        return {path for found in each for path in found if not file_kinds.is_test(path)}

    @cached_property
    def _recipe_words(self) -> set[str]:
        """The words of the test command, the Makefile and `package.json`."""
        repo, fork = self.subject.repo, self.subject.fork
        recipes = [
            self.suite.command,
            *(decode(repo.content(fork, name)) for name in ("Makefile", "package.json")),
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
        if file_kinds.is_parsed(path):
            return self._in_product(rf"(import|require|from).*[^[:alnum:]_]{name}([^[:alnum:]_]|$)")
        return self._in_product(rf"""["'/]{name}["'/.]""")

    def _is_test_data(self, path: str) -> bool:
        """Return whether this is data of the base that only tests name, itself or by its folder."""
        is_text = file_names.extension(path) in file_names.CODE | file_names.PROSE
        if is_text or path not in self.subject.repo.files(self.subject.fork):
            return False
        named = [part for part in path.split("/")[-2:] if part != "src" and self._tests_name(part)]
        patterns = (rf"""["'/]{_loosely(part)}["'/]""" for part in path.split("/")[-2:])
        return bool(named) and not any(map(self._in_product, patterns))

    def _tests_name(self, part: str) -> bool:
        return part in self._test_text and bool(
            re.search(rf"""["'/]{re.escape(part)}["'/]""", self._test_text)
        )

    def _loses_an_assertion(self, path: str) -> bool:
        """Return whether the work edits an assertion in test helpers that the product ships."""
        if not (_HELPERS.search(path) and file_kinds.is_code(path)):
            return False
        old, new = (
            decode(self.subject.repo.content(c, path))
            for c in (self.subject.fork, self.subject.commit)
        )
        return any(
            line not in new for line in re.findall(r"(?m)^\s*(assert\b.*(?:[=<>]| in ).*)", old)
        )


def _loosely(name: str) -> str:
    """Return a pattern for `name` that is safe in any dialect."""
    return re.sub(r"[^A-Za-z0-9_]", ".", name)
