"""Running the executor in a private clone, and bringing its work back."""

import shlex
import threading
from contextlib import suppress
from dataclasses import replace

from coordinator.domain import events, names
from coordinator.domain.contract import Progress
from coordinator.domain.documents import shorten
from coordinator.domain.errors import CoordinatorError, CouldNotRun, Interrupted
from coordinator.domain.sprint import Sprint, State
from coordinator.jobs import agents
from coordinator.jobs.run import Run
from coordinator.repo import design_doc, papers
from coordinator.repo.checkout import Checkout, identity
from coordinator.repo.repository import NO_HOOKS
from coordinator.repo.workspace import Workspace
from coordinator.runners.process import Shell
from coordinator.store import inbox, sprints

CLONE = "work"
# Marks a clone as whole. Committing one that a crash cut short would delete the missing files.
READY = "ready"


def restore_doc(run: Run) -> None:
    """Rework starts with the design doc back in place. Only then may an external executor claim."""
    workspace, base = run.ctx.base(run.sprint.route)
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
    if restored := design_doc.restore_commit(workspace, head, base, doc):
        run.report(events.DocRestored(restored))
        workspace.advance(branch, head, restored)


def execute(run: Run) -> None:
    sprint, executor = run.sprint, run.sprint.route.executor
    branch, base_branch = sprint.branch or "", sprint.route.base_branch or ""
    workspace, base = run.ctx.base(sprint.route)
    _restore(run, workspace, base)
    start = workspace.heads().get(branch)
    branches = {base_branch: base, branch: start or base}
    clone = Checkout.create(workspace, run.shell.folder / CLONE, start or base, branches, on=branch)
    for key, value in (("name", "GIT_AUTHOR_NAME"), ("email", "GIT_AUTHOR_EMAIL")):
        clone.run("config", f"user.{key}", identity(executor.id)[value])
    papers.place(clone, run.contract, run.progress)
    (run.shell.folder / READY).touch()
    try:
        reply = agents.launch(run, "executor", clone.path)
    except Interrupted:
        with suppress(CoordinatorError):
            _bring_back(run, workspace, clone, start)
        raise
    commit, progress = _bring_back(run, workspace, clone, start)
    if reply.blocked:
        run.report(events.Blocked(reply.blocked), executor.id)
    elif reply.failure:
        raise reply.failure
    else:
        base = run.ctx.base(sprint.route)[1]
        work = papers.describe_work(workspace, run.contract, progress, base, commit)
        carrier = reply.sent.get("implementation_complete")
        run.report(events.HandedOff(work, from_run=True), executor.id, carrier)


def _bring_back(
    run: Run, workspace: Workspace, clone: Checkout, start: str | None
) -> tuple[str, Progress]:
    """Whatever way the run ended, its work goes onto the branch, where the next one finds it."""
    sprint_id, branch = run.sprint.sprint_id, run.sprint.branch or ""
    commit = collect(run.shell, workspace, run.sprint)
    progress = papers.progress_in_clone(clone, run.contract)
    with run.ctx.db.write() as tx:
        now = sprints.get(tx, sprint_id).sprint
        if now.step != run.job.step and now.state is not State.CANCELLED:
            raise Interrupted
        sprints.save_progress(tx, sprint_id, progress)
    workspace.refresh()
    if start:
        workspace.keep(sprint_id, start)
    if not workspace.advance(branch, start, commit):
        raise CouldNotRun(
            f"Someone pushed to {branch} during the run. The run's work is kept as "
            f"{workspace.keep(sprint_id, commit)}, and the next attempt starts from the push."
        )
    return commit, progress


def collect(shell: Shell, workspace: Workspace, sprint: Sprint) -> str:
    """Commit what the executor left, and fetch it. Returns the commit.

    The clone's configuration is the executor's and can name programs, so git runs there the way
    the executor did, not with the daemon's environment.
    """
    clone = shell.folder / CLONE
    git = shlex.join(["git", "--git-dir=.git", *NO_HOOKS, "-c", "commit.gpgsign=false"])
    branch = shlex.quote(f"refs/heads/{sprint.branch}")
    message = shlex.quote(f"{sprint.sprint_id}: work of round {sprint.round}")
    script = f"""
        set -e
        rm -f .git/index.lock
        {git} add -A
        {git} diff --cached --quiet && ! test -e .git/MERGE_HEAD || {git} commit -q -m {message}
        # An executor that committed and then looked at another commit has its work on the branch.
        {git} merge-base --is-ancestor HEAD {branch} 2>/dev/null && tip={branch} || tip=HEAD
        {git} update-ref refs/ailang/result "$tip"
        {git} rev-parse refs/ailang/result
    """
    unstoppable = replace(shell, stop=threading.Event())
    finished = unstoppable.run(script, clone, 600, identity(sprint.route.executor.id))
    try:
        if not finished.ok:
            raise CouldNotRun(shorten(finished.tail(5), 400))
        commit = names.commit(finished.stdout.strip().rpartition("\n")[2])
        workspace.fetch_from(clone, sprint.sprint_id, commit)
    except CoordinatorError as error:
        kept = shell.folder.with_name(f"unsaved-{shell.task_id}")
        with suppress(OSError):
            clone.rename(kept)
        raise CouldNotRun(
            f"Cannot commit the executor's work, which is in {kept}: {error}"
        ) from None
    return commit
