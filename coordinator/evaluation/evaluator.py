"""Runs the phases in order, and adds up the score (phases 6 and 7)."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from coordinator.domain import rubric, wording
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.report import DesignFidelity, Finding, HardFail, Report
from coordinator.evaluation.checks.artifacts import check_artifacts
from coordinator.evaluation.checks.code_under_test import check_code_is_tested
from coordinator.evaluation.checks.coverage import check_coverage
from coordinator.evaluation.checks.criteria import score_criteria
from coordinator.evaluation.checks.criterion_commands import CriterionChecks
from coordinator.evaluation.checks.documentation import check_documentation
from coordinator.evaluation.checks.evals import check_evals
from coordinator.evaluation.checks.evidence import EvidenceFinder
from coordinator.evaluation.checks.holdout import check_holdout
from coordinator.evaluation.checks.lint import changed_lint_scripts, check_lint
from coordinator.evaluation.checks.protected_files import check_terms
from coordinator.evaluation.checks.quality import check_quality
from coordinator.evaluation.checks.tampering import Tampering, check_tampering
from coordinator.evaluation.checks.tests import BaseRepaired, check_tests
from coordinator.evaluation.gate.running import EvalAgents
from coordinator.evaluation.judge.opinion import Judge
from coordinator.evaluation.judge.review import JudgeResult, JudgeReview, Weighed
from coordinator.evaluation.rules import Rules
from coordinator.evaluation.running.check_runner import CheckRunner
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.subject import Section, Subject
from coordinator.evaluation.testing.changed_tests import ChangedTests
from coordinator.repo import sprint_documents
from coordinator.repo.checkout import Checkout
from coordinator.runners.process import Shell

_BEST_WITHOUT_JUDGE = 100 - rubric.POINTS["design_fidelity"]


@dataclass(frozen=True)
class EvaluationOptions:
    """What an evaluation has to work with."""

    shell: Shell
    # A folder for test results by tree.
    cache: Path | None = None
    judge: Judge | None = None
    holdout_dir: Path | None = None
    # In place of the base's, for commits from before the repository had any.
    rules: Rules | None = None
    eval_agents: EvalAgents = field(default_factory=EvalAgents)


def evaluate(subject: Subject, options: EvaluationOptions, timestamp: str) -> Report:
    """Judge `subject` in a clean checkout. Raises `CouldNotRun` when there is no verdict."""
    try:
        return _evaluate_on_a_sound_base(subject, options, timestamp)
    except CouldNotRun as error:
        # The reason may quote what a check printed.
        error.args = (options.shell.log.secrets.mask(str(error)),)
        raise


def _evaluate_on_a_sound_base(
    subject: Subject, options: EvaluationOptions, timestamp: str
) -> Report:
    try:
        return _evaluate(subject, options, timestamp)
    except BaseRepaired as error:
        # The failure was never the work's, so it is judged as it would merge.
        clone = Checkout.create(subject.repo, options.shell.folder / "with-base", subject.base)
        if conflicts := clone.merge(subject.commit, "Trial"):
            raise CouldNotRun(
                f"{error} {subject.base_branch} has the repair, but conflicts with the work in "
                f"{', '.join(conflicts[:5])}. Reject the sprint, and ask for that merge.",
                permanent=True,
            ) from None
    report = _evaluate(replace(subject, repo=clone, commit=clone.head()), options, timestamp)
    note = f"Judged as merged with {subject.base_branch}, which has repaired a test since it began."
    return report.model_copy(
        update={"commit": subject.commit, "notes": f"{note}\n{report.notes}".strip()}
    )


def _evaluate(subject: Subject, options: EvaluationOptions, timestamp: str) -> Report:
    criteria = subject.claims()
    if not criteria:
        raise CouldNotRun(subject.contract.no_criteria(), permanent=True)
    runner = CheckRunner(
        subject.repo, subject.base, subject.base_branch, options.shell, options.rules
    )
    suite = Suite(runner, options.cache)
    changed_tests = ChangedTests(suite, subject)
    # Other commands may need what the tests build, so then no remembered result will do.
    fresh = bool(runner.commands.coverage) or any(criterion.check for criterion in criteria)
    own = check_tests(
        suite, subject.commit, subject.fork, {t.name for t in changed_tests.written}, fresh=fresh
    )
    checks = CriterionChecks(suite, subject, changed_tests, own.run)
    examiner = EvidenceFinder(suite, subject, changed_tests, own, checks)
    weighed = [(criterion, examiner.weigh(criterion)) for criterion in criteria]
    parts = {
        "work": _is_work(subject),
        "tests": own.section,
        "terms": check_terms(runner, subject),
        "lint": check_lint(runner, subject, changed_tests.with_base_lint()),
        "quality": check_quality(runner, subject),
        "artifacts": check_artifacts(subject),
        "coverage": check_coverage(runner, subject, own.run),
    }
    tampering = (
        Tampering() if own.broken else check_tampering(suite, subject, changed_tests, own.run)
    )
    if not (own.broken or tampering.is_plain):
        parts["code"] = check_code_is_tested(suite, subject, own.run)
    gate = check_evals(runner, subject, criteria, options.eval_agents)
    parts["evals"] = gate.section
    # What a check says of a file is more than the replay knows.
    said = {change.file for change in checks.changes}
    tampering.changes = [change for change in tampering.changes if change.file not in said]
    tampering.changes += [*checks.changes, *changed_lint_scripts(changed_tests), *gate.changes]
    weighed = [(criterion, gate.weigh(criterion, evidence)) for criterion, evidence in weighed]
    settled = tampering.is_plain or any(part.hard_fails for part in parts.values())
    gate.insist(settled=settled or any(evidence.decisive for _, evidence in weighed))
    parts["holdout"] = (
        Section() if settled else check_holdout(suite, changed_tests, options.holdout_dir)
    )
    result = _hear(subject, options.judge, weighed, tampering, settled=settled)
    tampering.settle(result.excused)
    own.section.details["flaky_tests"] += tampering.flaky
    if options.judge is None and runner.rules.pass_score > _BEST_WITHOUT_JUDGE:
        own.section.notes.append(
            f"`pass_score` is out of reach: with no judge the best is {_BEST_WITHOUT_JUDGE}."
        )
    return _report(subject, runner.rules, timestamp, parts, tampering, result)


def _hear(
    subject: Subject, judge: Judge | None, weighed: Weighed, tampering: Tampering, *, settled: bool
) -> JudgeResult:
    if judge is None:
        return JudgeResult(DesignFidelity(), weighed, [], {})
    if settled:
        return JudgeResult(
            DesignFidelity(notes="Not judged: the checks had settled the round."), weighed, [], {}
        )
    return JudgeReview(subject, weighed, tampering.weakened).ask(judge)


def _report(
    subject: Subject,
    rules: Rules,
    timestamp: str,
    parts: dict[str, Section],
    tampering: Tampering,
    result: JudgeResult,
) -> Report:
    contract = subject.contract
    criteria, results = score_criteria(
        subject, result.weighed, require_evidence=rules.require_evidence
    )
    documentation = check_documentation(rules.docs, subject)
    deductions = parts["quality"].points + parts["artifacts"].points
    breakdown = {
        "tests_pass": 0 if tampering.section.hard_fails else parts["tests"].points,
        "lint_clean": parts["lint"].points,
        "acceptance_criteria": criteria.points,
        "code_quality": max(0, rubric.POINTS["code_quality"] + deductions),
        "documentation": documentation.points,
        "design_fidelity": result.fidelity.score or 0,
    }
    sections = (
        tampering.section,
        *parts.values(),
        criteria,
        Section(findings=result.findings),
        documentation,
    )
    hard_fails = tuple(fail for section in sections for fail in section.hard_fails)
    findings = [finding for section in sections for finding in section.findings]
    total = sum(breakdown.values())
    return Report(
        sprint_id=subject.sprint_id,
        evaluation_round=subject.round,
        timestamp=timestamp,
        commit=subject.commit,
        base_commit=subject.base,
        design_doc=contract.design_doc.path if contract.design_doc else None,
        sprint_plan=contract.plan.path if contract.plan else None,
        total_score=total,
        pass_threshold=rules.pass_score,
        result=rubric.decide(total, rules.pass_score, vetoed=bool(hard_fails)),
        score_breakdown={**breakdown},
        hard_fails=hard_fails,
        automated_checks={
            key: value for part in parts.values() for key, value in part.details.items()
        },
        acceptance_criteria=results,
        test_changes=tuple(tampering.changes),
        documentation_check=documentation.details,
        design_fidelity=result.fidelity,
        feedback=tuple(sorted(findings, key=lambda finding: finding.severity != "high")),
        notes="\n".join([*contract.warnings, *(n for section in sections for n in section.notes)]),
    )


def _is_work(subject: Subject) -> Section:
    if not sprint_documents.changes_only_documents(subject.contract, subject.changes):
        return Section()
    problem, fix = wording.NO_COMMITS, "Implement the sprint and commit it."
    return Section(
        findings=[Finding(category="no_commits", issue=problem, suggestion=fix, severity="high")],
        hard_fails=[HardFail(condition="no_commits", details=problem)],
    )
