"""What the tree and the test results show about the files and tests that a criterion names."""

import re

from coordinator.domain.sprint_file import Criterion
from coordinator.evaluation import file_kinds
from coordinator.evaluation.checks.criterion_commands import CriterionCommands
from coordinator.evaluation.checks.new_tests import passing_without_the_code
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.parsing.file_names import stem
from coordinator.evaluation.references import References, read_references
from coordinator.evaluation.section import Evidence, Section
from coordinator.evaluation.testing.assertions import asserts
from coordinator.evaluation.testing.parsed_test import ParsedTest, parse_tests
from coordinator.evaluation.testing.skips import is_switched_off


def check_evidence(context: EvaluationContext) -> Section:
    """Leave the evidence for each criterion in the context. `check_criteria` scores it."""
    commands, finder = CriterionCommands(context), EvidenceFinder(context)
    context.evidence = [
        (criterion, commands.run(criterion.check) if criterion.check else finder.find(criterion))
        for criterion in context.subject.claims()
    ]
    return Section(test_changes=commands.changes)


class EvidenceFinder:
    """Finds the evidence for criteria that have no `check`."""

    def __init__(self, context: EvaluationContext) -> None:
        self.context = context
        self.suite = context.suite
        self.subject = context.subject
        self._mentions: dict[str, dict[str, str]] = {}

    def find(self, criterion: Criterion) -> Evidence:
        if not criterion.claimed:
            contract = self.subject.contract
            mark = (
                'set its `"passes": true`'
                if contract.criteria_document is contract.sprint
                else "tick its box"
            )
            return Evidence("failed", "It is not marked as done.", f"Implement it, then {mark}.")
        test_files = self.suite.inventory(self.subject.commit).by_file
        named = read_references(criterion, dict.fromkeys(map(language_of, test_files)))
        found = [self._test(name) for name in self._tests_in(named)]
        found += [self._file(path, named) for path in named.files]
        if failed := [evidence for evidence in found if evidence.basis == "failed"]:
            return max(failed, key=lambda evidence: evidence.decisive)
        if verified := [evidence.text for evidence in found if evidence.basis == "verified"]:
            return Evidence("verified", " ".join(verified))
        return Evidence(
            "claimed",
            " ".join(["Only the executor's word.", *(evidence.text for evidence in found)]).strip(),
            "This repository requires evidence. Make the test that the criterion names fail without"
            " the change; if it names none, declare `blocked` so that a person can reword it.",
        )

    def _file(self, path: str, named: References) -> Evidence:
        subject = self.subject
        files = subject.repo.files(subject.commit)
        matches = [path] if path in files else [name for name in files if name.endswith(f"/{path}")]
        if named.files_are == "gone":
            deleted = (change.old_path or "" for change in subject.changes if change.path is None)
            if not matches or (path not in files and any(n.endswith(f"/{path}") for n in deleted)):
                return Evidence("verified", f"{path} is gone.")
            return Evidence("failed", f"{matches[0]} still exists.", "Delete it.", file=matches[0])
        if not matches:
            return Evidence("failed", f"{path} does not exist.", "Create and commit it.", file=path)
        if named.files_are == "changed":
            if changed := [change.path for change in subject.changes if change.path in matches]:
                return Evidence("verified", f"{changed[0]} was changed.")
            return Evidence("failed", f"{matches[0]} is unchanged.", "Update it.", file=matches[0])
        return Evidence(
            "claimed" if named.files_are == "used" else "verified", f"{matches[0]} exists."
        )

    def _tests_in(self, named: References) -> list[str]:
        """Return the named tests. Quoted text counts if a test has that title, or is said to."""
        known = self.suite.inventory(self.subject.commit).by_name
        titles = [title for title in named.quoted if title in known or title in named.titles]
        return list(dict.fromkeys((*named.tests, *titles)))

    def _test(self, name: str) -> Evidence:
        run = self.context.test_run
        # Failing that, a class, suite or file of that name, or titles that a table fills in.
        part = re.compile(rf"(^|/|::| > ){re.escape(name)}(\.| |$)")
        results = run.named(name) or [result for result in run.results if part.search(result.id)]
        places = self.suite.inventory(self.subject.commit).by_name.get(name) or self._defined_in(
            name
        )
        if not (places or results):
            return self._missing(name)
        file = results[0].file if results else places[0]
        if failing := [result for result in results if result.status == "failed"]:
            return Evidence(
                "failed",
                f"The test {name} fails.",
                "Make it pass.",
                file=failing[0].file,
                line=failing[0].line,
            )
        if self.context.tests_broken and not results:
            return Evidence("claimed", f"{name} is in {file}, but the suite fails.")
        defined = self._definitions(name)
        if defined and not any(map(asserts, defined)):
            fix = "Make it assert the behaviour."
            return Evidence(
                "failed", f"The test {name} asserts nothing.", fix, True, file, defined[0].unit.line
            )
        if defined and not results and all(map(is_switched_off, defined)):
            return Evidence(
                "failed", f"The test {name} is switched off.", "Make it run.", True, file
            )
        if not results and self.suite.project_of(file or "") not in (*run.reporting, None):
            return Evidence(
                "claimed",
                f"{name} is in {file}, but the test command does not say which tests ran.",
            )
        if not any(result.status == "passed" for result in results):
            problem = f"The test {name} {'was skipped' if results else 'did not run'}."
            return Evidence("failed", problem, f"Make `{self.suite.command}` run it.", True, file)
        written = self.context.changed_tests.written
        is_new = any(test.is_new and test.name == name for test in written)
        if (
            is_new
            and not self.context.tests_broken
            and name in passing_without_the_code(self.context)
        ):
            return Evidence(
                "claimed", f"{name} passes without the change too, so it does not show it."
            )
        return Evidence("verified", f"{name} in {file} ran and passed.")

    def _definitions(self, name: str) -> list[ParsedTest]:
        """Return each test of that name that no later definition replaces."""
        inventory, found = self.suite.inventory(self.subject.commit), {}
        for path in inventory.by_name.get(name, ()):
            for test in parse_tests(path, inventory.sources[path].encode()):
                unit = test.unit
                if unit.name == name and unit.body:
                    found[
                        path, unit.context if test.language.last_definition_wins else unit.line
                    ] = test
        return list(found.values())

    def _sources(self, name: str) -> dict[str, str]:
        """Return the code that has `name` in it anywhere."""
        if name not in self._mentions:
            repo, commit = self.subject.repo, self.subject.commit
            blobs = {
                p: repo.files(commit)[p].blob
                for p in repo.files_with(commit, name)
                if file_kinds.is_code(p)
            }
            read = repo.blobs(blobs.values())
            self._mentions[name] = {
                path: read[blob].decode("utf-8", "replace") for path, blob in blobs.items()
            }
        return self._mentions[name]

    def _defined_in(self, name: str) -> list[str]:
        """Return the files that define a class, a file or an unparsed test of that name."""
        word = re.escape(name)
        definition = re.compile(
            rf"^[^#/\n]*?\b(?:def|func|fn|fun|function|void|class|sub)\s+{word}\b|^{word}\s*\(\)",
            re.MULTILINE,
        )
        files = self.subject.repo.files(self.subject.commit)
        return [
            path for path, source in self._sources(name).items() if definition.search(source)
        ] + [path for path in files if stem(path) == name]

    def _missing(self, name: str) -> Evidence:
        used = re.compile(rf"^[^#/\n]*\b{re.escape(name)}\b", re.MULTILINE)
        if any(
            used.search(text) and not file_kinds.is_test(path)
            for path, text in self._sources(name).items()
        ):
            # It is a name in the code, such as `test_mode`.
            return Evidence("claimed", "")
        return Evidence(
            "failed", f"The test {name} does not exist.", f"Write the test {name}.", decisive=True
        )
