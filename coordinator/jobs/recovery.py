"""Cleans up after a worker that died: its run, its processes, its clone and the work in it."""

import logging
from contextlib import suppress

from coordinator.config.folder_locks import is_occupied
from coordinator.domain.errors import CoordinatorError
from coordinator.domain.sprint import OPEN, Sprint
from coordinator.jobs import collect_commits
from coordinator.queue import job_table
from coordinator.queue.job_table import Job
from coordinator.repo import sprint_documents
from coordinator.repo.checkout import Checkout, remove_tree
from coordinator.runners.containment import sandbox_for
from coordinator.runners.environment import minimal_environment
from coordinator.runners.orphans import end_processes
from coordinator.runners.output import Log, read_live_log
from coordinator.runners.process import Shell
from coordinator.service.branch_updates import commit_author
from coordinator.service.context import Context
from coordinator.store import runs, sprints

logger = logging.getLogger(__name__)


def close_abandoned_runs(ctx: Context, job: Job | None = None) -> None:
    """Close the runs of `job`'s sprint before it starts, or else those that no job is left for."""
    with ctx.db.read() as tx:
        # A worker that froze after its claim would otherwise close the run of its successor.
        if job and not job_table.is_claimed(tx, job):
            return
        abandoned = [
            (run, sprints.get(tx, run.sprint_id).sprint)
            for run in runs.unfinished(tx)
            if (
                run.sprint_id == job.sprint_id
                if job
                else not job_table.of_sprint(tx, run.sprint_id)
            )
        ]
    for run, sprint in abandoned:
        log = _clean_up_run(ctx, run, sprint) or run.log
        with ctx.db.write() as tx:
            runs.finish(tx, run.id, "lost with its worker", log)


def remove_orphaned_folders(ctx: Context) -> None:
    """Clean up the folders of runs that another machine closed while this one was down."""
    for folder in ctx.state.runs.glob("task-*"):
        with ctx.db.read() as tx:
            run = runs.find(tx, folder.name)
            sprint = run and sprints.get(tx, run.sprint_id).sprint
        with suppress(FileNotFoundError):
            if run and sprint and run.ended_at and not is_occupied(folder):
                _clean_up_run(ctx, run, sprint)


def _clean_up_run(ctx: Context, run: runs.RunRecord, sprint: Sprint) -> str:
    """End a run's processes, save its work and delete its folder. Return its log."""
    folder = ctx.state.runs / run.id
    end_processes(run.id, since=run.started_at)
    log = read_live_log(folder)[0]
    try:
        log += _salvage_and_delete(ctx, run, sprint)
    except OSError as error:
        # The sprint's next job waits for this, and must not wait for ever.
        logger.warning("Cannot clear up %s, and will try again: %s", folder, error)
    return log


def _salvage_and_delete(ctx: Context, run: runs.RunRecord, sprint: Sprint) -> str:
    """Save the work in a run's folder and delete the folder. Return what that logged."""
    folder = ctx.state.runs / run.id
    salvage_log = ""
    if collect_commits.has_work(folder):
        log = Log(folder)
        try:
            _salvage(ctx.within(sprint.route), run, sprint, log)
        except CoordinatorError as error:
            logger.warning(
                "%s: the work of %s is not on its branch: %s", run.sprint_id, run.id, error
            )
            log.line(str(error))
        salvage_log = log.text()
    collect_commits.discard(folder)
    return salvage_log


def _salvage(ctx: Context, run: runs.RunRecord, sprint: Sprint, log: Log) -> None:
    """Commit the work in a run's clone and keep it. Move the branch if the step still awaits it."""
    folder = ctx.state.runs / run.id
    with ctx.db.read() as tx:
        contract, _ = sprints.contract(tx, sprint.sprint_id)
    with collect_commits.keeping_the_clone_on_failure(folder):
        sandbox = sandbox_for(ctx.settings, ctx.state)
        shell = Shell(run.id, folder, log, minimal_environment(), sandbox=sandbox)
        # The work is made safe here first; a remote may be out of reach.
        workspace = ctx.locate(sprint.route)
        author = commit_author(ctx.settings, workspace, sprint, sprint.route.executor.id)
        commit = collect_commits.collect(shell, workspace, sprint, contract, author).commit
    workspace.refresh()
    head = workspace.heads().get(sprint.branch or "")
    workspace.keep(sprint.sprint_id, commit)
    # Once a run is closed another has taken its place, and the branch is that one's.
    awaited = sprint.step == run.step and not run.ended_at
    if awaited and (head is None or workspace.is_ancestor(head, commit)):
        workspace.advance(sprint.branch or "", head, commit)
        progress = sprint_documents.progress_in_clone(
            Checkout(folder / collect_commits.CLONE), contract
        )
        with ctx.db.write() as tx:
            sprints.save_progress(tx, sprint.sprint_id, progress)


def remove_ended_conversations(ctx: Context) -> None:
    """Delete the saved agent conversations of sprints that have ended."""
    for folder in ctx.state.memories.glob("*"):
        with ctx.db.read() as tx:
            record = sprints.find(tx, folder.name)
            # A cancelled run may still be bringing its work back from there.
            busy = any(run.sprint_id == folder.name for run in runs.unfinished(tx))
        if not busy and (record is None or record.sprint.state not in OPEN):
            remove_tree(folder)
