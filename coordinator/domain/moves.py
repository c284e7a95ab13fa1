"""The steps that the state machine's handlers share: entering a state, and counting rounds.

Only `machine` and `landing_moves` use them, since each result must be checked against the table.
"""

from typing import Any

from coordinator.domain import wording
from coordinator.domain.effects import Effect, Enqueue, JobKind, StoreReport
from coordinator.domain.report import Condition, Report
from coordinator.domain.sprint import Round, Sprint, State, Work

# The sprint after an event, and the effects to store with it.
Move = tuple[Sprint, list[Effect]]


def enter(sprint: Sprint, state: State, **changes: Any) -> Sprint:
    """Return the sprint in `state` at a new step, with its attempts and its reason reset."""
    fresh: dict[str, Any] = {"attempt": 1, "waits": 0, "merge_issued": False}
    fresh |= dict.fromkeys(("not_before", "reason", "held", "question"))
    return sprint.but(state=state, step=sprint.step + 1, **{**fresh, **changes})


def awaited_job(sprint: Sprint) -> JobKind | None:
    """Return the job that a working sprint waits for, or None if an external agent is working."""
    if sprint.state is State.MERGING:
        return "merge"
    if sprint.state is State.IMPLEMENTING:
        return "execute" if sprint.route.executor.kind == "launched" else None
    if sprint.rechecking:
        return "recheck"
    if sprint.verdict or sprint.route.evaluator.kind == "builtin":
        return "evaluate"
    return "ask_evaluator" if sprint.route.evaluator.kind == "launched" else None


def start_work(sprint: Sprint, state: State) -> Move:
    """Enter a working state, and assign or queue its work."""
    sprint = enter(sprint, state)
    effects: list[Effect] = []
    job = awaited_job(sprint)
    if state is State.IMPLEMENTING:
        sprint = sprint.but(approval=None, verdict=None, rechecking=False)
        effects.append(wording.for_executor(sprint))
        if job is None and sprint.managed and any(r.result == "pass" for r in sprint.rounds):
            job = "restore_doc"
    elif state is State.EVALUATING and not (sprint.verdict or sprint.rechecking):
        effects.append(wording.for_evaluator(sprint))
    return sprint, [*effects, Enqueue(job)] if job else effects


def escalate(sprint: Sprint, reason: str, resume: State) -> Move:
    """Hand the sprint to a person. `retry` then continues in the state `resume`."""
    sprint = enter(
        sprint, State.NEEDS_HUMAN_REVIEW, reason=reason, resume=resume, paused_approval=None
    )
    return sprint, [wording.escalation(sprint)]


def request_approval(sprint: Sprint) -> Move:
    """Enter `awaiting_approval`, and notify a person unless `auto_merge` will approve."""
    sprint = enter(sprint, State.AWAITING_APPROVAL, resume=State.IMPLEMENTING)
    return sprint, [] if sprint.merges_by_policy else [wording.approval_request(sprint)]


def open_round(sprint: Sprint, state: State, why: str = "") -> Move:
    """Start the first round that has no result, or escalate if none is left. This is the cap."""
    sprint = sprint.but(settling=False, conflict_runs=0, conflict_files=(), paused_approval=None)
    sprint = sprint.but(approved_before=None, changed_since_approval="")
    if sprint.awaits:
        return enter(sprint, State.WAITING), []
    if sprint.spent >= sprint.max_rounds:
        used = (
            "Its only round is" if sprint.max_rounds == 1 else f"All {sprint.max_rounds} rounds are"
        )
        reason = f"{why} {used} used."
        return escalate(sprint.but(approval=None), reason.strip(), resume=state)
    return start_work(sprint.but(round=sprint.spent + 1), state)


def grant_rounds(sprint: Sprint, rounds: int) -> Sprint:
    """Return the sprint with its cap raised as far as `rounds` more rounds need."""
    return sprint.but(max_rounds=max(sprint.max_rounds, sprint.spent + rounds))


def judge_again(sprint: Sprint, work: Work, rounds: int) -> Move:
    """Have `work` evaluated in the next round, with no run of the executor. Only a person does."""
    if sprint.open_dispute:
        # The executor keeps the rounds that it had, so that its dispute costs it none.
        rounds = max(rounds, sprint.max_rounds - sprint.spent + 1)
    if work.commit == sprint.commit:
        sprint = sprint.but(executor_summary=sprint.rounds[-1].executor_summary)
    return open_round(grant_rounds(pin(sprint, work), rounds), State.EVALUATING)


def pin(sprint: Sprint, work: Work) -> Sprint:
    """Return the sprint with `work` as its current work, neither judged nor approved."""
    sprint = sprint.building_on(work.fork_point)
    if work.empty:
        # The base may contain such a commit already, and the sprint would look merged.
        work = Work(branch=work.branch)
    return sprint.but(
        branch=work.branch or sprint.branch,
        commit=work.commit,
        fingerprint=work.fingerprint,
        unfinished=work.unfinished,
        seen_commits=seen_commits_with(sprint, work.commit),
        judged=False,
        verdict=None,
        rechecking=False,
        approval=None,
        moved_from=(),
        untested=False,
    )


def seen_commits_with(sprint: Sprint, commit: str | None) -> tuple[str, ...]:
    if commit is None or commit in sprint.seen_commits:
        return sprint.seen_commits
    return (*sprint.seen_commits, commit)


def round_with_same_work(sprint: Sprint, work: Work) -> Round | None:
    """Return the last round that evaluated work with the same fingerprint."""
    same = [r for r in sprint.rounds if work.fingerprint and r.fingerprint == work.fingerprint]
    evaluated = [r for r in same if Condition.NO_PROGRESS not in r.hard_fails] or same
    return evaluated[-1] if evaluated else None


def record_result(sprint: Sprint, report: Report, head: str | None, *, judged: bool = True) -> Move:
    """Record `report` as this round's result, and ask for approval or open the next round.

    `head` becomes the sprint's commit. It is the judged commit, or the doc move on top of that.
    """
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
        unproven=len(report.only_claimed),
        all_shown=report.all_shown,
        proven=report.proven,
        attention=report.attention,
        requests=report.requests,
        executor_summary=report.executor_summary,
        only_claimed=report.only_claimed,
        unmet=report.unmet,
        size=report.size,
    )
    sprint = sprint.but(
        rounds=(*sprint.rounds, outcome),
        judged_commit=sprint.commit,
        judged=judged and sprint.commit is not None,
        commit=head,
        seen_commits=seen_commits_with(sprint, head),
        verdict=None,
        moved_from=(),
        settling=False,
        paused_approval=None,
    )
    if report.passed:
        after, effects = request_approval(sprint.but(guidance=()))
    else:
        after, effects = open_round(sprint, State.IMPLEMENTING, f"Round {sprint.round} failed.")
    return after, [StoreReport(report), *effects]


def record_nothing_new(sprint: Sprint, work: Work, now: str) -> Move:
    """Fail the round with no evaluation, since `work` is empty or was judged before."""
    earlier = None if work.empty else round_with_same_work(sprint, work)
    return record_result(sprint, wording.nothing_new(sprint, earlier, now), sprint.commit)
