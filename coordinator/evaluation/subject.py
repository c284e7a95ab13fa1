"""The commit that is being judged, with its base and its contract."""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from coordinator.domain import markdown
from coordinator.domain.contract import Contract, Document, Progress
from coordinator.domain.errors import BadInput, TooLarge
from coordinator.domain.globs import matcher
from coordinator.domain.names import literal_glob
from coordinator.domain.review_requests import ReviewRequest
from coordinator.domain.sprint_file import Criterion, SprintFile
from coordinator.repo.repository import Change, Repository


@dataclass(frozen=True)
class Subject:
    """One round of a sprint, or a change that has no sprint, as the evaluator is given it."""

    repo: Repository
    sprint_id: str
    round: int
    commit: str
    # The tip of the base branch. The rules come from here, and the work is measured from `fork`.
    base: str
    base_branch: str
    contract: Contract
    progress: Progress
    # The executor's last message.
    executor_summary: str = ""
    # What people have asked for when they rejected earlier rounds.
    requests: tuple[ReviewRequest, ...] = ()
    # For a change with no sprint: the task that a reviewer gave, or has vouched for.
    given_task: str = ""

    @property
    def is_sprint(self) -> bool:
        return bool(self.contract.documents)

    def how_to_allow(self, paths: Iterable[str]) -> str:
        """Return what to do if the task needs the change to these files, as a sentence's end."""
        flags = " ".join(f"--allow-test-change {shlex.quote(literal_glob(p))}" for p in paths)
        if not self.is_sprint:
            return f"a maintainer can allow it with `{flags}`."
        return (
            "keep your work as it is and declare `blocked`: a person can allow the change with"
            f" `retry {flags}`."
        )

    @cached_property
    def description(self) -> str:
        """All that the contract says in prose about the work, without the criteria."""
        contract, sprint = self.contract, self.contract.sprint_file()
        parts = [sprint.task, *(each.description for each in sprint.features)] if sprint else []
        parts += [document.text for document in (contract.design_doc, contract.plan) if document]
        parts += [document.text for document in contract.references]
        parts.append(self.given_task)
        return "\n\n".join(dict.fromkeys(filter(None, parts)))

    @cached_property
    def task(self) -> str:
        """The description and the criteria."""
        return "\n\n".join([self.description, *(c.text for c in self.contract.criteria())])

    @property
    def fixed_task(self) -> str:
        """The task, if the executor cannot have written it. Only this can excuse anything."""
        if not self.is_sprint:
            return self.given_task
        return "" if self.contract.origin == "executor" else self.task

    @cached_property
    def fork(self) -> str:
        return self.repo.fork_point(self.base, self.commit)

    @cached_property
    def changes(self) -> list[Change]:
        return self.repo.changes(self.fork, self.commit)

    @cached_property
    def changed_paths(self) -> list[str]:
        """The paths that the work adds, changes or deletes. A moved file has both of its own."""
        return sorted({p for change in self.changes for p in (change.old_path, change.path) if p})

    @cached_property
    def may_change(self) -> Callable[[str], bool]:
        """A test for the protected paths that `allowed_test_changes` lets the work change."""
        return matcher(self.contract.allowed_test_changes)

    def rejected_commit(self, request: ReviewRequest) -> str:
        """Return the commit that a request is about, or the fork point if there is none."""
        return (request.commit and self.repo.resolve(request.commit)) or self.fork

    def current(self, document: Document | None) -> str | None:
        """Return the executor's copy of a document, or None if it is deleted or too large."""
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
            return self.contract.read_sprint(text)
        except BadInput as error:
            return error

    @cached_property
    def ticked_before(self) -> set[str]:
        """The wording of the criteria that the base had marked as met when the work began."""
        document = self.contract.criteria_document
        if document is None or document.loose:
            return set()
        before = replace(self, commit=self.fork, progress={})
        if before.current(document) is None:
            return set()
        return {criterion.text for criterion in before.claims() if criterion.claimed}

    def open_claims(self) -> list[Criterion]:
        """Return those of `claims` that were still to be met when the work began."""
        return [c for c in self.claims() if c.text not in self.ticked_before]

    def claims(self) -> list[Criterion]:
        """Return the fixed criteria, each with whether the executor claims to have met it."""
        copy = self.sprint_file if isinstance(self.sprint_file, SprintFile) else None
        doc, plan = self.current(self.contract.design_doc), self.current(self.contract.plan)
        return self.contract.claims(copy, doc, plan)
