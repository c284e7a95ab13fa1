"""Tests passed work together with a base that has moved."""

from coordinator.domain import events
from coordinator.domain.report import Finding
from coordinator.domain.sprint import Sprint
from coordinator.evaluation.checks.lint import score_static_checks, static_checks
from coordinator.evaluation.checks.tests import run_tests
from coordinator.evaluation.running.check_runner import CheckRunner
from coordinator.evaluation.running.suite import Suite
from coordinator.jobs.run import Run
from coordinator.repo.repository import Repository
from coordinator.service import branches


def merge_message(sprint: Sprint) -> str:
    """Return the merge commit's message, which names the judged commit and the approver."""
    approver = sprint.approval.by if sprint.approval else ""
    trailers = f"Judged: {sprint.judged_commit}\nApproved-by: {approver}"
    return f"Merge sprint {sprint.sprint_id}\n\n{trailers}"


def recheck(run: Run) -> None:
    """Run the tests on a head that only brought in the base. If they pass, the verdict is kept."""
    workspace, base = branches.base_of(run.ctx, run.sprint)
    found = failures(run, workspace, base, run.sprint.require_commit())
    run.report(
        branches.conflict(workspace, run.sprint, base, (), found) if found else events.Rechecked()
    )


def failures(run: Run, repo: Repository, base: str, commit: str) -> tuple[Finding, ...]:
    """Return the findings if the tests or checks fail on `commit`, which has the base in it."""
    route, target = run.sprint.route, run.sprint.target_branch
    runner = CheckRunner(repo, base, route.require_base_branch(), run.shell_for(route.evaluator))
    fork = repo.fork_point(base, commit)
    failed, what = run_tests(Suite(runner, run.ctx.state.cache), commit, fork)[1], "tests"
    can_refuse = runner.rules.require_clean or any(c.kind == "lock" for c in static_checks(runner))
    if can_refuse and not failed.hard_fails:
        failed, what = score_static_checks(runner, fork, commit), "checks"
    if not failed.hard_fails:
        return ()
    reason = f"The {what} fail on the work merged with {target}."
    fix = f"Merge {target} into the branch, and make the {what} pass on the result."
    first = Finding(category="merge", issue=reason, suggestion=fix, severity="high")
    return tuple(map(run.shell.log.secrets.mask_prose, (first, *failed.findings)))
