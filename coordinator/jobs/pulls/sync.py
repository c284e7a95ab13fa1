"""Reads a pull request, applies what people did there to its sprint, and shows the result on it."""

import logging
import time
from contextlib import suppress

from coordinator.domain import events, label_rules, pull_wording
from coordinator.domain.documents import dump_json
from coordinator.domain.errors import Conflict, CoordinatorError, CouldNotRun, Interrupted
from coordinator.domain.pull_record import PullRecord
from coordinator.domain.sprint import OPEN, State
from coordinator.forge.interface import Pull
from coordinator.jobs.forge_sync import BACKOFF, LEASE, NOTIFY_AFTER
from coordinator.jobs.pulls.display import confirm_shown, show_sprint
from coordinator.jobs.pulls.label_commands import follow_labels
from coordinator.jobs.pulls.red_checks import follow_checks
from coordinator.jobs.pulls.stacked_pulls import follow_parent
from coordinator.jobs.pulls.sync_state import PullRequestSync, SprintChanged
from coordinator.repo.forge_mirror import ForgeMirror
from coordinator.runners.worker_id import is_leased, new_worker_id
from coordinator.service import branches, merges, notices
from coordinator.service.context import Context
from coordinator.store import pull_records, signals, sprints

logger = logging.getLogger(__name__)


def fingerprint(pull: Pull) -> str:
    """Return a text that changes whenever `pull` changes in a way that calls for a sync."""
    return dump_json([pull.state, pull.head, pull.base, sorted(pull.labels), pull.updated_at])


def try_sync(ctx: Context, sprint_id: str) -> bool:
    """Sync a sprint with its pull request. Return False if another worker is doing that.

    A failure is stored, so that the sync is tried again later, and is then raised.
    """
    with new_worker_id() as worker_id:
        with ctx.db.write() as tx:
            row = pull_records.find(tx, sprint_id)
            assert row, "a sprint with a forge is marked when it begins"
            if is_leased(row.worker_id, row.leased_until, tx.now):
                return False
            pull_records.change(tx, sprint_id, worker_id=worker_id, leased_until=tx.now + LEASE)
        try:
            _run_sync(ctx, row, worker_id)
        except Interrupted:
            return False
        except Exception as error:
            if not isinstance(error, CoordinatorError):
                logger.exception("%s: publishing failed", sprint_id)
            problem = error if isinstance(error, CouldNotRun) else CouldNotRun(str(error))
            _end_sync(ctx, row, worker_id, problem)
            raise problem from None
        _end_sync(ctx, row, worker_id, None)
    return True


def sync_now(ctx: Context, sprint_id: str) -> None:
    """Sync a sprint after any worker that is syncing it, which may have read an older state."""
    while not try_sync(ctx, sprint_id):
        time.sleep(0.05)


def catch_up(ctx: Context, sprint_id: str) -> None:
    """Sync a sprint if its pull request is out of date.

    A failure is not raised. It shows in the sprint, and the sync is tried again later.
    """
    with ctx.db.read() as tx:
        row = pull_records.find(tx, sprint_id)
    if row and row.due_at is not None:
        with suppress(CouldNotRun):
            sync_now(ctx, sprint_id)


def _end_sync(
    ctx: Context, claimed: pull_records.PullRecordRow, worker_id: str, problem: CouldNotRun | None
) -> None:
    """Release the lease, and store the outcome and when the next sync is due."""
    with ctx.db.write() as tx:
        row = pull_records.find(tx, claimed.sprint_id)
        if row is None or row.worker_id != worker_id:
            return
        due = row.due_at if row.marks != claimed.marks else None
        data = row.data.but(problem=None, failures=0, refused=False)
        if problem:
            refused = row.data.refused or problem.permanent
            data = data.but(problem=str(problem), failures=row.data.failures + 1, refused=refused)
            due = max(problem.until or 0, tx.now + BACKOFF.after_failures(data.failures))
            if not row.data.refused and (refused or data.failures == NOTIFY_AFTER):
                title = f"The pull request of {row.sprint_id} is not up to date"
                notices.notify_user(
                    tx, row.sprint_id, title, f"{problem} It is tried again by itself."
                )
        released = {"worker_id": None, "leased_until": None, "data": data.model_dump(mode="json")}
        pull_records.change(tx, row.sprint_id, due_at=due, **released)
        tx.topics.add(signals.PULLS)


