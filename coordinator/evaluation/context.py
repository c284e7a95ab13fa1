"""What every check is given: the round, the means to run commands, and the results so far."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from coordinator.config.schema import Agent
from coordinator.domain.report import Condition, RequestResult
from coordinator.domain.review_requests import ReviewRequest
from coordinator.evaluation.edited_files import EditedFile, edited_files
from coordinator.evaluation.gate.running import EvalAgents
from coordinator.evaluation.judge.opinion import Judge
from coordinator.evaluation.parsing.results import SuiteRun
from coordinator.evaluation.proof.analysis import WorkAnalysis
from coordinator.evaluation.proof.without_work import WithoutTheWork
from coordinator.evaluation.protected import ProtectedFiles
from coordinator.evaluation.rules import Rules
from coordinator.evaluation.running.check_runner import CheckRunner
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.section import CriteriaEvidence, Section, WeakenedTest
from coordinator.evaluation.subject import Subject
from coordinator.evaluation.testing.asked_changes import AskedChanges
from coordinator.evaluation.testing.changed_tests import ChangedTests
from coordinator.runners.process import Shell


@dataclass(frozen=True)
class EvaluationOptions:
    """The shell, the agents and the folders that an evaluation uses."""

    shell: Shell
    # A folder for test results by tree.
    cache: Path | None = None
    judge: Judge | None = None
    holdout_dir: Path | None = None
    # In place of the base's, for commits from before the repository had any.
    rules: Rules | None = None
    eval_agents: EvalAgents = field(default_factory=EvalAgents)
    # The configured evaluator, whose scripts or instruction files are protected.
    evaluator: Agent | None = None


class EvaluationContext:
    """One evaluation in progress."""

    # The work's own run of the tests, which `check_tests` sets.
    test_run: SuiteRun

    def __init__(self, subject: Subject, options: EvaluationOptions) -> None:
        self.subject = subject
        self.options = options
        self.runner = CheckRunner(
            subject.repo, subject.base, subject.base_branch, options.shell, options.rules
        )
        self.rules = self.runner.rules
        self.suite = Suite(self.runner, options.cache)
        self.protected = ProtectedFiles(self.suite, subject, options.evaluator)
        self.changed_tests = ChangedTests(self.suite, subject, self.protected)

        # The sections of the checks that have run.
        self.sections: list[Section] = []
        # Whether `check_tests` blamed a failure on the work.
        self.tests_broken = False
        # `check_evidence` sets this, and later checks revise it.
        self.evidence: CriteriaEvidence = []
        # `check_tampering` sets this.
        self.weakened: list[WeakenedTest] = []
        # `check_tampering` and `check_acceptance` set this. No judge can excuse it.
        self.plainly_tampered = False
        # From the judge, by a weakened test's title: the line of the design doc that asks for it.
        self.excused: dict[str, str] = {}
        self.request_rulings: dict[ReviewRequest, RequestResult] = {}

    @cached_property
    def work(self) -> WorkAnalysis:
        return WorkAnalysis(
            self.subject, self.changed_tests, self.suite.inventory(self.subject.commit)
        )

    @cached_property
    def without_the_work(self) -> WithoutTheWork:
        return WithoutTheWork(self.suite, self.subject, self.changed_tests)

    @property
    def is_worth_proving(self) -> bool:
        """Whether proof is on, and the tests that it relies on can be believed."""
        # A judge may yet excuse a changed expectation, and so may whoever reads `verify`'s answers.
        will_fail = self.weakened and not self.options.judge and self.subject.is_sprint
        return self.rules.proof and not (self.tests_broken or self.plainly_tampered or will_fail)

    @cached_property
    def edited_files(self) -> list[EditedFile]:
        return edited_files(self.subject)

    @cached_property
    def asked(self) -> AskedChanges:
        """What the fixed task asks to change about the tests."""
        return AskedChanges(self.subject.fixed_task, self.edited_files)

    @property
    def has_failed(self) -> bool:
        """Whether the round has failed already, so that the costly checks can be left out.

        The holdout does not count, since it tells the executor nothing and the judge might.
        """
        conditions = {fail.condition for section in self.sections for fail in section.hard_fails}
        return self.plainly_tampered or bool(conditions - {Condition.HOLDOUT_FAILED})

    @property
    def reported_files(self) -> set[str]:
        """The protected files whose change an earlier check has told the approver of."""
        return {change.file for section in self.sections for change in section.test_changes}
