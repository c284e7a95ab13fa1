"""A plan's sprint files and documents in the user's checkout, where they can be read and edited.

The stored plan is complete without them, so one that cannot be written is only left out.
"""

from contextlib import suppress
from pathlib import Path

from coordinator.config.paths import write_atomically
from coordinator.config.settings import is_url
from coordinator.domain.contract import Document
from coordinator.domain.errors import CoordinatorError
from coordinator.domain.plan import Plan, PlannedSprint
from coordinator.repo.repository import read_inside


def checkout_of(plan: Plan) -> Path | None:
    """Return the checkout that gets the plan's files, if one does."""
    workspace = plan.route.workspace
    if plan.unattended or workspace is None or is_url(workspace):
        return None
    return Path(workspace) if Path(workspace, ".git").exists() else None


def with_edits(plan: Plan) -> Plan:
    """Return the plan with what the user has edited in its files, so that a revision keeps that."""
    if (root := checkout_of(plan)) is None:
        return plan

    def edited(document: Document | None) -> Document | None:
        if document is None or document.path not in plan.written:
            return document
        return document.model_copy(
            update={"text": read_inside(root, document.path) or document.text}
        )

    def documents(sprint: PlannedSprint) -> PlannedSprint:
        fields = {n: edited(getattr(sprint.contract, n)) for n in ("sprint", "design_doc", "plan")}
        return sprint.model_copy(update={"contract": sprint.contract.model_copy(update=fields)})

    return plan.but(sprints=tuple(map(documents, plan.sprints)))


def remove_files(plan: Plan) -> None:
    """Delete the files that were written for the plan, except any that differ from it."""
    root = checkout_of(plan)
    for document in _documents(plan):
        with suppress(OSError, CoordinatorError):
            is_ours = root and document.path in plan.written
            if root and is_ours and read_inside(root, document.path) == document.text:
                (root / document.path).unlink()


def write_files(plan: Plan) -> Plan:
    """Write the plan's files where no other is, and return the plan with their paths."""
    root, written = checkout_of(plan), []
    for document in _documents(plan):
        with suppress(OSError, CoordinatorError):
            if root and read_inside(root, document.path) is None:
                write_atomically(root / document.path, document.text, replace=False)
                written.append(document.path)
    return plan.but(written=tuple(written))


def _documents(plan: Plan) -> list[Document]:
    return [document for sprint in plan.sprints for document in sprint.contract.documents]
