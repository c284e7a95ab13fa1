"""Reads a pull request, applies what people did there to its sprint, and publishes the result."""

import logging
import time
from contextlib import suppress

from coordinator.domain import events, label_rules, pull_wording
from coordinator.domain.backoff import Backoff
from coordinator.domain.documents import dump_json
from coordinator.domain.errors import Conflict, CoordinatorError, CouldNotRun, Interrupted
from coordinator.domain.sprint import OPEN, State
from coordinator.forge.interface import Pull
from coordinator.jobs.pulls.display import confirm_shown, publish
from coordinator.jobs.pulls.label_commands import follow_labels
from coordinator.jobs.pulls.sync_state import LEASE, PullRequestSync, SprintChanged
from coordinator.repo.forge_mirror import ForgeMirror
from coordinator.runners.worker_id import is_lost, new_worker_id
from coordinator.service import branches, merges, notices
from coordinator.service.context import Context
from coordinator.store import pull_records, signals, sprints

logger = logging.getLogger(__name__)

_BACKOFF = Backoff(first=2, longest=600)
# After so many failures in a row a person is told, once.
_TELL_AFTER = 8


def fingerprint(pull: Pull) -> str:
    return dump_json([pull.state, pull.head, pull.base, sorted(pull.labels), pull.updated_at])


def sync(ctx: Context, sprint_id: str) -> bool:
    """False if another worker is at it. A failure is noted for a later try, and raised."""
    with new_worker_id() as holder:
        with ctx.db.write() as tx:
            row = pull_records.find(tx, sprint_id)
            assert row, "a sprint with a forge is marked when it begins"
            if row.worker_id and not is_lost(
                row.worker_id, silent=(row.leased_until or 0) < tx.now
            ):
                return False
            pull_records.change(tx, sprint_id, worker_id=holder, leased_until=tx.now + LEASE)
        try:
            _sync_as(ctx, row, holder)
        except Interrupted:
            return False
        except Exception as error:
            if not isinstance(error, CoordinatorError):
                logger.exception("%s: publishing failed", sprint_id)
            problem = error if isinstance(error, CouldNotRun) else CouldNotRun(str(error))
            _release(ctx, row, holder, problem)
            raise problem from None
        _release(ctx, row, holder, None)
    return True


def sync_now(ctx: Context, sprint_id: str) -> None:
    """Waits for a worker that is at it, since that one may have read an older state."""
    while not sync(ctx, sprint_id):
        time.sleep(0.05)


def catch_up(ctx: Context, sprint_id: str) -> None:
    """Publish a sprint that is behind. A failure shows in the sprint, and is tried again later."""
    with ctx.db.read() as tx:
        row = pull_records.find(tx, sprint_id)
    if row and row.due_at is not None:
        with suppress(CouldNotRun):
            sync_now(ctx, sprint_id)


def _release(
    ctx: Context, claimed: pull_records.PullRecordRow, holder: str, problem: CouldNotRun | None
) -> None:
    with ctx.db.write() as tx:
        row = pull_records.find(tx, claimed.sprint_id)
        if row is None or row.worker_id != holder:
            return
        due = row.due_at if row.marks != claimed.marks else None
        data = row.data.but(problem=None, failures=0)
        if problem:
            data = row.data.but(problem=str(problem), failures=row.data.failures + 1)
            due = max(problem.until or 0, tx.now + _BACKOFF.after_failures(data.failures))
            if data.failures == (1 if problem.permanent else _TELL_AFTER):
                title = f"The pull request of {row.sprint_id} is not up to date"
                notices.notify_user(
                    tx, row.sprint_id, title, f"{problem} It is tried again by itself."
                )
        released = {"worker_id": None, "leased_until": None, "data": data.model_dump(mode="json")}
        pull_records.change(tx, row.sprint_id, due_at=due, **released)
        tx.topics.add(signals.PULLS)


