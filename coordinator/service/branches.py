"""Compares sprints with their repositories: a branch or its base may have moved."""

from dataclasses import dataclass

from coordinator.domain import events, names, wording
from coordinator.domain.contract import Contract, Progress
from coordinator.domain.documents import shorten
from coordinator.domain.report import Finding
from coordinator.domain.sprint import NEEDS_PERSON, Sprint, State, Work
from coordinator.repo import sprint_documents
from coordinator.repo.own_lines import compare_own_change, conflicting_files, find_squashed
from coordinator.repo.replay import Conflicts, Rewrite, commits_beyond, find_rewrite
from coordinator.repo.scratch_clones import scratch_clone_path
from coordinator.repo.workspace import Workspace
from coordinator.service import merges, report_files
from coordinator.service.branch_updates import BranchUpdate
from coordinator.service.context import Context
from coordinator.service.transitions import apply
from coordinator.store import reports, sprints


def pin_work(
    workspace: Workspace,
    sprint: Sprint,
    contract: Contract,
    progress: Progress,
    base: str,
    head: str,
) -> Work:
    """Keep `head`, which someone pushed to the sprint's branch, and describe it as work."""
    workspace.keep(sprint.sprint_id, head)
    return sprint_documents.describe_work(workspace, contract, progress, base, head)


@dataclass(frozen=True)
class Outdated:
    """A passed sprint's branch is to be put on its newer base, by a replay or else by a merge."""

    rewrite: Rewrite | None = None


Change = merges.Landed | Outdated | events.Event


def base_of(ctx: Context, sprint: Sprint, *, strictly: bool = False) -> tuple[Workspace, str]:
    """Return a sprint's workspace, and its parent's passed commit or else its base's head."""
    workspace, head = ctx.base(sprint.route, strictly=strictly)
    return workspace, sprint.base_commit(head)


def own_fork(workspace: Workspace, sprint: Sprint, base: str, commit: str) -> str:
    """Return the commit at which the sprint's own work begins, whatever became of its parent."""
    parent = sprint.parent
    if parent is None or workspace.is_ancestor(parent.merged_commit or parent.commit, commit):
        bases = [base] if parent is None or parent.merged_commit else [base, parent.commit]
    else:
        bases = [base, *filter(workspace.resolve, parent.commits)]
    return workspace.attempt("merge-base", commit, *bases).text or workspace.fork_point(
        base, commit
    )


def observe(ctx: Context, workspace: Workspace, sprint: Sprint, base_head: str) -> Change | None:
    """Return what has happened to the sprint in its repository, without applying it."""
    if (commit := sprint.commit) is None:
        return None
    if workspace.is_ancestor(commit, base_head):
        return merges.Landed(base_head)
    if sprint.state not in (*NEEDS_PERSON, State.MERGING) and not sprint.settling:
        return None
    base, head = (
        sprint.base_commit(base_head),
        workspace.heads().get(sprint.require_branch(), commit),
    )
    fork = own_fork(workspace, sprint, base, commit)
    if squashed := _squashed(workspace, sprint, fork, base_head):
        return merges.Landed(squashed, "Its change was found in the base, as other commits.")
    if sprint.state is State.NEEDS_HUMAN_REVIEW or sprint.settling:
        return None
    if head != commit:
        with ctx.db.read() as tx:
            contract, progress = sprints.contract(tx, sprint.sprint_id)
        work = pin_work(workspace, sprint, contract, progress, base, head)
        is_newer = not workspace.is_ancestor(workspace.fork_point(base, head), commit)
        same = is_newer and compare_own_change(workspace, fork, commit, base, head).same_own_lines
        return events.BranchMoved(work, same)
    if rewrite := find_base_rewrite(ctx, workspace, sprint, base, head):
        if only_the_parent_moved(workspace, sprint, base, rewrite):
            return Outdated(rewrite)
        return events.BaseRewritten(wording.base_rewritten(sprint, rewrite.dropped))
    if sprint.state is State.MERGING or fork == base:
        return None
    if sprint.open_parent:
        return Outdated()
    files = conflicting_files(workspace, base, commit)
    return conflict(workspace, sprint, base, files) if files else None


def _squashed(workspace: Workspace, sprint: Sprint, fork: str, base_head: str) -> str | None:
    """Return the commit that holds the sprint's change. A forge reports its own merges."""
    parent = sprint.parent
    if sprint.route.forge or (parent and not parent.merged_commit):
        return None
    since = parent.merged_commit if parent else None
    return find_squashed(workspace, fork, sprint.require_commit(), base_head, since)


