"""Reads an issue, applies what people did there to its plan, and shows the result on it."""

import logging
from contextlib import suppress
from dataclasses import replace

from coordinator.domain import issue_rules, issue_wording, pull_wording
from coordinator.domain.documents import dump_json
from coordinator.domain.errors import CoordinatorError, CouldNotRun, Interrupted
from coordinator.domain.issue_rules import IssueFacts
from coordinator.domain.issue_text import Sighting
from coordinator.domain.issues import Issue, IssueEnding, IssueRecord
from coordinator.domain.label_rules import is_in
from coordinator.domain.plan import PlanState
from coordinator.domain.sprint import ForgeAddress
from coordinator.domain.visible_text import visible_markdown
from coordinator.forge.interface import Comment
from coordinator.jobs.forge_sync import BACKOFF, LEASE, NOTIFY_AFTER
from coordinator.jobs.issues import actions, display
from coordinator.jobs.issues.sync_state import IssueSync, PlanChanged
from coordinator.runners.worker_id import is_leased, new_worker_id
from coordinator.service import issue_plans, notices
from coordinator.service.context import Context
from coordinator.store import issues, signals, sprints

logger = logging.getLogger(__name__)

# No listing shows that a blocker was closed, so a request that waits is looked at this often.
_RECHECK_SECONDS = 300
# After this long, the second of an issue's `updated_at` has ended.
_SETTLING_SECONDS = 2


def fingerprint(issue: Issue) -> str:
    """Return a text that changes whenever `issue` changes in a way that calls for a sync."""
    return dump_json([issue.is_open, sorted(issue.labels), issue.comment_count, issue.updated_at])


def try_sync(
    ctx: Context, forge: ForgeAddress, number: int, sighting: Sighting | None = None
) -> Issue | None:
    """Sync a marked issue, and return it as it was read, unless another worker is doing that.

    A failure is stored, so that the sync is tried again later, and is then raised.
    """
    with new_worker_id() as worker_id:
        with ctx.db.write() as tx:
            row = issues.find(tx, forge, number)
            assert row, "only a marked issue is synced"
            if is_leased(row.worker_id, row.leased_until, tx.now):
                return None
            issues.change(tx, forge, number, worker_id=worker_id, leased_until=tx.now + LEASE)
        try:
            adapter, policy = ctx.forges.adapter(forge), issue_plans.policy(ctx, forge)
            sync = IssueSync(ctx, worker_id, forge, adapter, policy, number, row.data)
            issue = None
            # Whatever changed the plan has also marked the issue for another sync.
            with suppress(PlanChanged):
                issue = _run_sync(sync, sighting)
        except Interrupted:
            return None
        except Exception as error:
            if not isinstance(error, CoordinatorError):
                logger.exception("Issue #%s of %s: the sync failed", number, forge.repo)
            problem = error if isinstance(error, CouldNotRun) else CouldNotRun(str(error))
            _end_sync(ctx, forge, row, worker_id, problem)
            raise problem from None
        _end_sync(ctx, forge, row, worker_id, None)
    return issue


def catch_up_issue(ctx: Context, sprint_id: str) -> None:
    """Sync the issue that a sprint was planned for, if any. A failure is tried again later."""
    with ctx.db.read() as tx:
        sprint = sprints.get(tx, sprint_id).sprint
        forge, number = sprint.route.forge, sprint.refers_to_issue
        row = issues.find(tx, forge, number) if forge and number else None
    if forge and row and row.due_at is not None:
        with suppress(CouldNotRun):
            try_sync(ctx, forge, row.number)


def _end_sync(
    ctx: Context,
    forge: ForgeAddress,
    claimed: issues.IssueRow,
    worker_id: str,
    problem: CouldNotRun | None,
) -> None:
    """Release the lease, and store the outcome and when the next sync is due."""
    with ctx.db.write() as tx:
        row = issues.find(tx, forge, claimed.number)
        if row is None or row.worker_id != worker_id:
            return
        data = row.data.but(failures=0, reported=False)
        due = tx.now + _RECHECK_SECONDS if data.request is not None else None
        due = row.due_at if row.marks != claimed.marks else due
        if problem:
            failures = row.data.failures + 1
            report = not row.data.reported and (problem.permanent or failures >= NOTIFY_AFTER)
            data = row.data.but(failures=failures, reported=row.data.reported or report)
            due = max(problem.until or 0, tx.now + BACKOFF.after_failures(failures))
            if report:
                title = f"Issue #{row.number} of {forge.repo} is not up to date"
                notices.notify_user(tx, None, title, f"{problem} It is tried again by itself.")
        stored = issue_plans.plan_of(tx, forge, row)
        has_started = stored is not None and stored.plan.state is PlanState.SUBMITTED
        followed = data.taken is not None and not has_started
        released = {"worker_id": None, "leased_until": None}
        issues.change(tx, forge, row.number, due_at=due, data=data, followed=followed, **released)
        tx.topics.add(signals.ISSUES)


