"""The job that runs the executor in a private clone, and puts its work on the branch."""

from contextlib import suppress

from coordinator.domain import events, executor_summary, moves
from coordinator.domain.contract import Progress
from coordinator.domain.errors import CoordinatorError, CouldNotRun
from coordinator.domain.sprint import State
from coordinator.evaluation.running.check_runner import CheckRunner
from coordinator.jobs import agents, collect_commits, left_out
from coordinator.jobs.acceptance_commit import commit_acceptance_tests
from coordinator.jobs.clone_setup import set_up_clone
from coordinator.jobs.memory import Memory
from coordinator.jobs.run import Run
from coordinator.repo import design_doc, sprint_documents
from coordinator.repo.authorship import Author
from coordinator.repo.checkout import Checkout
from coordinator.repo.git_command import GitError
from coordinator.repo.workspace import Workspace
from coordinator.runners.process import Shell
from coordinator.runners.sandbox import Access
from coordinator.service import intake
from coordinator.service.branch_updates import commit_author
from coordinator.service.branches import base_of, own_fork
from coordinator.store import inbox, sprints

# In a partial clone, `git log -p` works this many commits back without the remote.
_HISTORY = 50


def restore_doc(run: Run) -> None:
    """Move the design doc back for rework. Only then may an external executor claim the task."""
    workspace, base = base_of(run.ctx, run.sprint)
    _restore(run, workspace, base)
    with run.ctx.db.write() as tx:
        message = inbox.assignment(tx, run.current(tx).sprint_id)
        if message and not message.deliveries:
            inbox.change(tx, message, leased_until=None)


def _restore(run: Run, workspace: Workspace, base: str) -> None:
    branch, doc = run.sprint.branch or "", run.contract.design_doc
    head = workspace.heads().get(branch)
    if not (head and doc and any(outcome.result == "pass" for outcome in run.sprint.rounds)):
        return
    if draft := design_doc.restore_commit(workspace, head, base, doc):
        author = commit_author(run.ctx.settings, workspace, run.sprint)
        restored = author.reissue(workspace, draft)
        workspace.keep(run.sprint.sprint_id, restored)
        run.report(events.DocRestored(restored))
        workspace.advance(branch, head, restored)


def execute(run: Run) -> None:
    """Run the executor for one round, and record its handoff, its dispute or that it is blocked."""
    sprint, executor = run.sprint, run.sprint.route.executor
    branch, base_branch = sprint.branch or "", sprint.route.base_branch or ""
    workspace, base = base_of(run.ctx, sprint)
    _restore(run, workspace, base)
    start = commit_acceptance_tests(run, workspace, base)
    branches = {base_branch: base, sprint.target_branch or "": base, branch: start or base}
    memory = Memory.of(run.ctx.state, sprint.sprint_id, run.agent(executor))
    place = collect_commits.place_clone(
        run.shell.folder, memory.place_for_clone() if memory else None
    )
    clone = Checkout.create(workspace, place, start or base, branches, on=branch)
    author = commit_author(run.ctx.settings, workspace, sprint, executor.id)
    shell = run.shell_for(executor).granting(Access(readable=workspace.object_folders))
    _prepare(run, workspace, clone, author)
    runner = CheckRunner(workspace, base, base_branch, run.shell_for(sprint.route.evaluator))
    ready = set_up_clone(runner, clone, run.contract.criteria())
    collect_commits.leave_out_setup_files(shell)
    collect_commits.mark_ready(run.shell.folder, base, start or base)
    try:
        reply = agents.launch(run, "executor", clone.path, workspace, base, memory, ready)
    except Exception:
        with suppress(CoordinatorError):
            _save_work(run, shell, workspace, clone, start, author)
        raise
    try:
        collected, progress = _save_work(run, shell, workspace, clone, start, author)
    except CoordinatorError as error:
        if not reply.blocked:
            raise
        reason = f"{reply.blocked} Also: {error}"
        return run.report(events.Blocked(reason, reply.summary), executor.id)
    if reply.dispute and sprint.may_dispute:
        reason = run.shell.log.secrets.mask(reply.dispute)
        return run.report(intake.dispute(reason, run.contract, reply.summary), executor.id)
    if reply.dispute:
        run.shell.log.line("The dispute is ignored. A sprint takes one, after a failed round.")
    if reply.blocked:
        return run.report(events.Blocked(reply.blocked, reply.summary), executor.id)
    if reply.failure:
        raise reply.failure
    # Its parent may have been merged or changed during the run.
    run.reload()
    base = base_of(run.ctx, run.sprint)[1]
    fork = own_fork(workspace, run.sprint, base, collected.commit)
    work = sprint_documents.describe_work(
        workspace, run.contract, progress, fork, collected.commit, rules_at=base
    )
    is_idle = work.empty or moves.round_with_same_work(sprint, work)
    if is_idle and (question := executor_summary.closing_question(reply.summary)):
        asked = f"The executor changed nothing, and asks: {question}"
        return run.report(events.Blocked(asked, reply.summary), executor.id)
    if work.empty and (left_out_reason := _left_out_reason(collected.left)):
        return run.report(events.Blocked(left_out_reason, reply.summary), executor.id)
    source_message = reply.sent.get("implementation_complete")
    handoff = events.HandedOff(work, from_run=True, summary=reply.summary)
    return run.report(handoff, executor.id, source_message)


def _prepare(run: Run, workspace: Workspace, clone: Checkout, author: Author) -> None:
    """Give the clone what its agent needs. Afterwards the daemon runs no git there."""
    author.try_signing(clone)
    clone.run("config", "--", "user.name", author.name)
    clone.run("config", "--", "user.email", author.email)
    # Old versions of files are only a convenience, and the remote may be unreachable.
    with suppress(GitError):
        workspace.fetch_missing(clone.head(), _HISTORY)
    sprint_documents.place(clone, run.contract, run.progress)


def _left_out_reason(left: left_out.LeftOut) -> str | None:
    """Return why the round is blocked if all its work was left out, or else None.

    An empty round gets no report that could name these files.
    """
    named = [left_out.sentence(*item) for item in left.named() if item[1] not in ("junk", "setup")]
    if not named:
        return None
    return f"All the work was left out, and is in {left.saved}. {' '.join(named[:10])}"


def _save_work(
    run: Run, shell: Shell, workspace: Workspace, clone: Checkout, start: str | None, author: Author
) -> tuple[collect_commits.Collected, Progress]:
    """Put the work on the branch, however the run ended, so that the next run finds it."""
    sprint_id, branch = run.sprint.sprint_id, run.sprint.branch or ""
    with collect_commits.keeping_the_clone_on_failure(run.shell.folder):
        collected = collect_commits.collect(shell, workspace, run.sprint, run.contract, author)
    commit = collected.commit
    progress = sprint_documents.progress_in_clone(clone, run.contract)
    with run.ctx.db.write() as tx:
        if sprints.get(tx, sprint_id).sprint.state is not State.CANCELLED:
            run.current(tx)
        sprints.save_progress(tx, sprint_id, progress)
    workspace.refresh()
    if start:
        workspace.keep(sprint_id, start)
    if not workspace.advance(branch, start, commit):
        raise CouldNotRun(
            f"Someone pushed to {branch} during the run. The run's work is kept as "
            f"{workspace.keep(sprint_id, commit)}, and the next attempt starts from the push."
        )
    return collected, progress
