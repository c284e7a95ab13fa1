"""Tests passed work together with a base that has moved."""

from coordinator.domain import events, wording
from coordinator.domain.report import Finding
from coordinator.domain.sprint import Sprint
from coordinator.evaluation.checks.lint import score_static_checks, static_checks
from coordinator.evaluation.checks.tests import run_tests
from coordinator.evaluation.running.check_runner import CheckRunner
from coordinator.evaluation.running.suite import Suite
from coordinator.jobs import sprint_commits
from coordinator.jobs.run import Run
from coordinator.repo.checkout import Checkout
from coordinator.repo.workspace import Workspace


def merge_message(sprint: Sprint) -> str:
    """Return the merge commit's message, which names the judged commit and the approver."""
    approver = sprint.approval.by if sprint.approval else ""
    trailers = f"Judged: {sprint.judged_commit}\nApproved-by: {approver}"
    return f"Merge sprint {sprint.sprint_id}\n\n{trailers}"


def combine(run: Run, workspace: Workspace, base: str, commit: str) -> str | events.SentBack:
    """Merge `commit` into `base` in a clone, and test the result.

    Returns the merge commit, or the event that sends the work back for a conflict or a failure.
    """
    sprint = run.sprint
    clone = Checkout.create(workspace, run.shell.folder / f"merge-{base[:12]}", base)
    if conflicts := clone.merge(commit, merge_message(sprint)):
        reason = f"The work conflicts with {sprint.route.base_branch}."
        return events.SentBack(reason, wording.conflicts(sprint, conflicts))
    result = sprint_commits.author(run.ctx.settings, workspace, sprint).reissue(clone, clone.head())
    workspace.fetch_from(clone.path, sprint.sprint_id, result)
    return _test_with_base(run, workspace, base, result) or result


def recheck(run: Run) -> None:
    """Run the tests on a head that only brought in the base. If they pass, the verdict is kept."""
    workspace, base = run.ctx.base(run.sprint.route)
    run.report(
        _test_with_base(run, workspace, base, run.sprint.require_commit()) or events.Rechecked()
    )


def _test_with_base(
    run: Run, workspace: Workspace, base: str, commit: str
) -> events.SentBack | None:
    """Return the event that sends the work back if the tests or checks fail on `commit`."""
    base_branch = run.sprint.route.require_base_branch()
    runner = CheckRunner(workspace, base, base_branch, run.shell_for(run.sprint.route.evaluator))
    fork = workspace.fork_point(base, commit)
    failed, what = run_tests(Suite(runner, run.ctx.state.cache), commit, fork)[1], "tests"
    can_refuse = runner.rules.require_clean or any(c.kind == "lock" for c in static_checks(runner))
    if can_refuse and not failed.hard_fails:
        failed, what = score_static_checks(runner, fork, commit), "checks"
    if not failed.hard_fails:
        return None
    reason = f"The {what} fail on the work merged with {base_branch}."
    fix = f"Merge {base_branch} into the branch, and make the {what} pass on the result."
    first = Finding(category="merge", issue=reason, suggestion=fix, severity="high")
    return events.SentBack(reason, (first, *failed.findings))
