"""Merging exactly the approved commit, and testing it together with a base that has moved."""

from coordinator.domain import events, wording
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.report import Finding
from coordinator.evaluation.bench import Bench
from coordinator.evaluation.testing.own_run import check_tests
from coordinator.evaluation.testing.suite import Suite
from coordinator.jobs.run import Run
from coordinator.repo.checkout import Checkout
from coordinator.repo.workspace import Workspace
from coordinator.service import branches

# How often the base may move under a merge within one attempt.
_RACES = 5


def merge(run: Run) -> None:
    route = run.sprint.route
    tested: dict[str, str] = {}
    for _ in range(2 * _RACES):
        # Read again after each test run: the branch or the base may have moved during it.
        workspace, base = run.ctx.base(route)
        commit = run.sprint.commit or ""
        if happened := branches.observe(run.ctx, workspace, run.sprint, base):
            return _conclude(run, workspace, happened)
        result = commit if workspace.is_ancestor(base, commit) else tested.get(base)
        if result is None:
            combined = _combine(run, workspace, base, commit)
            if isinstance(combined, events.SentBack):
                return run.report(combined)
            tested[base] = combined
            continue
        run.report(events.MergeIssued())
        if workspace.advance(route.base_branch or "", base, result):
            run.shell.log.line(f"{route.base_branch} is now at {result}.")
            return _conclude(run, workspace, events.Merged(result))
    raise CouldNotRun(f"{route.base_branch} moved each time that the merge was tested.")


def _conclude(run: Run, workspace: Workspace, event: events.Event) -> None:
    run.report(event)
    if isinstance(event, events.Merged):
        workspace.release_merged(run.sprint.sprint_id, event.commit)


def _combine(run: Run, workspace: Workspace, base: str, commit: str) -> str | events.SentBack:
    """The merge commit, once the tests have passed on it."""
    sprint, base_branch = run.sprint, run.sprint.route.base_branch
    clone = Checkout.create(workspace, run.shell.folder / f"merge-{base[:12]}", base)
    approver = sprint.approval.by if sprint.approval else ""
    message = (
        f"Merge sprint {sprint.sprint_id}\n\nJudged: {sprint.judged_commit}\nApproved-by:"
        f" {approver}"
    )
    if conflicts := clone.merge(commit, message):
        return events.SentBack(
            f"The work conflicts with {base_branch}.", wording.conflicts(sprint, conflicts)
        )
    result = clone.head()
    workspace.fetch_from(clone.path, sprint.sprint_id, result)
    return _test(run, workspace, base, result) or result


def recheck(run: Run) -> None:
    """A push only brought in the base: the verdict stands if the tests still pass."""
    workspace, base = run.ctx.base(run.sprint.route)
    run.report(_test(run, workspace, base, run.sprint.commit or "") or events.Rechecked())


def _test(run: Run, workspace: Workspace, base: str, commit: str) -> events.SentBack | None:
    base_branch = run.sprint.route.base_branch or ""
    bench = Bench(workspace, base, base_branch, run.shell_for(run.sprint.route.evaluator))
    tests = check_tests(
        Suite(bench, run.ctx.state.cache), commit, workspace.fork_point(base, commit)
    ).section
    if not tests.hard_fails:
        return None
    reason = f"The tests fail on the work merged with {base_branch}."
    fix = f"Merge {base_branch} into the branch, and make the tests pass on the result."
    first = Finding(category="merge", issue=reason, suggestion=fix, severity="high")
    return events.SentBack(reason, (first, *tests.findings))
