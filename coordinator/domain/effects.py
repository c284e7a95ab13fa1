"""The effects that a transition asks for. They are stored in one transaction with the new state."""

from dataclasses import dataclass
from typing import Any, Literal

from coordinator.domain.messages import Role
from coordinator.domain.report import Report

JobKind = Literal["execute", "restore_doc", "ask_evaluator", "evaluate", "recheck", "merge"]


@dataclass(frozen=True)
class StoreReport:
    """Store the report of a round."""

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
    """Queue a job for the sprint's current step."""

    kind: JobKind


@dataclass(frozen=True)
class Notify:
    """Write a message to the inbox `user`."""

    title: str
    payload: dict[str, Any]


Effect = StoreReport | Assign | Redeliver | Enqueue | Notify
