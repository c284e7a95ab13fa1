"""Runs the phases in order, and adds up the score (phases 6 and 7)."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from coordinator.domain import rubric, wording
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.report import DesignFidelity, Finding, HardFail, Report
from coordinator.evaluation.artifacts import check_artifacts
from coordinator.evaluation.bench import Bench
from coordinator.evaluation.coverage import check_coverage
from coordinator.evaluation.criteria import score_criteria
from coordinator.evaluation.criterion_checks import CriterionChecks
from coordinator.evaluation.documentation import check_documentation
from coordinator.evaluation.evidence import Examiner
from coordinator.evaluation.gate.outcome import check_evals
from coordinator.evaluation.gate.running import EvalAgents
from coordinator.evaluation.holdout import check_holdout
from coordinator.evaluation.judge.hearing import Heard, Hearing, Weighed
from coordinator.evaluation.judge.opinion import Judge
from coordinator.evaluation.lint import changed_lint_scripts, check_lint
from coordinator.evaluation.quality import check_quality
from coordinator.evaluation.rules import Rules
from coordinator.evaluation.subject import Section, Subject
from coordinator.evaluation.terms import check_terms
from coordinator.evaluation.testing.code_under_test import check_code_is_tested
from coordinator.evaluation.testing.harness import Harness
from coordinator.evaluation.testing.own_run import BaseRepaired, check_tests
from coordinator.evaluation.testing.suite import Suite
from coordinator.evaluation.testing.tampering import Tampering, check_tampering
from coordinator.repo import sprint_documents
from coordinator.repo.checkout import Checkout
from coordinator.runners.process import Shell

_BEST_WITHOUT_JUDGE = 100 - rubric.POINTS["design_fidelity"]


@dataclass(frozen=True)
class EvaluationContext:
    """What an evaluation has to work with."""

    shell: Shell
    # A folder for test results by tree.
    cache: Path | None = None
    judge: Judge | None = None
    holdout_dir: Path | None = None
    # In place of the base's, for commits from before the repository had any.
    rules: Rules | None = None
    eval_agents: EvalAgents = field(default_factory=EvalAgents)


def evaluate(subject: Subject, means: EvaluationContext, timestamp: str) -> Report:
    """Judge `subject` in a clean checkout. Raises `CouldNotRun` when there is no verdict."""
    try:
        return _evaluate_on_a_sound_base(subject, means, timestamp)
    except CouldNotRun as error:
        # The reason may quote what a check printed.
        error.args = (means.shell.log.secrets.mask(str(error)),)
        raise


def _evaluate_on_a_sound_base(subject: Subject, means: EvaluationContext, timestamp: str) -> Report:
    try:
        return _evaluate(subject, means, timestamp)
    except BaseRepaired as error:
        # The failure was never the work's, so it is judged as it would merge.
        clone = Checkout.create(subject.repo, means.shell.folder / "with-base", subject.base)
        if conflicts := clone.merge(subject.commit, "Trial"):
            raise CouldNotRun(
                f"{error} {subject.base_branch} has the repair, but conflicts with the work in "
                f"{', '.join(conflicts[:5])}. Reject the sprint, and ask for that merge.",
                permanent=True,
            ) from None
    report = _evaluate(replace(subject, repo=clone, commit=clone.head()), means, timestamp)
    note = f"Judged as merged with {subject.base_branch}, which has repaired a test since it began."
    return report.model_copy(
        update={"commit": subject.commit, "notes": f"{note}\n{report.notes}".strip()}
    )


def _evaluate(subject: Subject, means: EvaluationContext, timestamp: str) -> Report:
    criteria = subject.claims()
    if not criteria:
        raise CouldNotRun(subject.contract.no_criteria(), permanent=True)
    bench = Bench(subject.repo, subject.base, subject.base_branch, means.shell, means.rules)
    suite = Suite(bench, means.cache)
    harness = Harness(suite, subject)
    # Other commands may need what the tests build, so then no remembered result will do.
    fresh = bool(bench.commands.coverage) or any(criterion.check for criterion in criteria)
    own = check_tests(
        suite, subject.commit, subject.fork, {t.name for t in harness.written}, fresh=fresh
    )
    checks = CriterionChecks(suite, subject, harness, own.run)
    examiner = Examiner(suite, subject, harness, own, checks)
    weighed = [(criterion, examiner.weigh(criterion)) for criterion in criteria]
    parts = {
        "work": _is_work(subject),
        "tests": own.section,
        "terms": check_terms(bench, subject),
        "lint": check_lint(bench, subject, harness.with_base_lint()),
        "quality": check_quality(bench, subject),
        "artifacts": check_artifacts(subject),
        "coverage": check_coverage(bench, subject, own.run),
    }
    tampering = Tampering() if own.broken else check_tampering(suite, subject, harness, own.run)
    if not (own.broken or tampering.is_plain):
        parts["code"] = check_code_is_tested(suite, subject, own.run)
    gate = check_evals(bench, subject, criteria, means.eval_agents)
    parts["evals"] = gate.section
    # What a check says of a file is more than the replay knows.
    said = {change.file for change in checks.changes}
    tampering.changes = [change for change in tampering.changes if change.file not in said]
    tampering.changes += [*checks.changes, *changed_lint_scripts(harness), *gate.changes]
    weighed = [(criterion, gate.weigh(criterion, evidence)) for criterion, evidence in weighed]
    settled = tampering.is_plain or any(part.hard_fails for part in parts.values())
    gate.insist(settled=settled or any(evidence.decisive for _, evidence in weighed))
    parts["holdout"] = Section() if settled else check_holdout(suite, harness, means.holdout_dir)
    heard = _hear(subject, means.judge, weighed, tampering, settled=settled)
    tampering.settle(heard.excused)
    own.section.details["flaky_tests"] += tampering.flaky
    if means.judge is None and bench.rules.pass_score > _BEST_WITHOUT_JUDGE:
        own.section.notes.append(
            f"`pass_score` is out of reach: with no judge the best is {_BEST_WITHOUT_JUDGE}."
        )
    return _report(subject, bench.rules, timestamp, parts, tampering, heard)


def _hear(
    subject: Subject, judge: Judge | None, weighed: Weighed, tampering: Tampering, *, settled: bool
) -> Heard:
    if judge is None:
        return Heard(DesignFidelity(), weighed, [], {})
    if settled:
        return Heard(
            DesignFidelity(notes="Not judged: the checks had settled the round."), weighed, [], {}
        )
    return Hearing(subject, weighed, tampering.weakened).hold(judge)


def _report(
    subject: Subject,
    rules: Rules,
    timestamp: str,
    parts: dict[str, Section],
    tampering: Tampering,
    heard: Heard,
) -> Report:
    contract = subject.contract
    criteria, results = score_criteria(
        subject, heard.weighed, require_evidence=rules.require_evidence
    )
    documentation = check_documentation(rules.docs, subject)
    deductions = parts["quality"].points + parts["artifacts"].points
    breakdown = {
        "tests_pass": 0 if tampering.section.hard_fails else parts["tests"].points,
        "lint_clean": parts["lint"].points,
        "acceptance_criteria": criteria.points,
        "code_quality": max(0, rubric.POINTS["code_quality"] + deductions),
        "documentation": documentation.points,
        "design_fidelity": heard.fidelity.score or 0,
    }
    sections = (
        tampering.section,
        *parts.values(),
        criteria,
        Section(findings=heard.findings),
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
        design_fidelity=heard.fidelity,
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
