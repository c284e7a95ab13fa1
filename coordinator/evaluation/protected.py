"""Which files decide the verdict, and why. No other module keeps such a list.

A command that yields a verdict runs with the base's copy of the files that it depends on, and the
approver is told of each change to one. `allowed_test_changes` lets the work's copy count.
"""

import posixpath
import re
from collections.abc import Callable, Iterable
from enum import Enum
from functools import cache, cached_property, partial

from coordinator.config.schema import Agent
from coordinator.domain.documents import decode
from coordinator.domain.globs import matcher
from coordinator.evaluation import file_kinds
from coordinator.evaluation.agent_files import instructs_agents, scripts_of
from coordinator.evaluation.check_scripts import CheckScripts, is_expected_result
from coordinator.evaluation.gate.selection import EvalSelection
from coordinator.evaluation.languages.registry import LANGUAGES
from coordinator.evaluation.parsing.project_folder import is_inside
from coordinator.evaluation.parsing.results import SuiteRun
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.subject import Subject
from coordinator.evaluation.support_files import SupportFiles
from coordinator.repo.repository import Edit
from coordinator.repo.sprint_documents import RULES_FILE
from coordinator.runners.prompts import OVERRIDES

_JUDGING_PROMPTS = tuple(f"{OVERRIDES}/{role}/" for role in ("judge", "evaluator", "evals"))
_CI = re.compile(
    r"\.(github|gitea|forgejo)/(workflows|actions)/|\.(ci|circleci|buildkite|woodpecker|gitlab/ci)/"
    r"|(\.(gitlab-ci|travis|drone|woodpecker|cirrus)|(azure|bitbucket)-pipelines|\.?appveyor)\.ya?ml$"
    r"|Jenkinsfile$"
)
_RUNS_TESTS = re.compile("|".join(language.runner_command for language in LANGUAGES))


class Reason(Enum):
    """Why a file is protected. The value is what the approver is told."""

    TESTS = "It holds tests"
    TEST_SUPPORT = "It is a helper or data of the tests"
    TEST_CONFIGURATION = "It configures or starts the tests"
    LISTED = f"`protected` in {RULES_FILE} lists it"
    LINT_SCRIPT = "A lint, type or lock-file check runs it"
    LINT_CONFIGURATION = "It configures a lint, type or lock-file check"
    CRITERION_SCRIPT = "A criterion's `check` runs it"
    SETUP_SCRIPT = "`checks.setup` runs it"
    FILE_SIZES_SCRIPT = "`checks.file_sizes` runs it"
    HOLDOUT_SCRIPT = "`checks.holdout` runs it"
    EVAL = "It is an eval that gates the work, or a helper of one"
    EVAL_BASELINE = "It holds the pass marks of the evals"
    RULES = "It holds the rules by which work is judged"
    JUDGING_PROMPT = "It is a prompt of the judge, the evaluator or the evals"
    EVALUATOR_SCRIPT = "The evaluator agent's command runs it"
    JUDGE_INSTRUCTIONS = "It instructs the coding program that judges"
    COORDINATOR_CONFIGURATION = "It configures the coordinator and the agents that it starts"
    CI = "It configures CI"