def _run_sync(ctx: Context, row: pull_records.PullRecordRow, worker_id: str) -> None:
    """Push the branch, read the pull request, apply it to the sprint, and show the sprint."""
    with ctx.db.read() as tx:
        sprint = sprints.get(tx, row.sprint_id).sprint
    address = sprint.route.forge
    assert address
    sync = PullRequestSync(
        ctx, worker_id, ctx.forges.adapter(address), ctx.forges.options(address), sprint, row.data
    )
    mirror = ctx.forges.mirror(sprint.route)
    unpushed = _push_branch(sync, mirror)
    # Whatever changed the sprint has also marked its pull request for another sync.
    with suppress(SprintChanged):
        pull = _find_or_open_pull(sync, mirror)
        if pull and unpushed:
            # Commits that the forge lacks cannot be shown, but a merge or a close still counts.
            _follow_ending(sync, pull, mirror)
        elif pull:
            _follow_pull(sync, pull, mirror)
        if unpushed and sync.sprint.state in OPEN:
            raise unpushed
        if pull:
            show_sprint(sync, pull, mirror)
            if (
                sync.sprint.state is State.CANCELLED
                and pull.state == "open"
                and sync.record.created
            ):
                sync.forge.close_pull(pull.number)
            sync.update(seen=fingerprint(pull))


def _push_branch(sync: PullRequestSync, mirror: ForgeMirror) -> CouldNotRun | None:
    """Push the branch. Return the error if that fails but the sync can go on without it."""
    try:
        mirror.flush(sync.sprint.require_branch())
    except CouldNotRun as error:
        if sync.record.number is None and sync.sprint.state in OPEN:
            raise
        return error
    return None


def _find_or_open_pull(sync: PullRequestSync, mirror: ForgeMirror) -> Pull | None:
    """Return the sprint's one pull request, or None while there is no work to show."""
    sprint = sync.sprint
    branch, base = sprint.require_branch(), sprint.target_branch or ""
    if sync.record.number:
        if followed := follow_parent(sync, sync.forge.pull(sync.record.number), mirror):
            return followed
        sync.save(PullRecord(statuses=sync.record.statuses))
    if sprint.state in (State.WAITING, State.IMPLEMENTING) and not sprint.seen_commits:
        return None
    pull = sync.forge.latest_pull(branch, base)
    # One that has ended is ours only if it has our work. The branch's name may have served before.
    if pull and pull.state != "open" and pull.head not in sprint.seen_commits:
        pull = None
    if pull is None and sprint.state in OPEN:
        mirror.refresh(strictly=True)
        head = mirror.heads().get(branch)
        if head and not mirror.is_ancestor(head, mirror.base_head(base)):
            sync.update(created=True)
            text = pull_wording.description(sprint)
            pull = sync.forge.create_pull(branch, base, pull_wording.title(sprint), text)
    if pull:
        sync.update(number=pull.number, url=pull.url)
    return pull


def _follow_ending(sync: PullRequestSync, pull: Pull, mirror: ForgeMirror) -> None:
    """End the sprint if its pull request was merged or closed."""
    if sync.sprint.state in OPEN and pull.state == "merged":
        if not merges.record_pull(sync.ctx, mirror, sync.sprint, pull):
            raise SprintChanged
        sync.reload()
    elif sync.sprint.state in OPEN and pull.state == "closed":
        # The merge job finds out how an issued merge ended, and then this is read again.
        with suppress(Conflict):
            cancelled = events.Cancelled("Its pull request was closed.")
            sync.apply_event(cancelled, label_rules.FORGE, sync.record)


def _follow_pull(sync: PullRequestSync, pull: Pull, mirror: ForgeMirror) -> None:
    """Apply to the sprint what has happened to its pull request, its branch and its labels."""
    _follow_ending(sync, pull, mirror)
    sprint = sync.sprint
    if sprint.state not in OPEN or pull.state != "open" or sprint.merge_issued:
        return
    branch = sprint.require_branch()
    differs = len({pull.head, mirror.heads().get(branch), sprint.commit}) > 1
    if differs and sprint.state is not State.IMPLEMENTING:
        mirror.refresh(strictly=True)
    branches.reconcile(
        sync.ctx, sprint, mirror, mirror.base_head(sprint.route.require_base_branch())
    )
    sync.reload()
    if sync.sprint.state in OPEN and not sync.sprint.merge_issued:
        confirm_shown(sync, pull)
        follow_labels(sync, pull, mirror.heads().get(branch))
        follow_checks(sync, pull, mirror)
