"""Runs the phases in order, and adds up the score (phases 6 and 7)."""

import re

from coordinator.domain import rubric, wording
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.report import DesignFidelity, Finding, HardFail, Report
from coordinator.evaluation.artifacts import check_artifacts
from coordinator.evaluation.bench import Bench
from coordinator.evaluation.criteria import check_criteria
from coordinator.evaluation.documentation import check_documentation
from coordinator.evaluation.lint import check_lint
from coordinator.evaluation.quality import check_quality
from coordinator.evaluation.subject import Section, Subject
from coordinator.evaluation.suite import check_tests
from coordinator.repo import papers
from coordinator.runners.process import Shell


def evaluate(subject: Subject, shell: Shell, timestamp: str) -> Report:
    """Judge `subject` in a clean checkout. Raises `CouldNotRun` when there is no verdict."""
    contract = subject.contract
    if not contract.criteria():
        raise CouldNotRun(contract.no_criteria(), permanent=True)
    bench = Bench(subject.repo, subject.base, subject.base_branch, shell)
    tests = check_tests(bench, subject.commit, subject.fork)
    lint = check_lint(bench, subject)
    criteria, results = check_criteria(bench, subject, tests)
    quality, artifacts = check_quality(bench, subject), check_artifacts(subject)
    documentation = check_documentation(bench.rules.docs, subject)
    fidelity = DesignFidelity()
    breakdown = {
        "tests_pass": tests.points,
        "lint_clean": lint.points,
        "acceptance_criteria": criteria.points,
        "code_quality": max(0, rubric.POINTS["code_quality"] + quality.points + artifacts.points),
        "documentation": documentation.points,
        "design_fidelity": fidelity.score or 0,
    }
    sections = (_is_work(subject), tests, criteria, lint, quality, artifacts, documentation)
    hard_fails = tuple(fail for section in sections for fail in section.hard_fails)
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
        pass_threshold=bench.rules.pass_score,
        result=rubric.decide(total, bench.rules.pass_score, vetoed=bool(hard_fails)),
        score_breakdown={**breakdown},
        hard_fails=hard_fails,
        automated_checks={
            **tests.details,
            **lint.details,
            **quality.details,
            "coverage_pct": _coverage(bench, subject),
        },
        acceptance_criteria=tuple(results),
        documentation_check=documentation.details,
        design_fidelity=fidelity,
        feedback=tuple(finding for section in sections for finding in section.findings),
        notes="\n".join([*contract.warnings, *(n for section in sections for n in section.notes)]),
    )


def _is_work(subject: Subject) -> Section:
    if not papers.only_paperwork(subject.contract, subject.changes):
        return Section()
    problem, fix = wording.NO_COMMITS, "Implement the sprint and commit it."
    return Section(
        findings=[Finding(category="no_commits", issue=problem, suggestion=fix, severity="high")],
        hard_fails=[HardFail(condition="no_commits", details=problem)],
    )


def _coverage(bench: Bench, subject: Subject) -> float | None:
    """The last percentage that the command prints. It is reported, not scored."""
    if bench.commands.coverage is None:
        return None
    output = bench.at(subject.commit).run(bench.commands.coverage).output
    figures = re.findall(r"(?<![\d.\[])(?<!\[ )(\d{1,3}(?:\.\d+)?) ?%", output)
    return float(figures[-1]) if figures else None
