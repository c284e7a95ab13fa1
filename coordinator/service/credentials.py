"""Issuing, revoking and recognising tokens."""

from typing import Literal

from coordinator.config.settings import inbox_of
from coordinator.domain.access import Caller
from coordinator.domain.errors import NotFound
from coordinator.service.context import Context
from coordinator.store import tokens

Kind = Literal["agent", "approver"]


def issue(ctx: Context, caller: Caller, kind: Kind, name: str) -> str:
    caller.require_admin("issue tokens")
    agent = ctx.settings.agent(name)
    if kind == "agent" and agent is None:
        known = ", ".join(agent.id for agent in ctx.settings.agents)
        raise NotFound(f"No agent '{name}' is configured. The agents are: {known}.")
    holder = Caller(kind, name, inbox_of(agent) if agent and kind == "agent" else None)
    with ctx.db.write() as tx:
        return tokens.issue(tx, holder)


def revoke(ctx: Context, caller: Caller, kind: Kind, name: str) -> int:
    caller.require_admin("revoke tokens")
    with ctx.db.write() as tx:
        count = tokens.revoke(tx, kind, name)
    if not count:
        raise NotFound(f"The {kind} '{name}' has no token to revoke.")
    return count


def recognise(ctx: Context, token: str) -> Caller | None:
    with ctx.db.read() as tx:
        return tokens.holder(tx, token)
