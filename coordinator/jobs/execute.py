"""Running the executor in a private clone, and bringing its work back."""

from contextlib import suppress

from coordinator.domain import events
from coordinator.domain.contract import Progress
from coordinator.domain.errors import CoordinatorError, CouldNotRun
from coordinator.domain.sprint import State
from coordinator.jobs import agents, harvest
from coordinator.jobs.memory import Memory
from coordinator.jobs.run import Run
from coordinator.repo import design_doc, papers
from coordinator.repo.checkout import Checkout
from coordinator.repo.repository import identity
from coordinator.repo.workspace import Workspace
from coordinator.runners.process import Shell
from coordinator.store import inbox, sprints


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
    memory = Memory.of(run.ctx.state, sprint.sprint_id, run.agent(executor))
    place = harvest.place_clone(run.shell.folder, memory.place_for_clone() if memory else None)
    clone = Checkout.create(workspace, place, start or base, branches, on=branch)
    for key, value in (("name", "GIT_AUTHOR_NAME"), ("email", "GIT_AUTHOR_EMAIL")):
        clone.run("config", f"user.{key}", identity(executor.id)[value])
    papers.place(clone, run.contract, run.progress)
    shell = run.shell_for(executor)
    harvest.mark_ready(run.shell.folder, base, start or base)
    try:
        reply = agents.launch(run, "executor", clone.path, workspace, base, memory)
    except Exception:
        with suppress(CoordinatorError):
            _bring_back(run, shell, workspace, clone, start)
        raise
    try:
        commit, progress = _bring_back(run, shell, workspace, clone, start)
    except CoordinatorError as error:
        if not reply.blocked:
            raise
        return run.report(events.Blocked(f"{reply.blocked} Also: {error}"), executor.id)
    if reply.blocked:
        return run.report(events.Blocked(reply.blocked), executor.id)
    if reply.failure:
        raise reply.failure
    work = papers.describe_work(
        workspace, run.contract, progress, run.ctx.base(sprint.route)[1], commit
    )
    carrier = reply.sent.get("implementation_complete")
    return run.report(events.HandedOff(work, from_run=True), executor.id, carrier)


def _bring_back(
    run: Run, shell: Shell, workspace: Workspace, clone: Checkout, start: str | None
) -> tuple[str, Progress]:
    """Whatever way the run ended, its work goes onto the branch, where the next one finds it."""
    sprint_id, branch = run.sprint.sprint_id, run.sprint.branch or ""
    with harvest.keeping_the_clone_on_failure(run.shell.folder):
        commit = harvest.collect(shell, workspace, run.sprint)
    progress = papers.progress_in_clone(clone, run.contract)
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
    return commit, progress
