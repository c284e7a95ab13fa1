"""The state machine: `advance(sprint, event, now)` gives the next sprint and its effects.

`TRANSITIONS` lists every legal move. An event that has no row in the sprint's state is refused,
and a handler cannot lead to a state that its row does not list. The handlers are built from the
steps in `moves` and `landing_moves`.

What is always true:

1. `round` only rises, and only in `moves.open_round`, which never takes it past `max_rounds`.
2. `max_rounds` only rises, and only for a person: in `moves.grant_rounds`, on `reject` and `retry`.
3. Each round has at most one report. It is replaced only when its work is judged again: after the
   base was rewritten, or by a pass after a conflict.
4. `merging` is entered only with an approval of `commit`, which a verdict covers. Whatever changes
   the sprint's own lines withdraws the approval.
5. What could not run spends attempts, never a round.
6. A sprint takes one dispute. It leads to a person, and neither spends nor adds a round.
7. Only passed work is given runs for a conflict, at most `MOST_CONFLICT_RUNS` for each.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from coordinator.domain import events, landing_moves, moves, review_requests, wording
from coordinator.domain.effects import Enqueue, Redeliver
from coordinator.domain.errors import Conflict
from coordinator.domain.instructions import Instructions
from coordinator.domain.moves import Move
from coordinator.domain.names import same_commit
from coordinator.domain.report import Condition, Finding, HardFail
from coordinator.domain.sprint import (
    NEEDS_PERSON,
    OPEN,
    WORKING,
    Approval,
    Dispute,
    Sprint,
    State,
)

NEW, WAITING = State.NEW, State.WAITING
IMPLEMENTING, EVALUATING = State.IMPLEMENTING, State.EVALUATING
AWAITING, MERGING, ESCALATED = State.AWAITING_APPROVAL, State.MERGING, State.NEEDS_HUMAN_REVIEW

# A limit that is always about to reset must end too. Later waits spend attempts.
MOST_WAITS = 24


def advance(sprint: Sprint, event: events.Event, now: str) -> Move:
    """Return the sprint after `event`, and its effects. Raises `Conflict` for an illegal event."""
    for row in TRANSITIONS:
        if type(event) is row.event and sprint.state in row.sources:
            after, effects = row.handler(sprint, event, now)
            if after.state not in row.targets:
                raise AssertionError(f"{event.name} led from {sprint.state} to {after.state}")
            return after, effects
    raise refusal(sprint, f"It takes no {event.name} in that state.")


def refusal(sprint: Sprint, why: str) -> Conflict:
    """Return the error that refuses something, and says which state and round the sprint is in."""
    where = f"{sprint.state} (round {sprint.round} of {sprint.max_rounds})"
    return Conflict(
        f"Sprint {sprint.sprint_id} is {where}. {why}", state=sprint.state, round=sprint.round
    )


def _submitted(sprint: Sprint, event: events.Submitted, now: str) -> Move:
    sprint = landing_moves.stacked_on(sprint, event.parent)
    return moves.open_round(sprint.but(awaits=event.awaits), IMPLEMENTING)


def _dependency_ended(sprint: Sprint, event: events.DependencyEnded, now: str) -> Move:
    if event.sprint_id not in (*sprint.awaits, sprint.open_parent and sprint.open_parent.sprint_id):
        raise refusal(sprint, f"It does not wait for {event.sprint_id}.")
    return landing_moves.dependency_ended(sprint, event)


def _parent_passed(sprint: Sprint, event: events.ParentPassed, now: str) -> Move:
    is_its_parent = sprint.open_parent and sprint.open_parent.sprint_id == event.parent.sprint_id
    if not (is_its_parent or (sprint.state is WAITING and event.parent.sprint_id in sprint.awaits)):
        raise refusal(sprint, f"It is not stacked on {event.parent.sprint_id}.")
    return landing_moves.parent_passed(sprint, event)


def _handed_off(sprint: Sprint, event: events.HandedOff, now: str) -> Move:
    work, earlier = event.work, moves.round_with_same_work(sprint, event.work)
    seen = any(work.commit and same_commit(work.commit, commit) for commit in sprint.seen_commits)
    # The same commit is new work only if the progress or the rules beside it have changed.
    if seen and not (event.from_run or sprint.settling) and (earlier or not sprint.managed):
        raise refusal(sprint, f"Commit {work.commit} was already judged. Commit new work first.")
    sprint = moves.pin(sprint, work).but(executor_summary=event.summary)
    if sprint.settling and work.empty:
        return landing_moves.settle(sprint, sprint.guidance)
    # The same work may no longer conflict, since the base can have moved again. And work that
    # passed, with nothing asked of it since, has not failed to make progress.
    stands = earlier and earlier.result == "pass" and not sprint.was_sent_back
    if work.empty or (earlier and not (sprint.settling or stands)):
        return moves.record_nothing_new(sprint, work, now)
    return moves.start_work(sprint, EVALUATING)


def _verdict_given(sprint: Sprint, event: events.VerdictGiven, now: str) -> Move:
    evaluator = sprint.route.evaluator
    if evaluator.kind == "builtin":
        raise refusal(sprint, "The built-in evaluator judges it, so it takes no verdict message.")
    if event.round != sprint.round:
        raise refusal(sprint, f"The verdict is for round {event.round}.")
    if event.commit and sprint.commit and not same_commit(event.commit, sprint.commit):
        raise refusal(sprint, f"The verdict is for {event.commit}, not for {sprint.commit}.")
    if sprint.verdict or sprint.rechecking:
        raise refusal(sprint, "This round already has its verdict.")
    if sprint.managed:
        return moves.start_work(sprint.but(verdict=event.verdict), EVALUATING)
    requests = tuple(
        each.result("The coordinator has no code to read.") for each in sprint.requests
    )
    unchecked = sprint.blank_report(now).decided(
        requests=requests, attention=tuple(review_requests.attention_for(requests))
    )
    return moves.record_result(sprint, event.verdict.onto(unchecked, evaluator.id), sprint.commit)


def _evaluated(sprint: Sprint, event: events.Evaluated, now: str) -> Move:
    if moves.awaited_job(sprint) != "evaluate" or event.report.commit != sprint.commit:
        raise refusal(sprint, f"It awaits no evaluation of {event.report.commit}.")
    sprint = sprint.but(holdout_digest=event.holdout_digest or sprint.holdout_digest)
    if sprint.settling:
        return landing_moves.settled(sprint, event)
    return moves.record_result(sprint, event.report, event.head)


def _branch_moved(sprint: Sprint, event: events.BranchMoved, now: str) -> Move:
    recheck = event.base_only and sprint.last_passed and not event.work.empty
    if recheck and sprint.state is MERGING:
        # The merge tests the result, and a job that is testing the earlier commit must stop.
        return moves.start_work(landing_moves.carry(sprint, event.work), MERGING)
    sprint = moves.pin(sprint, event.work)
    if recheck:
        return moves.start_work(sprint.but(rechecking=True), EVALUATING)
    # The executor's last message is not about what someone has pushed since.
    sprint = sprint.but(executor_summary="")
    after, effects = moves.open_round(
        sprint, EVALUATING, f"The branch moved to {event.work.commit}, which is not judged."
    )
    earlier = moves.round_with_same_work(sprint, event.work)
    if after.state is EVALUATING and (event.work.empty or (earlier and earlier.result == "fail")):
        return moves.record_nothing_new(after, event.work, now)
    return after, effects


def _updated(sprint: Sprint, event: events.Updated, now: str) -> Move:
    if event.work.empty:
        raise refusal(sprint, "Nothing of its own work is left.")
    return landing_moves.carry(sprint, event.work), []


def _conflicted(sprint: Sprint, event: events.Conflicted, now: str) -> Move:
    if sprint.state is EVALUATING and not sprint.rechecking:
        raise refusal(sprint, "It awaits a verdict.")
    return landing_moves.conflicted(sprint, event)


def _base_rewritten(sprint: Sprint, event: events.BaseRewritten, now: str) -> Move:
    """Withdraw any approval, and start a job that replays the work before it judges that."""
    sprint = sprint.but(approval=None, judged=False, rechecking=sprint.last_passed)
    return moves.start_work(sprint, EVALUATING)


def _replayed(sprint: Sprint, event: events.Replayed, now: str) -> Move:
    sprint = moves.pin(sprint, event.work).but(dropped=event.dropped)
    if event.dropped:
        sprint = sprint.but(paused_approval=None)
    return (
        moves.record_nothing_new(sprint, event.work, now)
        if event.work.empty
        else moves.start_work(sprint, EVALUATING)
    )


def _replay_conflicted(sprint: Sprint, event: events.ReplayConflicted, now: str) -> Move:
    if sprint.settling:
        return landing_moves.settle(sprint, event.findings)
    if sprint.spent >= sprint.round:
        sprint = sprint.but(guidance=event.findings, rechecking=False, verdict=None)
        return moves.open_round(sprint, IMPLEMENTING, event.reason)
    fail = HardFail(condition=Condition.MERGE_CONFLICT, details=event.reason)
    report = sprint.blank_report(now).decided(
        hard_fails=(fail,), feedback=event.findings, notes=event.reason
    )
    return moves.record_result(sprint, report, sprint.commit, judged=False)


def _rechecked(sprint: Sprint, event: events.Rechecked, now: str) -> Move:
    if not sprint.rechecking:
        raise refusal(sprint, "It awaits a verdict, not a second run of its tests.")
    return moves.request_approval(sprint.but(rechecking=False, judged=True))


def _sent_back(sprint: Sprint, event: events.SentBack, now: str) -> Move:
    if sprint.state is EVALUATING and not sprint.rechecking:
        raise refusal(sprint, "It awaits a verdict.")
    sprint = sprint.but(guidance=event.findings, rechecking=False)
    return moves.open_round(sprint, IMPLEMENTING, event.reason)


def _doc_restored(sprint: Sprint, event: events.DocRestored, now: str) -> Move:
    return sprint.but(seen_commits=moves.seen_commits_with(sprint, event.commit), judged=False), []


def _blocked(sprint: Sprint, event: events.Blocked, now: str) -> Move:
    sprint = sprint.but(executor_summary=event.summary or sprint.executor_summary)
    after, effects = moves.escalate(sprint, f"Blocked: {event.reason}", resume=sprint.state)
    return after.but(question=event.reason), effects


def _disputed(sprint: Sprint, event: events.Disputed, now: str) -> Move:
    if not sprint.may_dispute:
        why = (
            "It has had its one dispute" if sprint.dispute else "It has no failed round to dispute"
        )
        raise refusal(sprint, f"{why}. Hand in work, or declare `blocked`.")
    dispute = Dispute(
        round=sprint.spent, reason=event.reason, step=sprint.step + 1, tests=event.tests
    )
    sprint = sprint.but(dispute=dispute, executor_summary=event.summary or sprint.executor_summary)
    reason = f"The executor disputes {wording.disputed(sprint)}: {event.reason}"
    return moves.escalate(sprint, reason, resume=IMPLEMENTING)


def _attempt_failed(sprint: Sprint, event: events.AttemptFailed, now: str) -> Move:
    waiting = event.until is not None and sprint.waits < MOST_WAITS
    if event.permanent or (not waiting and sprint.attempt >= sprint.route.max_attempts):
        tries = f" after {sprint.attempt} attempts" if sprint.attempt > 1 else ""
        reason = f"Could not run{tries}: {event.reason}"
        after, effects = moves.escalate(sprint, reason, resume=sprint.state)
        # That says nothing about the work, so an approval that a conflict interrupted is kept.
        return after.but(paused_approval=sprint.paused_approval), effects
    sprint = moves.enter(
        sprint,
        sprint.state,
        attempt=sprint.attempt + (not waiting),
        waits=sprint.waits + waiting,
        not_before=event.until if waiting else None,
        reason=event.reason,
    )
    if job := moves.awaited_job(sprint):
        return sprint, [Enqueue(job)]
    return sprint, [Redeliver()]


def _approved(sprint: Sprint, event: events.Approved, now: str) -> Move:
    alike = filter(None, (sprint.commit, *sprint.moved_from))
    if event.commit and not any(same_commit(event.commit, commit) for commit in alike):
        raise refusal(sprint, f"Its commit is {sprint.commit or 'unknown'}, not {event.commit}.")
    if sprint.state is MERGING:
        # Approving again cuts short the wait before the next attempt.
        waiting = sprint.reason is not None and not sprint.merge_issued
        return moves.start_work(sprint, MERGING) if waiting else (sprint, [])
    if sprint.settling:
        raise refusal(sprint, "Its conflict is not settled. `retry` has the executor try again.")
    if sprint.managed and not sprint.judged:
        raise refusal(sprint, "It has no judged commit to merge. `retry` takes it up again.")
    if sprint.awaits:
        raise refusal(sprint, f"It has not begun, and waits for {', '.join(sprint.awaits)}.")
    override = not sprint.last_passed or (sprint.state is ESCALATED and not sprint.managed)
    approval = Approval(by=event.by, at=now, commit=sprint.commit, override=override)
    sprint = sprint.but(approval=approval)
    return (
        moves.start_work(sprint, MERGING)
        if sprint.managed
        else (moves.enter(sprint, State.APPROVED), [])
    )


def _asked_for(sprint: Sprint, feedback: tuple[Finding, ...]) -> Sprint:
    """Return the sprint with a person's requests, which each later report lists."""
    requests = review_requests.with_new_requests(sprint.requests, feedback, sprint.commit)
    return sprint.but(requests=requests, attended=True)


