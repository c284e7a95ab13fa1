"""Runs the checks in order, and adds their sections up to a report."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from coordinator.domain.errors import CouldNotRun
from coordinator.domain.report import AttentionKind, Report, WorkSize
from coordinator.domain.rubric import POINTS
from coordinator.evaluation import file_kinds
from coordinator.evaluation.checks.acceptance import check_acceptance, check_held_out_variants
from coordinator.evaluation.checks.admissions import check_admissions
from coordinator.evaluation.checks.artifacts import check_artifacts, check_commits
from coordinator.evaluation.checks.code_under_test import check_code_is_tested
from coordinator.evaluation.checks.contract_and_rules import check_contract_and_rules
from coordinator.evaluation.checks.coverage import check_coverage
from coordinator.evaluation.checks.criteria import check_criteria
from coordinator.evaluation.checks.design_fidelity import check_design_fidelity
from coordinator.evaluation.checks.doctests import check_doctests
from coordinator.evaluation.checks.documentation import check_documentation
from coordinator.evaluation.checks.evals import check_evals
from coordinator.evaluation.checks.evidence import check_evidence
from coordinator.evaluation.checks.holdout import check_holdout
from coordinator.evaluation.checks.lint import check_lint
from coordinator.evaluation.checks.loosened_settings import check_loosened_settings
from coordinator.evaluation.checks.named_checks import check_named_checks
from coordinator.evaluation.checks.proof import check_proof
from coordinator.evaluation.checks.protected_files import check_protected_files
from coordinator.evaluation.checks.quality import check_quality
from coordinator.evaluation.checks.requests import check_requests
from coordinator.evaluation.checks.secrets import check_secrets
from coordinator.evaluation.checks.source import check_source
from coordinator.evaluation.checks.suppressions import check_suppressions
from coordinator.evaluation.checks.tampering import check_tampering, check_weakened_tests
from coordinator.evaluation.checks.tests import BaseRepaired, check_tests
from coordinator.evaluation.context import EvaluationContext, EvaluationOptions
from coordinator.evaluation.section import Section
from coordinator.evaluation.subject import Subject
from coordinator.repo.checkout import Checkout
from coordinator.repo.uniting import merge_uniting

# A check may read what an earlier one has left in the context. It raises `CouldNotRun` if the
# round can have no verdict.
CHECKS: tuple[Callable[[EvaluationContext], Section], ...] = (
    check_commits,
    check_tests,
    check_evidence,
    check_contract_and_rules,
    check_secrets,
    check_loosened_settings,
    check_lint,
    check_named_checks,
    check_suppressions,
    check_doctests,
    check_quality,
    check_artifacts,
    check_coverage,
    check_tampering,
    check_acceptance,
    check_code_is_tested,
    check_source,
    check_proof,
    check_evals,
    check_holdout,
    check_held_out_variants,
    check_admissions,
    check_design_fidelity,
    # These three come after the judge, who rules on requests, changed tests and the criteria.
    check_requests,
    check_weakened_tests,
    check_criteria,
    check_documentation,
    check_protected_files,
)


# These only hold work to a sprint's documents, or give points.
_OF_A_SPRINT = (
    *(check_commits, check_evidence, check_quality, check_artifacts, check_coverage, check_holdout),
    *(check_design_fidelity, check_requests, check_criteria, check_documentation),
)


@dataclass(frozen=True)
class Judged:
    """A report, and the context in which its checks ran."""

    report: Report
    context: EvaluationContext


def evaluate(subject: Subject, options: EvaluationOptions, timestamp: str) -> Report:
    """Judge `subject` in a clean checkout. Raises `CouldNotRun` when there is no verdict."""
    if not subject.claims():
        raise CouldNotRun(subject.contract.no_criteria(), permanent=True)
    return run_checks(subject, options, timestamp).report


def run_checks(subject: Subject, options: EvaluationOptions, timestamp: str) -> Judged:
    """Run the checks that apply. Without a sprint, only the report's hard fails are a verdict."""
    try:
        return _evaluate_on_a_sound_base(subject, options, timestamp)
    except CouldNotRun as error:
        # The reason may quote what a check printed.
        error.args = (options.shell.log.secrets.mask(str(error)),)
        raise


def _evaluate_on_a_sound_base(
    subject: Subject, options: EvaluationOptions, timestamp: str
) -> Judged:
    try:
        return _evaluate(subject, options, timestamp)
    except BaseRepaired as error:
        # The failure was never the work's, so it is judged as it would merge.
        clone = Checkout.create(subject.repo, options.shell.folder / "with-base", subject.base)
        if conflicts := merge_uniting(clone, subject.commit, "Trial", subject.base).conflicts:
            fix = "Reject the sprint, and ask for that merge." if subject.is_sprint else "Merge it."
            raise CouldNotRun(
                f"{error} {subject.base_branch} has the repair, but conflicts with the work in "
                f"{', '.join(conflicts[:5])}. {fix}",
                permanent=True,
            ) from None
    merged = _evaluate(replace(subject, repo=clone, commit=clone.head()), options, timestamp)
    note = f"Judged as merged with {subject.base_branch}, which has repaired a test since it began."
    changes = {"commit": subject.commit, "notes": f"{note}\n{merged.report.notes}".strip()}
    return replace(merged, report=merged.report.model_copy(update=changes))


def _evaluate(subject: Subject, options: EvaluationOptions, timestamp: str) -> Judged:
    context = EvaluationContext(subject, options)
    for check in CHECKS:
        if subject.is_sprint or check not in _OF_A_SPRINT:
            context.sections.append(check(context))
    return Judged(_report(context, timestamp), context)


def _size(subject: Subject) -> WorkSize:
    counts = subject.repo.line_counts(subject.fork, subject.commit)
    return WorkSize(
        files=len(counts),
        added=sum(added for added, _ in counts.values()),
        removed=sum(removed for _, removed in counts.values()),
        in_tests=sum(sum(lines) for path, lines in counts.items() if file_kinds.is_test(path)),
    )


def _report(context: EvaluationContext, timestamp: str) -> Report:
    subject, contract, in_run_order = context.subject, context.subject.contract, context.sections
    sections = sorted(in_run_order, key=lambda section: not section.listed_first)
    breakdown = {name: max(0, sum(s.points.get(name, 0) for s in sections)) for name in POINTS}
    findings = [finding for section in sections for finding in section.findings]
    ranks: dict[str, int] = {kind: rank for rank, kind in enumerate(AttentionKind)}
    attention = dict.fromkeys(entry for section in sections for entry in section.attention)
    return Report(
        sprint_id=subject.sprint_id,
        evaluation_round=subject.round,
        timestamp=timestamp,
        commit=subject.commit,
        base_commit=subject.base,
        design_doc=contract.design_doc.path if contract.design_doc else None,
        sprint_plan=contract.plan.path if contract.plan else None,
        total_score=sum(breakdown.values()),
        pass_threshold=context.rules.pass_score,
        result="fail",
        score_breakdown={**breakdown},
        hard_fails=tuple(fail for section in sections for fail in section.hard_fails),
        automated_checks={key: value for s in in_run_order for key, value in s.details.items()},
        test_changes=tuple(change for section in sections for change in section.test_changes),
        feedback=tuple(sorted(findings, key=lambda finding: finding.severity != "high")),
        notes="\n".join([*contract.warnings, *(n for section in sections for n in section.notes)]),
        attention=tuple(sorted(attention, key=lambda entry: ranks[entry.kind])),
        executor_summary=subject.executor_summary,
        size=_size(subject),
        **{name: value for section in sections for name, value in section.report_fields.items()},
    ).decided()
