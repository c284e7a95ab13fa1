"""Finds a sprint's documents in a repository, and reads progress back from them."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from coordinator.domain import names
from coordinator.domain.contract import Contract, Document, Progress
from coordinator.domain.documents import dump_json
from coordinator.domain.errors import BadInput, TooLarge
from coordinator.domain.messages import Located
from coordinator.domain.sprint import Work
from coordinator.domain.sprint_file import read_sprint_file
from coordinator.domain.task_files.recognition import recognized
from coordinator.repo.checkout import Checkout
from coordinator.repo.repository import Change, read_inside
from coordinator.repo.workspace import Workspace

RULES_FILE = ".ailang/evaluation.yaml"

Source = Callable[[str], str | None]


@dataclass(frozen=True)
class _DocumentSources:
    """The places where a sprint's documents may be, the most trusted first."""

    sources: tuple[Source, ...]
    # The versions that the branch has had. A document with any other text is `loose`: it is stored
    # outside git.
    committed_versions: tuple[Source, ...]

    def find(self, *paths: str) -> Document | None:
        for source in self.sources:
            for path in paths:
                if (text := source(path)) is not None:
                    return self.document(path, text)
        return None

    def document(self, path: str, text: str) -> Document:
        return Document(
            path=path, text=text, loose=all(read(path) != text for read in self.committed_versions)
        )


def snapshot(
    workspace: Workspace,
    located: Located,
    base: str,
    head: str | None,
    *,
    submitted: bool,
    reloading: bool = False,
    sprint_text: str | None = None,
    task_tag: str | None = None,
    planned: Contract | None = None,
) -> Contract:
    """Read the contract. A submission trusts the user's files, and a handoff trusts the base's.

    `planned` is a planner's draft of it. Its documents count unless the user has edited a copy.
    """
    on_base = partial(workspace.document, base)
    on_branch = partial(workspace.document, head or base)
    at_fork = partial(workspace.document, workspace.fork_point(base, head or base))
    local = _edited_or_planned(workspace, on_base, planned) if planned else workspace.working_copy
    order = (local, on_base, on_branch) if submitted else (on_base, on_branch, local)
    # By the time of a reload, the branch's copies are the executor's.
    sources = _DocumentSources(order[:2] if reloading else order, (at_fork, on_branch))
    if sprint_text is None:
        sprint = _find_sprint(sources, located, workspace.name, submitted=submitted)
    else:
        path = located.sprint_json_path or located.progress_path
        path = path or names.default_sprint_path(located.sprint_id)
        sprint = sources.document(path, sprint_text)
    fields = read_sprint_file(sprint.text, sprint.path) if sprint else None
    if sprint and fields and fields.sprint_id not in (None, located.sprint_id):
        raise BadInput(f"{sprint.path} is for sprint {fields.sprint_id}, not {located.sprint_id}.")
    doc_path = (fields and fields.design_doc) or located.design_doc_path
    plan_path = (fields and fields.plan) or located.sprint_plan_path
    doc, plan = (sources.find(path) if path else None for path in (doc_path, plan_path))
    if sprint is None and doc is None:
        raise BadInput(f"The design doc {doc_path} does not exist in {workspace.name}.")
    contract = Contract(
        origin="submission",
        sprint=sprint,
        design_doc=doc,
        plan=plan if plan_path != doc_path else None,
        acceptance=planned.acceptance if planned else (),
        warnings=tuple(
            f"{path} is named by the sprint but does not exist."
            for path, document in ((doc_path, doc), (plan_path, plan))
            if path and document is None
        ),
    )
    # The executor's branch may not add documents that nobody has named.
    trusted = _DocumentSources(order[:2] if submitted else order[:1], sources.committed_versions)
    contract = recognized(contract, trusted.find, task_tag)
    if submitted:
        return contract
    stating = contract.criteria_document or sprint
    from_base = stating is not None and on_base(stating.path) == stating.text
    return contract.model_copy(update={"origin": "base" if from_base else "executor"})


def _edited_or_planned(workspace: Workspace, on_base: Source, planned: Contract) -> Source:
    drafted = {document.path: document.text for document in planned.documents}

    def read(path: str) -> str | None:
        text = workspace.working_copy(path)
        return drafted.get(path, text) if text in (None, on_base(path)) else text

    return read


