"""Keeps a commit that the base has dropped out of the sprints that were built on it."""

from collections.abc import Callable

from coordinator.domain import events, wording
from coordinator.jobs.run import Run
from coordinator.repo.marker import another_repository, read_marker
from coordinator.repo.replay import Conflicts, Rewrite
from coordinator.repo.workspace import Workspace
from coordinator.service import branches
from coordinator.service.branch_updates import BranchUpdate
from coordinator.service.stack_updates import update_parents
from coordinator.store import sprints

Handler = Callable[[Run], None]


def before_executing(execute: Handler) -> Handler:
    """Wrap the execute job, so that it records the base and first replays the branch if needed.

    A conflict is left until the executor has handed in, since it may resolve that by itself.
    """

    def handler(run: Run) -> None:
        if run.sprint.open_parent:
            update_parents(run.ctx, run.sprint)
            run.reload()
        workspace, base = branches.base_of(run.ctx, run.sprint)
        _check_is_the_same_repository(run, workspace)
        with run.ctx.db.write() as tx:
            before = run.current(tx)
            run.sprint = before.building_on(base)
            sprints.save(tx, before, run.sprint)
        head = workspace.heads().get(run.sprint.require_branch())
        if head and (
            rewrite := branches.find_base_rewrite(run.ctx, workspace, run.sprint, base, head)
        ):
            _replay_branch(run, workspace, base, head, rewrite)
        execute(run)

    return handler


def _check_is_the_same_repository(run: Run, workspace: Workspace) -> None:
    """Raise if the workspace has lost its marker and has none of the sprint's base commits.

    Without its marker it may be a new clone, which is fine, or another repository altogether.
    """
    route, built_on = run.sprint.route, run.sprint.built_on
    unmarked = route.marker and read_marker(workspace.path) != route.marker
    if unmarked and built_on and not any(map(workspace.resolve, built_on)):
        raise another_repository(route.workspace or "")


def before_judging(judge: Handler) -> Handler:
    """Wrap a job that judges, so that work which contains a dropped commit is replayed instead.

    The job that follows the replay then judges it.
    """

    def handler(run: Run) -> None:
        sprint, commit = run.sprint, run.sprint.require_commit()
        workspace, base = branches.base_of(run.ctx, sprint)
        rewrite = branches.find_base_rewrite(run.ctx, workspace, sprint, base, commit)
        if rewrite is None:
            return judge(run)
        replayed = _replay_branch(run, workspace, base, commit, rewrite)
        cause, dropped = wording.base_rewritten(sprint, rewrite.dropped), rewrite.dropped
        if sprint.parent and branches.only_the_parent_moved(workspace, sprint, base, rewrite):
            cause, dropped = f"The work of {sprint.parent.sprint_id} is now other commits.", ()
        if isinstance(replayed, Conflicts):
            findings = wording.replay_conflicts(sprint, rewrite.dropped, replayed.files)
            reason = (
                f"{cause} Without that, the work conflicts in {', '.join(replayed.files[:10])}."
            )
            return run.report(events.ReplayConflicted(reason, findings))
        work = branches.pin_work(workspace, sprint, run.contract, run.progress, base, replayed)
        reason = f"{cause} The sprint's own commits were replayed, and are judged again."
        return run.report(events.Replayed(work, dropped, reason))

    return handler


def _replay_branch(
    run: Run, workspace: Workspace, base: str, commit: str, rewrite: Rewrite
) -> str | Conflicts:
    """Replay the sprint's own commits on `base`, and return the new head or the conflicts.

    The branch moves to that head, unless someone has pushed to it meanwhile.
    """
    sprint, branch = run.sprint, run.sprint.require_branch()
    update = BranchUpdate(run.ctx.settings, workspace, sprint, base, run.shell.folder / "replay")
    replayed = update.replayed(commit, rewrite, run.contract)
    if isinstance(replayed, Conflicts):
        return replayed
    head = workspace.heads().get(branch)
    # This job may have moved the branch already, and died before it could record that.
    if (
        head
        and workspace.tree(head) == workspace.tree(replayed)
        and not branches.find_base_rewrite(run.ctx, workspace, sprint, base, head)
    ):
        return head
    kept = workspace.keep(sprint.sprint_id, commit)
    run.reload()
    workspace.advance(branch, commit, replayed)
    run.shell.log.line(
        f"{wording.base_rewritten(sprint, rewrite.dropped)} The work is now {replayed}, and its "
        f"earlier form is kept as {kept}."
    )
    return replayed
