"""The merge job: test the approved sprint with the base as that is now, and land it.

The jobs of one base run one at a time, and so form its queue. A job takes along the sprints that
wait behind it, if its landing can move the base to all of them at once.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NoReturn

from coordinator.domain import events, names
from coordinator.domain.errors import CouldNotRun, Interrupted, Postponed
from coordinator.domain.landing import MergeWait, MergeWaitKind
from coordinator.domain.report import Report
from coordinator.domain.sprint import POLICY, Sprint
from coordinator.evaluation.checks.tests import RedBase
from coordinator.jobs.batch import Member, MergeBatch, is_unchanged, queue_behind
from coordinator.jobs.landing import BranchLanding, Candidate, Landing
from coordinator.jobs.pulls.merging import PullLanding
from coordinator.jobs.run import Run
from coordinator.repo.replay import Rewrite, commits_beyond
from coordinator.repo.workspace import Workspace
from coordinator.service import branches, merges
from coordinator.service.transitions import apply
from coordinator.store import reports, sprints

# How often the base may move under a merge within one attempt.
_MOST_BASE_MOVES = 5
_LARGEST_BATCH = 50
# A waiting job is woken when the sprint ahead of it leaves the queue, and otherwise this often.
_LOOK_AGAIN = 60
_LOOK_AT_RED_BASE = 120
# For so long a forge may refuse an updated branch, before the sprints behind it go first.
_LONGEST_REFUSAL_AHEAD = 120


def merge(run: Run) -> None:
    """Merge exactly the approved lines, or report why the sprint cannot be merged."""
    if _policy_lacks_evidence(run):
        return run.report(events.Withdrawn("`auto_merge` takes only work that is proven."))
    if parent := run.sprint.open_parent:
        workspace, base = run.ctx.base(run.sprint.route)
        if isinstance(
            change := branches.observe(run.ctx, workspace, run.sprint, base), merges.Landed
        ):
            return _record(run, workspace, change)
        _wait(run, "parent", f"It merges after {parent.sprint_id}.")
    if run.sprint.route.forge is None:
        return _merge_with(run, BranchLanding(run), _LARGEST_BATCH)
    if any(_goes_first(run, other) for other in queue_behind(run)):
        _wait(run, "turn", "Another sprint is being merged.")
    # A forge merges one pull request at a time, and the base must be green after each.
    return _merge_with(run, PullLanding(run), 1)


def _wait(run: Run, kind: MergeWaitKind, reason: str) -> NoReturn:
    now, held = run.ctx.db.clock(), run.sprint.held
    since = held.since if held and held.kind == kind else now
    run.report(events.MergeWaits(MergeWait(kind=kind, since=since), reason))
    # The parent may have merged just now, before this job could be woken.
    raise Postponed(
        reason, now if kind == "parent" and not run.sprint.open_parent else now + _LOOK_AGAIN
    )


def _wait_for_repair(run: Run, base: str, error: RedBase) -> NoReturn:
    """Keep the approval, and test again once the base has moved."""
    now, target = run.ctx.db.clock(), run.sprint.target_branch
    reason = f"{error.problem} {target} does the same. It is tried again when {target} moves."
    wait = MergeWait(kind="red_base", since=now, long=True, base=base)
    run.report(events.MergeWaits(wait, run.shell.log.secrets.mask(reason)))
    raise Postponed(reason, now + _LOOK_AT_RED_BASE)


def _goes_first(run: Run, other: Sprint) -> bool:
    """Return whether another sprint's branch was just updated, which any merge would outdate."""
    held, own = other.held, run.sprint
    if not other.untested or other.open_parent or other.attempt > 1:
        return False
    is_brief = held is None or run.ctx.db.clock() - held.since < _LONGEST_REFUSAL_AHEAD
    if held and (held.kind == "turn" or not (is_brief or held.kind == "checks")):
        return False
    first, second = ((s.approval.at if s.approval else "", s.sprint_id) for s in (other, own))
    return not own.untested or first < second


def _merge_with(run: Run, landing: Landing, size: int) -> None:
    """Run the merge loop. A pass either tests a batch or lands one, and never does both.

    A test run takes long, so the approvals, the branches and the base are all read again after it.
    """
    tested: MergeBatch | None = None
    for _ in range(3 * _MOST_BASE_MOVES):
        workspace, base = landing.prepare()
        change = branches.observe(run.ctx, workspace, run.sprint, base)
        if isinstance(change, merges.Landed):
            return _record(run, workspace, change)
        if change is None and tested and _still_holds(run, workspace, base, tested):
            if _land(run, landing, workspace, tested):
                return None
            tested = None
            continue
        if change is None:
            tested = MergeBatch(run, workspace, base)
            change = _test(run, landing, workspace, tested, size)
        if isinstance(change, branches.Outdated):
            tested, change = (
                None,
                branches.bring_up_to_date(run.ctx, workspace, run.sprint, base, change),
            )
        if change:
            run.report(change)
            if not isinstance(change, events.Updated):
                return None
    raise CouldNotRun(f"{run.sprint.route.base_branch} moved each time that the merge was tested.")