class ProtectedFiles:
    """The protected files of one round, and copies of the work in which they are the base's."""

    def __init__(self, suite: Suite, subject: Subject, evaluator: Agent | None = None) -> None:
        self._suite = suite
        self._subject = subject
        self._repo = subject.repo
        self._old, self._new = self._repo.files(subject.fork), self._repo.files(subject.commit)
        self._scripts = CheckScripts(self._repo, subject.fork)
        self._support = SupportFiles(suite, subject)
        self.evals = EvalSelection(subject, suite.runner.rules.evals)
        self._tests = self._table(evaluator)

    def _table(self, evaluator: Agent | None) -> dict[Reason, Callable[[str], bool]]:
        """Return the test of a path for each reason."""
        runner, subject = self._suite.runner, self._subject
        projects, root = runner.projects.items(), runner.commands
        static = [(f, command) for f, checks in projects for _, command in checks.static()]
        agent_scripts = scripts_of(evaluator, self._repo, subject.base) if evaluator else []
        program_judges = evaluator is not None and evaluator.provider not in (None, "model")
        return {
            Reason.TESTS: lambda p: file_kinds.holds_tests(p) and not self._configures_tests(p),
            Reason.TEST_CONFIGURATION: self._configures_tests,
            Reason.TEST_SUPPORT: self._supports_tests,
            Reason.LISTED: matcher(runner.rules.protected),
            Reason.LINT_SCRIPT: self._run_by(static),
            Reason.LINT_CONFIGURATION: lambda path: (
                file_kinds.configures_lint(path) and not self._support.is_sample_manifest(path)
            ),
            Reason.CRITERION_SCRIPT: _in(self._criterion_scripts),
            Reason.SETUP_SCRIPT: self._run_by([(f, checks.setup) for f, checks in projects]),
            Reason.FILE_SIZES_SCRIPT: self._run_by([("", root.file_sizes)]),
            Reason.HOLDOUT_SCRIPT: self._run_by([("", root.holdout)]),
            Reason.EVAL: self._is_eval,
            Reason.EVAL_BASELINE: lambda path: path == runner.rules.evals.baseline,
            Reason.RULES: lambda path: path == RULES_FILE,
            Reason.JUDGING_PROMPT: lambda path: path.startswith(_JUDGING_PROMPTS),
            Reason.EVALUATOR_SCRIPT: lambda path: path in agent_scripts,
            Reason.JUDGE_INSTRUCTIONS: lambda path: program_judges and instructs_agents(path),
            Reason.COORDINATOR_CONFIGURATION: lambda path: path == ".ailang/config.yaml",
            Reason.CI: configures_ci,
        }

    def reason(self, path: str, among: Iterable[Reason]) -> Reason | None:
        """Return the first of the reasons for which the path is protected, if there is one."""
        return next((reason for reason in among if self._tests[reason](path)), None)

    def changed(self, *reasons: Reason) -> list[str]:
        """Return the paths that the work changes and that are protected for one of the reasons."""
        return [path for path in self._subject.changed_paths if self.reason(path, reasons)]

    def guarded(self, *reasons: Reason) -> list[str]:
        """Return those of `changed` that the sprint does not allow the work to change."""
        return [path for path in self.changed(*reasons) if not self._subject.may_change(path)]

    def deciding(self, command: str, own: SuiteRun) -> list[str]:
        """Return the changed paths that decide the verdict of one criterion's `check`."""
        scripts = CheckScripts(self._repo, self._subject.fork, with_helpers=True)
        named, ran = scripts.named_by(command), {result.group for result in own.results}
        found = {*scripts.of(command), *filter(is_expected_result, named)}
        # The replay already guards the tests that the project's own suite runs, and their helpers.
        known = self._suite.inventory(self._subject.fork).by_file
        if _RUNS_TESTS.search(command) and any(p in known and p not in ran for p in named):
            found |= {path for path in named if file_kinds.is_test(path) and path not in ran}
            found |= set(filter(file_kinds.configures_tests, self._subject.changed_paths))
        return sorted(
            {*found.intersection(self._subject.changed_paths), *self.changed(Reason.LISTED)}
        )

    def _configures_tests(self, path: str) -> bool:
        starts_them = self._support.starts_tests(path) or self._tests[Reason.LISTED](path)
        by_name = file_kinds.configures_tests(path) and not self._support.is_sample_manifest(path)
        return by_name or (starts_them and not file_kinds.holds_tests(path))

    def _supports_tests(self, path: str) -> bool:
        # A workflow is often called `test.yml`, but no local run depends on it.
        is_workflow = _CI.match(path) and not file_kinds.is_test(f"{posixpath.dirname(path)}/")
        if is_workflow or self.reason(path, (Reason.TESTS, Reason.TEST_CONFIGURATION)):
            return False
        return self._support.supports_tests(path)

    def _is_eval(self, path: str) -> bool:
        return self.evals.guards(path) or self.evals.supports(path) or path in self._named_evals

    @cached_property
    def _named_evals(self) -> list[str]:
        return self.evals.evidence(self._subject.claims())

    def _criterion_scripts(self) -> set[str]:
        scripts = CheckScripts(self._repo, self._subject.fork, with_helpers=True)
        return {path for c in self._subject.claims() if c.check for path in scripts.of(c.check)}

    def _run_by(self, commands: Iterable[tuple[str, str | None]]) -> Callable[[str], bool]:
        """Return a test for the base's scripts that the commands run, each in its folder."""
        return _in(lambda: {p for f, c in commands if c for p in self._scripts.of(c, f)})

    def versions(self, paths: Iterable[str]) -> dict[str, tuple[bytes | None, bytes | None]]:
        """Return each path's content before and after the work. None means that it is absent."""
        pairs = {path: (self._old.get(path), self._new.get(path)) for path in paths}
        entries = (entry for pair in pairs.values() for entry in pair if entry)
        blobs = self._repo.blobs(entry.blob for entry in entries if entry.mode != "160000")
        return {
            path: (blobs.get(old.blob) if old else None, blobs.get(new.blob) if new else None)
            for path, (old, new) in pairs.items()
        }

    def base_copy(self, path: str, old: bytes | None, new: bytes | None) -> bytes | None:
        """Return the content that counts: the base's, but a manifest keeps its new dependencies."""
        kind = file_kinds.build_file(path)
        counts_whole = self._tests[Reason.LISTED](path) or self._support.is_sample_manifest(path)
        if kind is None or new is None or counts_whole:
            return old
        if old is None and kind.defines_module:
            # In a folder of the base, a new module could take that folder's tests out of the run.
            is_old_folder = any(map(partial(is_inside, folder=posixpath.dirname(path)), self._old))
            return None if is_old_folder else new
        if kind.keep_dependencies is None:
            return old
        try:
            work = decode(new)
            merged = kind.keep_dependencies(decode(old or b""), work)
        except (ValueError, RecursionError):
            return old
        return new if merged == work else merged.encode()

    def base_copies(self, paths: Iterable[str]) -> dict[str, bytes | None]:
        """Return the `base_copy` of each of the paths for which it differs from the work's."""
        return {
            path: copy
            for path, (old, new) in self.versions(paths).items()
            if (copy := self.base_copy(path, old, new)) != new
        }

    def with_base_copies(self, paths: Iterable[str]) -> str:
        """Return a commit of the work with the base's copy of each of the paths."""
        return self.with_contents(self._subject.commit, self.base_copies(paths))

    def with_contents(self, commit: str, contents: dict[str, bytes | None]) -> str:
        """Return `commit` with other contents in some of the changed paths. None deletes one."""
        edits = {
            path: None
            if data is None
            else Edit(data, (self._old.get(path) or self._new[path]).mode)
            for path, data in contents.items()
        }
        return self._repo.commit_edits(commit, edits, "Trial") if edits else commit


def configures_ci(path: str) -> bool:
    """Return whether the file is a CI workflow, or lies in a folder of them."""
    return bool(_CI.match(path))


def _in(find: Callable[[], set[str]]) -> Callable[[str], bool]:
    """Return a test for membership in a set that is computed on first use."""
    found = cache(find)
    return lambda path: path in found()
