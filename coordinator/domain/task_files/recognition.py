"""Fixes the format of a new contract, and adds the tool's other documents to it."""

import posixpath
from collections.abc import Callable
from pathlib import PurePosixPath

from coordinator.domain.contract import Contract, Document
from coordinator.domain.task_files import checklist
from coordinator.domain.task_files.interface import TaskFile, listing
from coordinator.domain.task_files.registry import format_of

Finder = Callable[[str], Document | None]


def recognized(contract: Contract, find: Finder, tag: str | None = None) -> Contract:
    """Return the contract with the format of the document that states its criteria.

    `find` returns the document at a path of the repository. `tag` is kept, if it is given.
    """
    document, chosen = contract.sprint, None
    if document:
        chosen = format_of(_file(document), is_json=True)
    sprint = contract.sprint_file()
    if not chosen and not (sprint and sprint.criteria) and (document := contract.design_doc):
        chosen = format_of(_file(document), is_json=False)
    if not (chosen and document):
        return contract
    folder = posixpath.dirname(document.path)

    def beside(name: str | None) -> Document | None:
        path = posixpath.normpath(posixpath.join(folder, name)) if name else ".."
        return None if path.startswith("..") else find(path)

    state, tasks = beside(chosen.tag_file), beside(chosen.task_list)
    if not (tasks and contract.plan in (None, tasks) and checklist.read(_file(tasks)).criteria):
        tasks = None
    references = [d for d in map(beside, chosen.references) if d and d not in contract.documents]
    contract = contract.model_copy(
        update={
            "task_format": chosen.name,
            "task_tag": tag or chosen.choose_tag(_file(document), state.text if state else None),
            "plan": tasks or contract.plan,
            "progress_in_plan": tasks is not None,
            "references": tuple(references),
        }
    )
    return contract.model_copy(update={"warnings": (*contract.warnings, *_warnings(contract))})


def _file(document: Document) -> TaskFile:
    return TaskFile(PurePosixPath(document.path), document.text)


def _warnings(contract: Contract) -> list[str]:
    stated = contract.task_list()
    warnings = list(stated.warnings if stated else ())
    if contract.progress_in_plan and contract.plan:
        warnings.append(f"Progress is read from the boxes in {contract.plan.path}.")
        tasks = checklist.read(_file(contract.plan))
        warnings += [f"{contract.plan.path}: {warning}" for warning in tasks.warnings]
    warnings += listing(
        "The executor is also given these, which add no criteria",
        (document.path for document in contract.references),
    )
    return warnings


def nothing_open(contract: Contract) -> list[str]:
    """Return a warning if a task file has all its criteria marked as done before any work."""
    claims = contract.claims_at_start() if contract.task_format else []
    if claims and all(criterion.claimed for criterion in claims):
        return ["Every criterion is marked as done already. Reopen what is still to do."]
    return []