def _test(
    run: Run, landing: Landing, workspace: Workspace, batch: MergeBatch, size: int
) -> events.Event | branches.Outdated | None:
    """Make `batch` one that passes, or return what keeps the run's sprint out of it."""
    sprint, base = run.sprint, batch.base
    outcome = batch.add(sprint)
    if outcome.conflicts:
        return branches.conflict(workspace, sprint, base, outcome.conflicts)
    is_outdated = batch.head != sprint.commit and landing.needs_update(united=bool(outcome.united))
    # A forge that rebases would leave out a merge commit, and so the conflict that it settled.
    merges_in = ("rev-list", "-1", "--merges", f"{base}..{sprint.commit}")
    if is_outdated or (landing.rebases and workspace.run(*merges_in).text):
        own = tuple(commits_beyond(workspace, base, [sprint.require_commit()]))
        return branches.Outdated(Rewrite((), own) if landing.rebases else None)
    if sprint.held and sprint.held.base == base:
        raise Postponed(sprint.reason or "", run.ctx.db.clock() + _LOOK_AT_RED_BASE)
    batch.fill(size)
    try:
        found = batch.test()
    except RedBase as error:
        if not error.permanent:
            raise
        _wait_for_repair(run, base, error)
    return branches.conflict(workspace, sprint, base, (), found) if found else None


def _still_holds(run: Run, workspace: Workspace, base: str, batch: MergeBatch) -> bool:
    first, *others = batch.members
    is_the_same = (batch.base, first.sprint.commit) == (base, run.sprint.commit)
    return is_the_same and all(is_unchanged(run, workspace, base, m.sprint) for m in others)


def _land(run: Run, landing: Landing, workspace: Workspace, batch: MergeBatch) -> bool:
    """Move the base to the batch. Return False if the base or one of its sprints has moved."""
    with _issuing(run, batch.members[1:]) as others:
        candidate = Candidate(batch.base, batch.head)
        landed = None if others is None else landing.land(workspace, candidate)
        if landed is None or others is None:
            return False
        run.shell.log.line(f"{run.sprint.route.base_branch} is now at {landed.commit}.")
        own = replace(landed, commit=batch.members[0].commit) if others else landed
        _record(run, workspace, own)
        for member in others:
            merges.record_landed(run.ctx, workspace, member.sprint, merges.Landed(member.commit))
    return True


@contextmanager
def _issuing(run: Run, others: list[Member]) -> Iterator[list[Member] | None]:
    """Mark the whole batch as issued, or none of it if a sprint has moved on, and yield the others.

    From here on its sprints cannot be cancelled, nor their approvals withdrawn. Those that have not
    merged by the end of the block are free again.
    """
    ctx, issued = run.ctx, None
    with ctx.db.write() as tx:
        own, now = run.current(tx), [sprints.get(tx, m.sprint.sprint_id).sprint for m in others]
        if [(s.step, s.commit) for s in now] == [(m.sprint.step, m.sprint.commit) for m in others]:
            run.sprint, *rest = (
                apply(ctx, tx, each, events.MergeIssued(), names.COORDINATOR).sprint
                for each in (own, *now)
            )
            issued = [Member(each, m.commit) for each, m in zip(rest, others, strict=True)]
    try:
        yield issued
    finally:
        for member in issued or ():
            with ctx.db.write() as tx:
                left = sprints.get(tx, member.sprint.sprint_id).sprint
                if left.step == member.sprint.step:
                    apply(ctx, tx, left, events.MergeLapsed(), names.COORDINATOR)


def _record(run: Run, workspace: Workspace, landed: merges.Landed) -> None:
    if not merges.record_landed(run.ctx, workspace, run.sprint, landed):
        raise Interrupted


def _policy_lacks_evidence(run: Run) -> bool:
    """Return whether `auto_merge` approved a pass that is not proven.

    An earlier release allowed that, and its approvals may still be waiting for their merge.
    """
    sprint = run.sprint
    if not sprint.approval or sprint.approval.by != POLICY or sprint.merge_issued:
        return False
    with run.ctx.db.read() as tx:
        return not Report.model_validate(reports.get(tx, sprint.sprint_id, sprint.spent)).proven