def _run_sync(sync: IssueSync, sighting: Sighting | None) -> Issue | None:
    """Read the issue, do what its labels call for, show the plan, and close it at the end."""
    sync.reload()
    began = sync.ctx.db.clock()
    if (issue := sync.forge.issue(sync.number)) is None:
        # This raises if it is the repository that the token cannot see.
        sync.forge.can_write()
        if sync.record.taken:
            actions.drop(sync, IssueEnding.CLOSED, 0)
        return None
    facts = IssueFacts(sync.policy, sync.record, issue, sync.forge.issue_events(sync.number))
    facts = _with_stored(sync, facts, [])
    record = sync.record
    # An issue with nothing but a stranger's label costs no further request.
    if record.taken or record.ending or record.comment_digests or issue_rules.next_action(facts):
        facts = _follow(sync, facts, sighting)
    _close_when_done(sync, _with_stored(sync, facts, []))
    sync.save(_seen(sync.record, issue, began, sync.ctx.db.clock()))
    return facts.issue


def _follow(sync: IssueSync, facts: IssueFacts, sighting: Sighting | None) -> IssueFacts:
    comments = sync.forge.comments(sync.number)
    marked = (each for each in comments if each.body.startswith(issue_wording.ISSUE_MARK))
    own = next((each for each in marked if sync.forge.is_own(each.author)), None)
    if own and not sync.plan and own.body.startswith(issue_wording.STARTED_MARK):
        sync.save(sync.record.but(started=True, taken=None, request=None, blockers=()))
        return facts
    display.check_shown(sync, own)
    while action := issue_rules.next_action(facts := _with_stored(sync, facts, comments)):
        facts = actions.carry_out(sync, facts, action, sighting)
    if not facts.plan_in(PlanState.SUBMITTED):
        # An approval that met an outage may have been taken off since.
        sync.save(sync.record.with_progress(started_by=None))
    actions.plan_request(sync, facts)
    facts = _with_stored(sync, facts, comments)
    display.show_issue(sync, facts, own)
    return facts


def _with_stored(sync: IssueSync, facts: IssueFacts, comments: list[Comment]) -> IssueFacts:
    """Return the facts with the record and the plan as they are now."""
    if sync.plan and sync.record.progress.last_event_before is None:
        # A person's command may have planned it long before any daemon looked at the issue.
        taken = sync.record.taken if sync.plan.unattended else None
        earlier = (event.id for event in facts.events if event.at < sync.planned_at)
        last = taken.event if taken else max(earlier, default=0)
        sync.save(sync.record.with_progress(last_event_before=last))
    feedback = _new_feedback(sync, comments)
    return replace(
        facts, record=sync.record, plan=sync.plan, sprints=sync.sprints, feedback=feedback
    )


def _new_feedback(sync: IssueSync, comments: list[Comment]) -> dict[str, str]:
    """Return the approvers' comments since the label that have not gone to the planner.

    Other people's are left out: anyone may comment, and the planner follows what it reads.
    """
    taken = sync.record.taken
    found = {
        f"{comment.id} {display.digest(comment.body)[:16]}": visible_markdown(comment.body)
        for comment in comments
        if taken and comment.updated_at >= taken.at
        if is_in(comment.author, sync.policy.approvers)
        if not comment.body.startswith(pull_wording.MARK)
    }
    forwarded = sync.record.progress.forwarded
    return {key: text for key, text in found.items() if text and key not in forwarded}


def _close_when_done(sync: IssueSync, facts: IssueFacts) -> None:
    if issue_rules.should_close(facts):
        sync.forge.close_issue(sync.number)
    if issue_rules.is_done(facts):
        sync.save(sync.record.with_progress(finished=True))


def _seen(record: IssueRecord, issue: Issue, began: float, now: float) -> IssueRecord:
    """Return the record with the issue's fingerprint.

    A label can be taken off and added again within the second of `updated_at`, which changes no
    fingerprint. So each new one is read once more.
    """
    if record.seen != fingerprint(issue):
        return record.but(seen=fingerprint(issue), seen_since=now, settled=False)
    return record.but(settled=began >= record.seen_since + _SETTLING_SECONDS)
