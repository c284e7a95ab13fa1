"""Who is calling, and what they may do."""

from dataclasses import dataclass
from typing import Literal

from coordinator.domain.errors import Forbidden
from coordinator.domain.messages import BlockedNotice, Graded, Payload, PlanReady, Role
from coordinator.domain.names import plain
from coordinator.domain.sprint import Route, Sprint, State

TokenKind = Literal["approver", "agent", "run"]


@dataclass(frozen=True)
class Caller:
    """The owner of the token with which a request was made."""

    kind: TokenKind | Literal["admin"]
    name: str
    inbox: str | None = None
    # A run's token also names the one sprint that it works on.
    run_id: str | None = None
    sprint_id: str | None = None

    @property
    def is_person(self) -> bool:
        return self.kind in ("admin", "approver")

    def require_person(self, action: str) -> None:
        if not self.is_person:
            raise Forbidden(f"Only a person can {action}, and this is {self.name}'s token.")

    def require_admin(self, action: str) -> None:
        if self.kind != "admin":
            raise Forbidden(f"Only the admin token can {action}.")

    def acting_as(self, stated: str | None, default: str) -> str:
        """Return the name to record. Only the admin token may state another than its own."""
        if self.kind == "admin":
            return stated or default
        if stated not in (None, self.name, plain(self.name)):
            raise Forbidden(f"This token acts as {self.name}, not as {stated}.")
        return self.name

    def readable(self, inbox: str | None) -> str | None:
        """Return the inbox that a request for `inbox` may read. None means all of them."""
        if self.is_person:
            return inbox
        if inbox not in (None, self.inbox, plain(self.inbox or "")):
            raise Forbidden(f"{self.name}'s token reads only the inbox {self.inbox}.")
        return self.inbox

    def sees(self, sprint_id: str, route: Route) -> bool:
        """Return whether the caller may read a sprint: a person may, and so may its own agents."""
        parties = (route.executor.id, route.evaluator.id)
        return self.is_person or (self.name in parties and self.sprint_id in (None, sprint_id))

    def require_can_read(self, sprint_id: str, route: Route) -> None:
        if not self.sees(sprint_id, route):
            raise Forbidden(f"Sprint {sprint_id} is not {self.name}'s.")

    def require_can_send(self, payload: Payload, sprint: Sprint) -> None:
        """Refuse a typed message that is not this caller's to send."""
        if isinstance(payload, PlanReady):
            self.require_person("submit a sprint")
            return
        self.require_can_read(payload.sprint_id, sprint.route)
        blocked = isinstance(payload, BlockedNotice)
        if self.kind == "admin" or (blocked and self.is_person):
            return
        role: Role = "evaluator" if isinstance(payload, Graded) else "executor"
        sender = (
            sprint.acting
            if blocked and sprint.state is State.EVALUATING
            else sprint.route.party(role)
        )
        if self.is_person or self.name != sender.id:
            raise Forbidden(f"Only {sender.id} can send {payload.type} for this sprint now.")


ADMIN = Caller("admin", "admin")
