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
    """The admin token, with no more rights than that agent's own would have."""
    if caller.kind == "admin":
        return _agent(ctx, agent)
    caller.acting_as(agent, agent)
    return caller


def describe(ctx: Context, caller: Caller) -> dict[str, str | None]:
    pairs = (pair for pair in ctx.settings.pairs if pair.executor.id == caller.name)
    return {
        "kind": caller.kind,
        "name": caller.name,
        "inbox": caller.inbox,
        "sprint_id": caller.sprint_id,
        "hands_off_to": next((inbox_of(pair.evaluator) for pair in pairs if caller.inbox), None),
    }


def issue(ctx: Context, caller: Caller, kind: Kind, name: str) -> str:
    caller.require_admin("issue tokens")
    owner = _agent(ctx, name) if kind == "agent" else Caller(kind, name)
    with ctx.db.write() as tx:
        return tokens.issue(tx, owner)


def revoke(ctx: Context, caller: Caller, kind: Kind, name: str) -> int:
    caller.require_admin("revoke tokens")
    with ctx.db.write() as tx:
        count = tokens.revoke(tx, kind, name)
    if not count:
        raise NotFound(f"The {kind} '{name}' has no token to revoke.")
    return count


def find_callers(ctx: Context, presented: Sequence[str]) -> list[Caller | None]:
    """Never from a cache: a token that any process has revoked must fail at once."""
    with ctx.db.read() as tx:
        return tokens.callers(tx, presented)