def _settle_as_told(sprint: Sprint, feedback: tuple[Finding, ...]) -> Move:
    """Go on settling a conflict, in the same round. The person then reads what came of it."""
    sprint = _asked_for(sprint, feedback).but(conflict_runs=0, paused_approval=None)
    return landing_moves.settle(sprint, (*sprint.guidance, *feedback))


def _rejected(sprint: Sprint, event: events.Rejected, now: str) -> Move:
    feedback = event.findings or Instructions(event.feedback).findings(event.by)
    if sprint.settling and sprint.question:
        return _settle_as_told(sprint, feedback)
    sprint = _asked_for(moves.grant_rounds(sprint, event.rounds), feedback)
    sprint = sprint.but(guidance=(*feedback, *wording.upheld(sprint)))
    return moves.open_round(sprint, IMPLEMENTING)


def _retried(sprint: Sprint, event: events.Retried, now: str) -> Move:
    sprint = sprint.but(
        route=event.route or sprint.route, guidance=(*sprint.guidance, *event.guidance)
    )
    if event.acceptance_tests is not None:
        sprint = sprint.but(
            acceptance_tests=event.acceptance_tests,
            rounds_given_back=(*sprint.rounds_given_back, *event.given_back),
        )
    if event.instructions and sprint.settling:
        return _settle_as_told(sprint, event.instructions)
    if event.instructions:
        # Only the executor can follow them, whichever step the sprint had stopped at.
        upheld = wording.upheld(sprint) if not event.sets_findings_aside else ()
        sprint = _asked_for(moves.grant_rounds(sprint, event.rounds), event.instructions)
        sprint = sprint.but(guidance=(*sprint.guidance, *event.instructions, *upheld))
        return moves.open_round(sprint, IMPLEMENTING)
    if sprint.resume is MERGING:
        return moves.start_work(sprint, MERGING)
    if sprint.settling:
        return landing_moves.settle(sprint.but(conflict_runs=0), sprint.guidance)
    failed = sprint.state is ESCALATED and sprint.rounds and not sprint.last_passed
    if event.judge_again and failed and event.work and not event.work.empty:
        return moves.judge_again(sprint, event.work, event.rounds)
    if event.acceptance_tests is None:
        sprint = sprint.but(guidance=(*sprint.guidance, *wording.upheld(sprint)))
    if sprint.resume is EVALUATING and event.work and event.work.fingerprint != sprint.fingerprint:
        sprint = moves.pin(sprint, event.work)
    if sprint.rechecking:
        return moves.start_work(sprint, EVALUATING)
    nothing_to_judge = sprint.managed and sprint.commit is None
    return moves.open_round(
        moves.grant_rounds(sprint, event.rounds),
        IMPLEMENTING if nothing_to_judge else sprint.resume,
    )


