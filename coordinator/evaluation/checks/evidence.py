"""What the tree and the test results show about the files and tests that a criterion names.

Evidence is `verified` only if it fails without the work, or if the criterion asks for no change.
"""

import re
from dataclasses import replace

from coordinator.domain.report import Basis
from coordinator.domain.sprint_file import Criterion
from coordinator.evaluation import file_kinds
from coordinator.evaluation.checks.criterion_commands import CriterionCommands
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.parsing.file_names import stem
from coordinator.evaluation.proof.kept_behaviour import asks_for_no_change
from coordinator.evaluation.proof.without_work import results_of
from coordinator.evaluation.references import References, named_check, read_references
from coordinator.evaluation.section import Evidence, Section
from coordinator.evaluation.testing.assertions import asserts
from coordinator.evaluation.testing.parsed_test import ParsedTest, parse_tests
from coordinator.evaluation.testing.skips import is_switched_off

# A name that the wording puts into a file, as in "Create Wallet in money.py".
_NAME_IN_A_FILE = re.compile(r"`([A-Za-z_]\w*)(?:\(\))?`|(?<=\s)([A-Z][a-z]\w+|\w+_\w+)(?=[\s(,])")


def check_evidence(context: EvaluationContext) -> Section:
    """Leave the evidence for each criterion in the context. `check_criteria` scores it."""
    commands, finder = CriterionCommands(context), EvidenceFinder(context)
    context.evidence = [
        (
            criterion,
            commands.run(criterion.check, criterion.text)
            if criterion.check
            else finder.find(criterion),
        )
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
            mark = self.subject.contract.how_to_claim
            return Evidence("failed", "It is not marked as done.", f"Implement it, then {mark}.")
        test_files = self.suite.inventory(self.subject.commit).by_file
        named = read_references(criterion, dict.fromkeys(map(language_of, test_files)))
        if self._says_the_suite_passes(criterion.text):
            return self._suite()
        holds = asks_for_no_change(criterion.text)
        tests = [self._test(name, holds=holds) for name in self._tests_in(named)]
        files = [self._file(path, named, criterion.text, holds=holds) for path in named.files]
        found = [*tests, *files]
        if failed := [evidence for evidence in found if evidence.basis == "failed"]:
            return max(failed, key=lambda evidence: evidence.decisive)
        # That a test's file exists says nothing more about the test.
        deciding = tests if any(evidence.text for evidence in tests) else files
        if verified := [evidence for evidence in deciding if evidence.basis == "verified"]:
            strongest = max(verified, key=lambda evidence: evidence.shows_change)
            return replace(strongest, text=" ".join(e.text for e in found if e.basis == "verified"))
        return Evidence(
            "claimed",
            " ".join(["Only the executor's word.", *(evidence.text for evidence in found)]).strip(),
            "This repository requires evidence. Make the test that the criterion names fail without"
            " the change; if it names none, declare `blocked` so that a person can reword it.",
        )

    def _says_the_suite_passes(self, wording: str) -> bool:
        command = rf"\W*{re.escape(self.suite.command)}\W* (still )?(passes|is green|exits 0)\W*"
        return named_check(wording) == "test" or bool(re.fullmatch(command, wording))

    def _suite(self) -> Evidence:
        run = self.context.test_run
        if self.context.tests_broken:
            return Evidence("failed", f"`{run.command}` fails.", "Make it pass.")
        count = f", with {len(run.having('passed'))} tests" if run.results else ""
        return Evidence("verified", f"`{run.command}` ran and passed{count}.", ran=True)

    def _file(self, path: str, named: References, wording: str, *, holds: bool) -> Evidence:
        subject = self.subject
        files = subject.repo.files(subject.commit)
        matches = [path] if path in files else [name for name in files if name.endswith(f"/{path}")]
        if named.files_are == "gone":
            deleted = (c.old_path or "" for c in subject.changes if c.old_path not in files)
            if path not in files and any(f"/{name}".endswith(f"/{path}") for name in deleted):
                return Evidence("verified", f"{path} is gone.", shows_change=True)
            if not matches:
                return Evidence("claimed", f"{path} did not exist before the work either.")
            return Evidence("failed", f"{matches[0]} still exists.", "Delete it.", file=matches[0])
        if not matches:
            if any(f"/{each.path}".endswith(f"/{path}") for each in subject.contract.references):
                return Evidence("claimed", f"{path} is an uncommitted document of the sprint.")
            return Evidence("failed", f"{path} does not exist.", "Create and commit it.", file=path)
        changed = [change.path for change in subject.changes if change.path in matches]
        if named.files_are == "changed":
            if changed:
                return Evidence("verified", f"{changed[0]} was changed.", shows_change=True)
            return Evidence("failed", f"{matches[0]} is unchanged.", "Update it.", file=matches[0])
        if named.files_are == "used" or holds:
            basis: Basis = "claimed" if named.files_are == "used" else "verified"
            return Evidence(basis, f"{matches[0]} exists.")
        return self._created(next(filter(None, changed), matches[0]), wording.replace(path, ""))

    def _created(self, path: str, wording: str) -> Evidence:
        """Return whether the work made the file, or put into it the names that the wording has."""
        repo, subject = self.subject.repo, self.subject
        old, new = (repo.content(commit, path) for commit in (subject.fork, subject.commit))
        found = _NAME_IN_A_FILE.findall(wording) if file_kinds.is_code(path) else []
        names = [quoted or bare for quoted, bare in found]

        def has(content: bytes, name: str) -> bool:
            return bool(re.search(rb"\b%s\b" % name.encode(), content))

        if missing := [name for name in names if not has(new, name)]:
            return Evidence("claimed", f"{path} exists, but has no {missing[0]}.")
        if path not in repo.files(subject.fork):
            return Evidence("verified", f"{path} exists.", shows_change=True)
        if added := [name for name in names if not has(old, name)]:
            return Evidence("verified", f"{path} now has {added[0]}.", shows_change=True)
        return Evidence("claimed", f"{path} was there before the work.")

    def _tests_in(self, named: References) -> list[str]:
        """Return the named tests. Quoted text counts if a test has that title, or is said to."""
        known = self.suite.inventory(self.subject.commit).by_name
        titles = [title for title in named.quoted if title in known or title in named.titles]
        return list(dict.fromkeys((*named.tests, *titles)))

    def _test(self, name: str, *, holds: bool) -> Evidence:
        """Return what a named test shows. With `holds`, it need not fail without the work."""
        run = self.context.test_run
        results = results_of(name, run)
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
            problem = f"{name} is in {file}, but the suite fails and it was not seen to pass."
            return Evidence("failed", problem, "Make it load, run and pass.", file=file)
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
        passed = f"{name} in {file} ran and passed"
        if holds:
            return Evidence("verified", f"{passed}.", ran=True)
        # A class or a suite stands for the tests in it.
        names = {result.name for result in results if result.status == "passed"}
        without = self.context.without_the_work
        if self.context.work.task.is_about_tests and names & without.written:
            return Evidence("verified", f"{passed}, and is the work.", shows_change=True, ran=True)
        if without.passing(names, run) == names:
            text = f"{name} passes without the change too, so it does not show it."
            return Evidence("claimed", text)
        text = f"{passed}, and fails without the change."
        return Evidence("verified", text, shows_change=True, ran=True)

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