def _sync_as(ctx: Context, row: pull_records.PullRecordRow, holder: str) -> None:
    with ctx.db.read() as tx:
        sprint = sprints.get(tx, row.sprint_id).sprint
    address = sprint.route.forge
    assert address
    desk = PullRequestSync(
        ctx, holder, ctx.forges.adapter(address), ctx.forges.options(address), sprint, row.data
    )
    mirror = ctx.forges.mirror(sprint.route)
    unpushed = _flush(desk, mirror)
    # Whatever moved the sprint has marked it again.
    with suppress(SprintChanged):
        pull = _find(desk, mirror)
        if pull and unpushed:
            # Nothing is said of commits that the forge lacks, but an ending is followed.
            _follow_ending(desk, pull, mirror)
        elif pull:
            _follow(desk, pull, mirror)
        if unpushed and desk.sprint.state in OPEN:
            raise unpushed
        if pull:
            publish(desk, pull, mirror)
            if (
                desk.sprint.state is State.CANCELLED
                and pull.state == "open"
                and desk.record.created
            ):
                desk.forge.close_pull(pull.number)
            desk.note(seen=fingerprint(pull))


def _flush(desk: PullRequestSync, mirror: ForgeMirror) -> CouldNotRun | None:
    """Why the branch cannot be pushed, if there is a pull request to read all the same."""
    try:
        mirror.flush(desk.sprint.branch or "")
    except CouldNotRun as error:
        if desk.record.number is None and desk.sprint.state in OPEN:
            raise
        return error
    return None


def _find(desk: PullRequestSync, mirror: ForgeMirror) -> Pull | None:
    """The sprint's one pull request, once there is work to show."""
    sprint = desk.sprint
    branch, base = sprint.branch or "", sprint.route.base_branch or ""
    if desk.record.number:
        return desk.forge.pull(desk.record.number)
    if sprint.state in (State.WAITING, State.IMPLEMENTING) and not sprint.seen_commits:
        return None
    pull = desk.forge.latest_pull(branch, base)
    # One that has ended is ours only if it has our work. The branch's name may have served before.
    if pull and pull.state != "open" and pull.head not in sprint.seen_commits:
        pull = None
    if pull is None and sprint.state in OPEN:
        mirror.refresh(strictly=True)
        head = mirror.heads().get(branch)
        if head and not mirror.is_ancestor(head, mirror.base_head(base)):
            desk.note(created=True)
            text = pull_wording.description(sprint)
            pull = desk.forge.create_pull(branch, base, pull_wording.title(sprint), text)
    if pull:
        desk.note(number=pull.number, url=pull.url)
    return pull


def _follow_ending(desk: PullRequestSync, pull: Pull, mirror: ForgeMirror) -> None:
    if desk.sprint.state in OPEN and pull.state == "merged":
        if not merges.record_pull(desk.ctx, mirror, desk.sprint, pull):
            raise SprintChanged
        desk.reload()
    elif desk.sprint.state in OPEN and pull.state == "closed":
        # The merge job finds out how an issued merge ended, and then this is read again.
        with suppress(Conflict):
            cancelled = events.Cancelled("Its pull request was closed.")
            desk.apply_event(cancelled, label_rules.FORGE, desk.record)


def _follow(desk: PullRequestSync, pull: Pull, mirror: ForgeMirror) -> None:
    _follow_ending(desk, pull, mirror)
    sprint = desk.sprint
    if sprint.state not in OPEN or pull.state != "open" or sprint.merge_issued:
        return
    branch = sprint.branch or ""
    differs = len({pull.head, mirror.heads().get(branch), sprint.commit}) > 1
    if differs and sprint.state is not State.IMPLEMENTING:
        mirror.refresh(strictly=True)
    branches.reconcile(desk.ctx, sprint, mirror, mirror.base_head(sprint.route.base_branch or ""))
    desk.reload()
    if desk.sprint.state in OPEN and not desk.sprint.merge_issued:
        confirm_shown(desk, pull)
        follow_labels(desk, pull, mirror.heads().get(branch))
