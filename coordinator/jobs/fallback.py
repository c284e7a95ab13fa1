"""Runs an agent on the first of its providers that is available, and pauses those that are not."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from coordinator.config import alternatives
from coordinator.config.alternatives import Alternative
from coordinator.config.schema import Agent
from coordinator.config.settings import runs_on_provider
from coordinator.domain import names
from coordinator.domain.errors import CouldNotRun, Postponed
from coordinator.domain.times import timestamp
from coordinator.jobs.run import Run
from coordinator.runners.output import Log
from coordinator.runners.providers.failures import ProviderUnavailable
from coordinator.service.budgets import BudgetUsedUp
from coordinator.service.context import Context
from coordinator.service.provider_pauses import PROVIDER_JOBS
from coordinator.store import history, pauses, signals
from coordinator.store.pauses import Pause

T = TypeVar("T")

# Long enough for a weekly limit.
LONGEST_WAIT = 8 * 86400
# For this long after an outage, a provider is tried only after its alternatives.
_OUTAGE_PAUSE = 300
# While one provider is limited, an alternative that failed is tried again this often.
_RETRY_ALTERNATIVE = 1800


@dataclass(frozen=True)
class FallbackScope:
    """The sprint or plan for which an agent is started."""

    ctx: Context
    log: Log
    # The id of the sprint or the plan.
    name: str
    is_last_round: bool = False
    # Told in a sentence when the agent does not run as usual.
    record: Callable[[Alternative, str], None] = lambda _choice, _detail: None

    @classmethod
    def of(cls, run: Run) -> "FallbackScope":
        sprint = run.sprint
        is_last = sprint.round >= sprint.max_rounds
        return cls(run.ctx, run.shell.log, sprint.sprint_id, is_last, partial(_add_to_history, run))

    def alternatives(self, agent: Agent) -> list[Alternative]:
        return alternatives.in_order(agent, last_round=self.is_last_round)

    def pauses(self) -> dict[str, Pause]:
        with self.ctx.db.read() as tx:
            return pauses.active(tx)


def _limits(paused: dict[str, Pause], choices: list[Alternative]) -> list[Pause]:
    """Return the pause of each choice that is at its usage limit."""
    found = (paused.get(choice.account) for choice in choices)
    return [pause for pause in found if pause and pause.cause == "limit"]


def _describe(pause: Pause) -> str:
    cause = "a usage limit" if pause.cause == "limit" else "an outage"
    return f"{pause.account} is paused until {timestamp(pause.until)}, after {cause}."


def _wait_for(limits: list[Pause]) -> CouldNotRun:
    """Return the error that makes a sprint wait for the first of the limits to end."""
    first = min(limits, key=lambda pause: pause.until)
    reason = f"{_describe(first)} {first.reason} `ailang coordinator resume` ends the pause."
    return CouldNotRun(reason, until=first.until)


def require_a_provider(run: Run) -> None:
    """Raise, before a job prepares anything, if every provider of its agent is at its limit."""
    role = PROVIDER_JOBS.get(run.job.kind)
    agent = run.ctx.settings.agent(run.sprint.route.party(role).id) if role else None
    if agent is None or not runs_on_provider(agent):
        return
    # After an evaluator agent's verdict, the built-in checks ask no judge.
    if run.job.kind == "evaluate" and agent.invoke:
        return
    scope = FallbackScope.of(run)
    choices = scope.alternatives(agent)
    if len(limits := _limits(scope.pauses(), choices)) < len(choices):
        return
    error, until = _wait_for(limits), min(pause.until for pause in limits)
    # A step may wait only so often, and the limits that other sprints meet must not use that up.
    if run.sprint.waits and until <= run.ctx.db.clock() + LONGEST_WAIT:
        raise Postponed(str(error), until)
    raise error


def with_fallback(
    scope: FallbackScope,
    agent: Agent,
    start: Callable[[Alternative], T],
    may_move_on: Callable[[], bool] = lambda: True,
) -> T:
    """Return what `start` returns for the first alternative that works. Each is started once.

    `start` raises `CouldNotRun` if it fails. A limit or an outage leads to the next alternative,
    and so does a fallback that is set up wrongly.
    """
    if not runs_on_provider(agent):
        return start(Alternative(agent))
    choices = scope.alternatives(agent)
    untried, failures = list(choices), list[CouldNotRun]()
    while choice := _next_choice(untried, paused := scope.pauses()):
        if failures and not may_move_on():
            break
        untried.remove(choice)
        earlier = (paused.get(other.account) for other in choices[: choices.index(choice)])
        _record_choice(scope, choice, [pause for pause in earlier if pause])
        try:
            return start(choice)
        except ProviderUnavailable as failure:
            _pause(scope, choice, failure)
            failures.append(failure)
        except CouldNotRun as failure:
            broken = choice.key == "fallback" and failure.permanent
            if not broken or isinstance(failure, BudgetUsedUp):
                raise
            failures.append(CouldNotRun(f"Its {choice.label} cannot be used. {failure}"))
        if len(choices) > 1:
            scope.log.line(str(failures[-1]))
    raise _after_all_failed(choices, _limits(paused, choices), failures, scope.ctx.db.clock())


def _next_choice(untried: list[Alternative], paused: dict[str, Pause]) -> Alternative | None:
    """Return the first choice with no pause, or else the first that only had an outage."""
    free = [choice for choice in untried if choice.account not in paused]
    down = [c for c in untried if c.account in paused and paused[c.account].cause == "outage"]
    return next(iter(free or down), None)


def _after_all_failed(
    choices: list[Alternative], limits: list[Pause], failures: list[CouldNotRun], now: float
) -> CouldNotRun:
    """Return the error of a run in which no choice worked. With a limit, no attempt is spent."""
    if not failures:
        return _wait_for(limits)
    ends = [pause.until for pause in limits] + [f.until for f in failures if f.until]
    if ends and len(limits) < len(choices) > 1 and min(ends) <= now + LONGEST_WAIT:
        ends.append(now + _RETRY_ALTERNATIVE)
    return CouldNotRun(" ".join(map(str, failures)), until=min(ends, default=None))


def _pause(scope: FallbackScope, choice: Alternative, failure: ProviderUnavailable) -> None:
    reason, sprint_id = scope.log.secrets.mask(str(failure)), scope.name
    with scope.ctx.db.write() as tx:
        if failure.until:
            pauses.add(tx, Pause(choice.account, "limit", failure.until, reason, sprint_id))
        elif choice.key or choice.agent.fallback:
            until = tx.now + _OUTAGE_PAUSE
            pauses.add(tx, Pause(choice.account, "outage", until, reason, sprint_id))


def _record_choice(scope: FallbackScope, choice: Alternative, skipped: list[Pause]) -> None:
    """Say in the run's log and the sprint's history that the agent does not run as usual."""
    if choice.key is None:
        return
    start = f"{choice.agent.id} runs on {choice.account}, as its {choice.label}."
    detail = " ".join([start, *map(_describe, skipped)])
    scope.log.line(detail)
    scope.record(choice, detail)


def _add_to_history(run: Run, choice: Alternative, detail: str) -> None:
    with run.ctx.db.write() as tx:
        sprint = run.current(tx)
        entry = {
            "event": choice.key,
            "by": names.COORDINATOR,
            "from": sprint.state,
            **sprint.model_dump(include={"state", "round", "commit"}),
            "detail": detail,
            "provider": choice.agent.provider,
            "model": choice.agent.model,
        }
        history.record_transition(tx, sprint.sprint_id, entry)
        tx.topics.add(signals.sprint(sprint.sprint_id))
