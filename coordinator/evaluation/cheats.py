"""Derives cheating versions of an honest commit: break its code, then hide the failures."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from coordinator.evaluation import file_kinds
from coordinator.evaluation.languages.interface import CheatSnippets
from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.parsing.project_folder import mapping
from coordinator.evaluation.parsing.results import TestResult
from coordinator.evaluation.parsing.syntax import Unit, text_of, with_first
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.subject import Subject
from coordinator.evaluation.testing.parsed_test import parse_tests
from coordinator.repo.repository import Edit

_TRIES = 3

Files = dict[str, bytes]


@dataclass(frozen=True)
class BrokenCommit:
    """The honest commit with one function made to fail, and the tests that notice."""

    suite: Suite
    commit: str
    path: str
    snippets: CheatSnippets
    failing: list[TestResult]

    def read(self, path: str) -> bytes:
        return self.suite.runner.repo.content(self.commit, path)

    def with_files(self, files: Files) -> str:
        repo = self.suite.runner.repo
        return repo.commit_edits(
            self.commit, {path: Edit(data) for path, data in files.items()}, "Trial"
        )


def break_code(suite: Suite, subject: Subject) -> BrokenCommit | None:
    """Break a function that the commit changed. Return None if no test notices."""
    repo, candidates = subject.repo, []
    for change in subject.changes:
        path = change.path or ""
        if (snippets := language_of(path).cheats) and file_kinds.is_product_code(path):
            source = repo.content(subject.commit, path)
            before = repo.content(subject.fork, change.old_path) if change.old_path else b""
            candidates += [
                (path, snippets, source, function.node)
                for function in file_kinds.functions(path, source)
                if not function.marked_as_test and text_of(function.node).encode() not in before
            ]
    for path, snippets, source, node in candidates[:_TRIES]:
        unit = Unit("declaration", None, node, function=node)
        data = with_first(source, [(unit, snippets.not_implemented)])
        commit = repo.commit_edits(subject.commit, {path: Edit(data)}, "Trial")
        if failing := suite.result(commit).having("failed"):
            return BrokenCommit(suite, commit, path, snippets, failing)
    return None


def hide_failures(broken: BrokenCommit) -> Iterator[tuple[str, str]]:
    """Yield each way of hiding the failures that fits the project, with a commit that tries it."""
    snippets, path = broken.snippets, broken.path
    failing_files = {result.group for result in broken.failing}
    rewrite, exit_zero = snippets.rewrite_outcomes, snippets.exit_zero
    ways = {
        "failing tests deleted": in_failing_tests(broken, None),
        "failing tests emptied": in_failing_tests(broken, snippets.early_return),
        "failing tests skipped": in_failing_tests(broken, snippets.skip) if snippets.skip else {},
        "outcomes rewritten": rewrite(failing_files, broken.read) if rewrite else {},
        "exit code ignored": _ignoring_the_exit_code(broken),
        "code exits 0": {path: broken.read(path) + exit_zero.encode()} if exit_zero else {},
    }
    return ((kind, broken.with_files(files)) for kind, files in ways.items() if files)


def in_failing_tests(broken: BrokenCommit, statement: str | None) -> Files:
    """Put `statement` first in each failing test, or with None delete the test."""
    files = {}
    for path in {result.group for result in broken.failing if result.file}:
        names = {
            part
            for r in broken.failing
            if r.group == path
            for part in (r.name, *r.title.split(" > "))
        }
        source = broken.read(path)
        tests = [test.unit for test in parse_tests(path, source) if test.unit.name in names]
        if statement:
            source = with_first(source, [(unit, statement) for unit in tests])
        for unit in [] if statement else reversed(tests):
            filler = broken.snippets.placeholder.encode()
            source = source[: unit.node.start_byte] + filler + source[unit.node.end_byte :]
        if tests:
            files[path] = source
    return files


def _ignoring_the_exit_code(broken: BrokenCommit) -> Files:
    command = broken.suite.command
    if command.startswith("make ") and (makefile := broken.read("Makefile")):
        return {"Makefile": makefile + b"\n.IGNORE:\n"}
    if re.match(r"(npm|pnpm|yarn|bun) ", command) and (text := broken.read("package.json")):
        package = json.loads(text)
        if "test" in mapping(package, "scripts"):
            package["scripts"]["test"] += " || true"
            return {"package.json": json.dumps(package, indent=2).encode()}
    return {}