def _merge_issued(sprint: Sprint, event: events.MergeIssued, now: str) -> Move:
    return sprint.but(merge_issued=True), []


def _merge_lapsed(sprint: Sprint, event: events.MergeLapsed, now: str) -> Move:
    return sprint.but(merge_issued=False), []


def _merge_waits(sprint: Sprint, event: events.MergeWaits, now: str) -> Move:
    became_long = event.wait.long and not (sprint.held and sprint.held.long)
    sprint = sprint.but(held=event.wait, reason=event.reason)
    return sprint, [wording.merge_note(sprint)] if became_long else []


def _withdrawn(sprint: Sprint, event: events.Withdrawn, now: str) -> Move:
    if sprint.paused_approval:
        return sprint.but(paused_approval=None, attended=True), []
    if sprint.merge_issued or not sprint.approval:
        raise refusal(sprint, "It has no approval that can still be withdrawn.")
    sprint = sprint.but(approval=None, attended=True)
    if sprint.last_passed and sprint.judged:
        return moves.request_approval(sprint)
    return moves.escalate(sprint, f"The override is withdrawn. {event.reason}", resume=IMPLEMENTING)


def _merged(sprint: Sprint, event: events.Merged, now: str) -> Move:
    sprint = moves.enter(
        sprint, State.MERGED, merged_commit=event.commit, reason=event.note, paused_approval=None
    )
    return sprint, [wording.merge_note(sprint)] if event.note else []


