"""Issuing, revoking and recognising tokens."""

from collections.abc import Sequence
from typing import Literal

from coordinator.config.settings import inbox_of
from coordinator.domain.access import Caller
from coordinator.domain.errors import NotFound
from coordinator.service.context import Context
from coordinator.store import tokens

Kind = Literal["agent", "approver"]


def _agent(ctx: Context, name: str) -> Caller:
    agent = ctx.settings.agent(name)
    if agent is None:
        known = ", ".join(agent.id for agent in ctx.settings.agents)
        raise NotFound(f"No agent '{name}' is configured. The agents are: {known}.")
    return Caller("agent", name, inbox_of(agent))


def act_as_agent(ctx: Context, caller: Caller, agent: str) -> Caller:
    """Return the caller for a request that names an agent in `Ailang-Agent`.

    The admin token gets only that agent's rights. Any other token must be that agent's own.
    """
    if caller.kind == "admin":
        return _agent(ctx, agent)
    caller.acting_as(agent, agent)
    return caller


def describe(ctx: Context, caller: Caller) -> dict[str, str | None]:
    """Return who the caller is, and the inbox that it hands off to if it is an executor."""
    pairs = (pair for pair in ctx.settings.pairs if pair.executor.id == caller.name)
    return {
        "kind": caller.kind,
        "name": caller.name,
        "inbox": caller.inbox,
        "sprint_id": caller.sprint_id,
        "hands_off_to": next((inbox_of(pair.evaluator) for pair in pairs if caller.inbox), None),
    }


def issue(ctx: Context, caller: Caller, kind: Kind, name: str) -> str:
    """Create a token for an agent or a person, and return it."""
    caller.require_admin("issue tokens")
    owner = _agent(ctx, name) if kind == "agent" else Caller(kind, name)
    with ctx.db.write() as tx:
        return tokens.issue(tx, owner)


def revoke(ctx: Context, caller: Caller, kind: Kind, name: str) -> int:
    """Revoke all tokens of an agent or a person, and return how many there were."""
    caller.require_admin("revoke tokens")
    with ctx.db.write() as tx:
        count = tokens.revoke(tx, kind, name)
    if not count:
        raise NotFound(f"The {kind} '{name}' has no token to revoke.")
    return count


def find_callers(ctx: Context, presented: Sequence[str]) -> list[Caller | None]:
    """Return the caller for each token, or None for one that is unknown.

    Nothing is cached, because a token that any process has revoked must fail at once.
    """
    with ctx.db.read() as tx:
        return tokens.callers(tx, presented)