def _find_sprint(
    sources: _DocumentSources, located: Located, where: str, *, submitted: bool
) -> Document | None:
    """Return the sprint file, or None if a design doc is used in its place."""
    given = located.sprint_json_path
    if not given and located.progress_path and sources.find(located.progress_path):
        given = located.progress_path
    usual = [
        f"{folder}/{prefix}{located.sprint_id}.json"
        for folder in (names.SPRINTS_FOLDER, "sprints")
        for prefix in ("sprint_", "sprint-", "")
    ]
    found = sources.find(given) if given else sources.find(*usual)
    if found is None and (given or not located.design_doc_path):
        raise BadInput(
            f"The sprint file {given or usual[0]} does not exist in {where}. Create it, or give "
            "the path of the right one."
        )
    if given and not submitted:
        # An executor cannot avoid the sprint file on the base by naming a file of its own.
        return (
            _DocumentSources(sources.sources[:1], sources.committed_versions).find(*usual) or found
        )
    return found


def place(clone: Checkout, contract: Contract, progress: Progress) -> None:
    """Write the contract's loose documents into the clone, without committing them."""
    for document in contract.documents:
        if document.loose:
            clone.put_uncommitted(document.path, progress.get(document.path, document.text))


def progress_in_clone(clone: Checkout, contract: Contract) -> Progress:
    """Return the loose documents that the executor has changed in its clone."""
    return _progress(contract, partial(read_inside, clone.path))


def progress_on_branch(workspace: Workspace, contract: Contract, base: str, head: str) -> Progress:
    """Return the loose documents that an external executor has changed.

    It either commits its copy, or edits the one in the workspace.
    """

    def newest(path: str) -> str | None:
        committed = workspace.document(head, path)
        untouched = committed == workspace.document(workspace.fork_point(base, head), path)
        return workspace.working_copy(path) if untouched else committed

    return _progress(contract, newest)


def _progress(contract: Contract, source: Source) -> Progress:
    copies = {document: source(document.path) for document in contract.documents if document.loose}
    return {
        document.path: text for document, text in copies.items() if text and text != document.text
    }


def describe_work(
    workspace: Workspace,
    contract: Contract,
    progress: Progress,
    base: str,
    commit: str,
    rules_at: str | None = None,
) -> Work:
    """Describe a commit as a round's work, with a fingerprint of all that decides its verdict."""
    rules = workspace.entry(rules_at or base, RULES_FILE)
    judged_by = [
        workspace.tree(commit),
        sorted(progress.items()),
        [document.text for document in contract.documents],
        rules.blob if rules else None,
        contract.granted,
        # Left out when empty, so that the fingerprints of earlier releases still match.
        *contract.overruled,
        *([file.text, file.held_out] for file in contract.acceptance),
    ]
    fork_point = workspace.fork_point(base, commit)
    changes = workspace.changes(fork_point, commit)
    return Work(
        commit=commit,
        fingerprint=hashlib.sha256(dump_json(judged_by).encode()).hexdigest(),
        empty=changes_only_documents(contract, changes),
        fork_point=fork_point,
        unfinished=_unfinished(workspace, contract, progress, commit),
    )


def _unfinished(
    workspace: Workspace, contract: Contract, progress: Progress, commit: str
) -> tuple[str, ...]:
    """Return the features that have no criterion and that the executor has not marked as done."""
    fixed, document = contract.sprint_file(), contract.sprint
    if not (fixed and document):
        return ()
    covered = {criterion.feature_id for criterion in fixed.criteria}
    with suppress(BadInput, TooLarge):
        text = (
            progress.get(document.path)
            if document.loose
            else workspace.document(commit, document.path)
        )
        covered |= {f.id for f in contract.read_sprint(text or document.text).features if f.done}
    return tuple(feature.id for feature in fixed.features if feature.id not in covered)


def changes_only_documents(contract: Contract, changes: list[Change]) -> bool:
    """Return whether only the sprint's documents and acceptance tests changed, which is no work."""
    paths = contract.document_paths
    paths |= {file.path for file in contract.acceptance}
    return all((change.old_path or change.path) in paths for change in changes)


def rules_warnings(workspace: Workspace, base: str) -> list[str]:
    local = workspace.working_copy(RULES_FILE)
    if local is None or local == workspace.document(base, RULES_FILE):
        return []
    return [f"{RULES_FILE} differs from the base branch's copy, which is the one that counts."]
