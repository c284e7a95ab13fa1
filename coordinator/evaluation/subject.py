"""Phase 1: what is being judged, and the shape of each later phase's result."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from coordinator.domain import markdown
from coordinator.domain.contract import Contract, Document, Progress
from coordinator.domain.errors import BadInput, TooLarge
from coordinator.domain.report import Basis, Finding, HardFail
from coordinator.domain.sprint_file import Criterion, SprintFile, read_sprint_file
from coordinator.repo.repository import Change, Repository


@dataclass(frozen=True)
class Subject:
    repo: Repository
    sprint_id: str
    round: int
    commit: str
    # The tip of the base branch. The rules come from here, and the work is measured from `fork`.
    base: str
    base_branch: str
    contract: Contract
    progress: Progress

    @cached_property
    def fork(self) -> str:
        return self.repo.fork_point(self.base, self.commit)

    @cached_property
    def changes(self) -> list[Change]:
        return self.repo.changes(self.fork, self.commit)

    def current(self, document: Document | None) -> str | None:
        """The executor's copy of a paper. None if it has deleted or bloated it."""
        if document is None:
            return None
        if document.loose:
            return self.progress.get(document.path, document.text)
        try:
            text = self.repo.document(self.commit, document.path)
            moved = markdown.implemented_path(document.path)
            return self.repo.document(self.commit, moved) if text is None and moved else text
        except TooLarge:
            return None

    @cached_property
    def sprint_file(self) -> SprintFile | BadInput | None:
        """The executor's copy of the sprint file, or why it cannot be read."""
        document = self.contract.sprint
        if document is None:
            return None
        text = self.current(document)
        if text is None:
            return BadInput(f"{document.path} was deleted, or is over 1 MiB.")
        try:
            return read_sprint_file(text, document.path)
        except BadInput as error:
            return error

    def claims(self) -> list[Criterion]:
        copy = self.sprint_file if isinstance(self.sprint_file, SprintFile) else None
        return self.contract.claims(copy, self.current(self.contract.design_doc))


@dataclass(frozen=True)
class Evidence:
    """What is known about one criterion."""

    basis: Basis
    text: str
    fix: str = ""
    # A failed check, or a named test that is missing or asserts nothing, fails the round by itself.
    decisive: bool = False
    file: str | None = None
    line: int | None = None


@dataclass
class Section:
    """One phase's result. For a deduction, `points` is negative."""

    points: int = 0
    findings: list[Finding] = field(default_factory=list)
    hard_fails: list[HardFail] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    def absorb(self, other: "Section") -> None:
        self.findings += other.findings
        self.hard_fails += other.hard_fails
        self.notes += other.notes


def line_of(text: str | None, *needles: str) -> int | None:
    """The first line that holds a needle, trying them in order."""
    for needle in needles:
        if text and (at := text.find(needle)) >= 0:
            return text.count("\n", 0, at) + 1
    return None