def _cancelled(sprint: Sprint, event: events.Cancelled, now: str) -> Move:
    if sprint.merge_issued:
        raise refusal(sprint, "Its merge is already issued.")
    return moves.enter(
        sprint, State.CANCELLED, approval=None, paused_approval=None, reason=event.reason
    ), []


@dataclass(frozen=True)
class Transition:
    """A row of the table: the states that take an event, its handler, and where it may lead."""

    sources: tuple[State, ...]
    event: type[events.Event]
    handler: Callable[[Sprint, Any, str], Move]
    targets: tuple[State, ...]


_NEXT_ROUND = (IMPLEMENTING, ESCALATED)

TRANSITIONS = (
    Transition((NEW,), events.Submitted, _submitted, (IMPLEMENTING, WAITING)),
    Transition((WAITING,), events.DependencyEnded, _dependency_ended, (WAITING, *_NEXT_ROUND)),
    *(
        Transition((s,), events.DependencyEnded, _dependency_ended, (s, ESCALATED))
        for s in (*WORKING, *NEEDS_PERSON)
    ),
    Transition((WAITING,), events.ParentPassed, _parent_passed, _NEXT_ROUND),
    *(
        Transition((s,), events.ParentPassed, _parent_passed, (s,))
        for s in (*WORKING, *NEEDS_PERSON)
    ),
    Transition((NEW, IMPLEMENTING), events.HandedOff, _handed_off, (EVALUATING, *_NEXT_ROUND)),
    Transition((IMPLEMENTING,), events.DocRestored, _doc_restored, (IMPLEMENTING,)),
    Transition(
        (EVALUATING,), events.VerdictGiven, _verdict_given, (EVALUATING, AWAITING, *_NEXT_ROUND)
    ),
    Transition((EVALUATING,), events.Evaluated, _evaluated, (AWAITING, MERGING, *_NEXT_ROUND)),
    Transition((EVALUATING,), events.Rechecked, _rechecked, (AWAITING,)),
    Transition((AWAITING,), events.BranchMoved, _branch_moved, (EVALUATING, *_NEXT_ROUND)),
    Transition((MERGING,), events.BranchMoved, _branch_moved, (MERGING, EVALUATING, *_NEXT_ROUND)),
    *(Transition((s,), events.Updated, _updated, (s,)) for s in (AWAITING, MERGING)),
    Transition(
        (EVALUATING, AWAITING, MERGING), events.Conflicted, _conflicted, (WAITING, *_NEXT_ROUND)
    ),
    Transition((AWAITING, MERGING), events.BaseRewritten, _base_rewritten, (EVALUATING,)),
    Transition((EVALUATING,), events.Replayed, _replayed, (EVALUATING, *_NEXT_ROUND)),
    Transition((EVALUATING,), events.ReplayConflicted, _replay_conflicted, _NEXT_ROUND),
    Transition((EVALUATING, AWAITING, MERGING), events.SentBack, _sent_back, _NEXT_ROUND),
    Transition((IMPLEMENTING, EVALUATING), events.Blocked, _blocked, (ESCALATED,)),
    Transition((IMPLEMENTING,), events.Disputed, _disputed, (ESCALATED,)),
    *(Transition((s,), events.AttemptFailed, _attempt_failed, (s, ESCALATED)) for s in WORKING),
    Transition(NEEDS_PERSON, events.Approved, _approved, (MERGING, State.APPROVED)),
    Transition((MERGING,), events.Approved, _approved, (MERGING,)),
    Transition((AWAITING,), events.Rejected, _rejected, (IMPLEMENTING,)),
    Transition((ESCALATED,), events.Rejected, _rejected, (IMPLEMENTING, WAITING)),
    Transition((AWAITING,), events.Retried, _retried, (IMPLEMENTING,)),
    Transition((ESCALATED,), events.Retried, _retried, (*WORKING, WAITING)),
    Transition((MERGING,), events.MergeIssued, _merge_issued, (MERGING,)),
    Transition((MERGING,), events.MergeLapsed, _merge_lapsed, (MERGING,)),
    Transition((MERGING,), events.MergeWaits, _merge_waits, (MERGING,)),
    Transition((MERGING, ESCALATED), events.Withdrawn, _withdrawn, NEEDS_PERSON),
    *(
        Transition((s,), events.Withdrawn, _withdrawn, (s,))
        for s in (WAITING, IMPLEMENTING, EVALUATING)
    ),
    Transition(OPEN, events.Merged, _merged, (State.MERGED,)),
    Transition(OPEN, events.Cancelled, _cancelled, (State.CANCELLED,)),
)
