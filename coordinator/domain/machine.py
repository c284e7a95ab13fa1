"""The state machine: `advance(sprint, event, now)` gives the next sprint and its effects.

`TRANSITIONS` lists every legal move. An event that has no row in the sprint's state is refused,
and a handler cannot lead to a state that its row does not list.

What always holds:

1. `round` only rises, and only in `_open_round`, which never takes it past `max_rounds`.
2. `max_rounds` only rises, and only for a person: in `_grant`, on `reject` and `retry`.
3. Each round has at most one report. It is replaced only when the base has been rewritten, and the
   round's work is judged again.
4. `merging` is entered only with an approval of `commit`, which a verdict covers. Whatever changes
   `commit` withdraws the approval.
5. What could not run spends attempts, never a round.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from coordinator.domain import events, wording
from coordinator.domain.effects import Effect, Enqueue, JobKind, Redeliver, StoreReport
from coordinator.domain.errors import Conflict
from coordinator.domain.names import same_commit
from coordinator.domain.report import Finding, HardFail, Report
from coordinator.domain.sprint import (
    NEEDS_PERSON,
    OPEN,
    WORKING,
    Approval,
    Round,
    Sprint,
    State,
    Work,
)

NEW, WAITING = State.NEW, State.WAITING
IMPLEMENTING, EVALUATING = State.IMPLEMENTING, State.EVALUATING
AWAITING, MERGING, ESCALATED = State.AWAITING_APPROVAL, State.MERGING, State.NEEDS_HUMAN_REVIEW

# A limit that is always about to reset must end too. Later waits spend attempts.
MOST_WAITS = 24

Move = tuple[Sprint, list[Effect]]


def advance(sprint: Sprint, event: events.Event, now: str) -> Move:
    for row in TRANSITIONS:
        if type(event) is row.event and sprint.state in row.sources:
            after, effects = row.handler(sprint, event, now)
            if after.state not in row.targets:
                raise AssertionError(f"{event.name} led from {sprint.state} to {after.state}")
            return after, effects
    raise refusal(sprint, f"It takes no {event.name} in that state.")


def refusal(sprint: Sprint, why: str) -> Conflict:
    where = f"{sprint.state} (round {sprint.round} of {sprint.max_rounds})"
    return Conflict(
        f"Sprint {sprint.sprint_id} is {where}. {why}", state=sprint.state, round=sprint.round
    )


def _enter(sprint: Sprint, state: State, **changes: Any) -> Sprint:
    fresh: dict[str, Any] = {"attempt": 1, "waits": 0, "merge_issued": False}
    fresh |= dict.fromkeys(("not_before", "reason", "held"))
    return sprint.but(state=state, step=sprint.step + 1, **{**fresh, **changes})


def _job(sprint: Sprint) -> JobKind | None:
    """The job that does what a working sprint waits for. None while an external agent does."""
    if sprint.state is MERGING:
        return "merge"
    if sprint.state is IMPLEMENTING:
        return "execute" if sprint.route.executor.kind == "launched" else None
    if sprint.rechecking:
        return "recheck"
    if sprint.verdict or sprint.route.evaluator.kind == "builtin":
        return "evaluate"
    return "ask_evaluator" if sprint.route.evaluator.kind == "launched" else None


def _start(sprint: Sprint, state: State) -> Move:
    """Enter a working state and set its work going."""
    sprint = _enter(sprint, state)
    effects: list[Effect] = []
    job = _job(sprint)
    if state is IMPLEMENTING:
        sprint = sprint.but(approval=None, verdict=None, rechecking=False)
        effects.append(wording.for_executor(sprint))
        if job is None and sprint.managed and any(r.result == "pass" for r in sprint.rounds):
            job = "restore_doc"
    elif state is EVALUATING and not (sprint.verdict or sprint.rechecking):
        effects.append(wording.for_evaluator(sprint))
    return sprint, [*effects, Enqueue(job)] if job else effects


def _escalate(sprint: Sprint, reason: str, resume: State) -> Move:
    sprint = _enter(sprint, ESCALATED, reason=reason, resume=resume)
    return sprint, [wording.escalation(sprint)]


def _request_approval(sprint: Sprint) -> Move:
    sprint = _enter(sprint, AWAITING, resume=IMPLEMENTING)
    return sprint, [] if sprint.merges_by_policy else [wording.approval_request(sprint)]


def _open_round(sprint: Sprint, state: State, why: str = "") -> Move:
    """The cap. Start the first round that has no result, or escalate if none is left."""
    if sprint.awaits:
        return _enter(sprint, WAITING), []
    if sprint.spent >= sprint.max_rounds:
        reason = f"{why} All {sprint.max_rounds} rounds are used."
        return _escalate(sprint.but(approval=None), reason.strip(), resume=state)
    return _start(sprint.but(round=sprint.spent + 1), state)


def _grant(sprint: Sprint, rounds: int) -> Sprint:
    return sprint.but(max_rounds=max(sprint.max_rounds, sprint.spent + rounds))


def _pin(sprint: Sprint, work: Work) -> Sprint:
    sprint = sprint.building_on(work.fork_point)
    if work.empty:
        # The base may hold such a commit already, and the sprint would look merged.
        work = Work(branch=work.branch)
    return sprint.but(
        branch=work.branch or sprint.branch,
        commit=work.commit,
        fingerprint=work.fingerprint,
        unfinished=work.unfinished,
        seen_commits=_seen(sprint, work.commit),
        judged=False,
        verdict=None,
        rechecking=False,
        approval=None,
    )


def _seen(sprint: Sprint, commit: str | None) -> tuple[str, ...]:
    if commit is None or commit in sprint.seen_commits:
        return sprint.seen_commits
    return (*sprint.seen_commits, commit)


def _earlier(sprint: Sprint, work: Work) -> Round | None:
    """The round that judged this very work."""
    same = [r for r in sprint.rounds if work.fingerprint and r.fingerprint == work.fingerprint]
    return same[0] if same else None


def _record(sprint: Sprint, report: Report, head: str | None, *, judged: bool = True) -> Move:
    # Replayed work is judged in the round that it had, and its new result takes that one's place.
    sprint = sprint.but(rounds=sprint.rounds[: sprint.round - 1])
    report = report.model_copy(
        update={
            "evaluation_round": sprint.round,
            "score_progression": (*sprint.scores, report.total_score),
        }
    )
    outcome = Round(
        number=sprint.round,
        result=report.result,
        score=report.total_score,
        commit=sprint.commit,
        fingerprint=sprint.fingerprint,
        breakdown=report.score_breakdown,
        hard_fails=tuple(fail.condition for fail in report.hard_fails),
        findings=report.feedback,
        test_changes=report.test_changes,
        unproven=sum(c.basis == "claimed" and c.met for c in report.acceptance_criteria),
        all_shown=report.all_shown,
    )
    sprint = sprint.but(
        rounds=(*sprint.rounds, outcome),
        judged_commit=sprint.commit,
        judged=judged and sprint.commit is not None,
        commit=head,
        seen_commits=_seen(sprint, head),
        verdict=None,
    )
    if report.passed:
        after, effects = _request_approval(sprint.but(guidance=()))
    else:
        after, effects = _open_round(sprint, IMPLEMENTING, f"Round {sprint.round} failed.")
    return after, [StoreReport(report), *effects]


def _nothing_new(sprint: Sprint, work: Work, now: str) -> Move:
    earlier = None if work.empty else _earlier(sprint, work)
    return _record(sprint, wording.nothing_new(sprint, earlier, now), sprint.commit)


def _submitted(sprint: Sprint, event: events.Submitted, now: str) -> Move:
    return _open_round(sprint.but(awaits=event.awaits), IMPLEMENTING)


def _dependency_ended(sprint: Sprint, event: events.DependencyEnded, now: str) -> Move:
    if event.sprint_id not in sprint.awaits:
        raise refusal(sprint, f"It does not wait for {event.sprint_id}.")
    sprint = sprint.but(awaits=tuple(other for other in sprint.awaits if other != event.sprint_id))
    if event.cancelled:
        reason = (
            f"It depends on {event.sprint_id}, which was cancelled. `retry` goes on without it."
        )
        return _escalate(sprint, reason, resume=IMPLEMENTING)
    return _open_round(sprint, IMPLEMENTING) if sprint.state is WAITING else (sprint, [])


def _handed_off(sprint: Sprint, event: events.HandedOff, now: str) -> Move:
    work, earlier = event.work, _earlier(sprint, event.work)
    seen = any(work.commit and same_commit(work.commit, commit) for commit in sprint.seen_commits)
    # The same commit is new work only if the progress or the rules beside it have changed.
    if seen and not event.from_run and (earlier or not sprint.managed):
        raise refusal(sprint, f"Commit {work.commit} was already judged. Commit new work first.")
    sprint = _pin(sprint, work)
    if work.empty or earlier:
        return _nothing_new(sprint, work, now)
    return _start(sprint, EVALUATING)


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
        return _start(sprint.but(verdict=event.verdict), EVALUATING)
    report = event.verdict.onto(sprint.blank_report(now), evaluator.id)
    return _record(sprint, report, sprint.commit)


def _evaluated(sprint: Sprint, event: events.Evaluated, now: str) -> Move:
    if _job(sprint) != "evaluate" or event.report.commit != sprint.commit:
        raise refusal(sprint, f"It awaits no evaluation of {event.report.commit}.")
    return _record(sprint, event.report, event.head)


def _branch_moved(sprint: Sprint, event: events.BranchMoved, now: str) -> Move:
    recheck = event.base_only and sprint.last_passed and not event.work.empty
    sprint = _pin(sprint, event.work)
    if recheck:
        return _start(sprint.but(rechecking=True), EVALUATING)
    after, effects = _open_round(
        sprint, EVALUATING, f"The branch moved to {event.work.commit}, which is not judged."
    )
    earlier = _earlier(sprint, event.work)
    if after.state is EVALUATING and (event.work.empty or (earlier and earlier.result == "fail")):
        return _nothing_new(after, event.work, now)
    return after, effects


def _base_rewritten(sprint: Sprint, event: events.BaseRewritten, now: str) -> Move:
    """The job that this starts replays the work before it tests or judges anything."""
    sprint = sprint.but(approval=None, judged=False, rechecking=sprint.last_passed)
    return _start(sprint, EVALUATING)


def _replayed(sprint: Sprint, event: events.Replayed, now: str) -> Move:
    sprint = _pin(sprint, event.work).but(dropped=event.dropped)
    return _nothing_new(sprint, event.work, now) if event.work.empty else _start(sprint, EVALUATING)


def _replay_conflicted(sprint: Sprint, event: events.ReplayConflicted, now: str) -> Move:
    if sprint.spent >= sprint.round:
        sprint = sprint.but(guidance=event.findings, rechecking=False, verdict=None)
        return _open_round(sprint, IMPLEMENTING, event.reason)
    fail = HardFail(condition="merge_conflict", details=event.reason)
    report = sprint.blank_report(now).model_copy(
        update={"hard_fails": (fail,), "feedback": event.findings, "notes": event.reason}
    )
    return _record(sprint, report, sprint.commit, judged=False)


def _rechecked(sprint: Sprint, event: events.Rechecked, now: str) -> Move:
    if not sprint.rechecking:
        raise refusal(sprint, "It awaits a verdict, not a second run of its tests.")
    return _request_approval(sprint.but(rechecking=False, judged=True))


def _sent_back(sprint: Sprint, event: events.SentBack, now: str) -> Move:
    if sprint.state is EVALUATING and not sprint.rechecking:
        raise refusal(sprint, "It awaits a verdict.")
    sprint = sprint.but(guidance=event.findings, rechecking=False)
    return _open_round(sprint, IMPLEMENTING, event.reason)


def _doc_restored(sprint: Sprint, event: events.DocRestored, now: str) -> Move:
    return sprint.but(seen_commits=_seen(sprint, event.commit), judged=False), []


def _blocked(sprint: Sprint, event: events.Blocked, now: str) -> Move:
    return _escalate(sprint, f"Blocked: {event.reason}", resume=sprint.state)


def _attempt_failed(sprint: Sprint, event: events.AttemptFailed, now: str) -> Move:
    waiting = event.until is not None and sprint.waits < MOST_WAITS
    if event.permanent or (not waiting and sprint.attempt >= sprint.route.max_attempts):
        tries = f" after {sprint.attempt} attempts" if sprint.attempt > 1 else ""
        return _escalate(sprint, f"Could not run{tries}: {event.reason}", resume=sprint.state)
    sprint = _enter(
        sprint,
        sprint.state,
        attempt=sprint.attempt + (not waiting),
        waits=sprint.waits + waiting,
        not_before=event.until if waiting else None,
        reason=event.reason,
    )
    if job := _job(sprint):
        return sprint, [Enqueue(job)]
    return sprint, [Redeliver()]


def _approved(sprint: Sprint, event: events.Approved, now: str) -> Move:
    if event.commit and not (sprint.commit and same_commit(event.commit, sprint.commit)):
        raise refusal(sprint, f"Its commit is {sprint.commit or 'unknown'}, not {event.commit}.")
    if sprint.state is MERGING:
        # Approving again cuts short the wait before the next attempt.
        waiting = sprint.reason is not None and not sprint.merge_issued
        return _start(sprint, MERGING) if waiting else (sprint, [])
    if sprint.managed and not sprint.judged:
        raise refusal(sprint, "It has no judged commit to merge. `retry` has it evaluated.")
    if sprint.awaits:
        raise refusal(sprint, f"It has not begun, and waits for {', '.join(sprint.awaits)}.")
    override = not sprint.last_passed or (sprint.state is ESCALATED and not sprint.managed)
    approval = Approval(by=event.by, at=now, commit=sprint.commit, override=override)
    sprint = sprint.but(approval=approval)
    return _start(sprint, MERGING) if sprint.managed else (_enter(sprint, State.APPROVED), [])


def _rejected(sprint: Sprint, event: events.Rejected, now: str) -> Move:
    finding = Finding(
        category="review",
        issue=event.feedback,
        suggestion=f"Make the change that {event.by} asks for.",
        severity="high",
    )
    sprint = _grant(sprint, event.rounds).but(guidance=event.findings or (finding,), attended=True)
    return _open_round(sprint, IMPLEMENTING)


def _retried(sprint: Sprint, event: events.Retried, now: str) -> Move:
    sprint = sprint.but(
        route=event.route or sprint.route, guidance=(*sprint.guidance, *event.guidance)
    )
    if sprint.resume is MERGING:
        return _start(sprint, MERGING)
    if sprint.resume is EVALUATING and event.work and event.work.fingerprint != sprint.fingerprint:
        sprint = _pin(sprint, event.work)
    if sprint.rechecking:
        return _start(sprint, EVALUATING)
    nothing_to_judge = sprint.managed and sprint.commit is None
    return _open_round(
        _grant(sprint, event.rounds), IMPLEMENTING if nothing_to_judge else sprint.resume
    )


def _merge_issued(sprint: Sprint, event: events.MergeIssued, now: str) -> Move:
    return sprint.but(merge_issued=True), []


def _merge_lapsed(sprint: Sprint, event: events.MergeLapsed, now: str) -> Move:
    return sprint.but(merge_issued=False), []


def _held(sprint: Sprint, event: events.Held, now: str) -> Move:
    news = event.hold.long and not (sprint.held and sprint.held.long)
    sprint = sprint.but(held=event.hold, reason=event.reason)
    return sprint, [wording.merge_note(sprint)] if news else []


def _withdrawn(sprint: Sprint, event: events.Withdrawn, now: str) -> Move:
    if sprint.merge_issued or not sprint.approval:
        raise refusal(sprint, "It has no approval that can still be withdrawn.")
    sprint = sprint.but(approval=None, attended=True)
    if sprint.last_passed and sprint.judged:
        return _request_approval(sprint)
    return _escalate(sprint, f"The override is withdrawn. {event.reason}", resume=IMPLEMENTING)


def _merged(sprint: Sprint, event: events.Merged, now: str) -> Move:
    sprint = _enter(sprint, State.MERGED, merged_commit=event.commit, reason=event.note)
    return sprint, [wording.merge_note(sprint)] if event.note else []


def _cancelled(sprint: Sprint, event: events.Cancelled, now: str) -> Move:
    if sprint.merge_issued:
        raise refusal(sprint, "Its merge is already issued.")
    return _enter(sprint, State.CANCELLED, approval=None, reason=event.reason), []


@dataclass(frozen=True)
class Transition:
    sources: tuple[State, ...]
    event: type[events.Event]
    handler: Callable[[Sprint, Any, str], Move]
    targets: tuple[State, ...]


_NEXT_ROUND = (IMPLEMENTING, ESCALATED)

TRANSITIONS = (
    Transition((NEW,), events.Submitted, _submitted, (IMPLEMENTING, WAITING)),
    Transition((WAITING,), events.DependencyEnded, _dependency_ended, (WAITING, *_NEXT_ROUND)),
    Transition((ESCALATED,), events.DependencyEnded, _dependency_ended, (ESCALATED,)),
    Transition((NEW, IMPLEMENTING), events.HandedOff, _handed_off, (EVALUATING, *_NEXT_ROUND)),
    Transition((IMPLEMENTING,), events.DocRestored, _doc_restored, (IMPLEMENTING,)),
    Transition(
        (EVALUATING,), events.VerdictGiven, _verdict_given, (EVALUATING, AWAITING, *_NEXT_ROUND)
    ),
    Transition((EVALUATING,), events.Evaluated, _evaluated, (AWAITING, *_NEXT_ROUND)),
    Transition((EVALUATING,), events.Rechecked, _rechecked, (AWAITING,)),
    Transition((AWAITING, MERGING), events.BranchMoved, _branch_moved, (EVALUATING, *_NEXT_ROUND)),
    Transition((AWAITING, MERGING), events.BaseRewritten, _base_rewritten, (EVALUATING,)),
    Transition((EVALUATING,), events.Replayed, _replayed, (EVALUATING, *_NEXT_ROUND)),
    Transition((EVALUATING,), events.ReplayConflicted, _replay_conflicted, _NEXT_ROUND),
    Transition((EVALUATING, MERGING), events.SentBack, _sent_back, _NEXT_ROUND),
    Transition((IMPLEMENTING, EVALUATING), events.Blocked, _blocked, (ESCALATED,)),
    *(Transition((s,), events.AttemptFailed, _attempt_failed, (s, ESCALATED)) for s in WORKING),
    Transition(NEEDS_PERSON, events.Approved, _approved, (MERGING, State.APPROVED)),
    Transition((MERGING,), events.Approved, _approved, (MERGING,)),
    Transition((AWAITING,), events.Rejected, _rejected, (IMPLEMENTING,)),
    Transition((ESCALATED,), events.Rejected, _rejected, (IMPLEMENTING, WAITING)),
    Transition((AWAITING,), events.Retried, _retried, (IMPLEMENTING,)),
    Transition((ESCALATED,), events.Retried, _retried, (*WORKING, WAITING)),
    Transition((MERGING,), events.MergeIssued, _merge_issued, (MERGING,)),
    Transition((MERGING,), events.MergeLapsed, _merge_lapsed, (MERGING,)),
    Transition((MERGING,), events.Held, _held, (MERGING,)),
    Transition((MERGING, ESCALATED), events.Withdrawn, _withdrawn, NEEDS_PERSON),
    Transition(OPEN, events.Merged, _merged, (State.MERGED,)),
    Transition(OPEN, events.Cancelled, _cancelled, (State.CANCELLED,)),
)