def conflict(
    workspace: Workspace,
    sprint: Sprint,
    base: str,
    files: tuple[str, ...] = (),
    failures: tuple[Finding, ...] = (),
) -> events.Conflicted | events.SentBack:
    """Return the event for work that conflicts with `base` in `files`, or fails together with it.

    If the base is as it was when the sprint began, the executor has caused that, and pays a round.
    """
    where = f"conflicts with {sprint.target_branch} in {shorten(', '.join(files), 300)}"
    reason = f"The work {where}." if files else failures[0].issue
    began = next(iter(sprint.built_on), None)
    if began and workspace.is_ancestor(base, began) and not sprint.submitted_head:
        return events.SentBack(reason, (*wording.conflicts(sprint, files), *failures))
    return events.Conflicted(reason, files, failures, base)


def find_base_rewrite(
    ctx: Context, workspace: Workspace, sprint: Sprint, base: str, commit: str
) -> Rewrite | None:
    """Return the rewrite of the base if `commit` builds on a commit that the base has dropped."""
    with ctx.db.read() as tx:
        judged_on = [
            reports.get(tx, sprint.sprint_id, outcome.number).get("base_commit")
            for outcome in sprint.rounds
        ]
    parent = sprint.parent
    built_on = [*sprint.built_on, *filter(None, judged_on), *(parent.commits if parent else ())]
    own = [*sprint.seen_commits, *filter(None, [sprint.submitted_head])]
    base_branch = sprint.route.require_base_branch()
    own += workspace.moved_off_base(sprint.require_branch(), base_branch)
    rewrite = find_rewrite(workspace, base_branch, base, commit, built_on, own)
    if rewrite and sprint.open_parent:
        # A stacked branch may have merged more of the base branch than its parent has.
        beyond = commits_beyond(workspace, workspace.base_head(base_branch), [commit])
        dropped = tuple(each for each in rewrite.dropped if each in beyond)
        return Rewrite(dropped, tuple(c for c in rewrite.own if c in beyond)) if dropped else None
    if rewrite and parent and parent.merged_commit:
        # A branch that has merged the parent's squashed copy may keep the parent's commits too.
        has_the_copy = workspace.is_ancestor(parent.merged_commit, commit)
        return (
            None
            if has_the_copy and only_the_parent_moved(workspace, sprint, base, rewrite)
            else rewrite
        )
    return rewrite


def only_the_parent_moved(
    workspace: Workspace, sprint: Sprint, base: str, rewrite: Rewrite
) -> bool:
    """Return whether the dropped commits are a parent's, whose work `base` has as other commits."""
    parent = sprint.parent
    if parent is None or parent.state == "cancelled":
        return False
    if not workspace.is_ancestor(parent.merged_commit or parent.commit, base):
        return False
    return set(rewrite.dropped) <= set(commits_beyond(workspace, base, parent.commits))


def bring_up_to_date(
    ctx: Context,
    workspace: Workspace,
    sprint: Sprint,
    base: str,
    outdated: Outdated,
    *,
    for_child: str | None = None,
) -> events.Event | None:
    """Put the sprint's branch on `base`, and return the event of that. None: someone has pushed.

    `for_child` is the id of a sprint that is stacked on this one, if that needs the newer base.
    """
    commit, settings = sprint.require_commit(), ctx.within(sprint.route).settings
    with ctx.db.read() as tx:
        contract, progress = sprints.contract(tx, sprint.sprint_id)
    with scratch_clone_path() as place:
        update = BranchUpdate(settings, workspace, sprint, base, place)
        rewrite = outdated.rewrite
        head = update.replayed(commit, rewrite, contract) if rewrite else update.merged(commit)
    if isinstance(head, Conflicts):
        return conflict(workspace, sprint, base, head.files)
    work = pin_work(workspace, sprint, contract, progress, base, head)
    if not workspace.advance(sprint.require_branch(), commit, head):
        return None
    if for_child:
        # A merge job that is running must start again. Otherwise the merge tests the result later.
        is_tested_now = sprint.state is State.MERGING
        reason = f"{sprint.target_branch} was merged in, for {for_child}."
    else:
        # A parent's new work may break this sprint's, which should not wait for the morning.
        is_tested_now = rewrite is None and sprint.state is State.AWAITING_APPROVAL
        reason = f"Its own lines were put on the newer {sprint.target_branch}."
    if work.empty or is_tested_now:
        return events.BranchMoved(work, base_only=True)
    return events.Updated(work, reason)


def reconcile(ctx: Context, sprint: Sprint, workspace: Workspace, base_head: str) -> None:
    """Apply what `observe` finds to the sprint, unless that has changed since it was read."""
    change = observe(ctx, workspace, sprint, base_head)
    if isinstance(change, merges.Landed):
        merges.record_landed(ctx, workspace, sprint, change)
        return
    if isinstance(change, Outdated):
        # An approved sprint's branch is its merge job's to move.
        base, waits = sprint.base_commit(base_head), sprint.state is State.AWAITING_APPROVAL
        change = bring_up_to_date(ctx, workspace, sprint, base, change) if waits else None
    if change is None:
        return
    with ctx.db.write() as tx:
        if sprints.get(tx, sprint.sprint_id).sprint != sprint:
            return
        apply(ctx, tx, sprint, change, names.COORDINATOR)
    report_files.write_pending(ctx)
