"""What a transition asks for. All of it commits together with the new state."""

from dataclasses import dataclass
from typing import Any, Literal

from coordinator.domain.messages import Role
from coordinator.domain.report import Report

JobKind = Literal["execute", "restore_doc", "ask_evaluator", "evaluate", "recheck", "merge"]


@dataclass(frozen=True)
class StoreReport:
    report: Report


@dataclass(frozen=True)
class Assign:
    """Put work in an agent's inbox."""

    role: Role
    title: str
    payload: dict[str, Any]


@dataclass(frozen=True)
class Redeliver:
    """Offer the last assignment again."""


@dataclass(frozen=True)
class Enqueue:
    kind: JobKind


@dataclass(frozen=True)
class Notify:
    """Write to the inbox `user`."""

    title: str
    payload: dict[str, Any]


Effect = StoreReport | Assign | Redeliver | Enqueue | Notify
