"""The commits that move a design doc on a pass, and back for rework."""

from coordinator.domain import markdown
from coordinator.domain.contract import Document
from coordinator.domain.documents import decode
from coordinator.repo.repository import Edit, Repository


def move_commit(repo: Repository, commit: str, doc: Document, text: str) -> str | None:
    """Return a child of `commit` that moves the doc to `implemented`, or None if it cannot.

    `text` is used if the doc is not committed.
    """
    target = markdown.implemented_path(doc.path)
    if target is None or repo.entry(commit, target):
        return None
    if doc.path in repo.filters(commit):
        # Git stores the doc encrypted or as a pointer, so its status cannot be set.
        return None
    data = repo.read(commit, doc.path)
    if data is None and (not doc.loose or _ignored(repo, target)):
        return None
    moved = markdown.with_status(text.encode() if data is None else data, markdown.IMPLEMENTED)
    return _commit(repo, commit, doc.path, target, moved, f"Mark {_name(doc)} as implemented")


def restore_commit(repo: Repository, commit: str, base: str, doc: Document) -> str | None:
    """Return a child of `commit` that moves the doc back, or None if it is in place."""
    target = markdown.implemented_path(doc.path)
    if target is None or repo.entry(commit, doc.path) or repo.entry(base, target):
        return None
    current = repo.read(commit, target)
    if current is None:
        return None
    removal = repo.run("rev-list", "-1", commit, "--", f":(literal){doc.path}").text
    before = repo.read(f"{removal}^", doc.path) if removal else None
    if before is not None and markdown.with_status(before, markdown.IMPLEMENTED) != current:
        # Someone has edited it since the move, so only the status goes back.
        status = markdown.find_status(decode(before))
        before = markdown.with_status(current, status.value) if status else current
    return _commit(repo, commit, target, doc.path, before, f"Return {_name(doc)} to planned")


def _name(doc: Document) -> str:
    return doc.path.rpartition("/")[2]


def _ignored(repo: Repository, path: str) -> bool:
    return (
        Repository(repo.work_tree).attempt("check-ignore", "-q", "--no-index", "--", path).status
        == 0
    )


def _commit(
    repo: Repository, parent: str, old: str, new: str, data: bytes | None, message: str
) -> str:
    entry = repo.entry(parent, old)
    moved = None if data is None else Edit(data, entry.mode if entry else "100644")
    return repo.commit_edits(parent, {old: None, new: moved}, message)
